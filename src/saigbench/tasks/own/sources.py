"""A file, a DataFrame or an array, as a table and a column of labels."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.errors import InputError
from saigbench.core.frames import as_pandas, form_of
from saigbench.tasks.own.dates import from_iso
from saigbench.tasks.own.dialect import Dialect, column_named, key
from saigbench.tasks.own.formats import is_text, named, read_cells
from saigbench.tasks.own.numbers import typed

_SHAPES = "a file, a DataFrame, or numbers shaped (rows, columns) or (series, channels, time)"
_PANDAS_NAMES = {"unnamed 1": "Unnamed: 0"}


@dataclass(frozen=True)
class Source:
    features: pd.DataFrame
    labels: pd.Series
    dialect: Dialect  # With `text` in the table's own names, and `wide` if its rows are series.
    given: pd.DataFrame  # The columns of `features`, as the user has them.
    from_text: bool  # In a text file, a gap and the word for one look alike.


def _as_pandas_reads(table: pd.DataFrame, path: Path, dialect: Dialect) -> pd.DataFrame:
    if path.suffix.lower() == ".xlsx":
        table = table.assign(**{n: from_iso(c) for n, c in table.items() if n not in dialect.text})
    return table.rename(columns=_PANDAS_NAMES)


def read_table(path: Path, dialect: Dialect) -> pd.DataFrame:
    """A file as pandas would read a clean copy of it. Text files are indexed by line."""
    cells = read_cells(path.expanduser(), dialect)
    if not is_text(cells):
        return cells
    dropped = set(map(key, dialect.drop))
    text = [column_named(name, cells) for name in dialect.text]
    dialect = replace(dialect, text=text + [name for name in cells if key(name) in dropped])
    return _as_pandas_reads(typed(cells, dialect), path, dialect)


def per_row(values: Any, index: pd.Index, name: str) -> pd.Series:
    """One value for each row. A Series that has the rows' labels is matched by them."""
    if np.shape(values) != (len(index),):
        raise InputError(
            f"{name} must hold one value per row: {len(index)}, not {np.shape(values)}."
        )
    if isinstance(values, pd.Series) and index.is_unique and index.isin(values.index).all():
        values = values.loc[index]
    return pd.Series(np.asarray(values, object).tolist(), index, name=name)


def load(data: Any, label: Any, dialect: Dialect) -> Source:
    path = Path(data).expanduser() if isinstance(data, str | PathLike) else None
    name = str(label) if label is not None and np.ndim(label) == 0 else None
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame) and not form_of(data).named:
        raise InputError("A task takes no sparse matrix. Give its toarray(), or use a review.")
    if path:
        ucr = label is None and path.suffix.lower() == ".tsv"
        data = read_cells(path, replace(dialect, known=[name or ""], wide=dialect.wide or ucr))
        if not data.attrs.get("headed", True):
            name = next((n for n, cell in data.iloc[0].items() if cell == name), name)
            name = "x1" if ucr else name and column_named(name, data, "label (there is no header)")
            dialect = replace(dialect, wide=dialect.wide or ucr)
    elif not isinstance(data, pd.DataFrame):
        try:
            array = np.asarray(data, np.float64)
            data = pd.DataFrame(array, columns=[f"x{n + 1}" for n in range(array.shape[1])])
        except (TypeError, ValueError, IndexError):
            raise InputError(f"data must be {_SHAPES}.") from None
    # Labels for the rows, as the user's own frame or pandas' reading of their file has them.
    index = pd.RangeIndex(len(data)) if is_text(data) else data.index
    if not is_text(data):
        levels = [n for n in data.index.names if n and n not in data]
        data = (data.reset_index(levels) if path or name in levels else data).reset_index(drop=True)
    dialect.check_size(len(data), data.shape[1] + (name is None))
    frame = named(data)
    if name is None and label is None:
        if not dialect.fitted:
            raise InputError(f"Say which column is the label: {', '.join(frame.columns[:100])}.")
        label = [None] * len(frame)
    name = name and column_named(name, frame, "label column")
    column = frame[name] if name else per_row(label, index, "label").set_axis(frame.index)
    names = dict.fromkeys([*frame, column.name])
    dialect = replace(dialect, text=[column_named(each, names) for each in dialect.text])
    kept = ~frame.columns.isin([name, *(column_named(each, frame) for each in dialect.drop)])
    features = typed(frame.loc[:, kept], dialect)
    from_text = path is not None and is_text(data)
    given = _as_pandas_reads(features, path, dialect) if path and from_text else data.loc[:, kept]
    # True and False that were written as words are categories like any others.
    words = [n for n in features.select_dtypes(bool) if frame[n].dtype.kind != "b"]
    features = features.astype(dict.fromkeys(words, object))
    return Source(features, column, dialect, given.set_axis(index), from_text)
