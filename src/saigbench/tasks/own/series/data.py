"""Series once they are read, and the reading of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Array, as_array
from saigbench.core.errors import InputError
from saigbench.core.series_form import Axes, SeriesForm
from saigbench.modalities.series import in_order
from saigbench.tasks.own.dialect import Dialect

_SHAPES = {
    "NCT": "(series, channels, time)",
    "NTC": "(series, time, channels)",
    "NT": "(series, time)",
}


@dataclass(frozen=True, repr=False)
class SeriesData:
    """What `saigbench.series` returns. Slices, lists of numbers and masks pick series from it."""

    values: Sequence[Array]
    """Each (channels, time)."""
    form: SeriesForm
    ids: pd.DataFrame
    """A row per series, under its name. The columns are a long table's ids."""
    label: pd.Series | None = None
    dialect: Dialect = field(default_factory=Dialect)
    from_text: bool = False

    @classmethod
    def of(cls, values: Sequence[Array], form: SeriesForm) -> "SeriesData":
        unequal = len({x.shape[1] for x in values}) > 1
        dtype = np.result_type(*{x.dtype for x in values}).name
        ids = pd.DataFrame(index=range(len(values)))
        return cls(values, replace(form, unequal=unequal, dtype=dtype), ids)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "SeriesData":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        label = None if self.label is None else self.label.iloc[chosen]
        values = [self.values[each] for each in chosen]
        return replace(self, values=values, ids=self.ids.iloc[chosen], label=label)

    @property
    def data(self) -> Array | list[Array]:
        """As a model gets them, so that one can be fitted on them."""
        series = [np.array(in_order(x, self.form.axes), order="C") for x in self.values]
        return series if self.form.unequal else np.stack(series)

    @property
    def labels(self) -> Array | None:
        return None if self.label is None else np.array(self.label.tolist())

    def __repr__(self) -> str:
        lengths = sorted({x.shape[1] for x in self.values})
        steps = " to ".join(map(str, dict.fromkeys(lengths[:1] + lengths[-1:])))
        channels = ", ".join(self.form.channels) or sum(map(len, self.values[:1]))
        return f"<{len(self)} series of {steps} steps; channels: {channels}>"


def _numbers(x: Any) -> Array:
    found = as_array(x)
    if found.dtype.kind not in "biuf" or not found.size or not found.ndim:
        raise InputError(
            "Each series must be an array of numbers, with channels of one length. One is "
            f"{found.dtype}, shaped {found.shape}."
        )
    return found


def of_arrays(data: Any, axes: Axes | None) -> SeriesData:
    """An array, a tensor, or a list with an array or a DataFrame per series."""
    try:
        given = list(data)
    except TypeError:
        raise InputError(f"Series are an array, a list or a file, not {data!r:.60}.") from None
    if not given:
        raise InputError("There are no series.")
    names = tuple(map(str, getattr(given[0], "columns", ())))
    if any(tuple(map(str, getattr(x, "columns", ()))) != names for x in given):
        raise InputError("The series have different columns. Give all the same, in one order.")
    series = list(map(_numbers, given))
    taken: Axes = axes or ("NT" if series[0].ndim == 1 else "NTC" if names else "NCT")
    if odd := [x.shape for x in series if x.ndim != len(taken) - 1]:
        raise InputError(
            f"A series is shaped {odd[0]}, which does not fit axes='{taken}', {_SHAPES[taken]}."
        )
    values = [x[None] if taken == "NT" else in_order(x, taken) for x in series]
    channels, longest = {len(x) for x in values}, max(x.shape[1] for x in values)
    if len(channels) > 1 or (not axes and not names and max(channels) > longest):
        counts = " or ".join(map(str, sorted(channels)[:3]))
        raise InputError(
            f"As {_SHAPES[taken]}, these series have {counts} channels of up to {longest} steps. "
            "Say which axis is which: saigbench.series(..., axes='NTC') (--axes) if the channels "
            "are last, and axes='NCT' if time is."
        )
    return SeriesData.of(values, SeriesForm(names, axes=taken))
