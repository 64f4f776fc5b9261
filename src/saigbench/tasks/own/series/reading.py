"""The one reader of series, for Python and the command line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from saigbench.core import limits
from saigbench.core.errors import InputError
from saigbench.core.frames import as_pandas
from saigbench.core.options import checked
from saigbench.core.series_form import Axes
from saigbench.tasks.own.dialect import Decimal, Dialect, Names
from saigbench.tasks.own.formats import read_cells
from saigbench.tasks.own.identifiers import as_series
from saigbench.tasks.own.numbers import are_numbers
from saigbench.tasks.own.series import archives, long_table
from saigbench.tasks.own.series.data import SeriesData, of_arrays
from saigbench.tasks.own.sources import load, per_row

Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Reading(BaseModel):
    """What the user says of their series."""

    model_config = ConfigDict(frozen=True)
    axes: Axes | None = None
    channels: Names | None = None
    rate: Rate | None = None
    id: Names | None = None
    time: str | None = None


def _opened(data: Any) -> Any:
    """An .npy file as its array, and another file as its Path."""
    if not isinstance(data, str | PathLike):
        return as_pandas(data)
    path = Path(data).expanduser()
    return limits.mapped_array(path) if path.suffix.lower() == ".npy" else path


def holds_series(data: object) -> bool:
    """Whether the data can only be series. A table's rows may be too, if the user says so."""
    if isinstance(data := _opened(data), Path):
        ucr = re.search(r"_(TRAIN|TEST)\.tsv$", data.name)
        headless = ucr and not read_cells(data, Dialect(wide=True)).attrs["headed"]
        return data.suffix.lower() in archives.SUFFIXES or bool(headless)
    if isinstance(data, list | tuple) or (
        isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype == object
    ):
        shapes = {np.shape(x) if hasattr(x, "shape") else np.array(x, object).shape for x in data}
        return len(shapes) > 1 or any(len(each) == 2 for each in shapes)
    return isinstance(data, SeriesData) or getattr(data, "ndim", 0) == 3


def _wide(data: Path | pd.DataFrame, label: object, dialect: Dialect) -> SeriesData:
    """A row per series, as in the UCR archive."""
    source = load(data, label, replace(dialect, wide=True, fitted=True))
    numbers = are_numbers(list(source.features))
    if label is None and numbers[0] and not numbers.all():
        raise InputError(
            f"The first row is neither a header nor a series: it holds numbers, and "
            f"'{source.features.columns[numbers.argmin()]}'. Mend it, or name the label's column."
        )
    long_table.refuse_as_plain(source.features, "If a row is a series, leave both out with drop=.")
    rows = of_arrays(as_series(source.features, (), True, source.dialect), "NCT")
    return replace(
        rows,
        form=rows.form if isinstance(data, Path) else replace(rows.form, axes="NT"),
        label=source.labels if source.labels.notna().any() else None,
        dialect=source.dialect,
        from_text=source.from_text,
    )


def _from_source(data: Any, label: object, how: Reading, dialect: Dialect) -> SeriesData:
    if how.id:
        return long_table.read(data, how.id, how.time, label, how.channels or (), dialect)
    if how.time:
        raise InputError("A long table needs id= too: the column that tells its series apart.")
    if isinstance(data, Path) and data.suffix.lower() in archives.SUFFIXES:
        if label is not None:
            raise InputError(f"A {data.suffix} file holds its own labels. Leave out the label.")
        return archives.read(data, dialect)
    if isinstance(data, Path | pd.DataFrame):
        return _wide(data, label, dialect)
    is_read = isinstance(data, SeriesData)
    rows: SeriesData = data if is_read else replace(of_arrays(data, how.axes), dialect=dialect)
    if label is None:
        return rows
    return replace(rows, label=per_row(label, pd.RangeIndex(len(rows)), "label"))


def read(data: object, label: object, how: Reading, dialect: Dialect) -> SeriesData:
    rows = _from_source(_opened(data), label, how, dialect)
    form, count = replace(rows.form, axes=how.axes or rows.form.axes), len(rows.values[0])
    if form.axes == "NT" and count > 1:
        raise InputError(f"axes='NT' is for one channel, and these series have {count}.")
    if how.channels and not how.id:
        if not len(how.channels) == len(set(how.channels)) == count:
            raise InputError(
                f"With axes='{form.axes}' these series have {count} channels, and channels= gives "
                f"{len(set(how.channels))} different names. Mend one of the two."
            )
        form = replace(form, channels=tuple(how.channels))
    if how.rate:
        form = replace(form, start=0, step=1 / how.rate, unit="s")
    if len(absent := pd.to_numeric(pd.Series(dialect.missing), errors="coerce").dropna()):
        values = [np.where(np.isin(x, absent), np.nan, x) for x in rows.values]
        rows, form = replace(rows, values=values), replace(form, dtype=values[0].dtype.name)
    return replace(rows, form=form)


def series(
    data: object,
    *,
    axes: Axes | None = None,
    channels: Sequence[str] | None = None,
    rate: float | None = None,
    id: str | Sequence[str] | None = None,
    time: str | None = None,
    label: object = None,
    drop: Sequence[str] = (),
    missing: Sequence[str | float] = (),
    decimal: Decimal | None = None,
    sheet: str | None = None,
) -> SeriesData:
    """Your time series, for `review` or for `task("data", data=...)`.

    `data` is an array, a list of arrays of any lengths, or a .ts, ARFF, UCR or .npy file. With
    `id`, it is a long table: a row per step, and a column per channel. `axes` is how your model
    takes series: "NCT" (series, channels, time), "NTC" or "NT". `rate` is in steps per second.
    """
    said = {"axes": axes, "channels": channels, "rate": rate, "id": id, "time": time}
    fields = Reading.__annotations__
    how = Reading(**{name: checked(name, fields[name], value) for name, value in said.items()})
    words = [str(each) for each in np.atleast_1d(np.array(missing, object))]
    mark = checked("decimal", Decimal | None, decimal)
    dialect = Dialect(drop=checked("drop", Names, drop), missing=words, decimal=mark, sheet=sheet)
    return read(data, label, how, dialect)
