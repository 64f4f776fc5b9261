"""A user's series as a task."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.problem import Background
from saigbench.core.task import Batch
from saigbench.modalities.series import Series, bridged, stretched
from saigbench.tasks.own.base import MEANING, OwnData, Setup
from saigbench.tasks.own.series import parts
from saigbench.tasks.own.series.data import SeriesData

_MEAN_ROWS = 1000


def _for_training(series: SeriesData, given: Layout) -> tuple[Floats, Layout, tuple[str, ...]]:
    """Of one length and without gaps, (N, channels, time), with a note on each change."""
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


class OwnSeries(OwnData):
    def __init__(self, setup: Setup, series: SeriesData, given: Layout, keep_given: bool) -> None:
        """With `keep_given`, a model that was fitted elsewhere gets the series as they are."""
        inputs, self.layout, changes = _for_training(series, given)
        super().__init__(setup, inputs)
        modality = Series(self.layout)
        self.components, self.notes = (
            modality.components,
            (MEANING, parts.fill_note(given), *changes),
        )
        self._borrows = given.baseline == "background"
        self._given = (series, given) if keep_given else None
        cut = self.layout.series, self.layout.baseline
        self._keep(modality.packed(list(self._scaled(inputs))), cut)

    @cached_property
    def _as_given(self) -> "OwnSeries":
        if self._given is None:
            return self
        task = copy.copy(self)
        series, task.layout = self._given
        modality = Series(task.layout)
        task._inputs, task._given = modality.packed(series.values), None
        task.components, task.notes = modality.components, self.notes[:2]
        return task

    def _batch(self, rows: Ints, others: Ints) -> Batch:
        modality, inputs = Series(self.layout), self._inputs[rows]
        lengths = modality.lengths(inputs)

        def fill(draw: int) -> Floats:
            if self._borrows:
                return modality.resampled(self._inputs[others[:, draw]], lengths)
            train = self._inputs[self._rows["train"][:_MEAN_ROWS]]
            return modality.fill(inputs, Background(train, modality.mean([train])), draw)

        draws = others.shape[1] if self._borrows else 1
        return parts.batch(modality, inputs, self._setup.labels[rows], fill, draws)
