"""Columns that say which row this is, or whose, and are no input to a model."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.encoding import MOST_LEVELS

_SAVED_INDEX = re.compile(r"unnamed 1|Unnamed: 0(\.\d+)?")
_PEOPLE = "patient|subject|participant|customer|client|user|person|account|member|student"
_ID = re.compile(
    rf"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*|({_PEOPLE})[ _.-]?(id|no|nr|num|number|key|code)?)"
    r"\.?|.*[a-z](Id|ID)"
)
_ROW_NUMBER = re.compile(r"(?i)(unnamed.*|index|row|(.*[ _.-])?(key|no|nr|number))\.?")


def _why_left_out(name: str, column: pd.Series, split: bool) -> str:
    """Empty for an input. `split` says whether the user has named whose each row is."""
    known, kind = column.dropna(), column.dtype.kind
    if known.empty:
        return "it has no values"
    if _SAVED_INDEX.fullmatch(name) and kind in "iuf" and (known % 1 == 0).all():
        return "it numbers the rows"
    if kind in "bm" or (kind == "f" and (known % 1 != 0).any()):
        return ""
    numeric = kind in "iuf"
    distinct = known.nunique() if numeric else known.map(str).drop_duplicates().map(key).nunique()
    if _ID.fullmatch(name) and 2 < distinct < len(known) and not split:
        raise InputError(
            f"Column '{name}' looks like an id whose values repeat, so one {name} could be trained "
            f"on and tested too. The option split_by={name} keeps its rows on one side, drop= "
            "leaves it out, and keep= makes it an input."
        )
    if _ID.fullmatch(name) and distinct > 2:
        return "it is an id"
    if not numeric:
        crowded = distinct > max(MOST_LEVELS, len(known) / 2) or distinct == len(known) > 10
        return "nearly every row has its own text, as with a name or a date" if crowded else ""
    if distinct < len(column):
        return ""
    first, consecutive = known.iloc[0], known.max() - known.min() == len(known) - 1
    in_order = consecutive and first in (0, 1) and known.is_monotonic_increasing
    if in_order or _ROW_NUMBER.fullmatch(name):
        return "it numbers the rows"
    if consecutive:
        raise InputError(
            f"Column '{name}' holds each whole number from {known.min():.0f} to {known.max():.0f} "
            "once. If it numbers the rows, name it in the option drop=, and otherwise in keep=."
        )
    return ""


def _left_out(name: str, reason: str) -> str:
    return f"Column '{name}' is left out: {reason}. The option keep= keeps it."


def without_identifiers(
    frame: pd.DataFrame, keep: Collection[str], split: bool, dialect: Dialect
) -> pd.DataFrame:
    reasons = {n: _why_left_out(n, column, split) for n, column in frame.items() if n not in keep}
    reasons = {name: reason for name, reason in reasons.items() if reason}
    dialect.warnings.extend(map(_left_out, reasons, reasons.values()))
    return frame.drop(columns=list(reasons))


def as_series(frame: pd.DataFrame, keep: Collection[str], split: bool, dialect: Dialect) -> Floats:
    """Each row as a series, (N, 1, time), without the identifiers that stand before or after it."""
    numbered = frame.columns.str.contains(r"\d")
    steps = []
    for (name, column), timed in zip(frame.items(), numbered, strict=True):
        if name in keep or column.isna().all():
            steps.append(True)
        elif _why_left_out(name, column, split) or column.dtype.kind not in "biuf":
            steps.append(False)
        else:
            # Among t0, t1 and t2, whole numbers under a name such as 'site' are no time step.
            apart = numbered.mean() > 0.5 and (column.dropna() % 1 == 0).all()
            steps.append(timed or not (apart or _ROW_NUMBER.fullmatch(name)))
    inside = np.logical_or.accumulate(steps) & np.logical_or.accumulate(steps[::-1])[::-1]
    for name in frame.columns[~inside]:
        dialect.warnings.append(_left_out(name, "it labels a series, and is no point in time"))
    for name, column in frame.loc[:, inside].items():
        if column.dtype.kind not in "biuf" and column.notna().any():
            raise InputError(
                f"Column '{name}' holds text, and a series needs numbers. Leave it out with the "
                "option drop=, or name its words in missing=."
            )
    return np.asarray(frame.loc[:, inside].astype(float))[:, None]
