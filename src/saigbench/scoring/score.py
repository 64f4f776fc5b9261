"""Scoring attributions against a Problem."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.layout import Layout
from saigbench.core.problem import Problem
from saigbench.core.truth import Sign, Spread, paint
from saigbench.metrics.metric import Metric, by_sign_rule, score_maps, settle, unit_peak
from saigbench.modalities import modality_of
from saigbench.scoring.conventions import Conventions

STATUSES = ("ok", "failed", "undefined", "skipped")
OK, FAILED, UNDEFINED, SKIPPED = range(4)
_CANCELLED = 1e-9
"""A part's sum below this share of its magnitudes is rounding error, and counts as 0."""
_ROUNDING = 1e-12
_LEAST_OF_A_CELL = 1 / 8
"""A cell of the background counts if the parts leave this much of it."""


class Answer:
    """Attributions on the masks' grid, and pooled per part."""

    def __init__(self, attributions: Floats, problem: Problem) -> None:
        self._problem = problem
        self._masks = problem.masks.reshape(*problem.masks.shape[:2], -1)
        maps = unit_peak(attributions)
        self.usable: Bools = np.asarray(maps.reshape(len(maps), -1).any(axis=1))
        shared = maps.shape[1] != problem.masks.shape[2]
        self.maps: Floats = maps.sum(axis=1, keepdims=True) if shared else maps

    @cached_property
    def sums(self) -> Floats:
        flat = self.maps.reshape(len(self.maps), -1)
        sums, size = (np.einsum("nd,nkd->nk", each, self._masks) for each in (flat, np.abs(flat)))
        return np.where(np.abs(sums) > _CANCELLED * size, sums, 0)

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.sums / np.maximum(self._masks.sum(axis=2), 1))

    @cached_property
    def _background(self) -> Bools:
        problem = self._problem
        uncovered = modality_of(problem.layout).uncovered(problem.inputs, problem.masks)
        return np.asarray(uncovered & problem.measured).reshape(len(problem), -1)

    @cached_property
    def constant(self) -> Bools:
        """(N,): whether a map has one value wherever it is scored."""
        flat = self.maps.reshape(len(self.maps), -1)
        scored = self._masks.any(axis=1) | self._background
        low = flat.min(axis=1, where=scored, initial=np.inf)
        return np.asarray(flat.max(axis=1, where=scored, initial=-np.inf) - low <= _ROUNDING)

    @cached_property
    def _cell_totals(self) -> tuple[Floats, Floats]:
        """Per input and cell, the background's summed attribution and its size, or NaN."""
        count = len(self.maps)
        if not self._background.any():
            return np.empty((count, 0)), np.empty((count, 0))
        # Channels that share a mask share their cells.
        cells = modality_of(self._problem.layout).background_cells()[: self.maps.shape[1]].ravel()
        # A column that is never removed, such as an id, is in no cell.
        rows, features = np.nonzero(self._background & (cells >= 0))
        whole = np.bincount(cells[cells >= 0])
        places = rows * len(whole) + cells[features]
        sums, sizes = (
            np.bincount(places, weights, count * len(whole)).reshape(count, -1)
            for weights in (self.maps.reshape(count, -1)[rows, features], None)
        )
        counted = (sizes > 0) & (sizes >= _LEAST_OF_A_CELL * whole)
        return np.where(counted, sums, np.nan), np.where(counted, sizes, np.nan)

    def pooled(self, metric: Metric) -> list[Floats]:
        """As the metric reads it: per part, and then per cell of the background if it asks."""
        averaged = metric.form == "mean"
        per_part = self.means if averaged else self.sums
        if not metric.background:
            return [per_part]
        sums, sizes = self._cell_totals
        return [per_part, sums / sizes if averaged else sums]


class PerPart:
    """Values per part, offered to each metric in the form that it expects.

    A row of NaN means that there is no answer for that input, which is then left out.
    """

    def __init__(self, values: Floats, problem: Problem) -> None:
        self.absent = np.isnan(values).any(axis=1)
        self._answers = {
            spread: Answer(paint(np.nan_to_num(values), problem.masks, spread), problem)
            for spread in ("copy", "divide")
        }

    def as_needed(self, metric: Metric, spread: Spread) -> Answer:
        return self._answers[{"map": spread, "mean": "copy"}.get(metric.form, "divide")]


