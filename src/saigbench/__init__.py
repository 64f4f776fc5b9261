"""saigbench scores feature-attribution methods against what a model really does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saigbench.version import __version__ as __version__

if TYPE_CHECKING:
    from saigbench import metrics, testing
    from saigbench.api import benchmark, evaluate, ground_truth, review, task, train
    from saigbench.core.errors import InputError, SaigbenchWarning
    from saigbench.core.layout import Layout
    from saigbench.core.task import Batch, Task
    from saigbench.result import Result, load
    from saigbench.tasks.own.series.reading import series

__all__ = [
    "Batch",
    "InputError",
    "Layout",
    "Result",
    "SaigbenchWarning",
    "Task",
    "benchmark",
    "evaluate",
    "ground_truth",
    "load",
    "metrics",
    "review",
    "series",
    "task",
    "testing",
    "train",
]

# Imported on first use, so that `saigbench --help` does not wait for torch.
_HOMES = {
    "api": ("benchmark", "evaluate", "ground_truth", "review", "task", "train"),
    "result": ("Result", "load"),
    "tasks.own.series.reading": ("series",),
    "core.errors": ("InputError", "SaigbenchWarning"),
    "core.layout": ("Layout",),
    "core.task": ("Batch", "Task"),
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "testing"):
        return import_module(f"saigbench.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"saigbench.{home}"), name)
    raise AttributeError(f"module 'saigbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
