"""The metrics of arXiv 2609.30397, which keep a map's signs and shift its lowest value to 0.

`attributions` and `truth` are signed, and (N, D).
"""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.metrics.metric import Metric
from saigbench.metrics.ties import TOLERANCE

_EPSILON = 1e-5
_THRESHOLDS = np.arange(9, -1, -1) / 10


def min_max(maps: Floats) -> Floats:
    """Each row scaled to run from 0 to 1. A row that is constant, but for rounding, is all 0."""
    shifted = maps - maps.min(axis=1, keepdims=True)
    span = shifted.max(axis=1, keepdims=True)
    varies = span > TOLERANCE * np.abs(maps).max(axis=1, keepdims=True)
    return np.asarray(np.divide(shifted, span, out=np.zeros(maps.shape), where=varies))


def _shares(maps: Floats) -> Floats:
    scaled = min_max(maps)
    return np.asarray(scaled / (scaled.sum(axis=1, keepdims=True) + _EPSILON))


def shared_mass(attributions: Floats, truth: Floats) -> Floats:
    e, g = _shares(attributions), _shares(truth)
    return np.where(g.any(axis=1), np.minimum(e, g).sum(axis=1), np.nan)


def divergence(attributions: Floats, truth: Floats) -> Floats:
    e, g = _shares(attributions), _shares(truth)
    terms = (g + _EPSILON) * np.log((g + _EPSILON) / (e + _EPSILON))
    return np.where(g.any(axis=1), terms.sum(axis=1), np.nan)


def borji_area(attributions: Floats, truth: Floats) -> Floats:
    """ROC area over ten thresholds. False alarms are counted over all features, hits included."""
    scaled, wanted = min_max(attributions), min_max(truth) > 0.5
    count = np.where(wanted.any(axis=1), wanted.sum(axis=1), np.nan)
    hits, alarms = [np.zeros(len(truth))], [np.zeros(len(truth))]
    for threshold in _THRESHOLDS:
        above = scaled >= threshold
        hits.append((above & wanted).sum(axis=1) / count)
        alarms.append(above.mean(axis=1))
    return np.asarray(np.trapezoid(hits, alarms, axis=0))


_DISJOINT = (1 + _EPSILON) * float(np.log(1 + 1 / _EPSILON))
SIM_MINMAX = Metric(shared_mass, best=1, worst=0, signed=True)
KL_MINMAX = Metric(divergence, best=0, worst=_DISJOINT, signed=True)
AUC_BORJI = Metric(borji_area, best=1, worst=0, signed=True)
