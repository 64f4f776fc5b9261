"""Top reasons: the parts that push most toward the target. `pooled` and `truth` are (N, K)."""

from functools import partial

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.metrics.metric import Metric
from saigbench.metrics.ties import ranks

_TIED = 1e-4
"""Truths closer than this share of the largest are a tie, and either may be named."""
BY_ORDER = ("top_set", "top_order")
"""The metrics that need only the order of the reasons, and so can score reason codes."""


def named(pooled: Floats, truth: Floats, top: int) -> Ints:
    """The explainer's reasons, first to last. Its own ties count against it. -> (N, top)."""
    return np.asarray(np.lexsort((truth, -ranks(pooled)))[:, :top])


def _right(pooled: Floats, truth: Floats, top: int, ordered: bool) -> Floats:
    if truth.shape[1] <= top:
        return np.full(len(truth), np.nan)
    theirs = np.take_along_axis(truth, named(pooled, truth, top), axis=1)
    theirs = theirs[:, ::-1] if ordered else np.sort(theirs)
    tied = _TIED * np.abs(truth).max(axis=1)
    right = (np.sort(truth)[:, -top:] - theirs).max(axis=1) <= tied
    return np.where(np.ptp(truth, axis=1) > tied, right, np.nan)


def top_set(pooled: Floats, truth: Floats, top: int) -> Floats:
    """1 where the `top` reasons are the ground truth's, in any order."""
    return _right(pooled, truth, top, ordered=False)


def top_order(pooled: Floats, truth: Floats, top: int) -> Floats:
    """1 where they are also in its order."""
    return _right(pooled, truth, top, ordered=True)


def top_metrics(top: int) -> dict[str, Metric]:
    return {
        name: Metric(partial(function, top=top), best=1, worst=0, form="sum", signed=True)
        for name, function in zip(BY_ORDER, (top_set, top_order), strict=True)
    }
