"""Metrics on parts. `pooled` and `truth` are (N, K)."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.metrics.metric import Metric
from saigbench.metrics.ties import at_top, ranks


def spearman(pooled: Floats, truth: Floats) -> Floats:
    """0 if the pooled values are all equal, and undefined if the truth's are."""
    a, b = (ranks(each) - (truth.shape[1] + 1) / 2 for each in (pooled, truth))
    scale = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    correlation = np.divide((a * b).sum(axis=1), scale, out=np.zeros(len(a)), where=scale > 0)
    return np.where(b.any(axis=1), correlation, np.nan)


def top_part(pooled: Floats, truth: Floats) -> Floats:
    """The share of the parts named first that are first."""
    named, first = at_top(pooled), at_top(truth)
    return np.where(first.all(axis=1), np.nan, (named & first).sum(axis=1) / named.sum(axis=1))


def sign_agreement(pooled: Floats, truth: Floats) -> Floats:
    """The share of the truth's magnitude that lies on parts with the right sign."""
    weight, right = np.abs(truth), np.sign(pooled) == np.sign(truth)
    return np.asarray((weight * right).sum(axis=1) / weight.sum(axis=1))


EFFECT_RANK = Metric(spearman, best=1, worst=-1, form="either", signed=True)
PART_RANK = Metric(spearman, best=1, worst=-1, form="sum")
PART_RANK_MEAN = Metric(spearman, best=1, worst=-1, form="mean")
TOP_PART = Metric(top_part, best=1, worst=0, form="sum")
SIGN_AGREEMENT = Metric(sign_agreement, best=1, worst=0, form="sum", signed=True)
