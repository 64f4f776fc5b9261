"""Long tables: a row per step, a column per channel, and a column that tells the series apart."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core.errors import InputError
from saigbench.core.frames import as_pandas
from saigbench.core.series_form import SeriesForm
from saigbench.tasks.own.dialect import Dialect, column_named
from saigbench.tasks.own.formats import named, read_cells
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
        order, size = series.argsort(kind="stable"), len(frame) / len(found)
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


def _channels(frame: pd.DataFrame, series: np.ndarray) -> list[str]:
    """The columns that have no other role, unless one looks as if it should."""
    names = [name for name in frame if not _ROW_NUMBER.fullmatch(name)]
    for name, column in frame[names].items():
        if _is_time(name, column):
            problem = "looks like time. Name it in time="
        elif column.groupby(series).nunique().max() == 1 < column.nunique():
            problem = "never changes within a series. If it is their class, name it in label="
        else:
            continue
        raise InputError(
            f"Column '{name}' {problem}, or else leave it out with drop=. If it is a channel, list "
            "all the channels in channels=."
        )
    return names


def read(
    data: object,
    ids: Sequence[str],
    time: str | None,
    label: object,
    channels: Sequence[str],
    dialect: Dialect,
) -> SeriesData:
    if isinstance(data, str | PathLike):
        data = read_cells(Path(data).expanduser(), replace(dialect, known=ids))
    if not isinstance(data := as_pandas(data), pd.DataFrame) or np.ndim(label):
        raise InputError("id, time and label name columns of a long table: a file or a DataFrame.")
    from_text = "way" in data.attrs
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

    def where(row: int) -> str:
        return f"{'Line' if from_text else 'Row'} {cells.index[row]}"

    if (nameless := (cells[ids].isna() | (keys == "")).any(axis=1)).any():
        raise InputError(f"{where(nameless.argmax())} has no {' or no '.join(ids)}. Fill it in.")
    series = keys.groupby(ids, sort=False).ngroup().to_numpy()
    order, form = series.argsort(kind="stable"), SeriesForm()
    if label is not None:
        texts = cells[label].astype(str).str.strip().str.casefold().to_numpy()
        if (
            changes := (texts[order][1:] != texts[order][:-1]) & (np.diff(series[order]) == 0)
        ).any():
            raise InputError(
                f"{where(order[changes.argmax() + 1])} changes the {label} within one series. For "
                f"a series per {label}, give id={[*ids, label]}."
            )
    if time is not None:
        stamps, in_seconds = times.as_numbers(frame[time])
        order = np.lexsort((stamps, series))
        fix = (
            f"Resample the series, or take the rows as even steps with drop='{time}' and no time=."
        )
        form = times.timed(stamps[order], in_seconds, series[order], lambda n: where(order[n]), fix)
    channels = channels or _channels(frame[others], series)
    if text := [
        n for n in channels if frame[n].dtype.kind not in "biuf" and frame[n].notna().any()
    ]:
        raise InputError(
            f"Column '{text[0]}' holds text, and a channel needs numbers. Leave it out with drop=, "
            "or name its words in missing=."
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
