"""A user's texts, from a list, a Series, a DataFrame or a file, as a frame."""

import json
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core import limits
from saigbench.core.errors import InputError
from saigbench.core.frames import as_pandas
from saigbench.modalities.text import Texts
from saigbench.reviewing import files
from saigbench.reviewing.rows import RowOptions
from saigbench.tasks.own.dialect import Dialect, column_named
from saigbench.tasks.own.formats import opening

_JSON_LINES = (".jsonl", ".ndjson")


def _items(rows: Any) -> list[Any]:
    """Of a list, a Series or an array of one axis. A table or a path has none."""
    flat = isinstance(rows, list | tuple) or len(getattr(rows, "shape", ())) == 1
    return list(rows) if flat else []


def holds_texts(rows: object) -> bool:
    """Pairs must be tuples: a list of two strings may be a row of a table."""
    if isinstance(rows, str | PathLike):
        return Path(rows).suffix.lower() in _JSON_LINES
    return any(
        isinstance(each, str) or (type(each) is tuple and [*map(type, each)] == [str, str])
        for each in _items(rows)[:100]
    )


def _lines(path: Path) -> list[Any]:
    with opening(path):
        lines = path.read_text("utf-8-sig").removesuffix("\n").split("\n")
    if path.suffix.lower() == ".txt":
        return lines
    found = []
    for number, line in enumerate(lines, 1):
        try:
            found += (
                [limits.parsed(json.loads, line, f"{path}, line {number}")] if line.strip() else []
            )
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {number} is not JSON ({error.msg}). Write one record per line."
            ) from None
    return found


def _frame(rows: Any, asked: list[str], index: str | None, dialect: Dialect) -> pd.DataFrame:
    if isinstance(rows, str | PathLike):
        path = Path(rows).expanduser()
        if path.suffix.lower() not in (*_JSON_LINES, *([] if asked else [".txt"])):
            return files.read(
                path, replace(dialect, prose=asked, text=[*dialect.text, *asked]), index
            )
        rows = _lines(path)
    if isinstance(rows := as_pandas(rows), pd.DataFrame):
        return rows
    items = rows.tolist() if isinstance(rows, np.ndarray) else _items(rows)
    if items and all(isinstance(each, dict) for each in items):
        return pd.DataFrame(items)
    rows_of_texts = [each if isinstance(each, list | tuple) else [each] for each in items]
    frame = pd.DataFrame(rows_of_texts, rows.index if isinstance(rows, pd.Series) else None)
    frame.attrs["bare"] = True
    return frame


def loaded(
    rows: object, options: RowOptions, dialect: Dialect
) -> tuple[pd.DataFrame, list[Hashable]]:
    """With the columns that hold the texts. `attrs["bare"]` says that the user gave only those."""
    asked = [options.text] if isinstance(options.text, str) else list(options.text or ())
    frame = _frame(rows, asked, options.index, replace(dialect, drop=options.drop))
    if frame.empty:
        raise InputError("There are no texts. Give a list or a Series of them, a frame or a file.")
    labels, found = {str(name): name for name in frame}, list(frame)
    if not frame.attrs.get("bare"):
        if not frame.columns.is_unique:
            raise InputError("Two columns have one name. Give each its own.")
        frame = frame.drop(columns=[labels[column_named(each, labels)] for each in options.drop])
        if options.index:
            frame = frame.set_index(labels[column_named(options.index, labels)])
        labels = {str(name): name for name in frame}
        found = [labels[column_named(each, labels)] for each in asked]
        if not found and list(labels) not in (list(labels)[:1], ["text", "text_pair"]):
            raise InputError(
                f"Say which column holds the texts, with text= (--text): {', '.join(labels):.500}."
            )
    if len(found := found or list(frame)) > 2 or len(set(found)) < len(found):
        raise InputError("An input is one text or a pair of two, and these rows have more.")
    return frame, found


def texts_of(frame: pd.DataFrame, names: Sequence[Hashable]) -> list[Texts]:
    """A gap is an empty text."""
    cells = frame[list(names)].astype(object)
    for label, *own in cells.where(cells.notna(), "").itertuples():
        for each in own:
            if not isinstance(each, str):
                raise InputError(
                    f"Row {label} holds {each!r:.40} ({type(each).__name__}), not a text."
                )
            if re.search("[\ud800-\udfff]", each):
                raise InputError(
                    f"Row {label} holds half of an emoji, which is no text. Remove it."
                )
    return [tuple(map(str, each)) for each in cells.where(cells.notna(), "").to_numpy()]
