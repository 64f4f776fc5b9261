"""What a metric is, and the rules that hold for all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.core.truth import Sign

Form = Literal["map", "sum", "mean", "either"]


@dataclass(frozen=True)
class Metric:
    """`function(attributions, truth)` returns (N,) scores, NaN where the truth allows none.

    With `form="map"` it gets two arrays (N, *grid), each input scaled to sum to 1. With "sum" or
    "mean" it gets the attribution pooled per part, and the truth values, both (N, K). With
    "either" it is scored both ways, and each half of the inputs chooses the way for the other.
    """

    function: Callable[..., Floats]
    best: float
    worst: float
    form: Form = "map"
    signed: bool = False
    """Whether values keep their signs, whatever the sign rule. Maps then do not sum to 1."""
    modalities: tuple[str, ...] | None = None
    """Those that it applies to. None means all."""
    spatial: bool = False
    """Whether it needs the grid. If not, maps come flat, and without unmeasured features."""
    background: bool = False
    """Whether the function gets a third array, (N, cells): the attribution that lies in no part,
    pooled per cell of the background as it is per part. A cell that parts cover is NaN."""
    needs_contrast: bool = False
    """Whether a map whose values are all equal counts as no answer, as a map of zeros does."""
    question: str = ""
    """One of `Modality.questions`. The parts of each of its groups are then added up."""
    no_answer: float | None = None
    """The score of a failure, and of a map that is no answer. By default it is the worst."""

    @property
    def direction(self) -> int:
        """1 if higher is better, -1 if lower is."""
        return 1 if self.best > self.worst else -1


def by_sign_rule(values: Floats, sign: Sign) -> Floats:
    ruled: Floats = np.abs(values) if sign == "abs" else np.maximum(values, 0)
    return ruled


def unit_peak(values: Floats) -> Floats:
    """Each input over its largest magnitude, so that sums cannot overflow. Unusable ones are 0."""
    flat = values.reshape(len(values), -1).astype(np.float64)
    peak = np.abs(flat).max(axis=1, keepdims=True)
    usable = np.isfinite(peak) & (peak > 0)
    scaled: Floats = np.divide(flat, peak, out=np.zeros_like(flat), where=usable)
    return scaled.reshape(values.shape)


def distribution(maps: Floats) -> tuple[Floats, Bools]:
    """Each non-negative map scaled to sum to 1, and whether it had mass. An empty one is flat."""
    totals = maps.sum(axis=tuple(range(1, maps.ndim)), keepdims=True)
    scaled = np.divide(maps, totals, out=np.full(maps.shape, 1 / maps[0].size), where=totals > 0)
    return scaled, totals.ravel() > 0


def score_maps(
    metric: Metric, attributions: Floats, truth: Floats, sign: Sign
) -> tuple[Floats, Bools]:
    """Scores, and which attributions had nothing to score. Both arrays are (N, *grid)."""
    if metric.signed:
        e, g = attributions, truth
        usable, meaningful = (
            np.asarray(each.reshape(len(each), -1).any(axis=1)) for each in (e, g)
        )
    else:
        e, usable = distribution(by_sign_rule(attributions, sign))
        g, meaningful = distribution(by_sign_rule(truth, sign))
    if not metric.spatial:
        e, g = e.reshape(len(e), -1), g.reshape(len(g), -1)
    return settle(metric, metric.function(e, g), usable, meaningful), ~usable


def settle(metric: Metric, scores: Floats, usable: Bools, meaningful: Bools) -> Floats:
    """Undefined comes before failed, so the same inputs are left out for every explainer."""
    undefined = ~meaningful | np.isnan(scores)
    no_answer = metric.worst if metric.no_answer is None else metric.no_answer
    return np.where(undefined, np.nan, np.where(usable, scores, no_answer))
