"""A file, a DataFrame or an array, as a table or series and a column of labels."""

from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError, unknown
from saigbench.tasks.own import limits
from saigbench.tasks.own.delimited import read_parquet, read_sheet
from saigbench.tasks.own.labels import key
from saigbench.tasks.own.numbers import Decimal, typed
from saigbench.tasks.own.ts_file import read_ts

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".joblib", ".npy", ".npz", ".gz", ".zip")


def column_named(name: str, columns: Iterable[str], kind: str = "column") -> str:
    """The column of this name, or failing that, the only one of this name in another case."""
    names = list(columns)
    alike = [name] if name in names else [each for each in names if key(each) == key(name)]
    if len(alike) != 1:
        raise unknown(kind, name, [*names[:100], *["…"] * (len(names) > 100)])
    return alike[0]


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    names = [
        str(name).strip() or f"unnamed {index + 1}" for index, name in enumerate(frame.columns)
    ]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named '{name}'. Give each its own name.")
    return frame.set_axis(names, axis=1)


def _with_text_typed(
    frame: pd.DataFrame, separator: str, decimal: Decimal | None, text: list[str]
) -> pd.DataFrame:
    """Numbers that are stored as text become numbers, unless their column is named in `text`."""
    text = [column_named(name, frame.columns) for name in text]
    categories = [name for name, column in frame.items() if column.dtype == "category"]
    words = [
        n for n, column in frame.items() if n in text or not pd.api.types.is_numeric_dtype(column)
    ]
    if not words or frame.empty:
        return frame
    cells = (
        frame[words]
        .astype(object)
        .map(lambda cell: str(cell).strip(), na_action="ignore")
        .fillna("")
    )
    converted = typed(cells.astype(object), separator, decimal, [*text, *categories])
    return pd.DataFrame(
        {name: (converted if name in words else frame)[name] for name in frame.columns}
    )


def _table(data: Any, label: Any) -> tuple[pd.DataFrame, str]:
    if isinstance(data, pd.DataFrame):
        return data.reset_index(drop=True), ","
    path = Path(data).expanduser()
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{path} is not a format that saigbench reads. Save it as CSV or Parquet.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return read_parquet(path).reset_index(drop=True), ","
    sheet = read_sheet(path, lambda cells: isinstance(label, str) and key(label) in map(key, cells))
    return sheet.cells, sheet.separator


def _from_array(data: Any, as_series: bool) -> pd.DataFrame | Floats:
    try:
        array = np.asarray(data, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim not in (2, 3):
        raise InputError(
            "data must be a file, a DataFrame, or numbers shaped (rows, columns) or "
            "(series, channels, time)."
        )
    if array.ndim == 3 or as_series:
        return array if array.ndim == 3 else array[:, None]
    return pd.DataFrame(array, columns=[f"x{index + 1}" for index in range(array.shape[1])])


def load(
    data: Any,
    label: Any,
    *,
    as_series: bool,
    decimal: Decimal | None,
    text: list[str],
    drop: list[str],
) -> tuple[pd.DataFrame | Floats, pd.Series]:
    """A table as a DataFrame, or series as an array (N, channels, time); and the labels."""
    is_path = isinstance(data, str | PathLike)
    if is_path and Path(data).suffix.lower() == ".ts":
        if label is not None:
            raise InputError("A .ts file holds its own labels. Leave out the label.")
        series, labels = read_ts(Path(data).expanduser())
        return series, pd.Series(labels, name="class")
    separator, features = ",", None
    if is_path or isinstance(data, pd.DataFrame):
        features, separator = _table(data, label)
    else:
        features = _from_array(data, as_series)
    column = None
    if isinstance(features, pd.DataFrame):
        limits.check_size(len(features), features.shape[1], limits.MOST_COLUMNS + 1)
        features = _named(features)
        if label is None:
            raise InputError(
                f"Say which column is the label. The columns: {', '.join(features.columns[:100])}."
            )
        name = (
            column_named(str(label), features.columns, "label column")
            if np.ndim(label) == 0
            else None
        )
        features = features.drop(
            columns=[c for each in drop if (c := column_named(each, features.columns)) != name]
        )
        features = _with_text_typed(features, separator, decimal, text)
        column = features.pop(name) if name else None
    if column is None:
        if np.shape(label) != (len(features),):
            raise InputError(
                f"label must hold one class per row: {len(features)}, not {np.shape(label)}."
            )
        column = pd.Series(list(label), getattr(features, "index", None), name="label")
    if as_series and isinstance(features, pd.DataFrame):
        features = _from_array(features, as_series)
    return features, column
