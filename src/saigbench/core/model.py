"""The one face that every kind of model shows to truth and explainers."""

from contextlib import AbstractContextManager
from typing import Any, Literal, Protocol

from saigbench.core.arrays import Floats

Output = Literal["logit", "probability"]


class Predictor(Protocol):
    native: Any
    """The model as a user's explainer receives it."""
    output: Output
    """What the scores are. A margin counts as a logit."""
    labels: tuple[Any, ...] | None
    """The class of each column, where the model names them."""
    columns: int
    """How many classes it scores."""
    network: Any
    """A torch module with a column per class, or None if the model has no gradients."""
    softmax: bool
    """Whether the scores are the softmax of what the model itself returns."""
    device: str
    batch_size: int
    rows: int
    """How many rows the model has been called on so far."""
    warnings: tuple[str, ...]

    def __call__(self, inputs: Any) -> Floats:
        """An array or tensor (N, *shape) -> float64 (N, C), in calls of at most `batch_size`."""

    def in_use(self) -> AbstractContextManager[None]:
        """Hold the model in eval mode, and hand it back as it was."""
