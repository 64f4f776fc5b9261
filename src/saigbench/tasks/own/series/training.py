"""A user's series as the models that saigbench trains take them: of one length, without gaps."""

from dataclasses import replace

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.modalities.series import bridged, stretched
from saigbench.tasks.own.series.data import SeriesData


def evened(series: SeriesData, given: Layout) -> tuple[Floats, Layout, tuple[str, ...]]:
    """The series as (N, channels, time), with their layout, and a note on each change."""
    assert given.series is not None
    form, length, notes = given.series, given.shape[1], []
    values = np.stack([stretched(bridged(x), length) for x in series.values])
    if (empty := np.isnan(values).any(axis=(1, 2))).any():
        name = series.ids.index[empty.argmax()]
        raise InputError(f"Series {name} has a channel with no values. Remove that series.")
    if np.abs(values).max() > 1e18:
        raise InputError("The series hold a huge value. Mark it as missing, or rescale.")
    if form.gaps:
        notes.append("Missing values were filled in along straight lines.")
    if form.unequal:
        notes.append(f"The series were resampled to {length} steps.")
        form = replace(form, start=0, step=1 / length, unit="series")
    form = replace(form, axes="NCT", dtype="float32", unequal=False, gaps=False)
    return values, replace(given, dtype="float32", series=form), tuple(notes)
