"""Long tables: a row per step, a column per channel, and a column that tells the series apart."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Ints
from saigbench.core.errors import InputError
from saigbench.core.frames import as_pandas
from saigbench.core.series_form import SeriesForm
from saigbench.tasks.own.dialect import Dialect, column_named, key
from saigbench.tasks.own.formats import is_text, named, read_cells
from saigbench.tasks.own.numbers import typed
from saigbench.tasks.own.series import times
from saigbench.tasks.own.series.data import SeriesData

_TIME = re.compile(
    r"(?i)(t|ts|ms|date(time)?|time[ _]?(stamp|step|point)?s?|step|frame|tick|sec(ond)?s?|elapsed)"
    r"([ _.(\[].*)?"
)
_ID = re.compile(r"(?i)(.*[ _.-])?(id|subject|participant|series|trial|session|run|recording)")
_ROW_NUMBER = re.compile(r"(?i)unnamed:? \d+|index|row")
_LOOKED_AT, _FEWEST_TIMED, _FEWEST_UNNAMED = 5000, 4, 16


def _is_time(name: object, column: pd.Series) -> bool:
    return column.dtype.kind in "mM" or bool(_TIME.fullmatch(str(name)))


def refuse_as_plain(frame: pd.DataFrame, way_out: str) -> None:
    """A table in which each value of one column has its own run of even times."""
    if (frame := frame.iloc[:_LOOKED_AT]).empty:
        return
    clocks = {
        name: (times.as_numbers(column)[0], _is_time(name, column))
        for name, column in frame.iloc[:, [*range(frame.shape[1])[:8], -1]].items()
        if column.dtype.kind in "iuf" or _is_time(name, column)
    }
    for owner in frame.columns[:8].union(frame.columns[-4:], sort=False):
        series, found = pd.factorize(frame[owner].astype(str))
        order, size = series.argsort(kind="stable"), len(frame) / max(len(found), 1)
        same = np.diff(series[order]) == 0
        for name, (values, timelike) in clocks.items() if len(found) > 1 else ():
            # Times that never repeat may belong to an ordinary table that is sorted by date.
            restarts = 2 * len(np.unique(values)) <= len(values) + size
            long = size >= (_FEWEST_TIMED if timelike else _FEWEST_UNNAMED)
            if not (long and (restarts or (timelike and _ID.fullmatch(str(owner))))):
                continue
            steps = np.diff(values[order])[same]
            if (np.abs(steps - np.median(steps)) < np.median(steps) / 2).mean() >= 0.9:
                raise InputError(
                    f"This looks like a long table of series: each {owner} has a row per step of "
                    f"'{name}'. Read it with saigbench.series(..., id='{owner}', time='{name}'), "
                    f"which is --id and --time on the command line. {way_out}"
                )


def _channels(frame: pd.DataFrame, series: Ints, dialect: Dialect) -> list[str]:
    """The columns of numbers that have no other role, unless one looks as if it should."""
    names = []
    for name, column in frame.items():
        if _is_time(name, column):
            problem = "looks like time. Name it in time="
        elif _ROW_NUMBER.fullmatch(name) or column.dtype.kind not in "biuf":
            dialect.warnings.append(f"Column '{name}' is left out: it holds no measurements.")
            continue
        elif column.groupby(series).nunique().max() == 1 < column.nunique():
            problem = "never changes within a series. If it is their class, name it in label="
        else:
            names.append(name)
            continue
        raise InputError(
            f"Column '{name}' {problem}, or else leave it out with drop=. If it is a channel, list "
            "all the channels in channels=."
        )
    return names


def _check_labels(labels: pd.Series, series: Ints, ids: Sequence[str]) -> None:
    codes, spellings = pd.factorize(labels.astype(str), use_na_sentinel=False)
    texts = pd.Series(spellings.map(key)[codes], labels.index)
    if (changed := (texts != (first := texts.groupby(series).transform("first"))).to_numpy()).any():
        row = changed.argmax()
        raise InputError(
            f"{_where(labels, row)} changes the {labels.name} of a series from '{first.iloc[row]}' "
            f"to '{texts.iloc[row]}'. For a series per class, give id={[*ids, labels.name]}."
        )


def _where(cells: pd.Series | pd.DataFrame, row: int) -> str:
    return f"{'Line' if cells.index.name == 'line' else 'Row'} {cells.index[row]}"


def read(
    data: object,
    ids: Sequence[str],
    time: str | None,
    label: Any,
    channels: Sequence[str],
    dialect: Dialect,
) -> SeriesData:
    if isinstance(data, str | PathLike):
        data = read_cells(Path(data).expanduser(), replace(dialect, known=ids))
    if not isinstance(data := as_pandas(data), pd.DataFrame) or np.ndim(label):
        raise InputError("id, time and label name columns of a long table: a file or a DataFrame.")
    from_text = is_text(data)
    levels = [name for name in data.index.names if name and name not in data and not from_text]
    cells = named(data.reset_index(levels) if levels else data)
    cells = cells if from_text else cells.reset_index(drop=True)
    cells = cells.drop(columns=[column_named(each, cells) for each in dialect.drop])
    ids, channels = ([column_named(each, cells) for each in own] for own in (ids, channels))
    time, label = (
        None if each is None else column_named(str(each), cells) for each in (time, label)
    )
    others = [name for name in cells if name not in (*ids, time, label)]
    used = list(dict.fromkeys([*(channels or others), *filter(None, [time])]))
    frame, keys = typed(cells[used], dialect), cells[ids].astype(str).apply(lambda c: c.str.strip())
    if frame.empty:
        raise InputError("The table has no rows, or no column is left to be a channel.")
    series = keys.groupby(ids, sort=False, dropna=False).ngroup().to_numpy()
    faults = {
        f"has no {' or no '.join(ids)}": (cells[ids].isna() | (keys == "")).any(axis=1).to_numpy(),
        f"is the only step of its {' and '.join(ids)}": np.bincount(series)[series] == 1,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{_where(cells, rows.argmax())} {fault}. Mend that row, or id=.")
    if label is not None:
        _check_labels(cells[label], series, ids)
    order, form = series.argsort(kind="stable"), SeriesForm()
    if time is not None:
        stamps, in_seconds = times.as_numbers(frame[time])
        order = np.lexsort((stamps, series))
        form = times.timed(
            stamps[order],
            in_seconds,
            series[order],
            lambda place: _where(cells, order[place]),
            f"Resample the series, or take the rows as even steps with drop='{time}' and no time=.",
        )
    channels = channels or _channels(frame[others], series, dialect)
    if not channels or any(frame[name].dtype.kind not in "biuf" for name in channels):
        raise InputError(
            f"Channels must hold numbers, and the columns are {', '.join(channels or others)}. "
            "Choose some in channels=, or name the words for a gap in missing=."
        )
    dtype = "float32" if (frame[channels].dtypes == "float32").all() else "float64"
    firsts = np.flatnonzero(np.diff(series[order], prepend=-1))
    values = np.split(frame[channels].to_numpy(dtype, na_value=np.nan)[order].T, firsts[1:], axis=1)
    own = keys.iloc[order[firsts]]
    return replace(
        SeriesData.of(values, replace(form, channels=tuple(channels))),
        ids=own.set_axis([", ".join(each) for each in own.to_numpy()]),
        label=None if label is None else cells[label].iloc[order[firsts]],
        dialect=dialect,
        from_text=from_text,
    )
