"""The rows and the background as the user gives them, checked against each other."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from saigbench.core import limits
from saigbench.core.arrays import Floats, as_array
from saigbench.core.errors import InputError
from saigbench.core.frames import PANDAS, as_pandas, form_of
from saigbench.core.memory import check_fits
from saigbench.core.seeds import digest
from saigbench.reviewing import files
from saigbench.tasks.own.dialect import Dialect, column_named

Data: TypeAlias = pd.DataFrame | Floats
_SAVED_INDEX = "Unnamed: 0"


def _array(given: object, what: str) -> Floats:
    found = as_array(given)
    if found.size and (found.dtype.kind not in "biuf" or not 2 <= found.ndim <= 4):
        raise InputError(
            f"The {what} must be a DataFrame, a file, or numbers shaped (rows, columns), "
            "(series, channels, time) or (images, channels, height, width), not "
            f"{found.dtype} {found.shape}."
        )
    return found


def _indexed(frame: pd.DataFrame, what: str, index: str | None) -> pd.DataFrame:
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns of the {what} are named '{twice}'. Rename one.")
    if not index or index == frame.index.name:
        return frame
    names = {str(name): name for name in frame.columns}
    try:
        return frame.set_index(names[column_named(index, names)])
    except InputError:
        if what == "rows":
            raise
        return frame


def _read(given: object, what: str, dialect: Dialect, index: str | None) -> Data:
    if isinstance(given, str | PathLike) and Path(given).suffix.lower() == ".npy":
        given = limits.mapped_array(Path(given))
    elif isinstance(given, str | PathLike):
        given = table = files.read(Path(given), dialect, index)
        if _SAVED_INDEX in table and index in (None, _SAVED_INDEX):
            index = _SAVED_INDEX
        else:
            given = table.drop(columns=_SAVED_INDEX, errors="ignore")
    given = as_pandas(given)
    found = _indexed(given, what, index) if isinstance(given, pd.DataFrame) else _array(given, what)
    if not len(found):
        raise InputError(f"There are no rows: '{what}' is empty.")
    return found


def _same_columns(rows: pd.DataFrame, background: pd.DataFrame) -> None:
    for has, lacks, extra in (
        ("background", "rows", background.columns.difference(rows.columns, sort=False)),
        ("rows", "background", rows.columns.difference(background.columns, sort=False)),
    ):
        if len(extra):
            raise InputError(
                f"Column '{extra[0]}' is in the {has}, but not in the {lacks}. Give both the "
                "columns that the model takes, or leave it out with drop= (--drop)."
            )


def _same_types(rows: pd.DataFrame, background: pd.DataFrame) -> None:
    their_types = background.dtypes[rows.columns]
    for name, ours, theirs in zip(rows.columns, rows.dtypes, their_types, strict=True):
        # Boosters read a category by its place, and pandas calls two orders of categories equal.
        levels = [list(getattr(each, "categories", ())) for each in (ours, theirs)]
        if levels[0] != levels[1] and all(levels):
            problem = "has other categories in the rows than in the background"
        elif ours != theirs:
            problem = f"is {ours} in the rows and {theirs} in the background"
        else:
            continue
        raise InputError(
            f"Column '{name}' {problem}. Give both the dtype that the model was fitted on."
        )


def _has_own_dtypes(frame: pd.DataFrame) -> bool:
    """Otherwise its dtypes depend on its rows: a gap turns whole numbers into floats."""
    return form_of(frame) is PANDAS and "file" not in frame.attrs


def check_shapes(rows: Data, background: Data) -> None:
    if rows.shape[1:] != background.shape[1:]:
        raise InputError(
            f"A row is shaped {rows.shape[1:]}, and a background row {background.shape[1:]}. "
            "They must match."
        )


def as_float32(rows: Floats) -> Floats:
    check_fits(f"{len(rows):,} rows", 12.0 * rows.size, "Lower samples.")
    if not np.isfinite(found := np.array(rows, np.float32)).all():
        raise InputError("The rows or the background hold NaN or infinity. Fill the gaps first.")
    return found


def loaded(
    rows: object, background: object, drop: Sequence[str], index: str | None, dialect: Dialect
) -> tuple[Data, Data]:
    """Tables of any library, and sparse matrices, come as DataFrames that `form_of` knows."""
    if background is None:
        raise InputError(
            "These rows need a background (--background): typical rows, such as the training set, "
            "whose values stand in for a part that is removed."
        )
    dialect = replace(dialect, drop=drop, fitted=True)
    ours = _read(rows, "rows", dialect, index)
    theirs = _read(background, "background", dialect, index)
    if form_of(ours).named != form_of(theirs).named:
        raise InputError("Give the rows and the background both as tables, or both as arrays.")
    if not form_of(ours).named:
        check_shapes(ours, theirs)
    if isinstance(ours, pd.DataFrame) != isinstance(theirs, pd.DataFrame):
        raise InputError("Give the rows and the background both sparse, or both dense.")
    if isinstance(ours, pd.DataFrame) and isinstance(theirs, pd.DataFrame):
        ours = files.named_like(ours, theirs.columns)
        theirs = files.named_like(theirs, ours.columns)
        names = {str(name): name for name in [*ours.columns, *theirs.columns]}
        dropped = [names[column_named(name, names)] for name in drop]
        ours, theirs = (each.drop(columns=dropped, errors="ignore") for each in (ours, theirs))
        limits.check_shape(*ours.shape)
        _same_columns(ours, theirs)
        if not (_has_own_dtypes(ours) and _has_own_dtypes(theirs)):
            files.type_alike(ours, theirs, _has_own_dtypes(ours), _has_own_dtypes(theirs))
        _same_types(ours, theirs)
    elif ours.ndim == 2:
        limits.check_shape(*ours.shape)
    return ours, theirs


def key(rows: Data) -> str:
    """By value, so that the same rows have one key from a file and from any library's table."""
    if not isinstance(rows, pd.DataFrame) or not form_of(rows).named:
        return digest(np.asarray(rows).astype(float))
    named = rows.rename(columns=str).sort_index(axis=1)
    plain = named.astype({n: float if t.kind in "biuf" else str for n, t in named.dtypes.items()})
    return digest(pd.util.hash_pandas_object(plain, index=False).to_numpy())
