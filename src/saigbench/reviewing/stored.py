"""Answers that exist already: attributions, or the reason codes that a system sent."""

import re
import string
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core import labels
from saigbench.core.arrays import Floats
from saigbench.core.attributions import as_numbers
from saigbench.core.errors import Inapplicable, InputError, unknown
from saigbench.core.frames import as_pandas
from saigbench.core.model import label_text
from saigbench.explainers.explainer import Explainer, Stored
from saigbench.record import REASON_CODES, STORED
from saigbench.reviewing.rows import Rows
from saigbench.run.folder import attribution_files
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.formats import is_text, named, read_cells
from saigbench.tasks.own.numbers import typed


def is_stored(given: object) -> bool:
    """Otherwise it is the name or the code of an explainer."""
    if isinstance(given, str):
        return Path(given).suffix.lower() in attribution_files.KINDS and "=" not in given
    data = isinstance(given, PathLike | list) or hasattr(given, "shape")
    return data and not callable(given)


def _texts(values: Iterable[object]) -> list[str]:
    """Row labels as a file spells them: a date without its midnight, and 7 for 7.0 or 007."""
    texts = (label_text(each).removesuffix(" 00:00:00") for each in values)
    return [re.sub(r"^0+(?=\d+$)", "", each) for each in texts]


