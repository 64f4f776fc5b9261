"""Metrics: one score per input, for attributions against the truth.

The functions here take two arrays shaped (N, ...) and return (N,). A score is NaN where the truth
leaves it without meaning, and the worst value where the attribution is unusable.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saigbench.core.catalogue import Catalogue, Entry

if TYPE_CHECKING:
    from saigbench.metrics.metric import Metric
    from saigbench.metrics.plain import auc, auc_borji, emd, kl, kl_minmax, sim, sim_minmax

__all__ = ["Metric", "auc", "auc_borji", "emd", "kl", "kl_minmax", "sim", "sim_minmax"]

_HERE = "saigbench.metrics"
METRICS = Catalogue(
    "metric",
    {
        "effect_fit": Entry(
            f"{_HERE}.fit:EFFECT_FIT", "correlation with the signed truth, less stray attribution"
        ),
        "sim": Entry(f"{_HERE}.maps:SIM", "mass shared with the truth map"),
        "kl": Entry(f"{_HERE}.maps:KL", "divergence from the truth map; lower is better"),
        "auc": Entry(f"{_HERE}.maps:AUC", "ROC area for the features that matter most"),
        "effect_rank": Entry(
            f"{_HERE}.parts:EFFECT_RANK", "rank correlation with the signed truth"
        ),
        "part_rank": Entry(f"{_HERE}.parts:PART_RANK", "the same, of the sizes of sums"),
        "part_rank_mean": Entry(f"{_HERE}.parts:PART_RANK_MEAN", "the same, of the sizes of means"),
        "top_part": Entry(f"{_HERE}.parts:TOP_PART", "finds the most important part"),
        "sign_agreement": Entry(f"{_HERE}.parts:SIGN_AGREEMENT", "truth whose sign is matched"),
        "emd": Entry(f"{_HERE}.transport:EMD", "distance to move the mass; lower is better"),
        "effect_fit_channels": Entry(f"{_HERE}.fit:BY_CHANNEL", "your series: which channel"),
        "effect_fit_time": Entry(f"{_HERE}.fit:BY_TIME", "your series: when"),
        "sim_minmax": Entry(f"{_HERE}.minmax:SIM_MINMAX", "the paper's SIM, on request"),
        "kl_minmax": Entry(f"{_HERE}.minmax:KL_MINMAX", "the paper's KL, on request"),
        "auc_borji": Entry(f"{_HERE}.minmax:AUC_BORJI", "the paper's AUC, on request"),
    },
)
ON_REQUEST = ("effect_fit_channels", "effect_fit_time", "sim_minmax", "kl_minmax", "auc_borji")
"""Scored only in runs that ask for them."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{_HERE}.{'metric' if name == 'Metric' else 'plain'}"), name)
