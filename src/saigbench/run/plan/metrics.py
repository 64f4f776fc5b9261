"""The metrics that a run scores."""

from collections.abc import Collection

from saigbench.core.errors import InputError
from saigbench.metrics import METRICS, ON_REQUEST
from saigbench.metrics.metric import Metric
from saigbench.metrics.reasons import top_metrics


def load_metrics(
    requested: Collection[str] = ON_REQUEST, top: int | None = None
) -> dict[str, Metric]:
    """The usual ones, and the requested ones. With `top`, those of the top reasons come first."""
    names = [name for name in METRICS.entries if name in requested or name not in ON_REQUEST]
    metrics = {name: METRICS.load(name) for name in names}
    for name, metric in metrics.items():
        if not isinstance(metric, Metric):
            raise InputError(f"The metric '{name}' must be a saigbench.metrics.Metric.")
    return top_metrics(top) | metrics if top else metrics
