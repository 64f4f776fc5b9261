"""Metrics on whole maps. `e` and `g` are (N, D), and each row sums to 1."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.metrics.metric import Metric
from saigbench.metrics.ties import TOLERANCE, ranks

EPSILON = float(np.finfo(np.float64).eps)


def shared_mass(e: Floats, g: Floats) -> Floats:
    """0 if the maps are disjoint, 1 if they are equal."""
    return np.asarray(np.minimum(e, g).sum(axis=1))


def divergence(e: Floats, g: Floats) -> Floats:
    """KL(g || e), kept finite by epsilon as in the saliency literature."""
    return np.asarray((g * np.log(EPSILON + g / (e + EPSILON))).sum(axis=1))


def roc_area(e: Floats, g: Floats) -> Floats:
    """The chance that e ranks a feature above g's mean over one that is not. Ties count half."""
    positive = g > (1 + TOLERANCE) / g.shape[1]
    count = positive.sum(axis=1)
    pairs = count * (g.shape[1] - count)
    wins = (ranks(e) * positive).sum(axis=1) - count * (count + 1) / 2
    return np.asarray(np.divide(wins, pairs, out=np.full(len(e), np.nan), where=pairs > 0))


SIM = Metric(shared_mass, best=1, worst=0)
KL = Metric(divergence, best=0, worst=-float(np.log(EPSILON)))
AUC = Metric(roc_area, best=1, worst=0)
