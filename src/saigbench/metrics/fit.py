"""effect_fit: Pearson's correlation over the parts, less what the map claims for the background."""

from dataclasses import replace

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.metrics.metric import Metric

_FEWEST_PARTS = 3
"""Any two points lie on a line."""
_TRUTH_ROUNDING, _POOLING_ROUNDING = 1e-5, 1e-10
"""The truth comes from a model in float32. Attributions are pooled in float64."""


def _varies(values: Floats, rounding: float) -> Bools:
    return np.asarray(np.ptp(values, axis=1) > rounding * np.abs(values).max(axis=1))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.zeros(len(above)), where=below > 0))


def effect_fit(pooled: Floats, truth: Floats, background: Floats) -> Floats:
    """`pooled` and `truth` are (N, K). `background` is (N, cells), NaN where a cell is absent."""
    a, g = (each - each.mean(axis=1, keepdims=True) for each in (pooled, truth))
    covariance, variance = (a * g).mean(axis=1), truth.var(axis=1)
    # The attribution that stands for no effect, on the line through the parts.
    zero = pooled.mean(axis=1) - truth.mean(axis=1) * _ratio(covariance, variance)
    squares = np.square(background - zero[:, None])
    stray = _ratio(np.nansum(squares, axis=1), np.isfinite(background).sum(axis=1))
    # Attribution on the background must not raise a negative score toward 0.
    stray = np.where(covariance > 0, stray, 0)
    fit = _ratio(covariance, np.sqrt(variance * (pooled.var(axis=1) + stray))).clip(-1, 1)
    fit = np.where(_varies(pooled, _POOLING_ROUNDING), fit, 0)
    defined = _varies(truth, _TRUTH_ROUNDING) & (truth.shape[1] >= _FEWEST_PARTS)
    return np.where(defined, fit, np.nan)


EFFECT_FIT = Metric(
    effect_fit,
    best=1,
    worst=-1,
    form="either",
    signed=True,
    background=True,
    needs_contrast=True,
    no_answer=0,
)
BY_CHANNEL, BY_TIME = (replace(EFFECT_FIT, question=each) for each in ("channels", "time"))