def _with_labels(frame: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    """Indexed by the column that names the rows, if it has one."""
    parts = set(map(key, [*rows.layout.columns, *rows.components]))
    others = [name for name in frame if key(name) not in parts]
    found = [name for name in others if key(name) == key(rows.all_labels.name)]
    if not found and _texts(frame.index) == _texts(range(len(frame))):
        # Distinct values are counted, or a column of zeros would pass for an index from 0.
        known, half = set(_texts(rows.all_labels)), min(len(frame), len(rows.places)) / 2
        found = [n for n in others if len(known.intersection(_texts(frame[n]))) > half]
        found = [n for n in found if attribution_files.names_rows(n) or not _is_numbered(n)]
    return frame.set_index(found[0]) if found else frame


def _is_numbered(name: object) -> bool:
    return str(name)[-1:].isdigit()


def _table_in(path: Path, rows: Rows, dialect: Dialect) -> pd.DataFrame:
    known = [str(rows.all_labels.name), *rows.layout.columns, *rows.components]
    dialect = replace(dialect, known=known, text=(), wide=True)
    cells = named(read_cells(path, dialect))
    lines = cells.index if is_text(cells) else None
    frame = cells if lines is None else cells.reset_index(drop=True)
    if key(first := frame.columns[0]) in ("unnamed 1", "unnamed: 0"):  # As pandas saves an index.
        frame = frame.set_index(first).rename_axis(None)
    frame = _with_labels(frame, rows)
    spellings = {key(name): name for name in known[1:]}
    names = [name if name in known else spellings.get(key(name), name) for name in frame]
    if lines is not None:
        frame = typed(frame.set_axis(lines), dialect).set_axis(frame.index)
    return frame.set_axis(names, axis=1)


def _by_place(answer: Any, rows: Rows, source: str) -> Any:
    if len(answer) != len(rows.all_labels):
        raise InputError(
            f"{source} has {len(answer):,} rows and none of their labels, and the review has "
            f"{len(rows.all_labels):,}. Give one for each, in their order, or label them."
        )
    return answer.iloc[rows.places] if isinstance(answer, pd.DataFrame) else answer[rows.places]


def _in_order(frame: pd.DataFrame, rows: Rows, source: str) -> pd.DataFrame:
    """The reviewed rows. Labelled ones may come in any order, and among others."""
    given, every, wanted = map(_texts, (frame.index, rows.all_labels, rows.labels))
    if given == every:
        return frame.iloc[rows.places]
    if frame.index.name is None and given == _texts(range(len(frame))):
        if sorted(given) == sorted(every):
            raise InputError(
                f"{source} is numbered from 0, which may mean the rows' order or their labels. "
                "Give it the rows' index, in their order, or name its index."
            )
        if len(given) == len(every) or set(given).isdisjoint(wanted):
            rows.notes += (f"{source} does not name its rows, so they are matched by place.",)
            return pd.DataFrame(_by_place(frame, rows, source))
    if len(set(wanted)) < len(wanted):
        raise InputError(f"Two rows share a label, so {source} cannot be matched to them.")
    asked = np.isin(given, wanted)
    return frame[asked].iloc[labels.places(np.array(given)[asked].tolist(), wanted, "row", source)]


def _codes(cell: object, known: Collection[str]) -> Iterator[str]:
    """A cell holds one reason, none, or several in a list or between ; | or commas."""
    if isinstance(cell, list | tuple | np.ndarray):
        yield from (code for each in cell for code in _codes(each, known))
    elif not pd.isna(cell):
        text = str(cell)
        mark = next((each for each in ";|," if each in text and key(text) not in known), "\0")
        yield from (each.strip() for each in text.split(mark) if each.strip())


def _reason_columns(frame: pd.DataFrame, known: Collection[str]) -> pd.DataFrame:
    """Without a log's other columns, and in the order of their numbers if they have some."""
    stems = {name: str(name).rstrip(string.digits) for name in frame}
    codes = {name: _codes(frame[name].to_numpy(object), known) for name in frame}
    used = {stems[name] for name in frame if any(key(code) in known for code in codes[name])}
    names = [name for name in frame if stems[name] in used or not used]
    if all(map(_is_numbered, names)):
        names.sort(key=lambda name: int(str(name).removeprefix(stems[name])))
    return frame[names]


def _ranked(frame: pd.DataFrame, rows: Rows, top: int, source: str) -> Floats:
    """`top` for each row's first reason, down to 1 for its last, and 0 for all else."""
    owners = np.array(rows.layout.groups)
    homes = {name: owners == part for part, name in enumerate(rows.components)}
    for place, name in enumerate(rows.layout.columns):
        own = np.arange(len(owners)) == place
        homes.setdefault(name, own if owners[place] < 0 else owners == owners[place])
    spellings = {key(name): name for name in homes}
    whole, frame = frame, _reason_columns(frame, spellings)
    if others := [str(name) for name in whole if name not in frame]:
        rows.notes += (f"These columns of {source} name no reason: {', '.join(others)}.",)
    values, short, barred = np.zeros((len(frame), len(owners))), 0, []
    for label, cells, row in zip(rows.labels, frame.to_numpy(object), values, strict=True):
        count = 0
        for code in _codes(cells, spellings):
            if (name := code if code in homes else spellings.get(key(code), code)) not in homes:
                raise unknown(f"reason in {source}, row '{label}':", code, homes)
            if count < top and not row[homes[name]].any():
                row[homes[name]], count = (top - count) / homes[name].sum(), count + 1
                barred += [name] if owners[homes[name]][0] < 0 else []
        short += count < top
    if short:
        rows.notes += (
            f"{source} names fewer than {top} reasons on {short:,} rows, which count as wrong.",
        )
    if barred:
        rows.warnings += (
            f"{source} gives a fixed column as a reason {len(barred):,} times "
            f"({', '.join(dict.fromkeys(barred))}). Those rows count as wrong.",
        )
    return values


def _loaded(given: Any, rows: Rows, dialect: Dialect) -> Any:
    """Whatever has labels or text comes as a DataFrame."""
    if isinstance(given, str | PathLike):
        path = Path(given).expanduser()
        if rows.layout.columns and path.suffix.lower() not in (".npy", ".npz"):
            return _table_in(path, rows, dialect)
        return attribution_files.read(
            path, rows.layout, len(rows.all_labels) * rows.layout.size, None
        )
    given = as_pandas(given)
    if isinstance(given, list) or (isinstance(given, np.ndarray) and given.dtype.kind in "OU"):
        given = pd.DataFrame(given).infer_objects() if rows.layout.columns else given
    if isinstance(given, pd.Series | pd.DataFrame):
        return _with_labels(pd.DataFrame(given), rows)
    return given


def explainer_of(given: object, name: str, rows: Rows, top: int, dialect: Dialect) -> Explainer:
    source, layout, index = f"'{name}'", rows.layout, None
    answer = _loaded(given, rows, dialect)
    if isinstance(answer, pd.DataFrame):
        answer = _in_order(answer, rows, source).reset_index(drop=True)
        index, words = answer.index, answer.select_dtypes(exclude=["number", "bool"])
        if len(words.columns) and set(map(str, answer)).isdisjoint(
            [*layout.columns, *rows.components]
        ):
            if not layout.columns:
                raise InputError(f"{source} holds text, and reason codes are for tables.")
            return Explainer(name, REASON_CODES, Stored(_ranked(answer, rows, top, source), source))
        for column in words:
            raise InputError(f"Column '{column}' of {source} must hold numbers, and holds text.")
    else:
        answer = answer if hasattr(answer, "base_values") else as_numbers(answer, source)
        answer = _by_place(answer, rows, source)
    named_columns = index if layout.cells and layout.cells.form.named else None
    found = Stored(labels.matched(answer, layout, named_columns, source), source)
    samples = np.arange(len(rows.inputs))
    try:  # Now, so that a wrong shape is refused before the model is called.
        found(rows.inputs, samples, 0 * samples, layout, found.values.shape[-1])
    except Inapplicable as reason:
        raise InputError(f"{source} {reason}.") from None
    return Explainer(name, STORED, found)