def alike_rows(present: Bools) -> Iterator[tuple[Ints, Bools]]:
    """The rows of (N, M) that have the same columns present, and those columns."""
    rows: dict[bytes, list[int]] = {}
    for index, row in enumerate(present):
        rows.setdefault(row.tobytes(), []).append(index)
    for indices in rows.values():
        yield np.array(indices), present[indices[0]]


def score_parts(
    metric: Metric, pooled: Floats, truth: Floats, visible: Bools, sign: Sign, *cells: Floats
) -> Floats:
    """Over the parts that have a mask. The first three arrays are (N, K)."""
    if not metric.signed:
        pooled, truth = by_sign_rule(pooled, sign), by_sign_rule(truth, sign)
        cells = tuple(by_sign_rule(each, sign) for each in cells)
    scores = np.full(len(truth), np.nan)
    for rows, columns in alike_rows(visible):
        rows = rows[truth[rows][:, columns].any(axis=1)]
        if len(rows):
            parts = pooled[rows][:, columns], truth[rows][:, columns]
            scores[rows] = metric.function(*parts, *(each[rows] for each in cells))
    return scores


def score_pooled(
    metric: Metric, pooled: list[Floats], truth: Floats, visible: Bools, layout: Layout, sign: Sign
) -> Floats:
    """Of what `Answer.pooled` gives. A metric with a question first sums the parts by group."""
    parts = pooled[0], truth, visible
    if metric.question:
        answers = modality_of(layout).questions()[metric.question]
        joined = answers[:, None] == np.arange(answers.max() + 1)
        parts = pooled[0] @ joined, truth @ joined, visible @ joined
    return score_parts(metric, *parts, sign, *pooled[1:])


def _score_maps(
    metric: Metric, maps: Floats, truth: Floats, measured: Bools, sign: Sign
) -> tuple[Floats, Bools]:
    if metric.spatial or measured.all():
        return score_maps(metric, maps * measured, truth, sign)
    scores, empty = np.full(len(maps), np.nan), np.zeros(len(maps), bool)
    for rows, columns in alike_rows(measured.reshape(len(maps), -1)):
        if columns.any():
            e, g = (each[rows].reshape(len(rows), -1)[:, columns] for each in (maps, truth))
            scores[rows], empty[rows] = score_maps(metric, e, g, sign)
    return scores, empty


Offer = Answer | PerPart | None


def score(
    offered: Offer,
    problem: Problem,
    metrics: Mapping[str, Metric | None],
    conventions: Conventions,
) -> tuple[Floats, Ints]:
    """Values and statuses, (metrics, N). A metric or an answer that is None is skipped."""
    values = np.full((len(metrics), len(problem.inputs)), np.nan)
    statuses = np.full(values.shape, SKIPPED, np.int8)
    truth = problem.truth(conventions.kind)
    if offered is None or np.isnan(truth).all():
        return values, statuses
    truth = np.nan_to_num(truth)
    defined, visible = problem.defined(conventions.kind), problem.visible
    if isinstance(offered, PerPart):
        defined = defined & ~offered.absent
    questions = modality_of(problem.layout).questions()
    truth_maps = cache(lambda: unit_peak(paint(truth, problem.masks, conventions.spread)))
    for row, metric in enumerate(metrics.values()):
        if metric is None or not problem.layout.suits(metric.modalities):
            continue
        if metric.question and metric.question not in questions:
            continue
        answer = (
            offered
            if isinstance(offered, Answer)
            else offered.as_needed(metric, conventions.spread)
        )
        if metric.form == "map":
            found, empty = _score_maps(
                metric, answer.maps, truth_maps(), problem.measured, conventions.sign
            )
        else:
            given = truth, visible, problem.layout, conventions.sign
            found = score_pooled(metric, answer.pooled(metric), *given)
            empty = ~answer.usable
        # Values per part can differ, and still make a constant map once divided over their parts.
        if metric.needs_contrast and isinstance(offered, Answer):
            empty = empty | answer.constant
        values[row] = settle(metric, found, ~empty, defined)
        statuses[row] = np.where(np.isnan(values[row]), UNDEFINED, np.where(empty, FAILED, OK))
    return values, statuses
