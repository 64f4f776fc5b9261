"""What an adapter makes of a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import nn

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError, describe
from saigbench.core.model import Inner, Output

Call = Callable[[Floats], object]


@dataclass(frozen=True)
class Adapted:
    native: object
    calls: Mapping[Output | None, Call]
    """The ways in which it answers, the best first. None is for output of an unknown kind."""
    labels: Sequence[object] | None = None
    """The class of each column."""
    predict: Call | None = None
    """Its own choice of class."""
    network: nn.Module | None = None
    inner: Inner | None = None
    device: str = "cpu"
    tokenized: Any = None
    """A `Tokenized`, where the model is a net with a tokenizer."""


def tried(call: Callable[[Any], Any], rows: object) -> Any:
    try:
        return call(rows)
    except InputError:
        raise
    except Exception as error:
        shaped = f" shaped {rows.shape}" if hasattr(rows, "shape") else ""
        raise InputError(
            f"The model failed on inputs{shaped} ({describe(error)}). "
            "Check that it was made for this data."
        ) from error
