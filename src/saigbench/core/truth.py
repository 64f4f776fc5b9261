"""The record of what a model really did, and the conventions for comparing attributions with it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.model import Output

Kind = Literal["removal", "shapley"]
KINDS: tuple[Kind, Kind] = ("removal", "shapley")
Spread = Literal["copy", "divide"]
Sign = Literal["abs", "positive"]


def paint(values: Floats, masks: Bools, spread: Spread) -> Floats:
    """Values per part as a map. (N, K), (N, K, *grid) -> (N, *grid)."""
    flat = masks.reshape(*masks.shape[:2], -1)
    if spread == "divide":
        values = values / np.maximum(flat.sum(axis=2), 1)
    maps: Floats = np.einsum("nk,nkd->nd", values, flat)
    return maps.reshape(len(masks), *masks.shape[2:])


def has_signal(values: Floats, outputs: Floats) -> Bools:
    """Whether any removal moves the output by more than rounding could. (N, K), (N,) -> (N,)."""
    enough: Bools = np.abs(values).max(axis=1) > 1e-5 * np.abs(outputs)
    return enough


@dataclass(frozen=True, eq=False)
class Truth:
    targets: Ints
    """(N,): the column of the model's output that is explained, which is its predicted class."""
    values: Floats
    """(N, K)."""
    outputs: Floats
    """(N,): the model's output for the target, with every part kept."""
    errors: Floats
    """(N, K): the standard error of each value where it was sampled, else 0."""
    output: Output
    masks: Bools
    shape: tuple[int, ...]
    spread: Spread = "copy"

    @property
    def maps(self) -> Floats:
        """(N, *shape): each feature has its part's value, or its share of it."""
        full = np.broadcast_to(self.masks, (*self.masks.shape[:2], *self.shape))
        return paint(self.values, full, self.spread)

    @property
    def defined(self) -> Bools:
        """(N,): False where the truth is too small to score against."""
        return has_signal(self.values, self.outputs)
