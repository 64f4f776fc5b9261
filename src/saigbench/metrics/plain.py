"""The map metrics on plain arrays, for use outside an evaluation."""

import numpy as np
from numpy.typing import ArrayLike

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.options import checked
from saigbench.core.truth import Sign
from saigbench.metrics.maps import AUC, KL, SIM
from saigbench.metrics.metric import Metric, score_maps, unit_peak
from saigbench.metrics.minmax import AUC_BORJI, KL_MINMAX, SIM_MINMAX
from saigbench.metrics.transport import EMD


def _scored(
    metric: Metric, attributions: ArrayLike, truth: ArrayLike, sign: Sign = "abs"
) -> Floats:
    e, g = np.asarray(attributions), np.asarray(truth)
    shapes = f"The attributions are shaped {e.shape} and the truth {g.shape}"
    if not (2 <= e.ndim <= 4 and e.size and g.ndim == e.ndim):
        raise InputError(f"{shapes}. Both must be (N, ...), with one map per input.")
    # An image's channels share a mask. A series' do where the truth has a single channel.
    channels = e.ndim == 4 or (e.ndim == 3 and g.shape[1] == 1)
    e, g = (each.sum(axis=1) if channels else each for each in (unit_peak(e), unit_peak(g)))
    if e.shape != g.shape:
        raise InputError(f"{shapes}. They must match.")
    return score_maps(metric, e[:, None], g[:, None], checked("sign", Sign, sign))[0]


def sim(attributions: ArrayLike, truth_maps: ArrayLike, *, sign: Sign = "abs") -> Floats:
    """Mass that two maps share once each sums to 1: 0 if disjoint, 1 if equal."""
    return _scored(SIM, attributions, truth_maps, sign)


def kl(attributions: ArrayLike, truth_maps: ArrayLike, *, sign: Sign = "abs") -> Floats:
    """KL divergence of the attribution from the truth. Lower is better."""
    return _scored(KL, attributions, truth_maps, sign)


def auc(attributions: ArrayLike, truth_maps: ArrayLike, *, sign: Sign = "abs") -> Floats:
    """ROC area for finding the features whose truth exceeds its mean."""
    return _scored(AUC, attributions, truth_maps, sign)


def emd(attributions: ArrayLike, truth_maps: ArrayLike, *, sign: Sign = "abs") -> Floats:
    """Wasserstein-1 distance over the diameter, for (N, T), (N, H, W) or (N, C, H, W)."""
    return _scored(EMD, attributions, truth_maps, sign)


def sim_minmax(attributions: ArrayLike, truth_maps: ArrayLike) -> Floats:
    """`sim` of the signed maps, once each is shifted so that its lowest value is 0."""
    return _scored(SIM_MINMAX, attributions, truth_maps)


def kl_minmax(attributions: ArrayLike, truth_maps: ArrayLike) -> Floats:
    """`kl` of the signed maps, shifted in the same way. Lower is better."""
    return _scored(KL_MINMAX, attributions, truth_maps)


def auc_borji(attributions: ArrayLike, truth_maps: ArrayLike) -> Floats:
    """Borji's ROC area for finding the features in the upper half of the truth's range."""
    return _scored(AUC_BORJI, attributions, truth_maps)
