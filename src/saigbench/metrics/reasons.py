"""Top reasons: the parts that push most toward the target. `pooled` and `truth` are (N, K)."""

from functools import partial

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.metrics.metric import Metric
from saigbench.metrics.ties import ranks

_TIED = 1e-4
"""Truths closer than this share of the largest are a tie, and either may be named."""


def named(pooled: Floats, truth: Floats, top: int) -> Ints:
    """The explainer's reasons, first to last. Its own ties count against it. -> (N, top)."""
    return np.asarray(np.lexsort((truth, -ranks(pooled)))[:, :top])


def top_set(pooled: Floats, truth: Floats, top: int) -> Floats:
    """1 where the `top` reasons are the truth's, in any order."""
    if truth.shape[1] <= top:
        return np.full(len(truth), np.nan)
    theirs = np.sort(np.take_along_axis(truth, named(pooled, truth, top), axis=1))
    tied = _TIED * np.abs(truth).max(axis=1)
    right = (np.sort(truth)[:, -top:] - theirs).max(axis=1) <= tied
    return np.where(np.ptp(truth, axis=1) > tied, right, np.nan)


def top_set_of(top: int) -> Metric:
    return Metric(partial(top_set, top=top), best=1, worst=0, form="sum", signed=True)
