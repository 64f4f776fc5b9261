"""What every kind of model offers, and which of its outputs is explained."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from saigbench.core.arrays import Floats, Inputs, Ints
from saigbench.core.layout import Layout

if TYPE_CHECKING:
    from torch import Tensor, nn

Output = Literal["logit", "probability", "value"]
"""A margin counts as a logit. A value is a regressor's prediction."""


def label_text(label: object) -> str:
    """A class as it is typed: 1 for 1.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(label).strip())


@dataclass(frozen=True)
class Inner:
    """The estimator inside a Pipeline or another wrapper."""

    estimator: object
    rows: Callable[[Floats], object]
    """From our inputs to its own."""


@dataclass(frozen=True)
class Embedded:
    """One input as the embeddings of its tokens, without the special tokens at either end."""

    network: "nn.Module"
    """From (N, tokens, width), or from token ids (N, tokens), to a column per class."""
    vectors: Floats
    """(2, tokens, width): those of the input, and of the baseline."""
    ids: "Tensor"
    """(2, tokens), likewise."""
    layer: "nn.Module"
    """The one that embeds the ids."""
    spans: Sequence[tuple[int, int]]


class Predictor(Protocol):
    native: object
    """The model as a user's explainer receives it."""
    network: "nn.Module | None"
    """A module that gives a column per class, or None if the model has no gradients."""
    inner: Inner | None
    returns: Output
    """What the model itself gives."""
    output: Output
    """What the scores are."""
    labels: tuple[object, ...] | None
    """The class of each column, where the model names them."""
    columns: int
    scale: int
    """2 where the scores are (-z, z) for a lone margin z, so that the ground truth is in z's own
    units, and otherwise 1. Divided by this, they are logits, and what `network` gives."""
    device: str
    batch_size: int
    work: int
    """Roughly how many numbers one row touches. Audits take fewer rows of a large model."""

    @property
    def rows(self) -> float:
        """Forward passes so far, one per input. NaN if some could not be counted."""

    @property
    def evaluations(self) -> float:
        """Forward and backward passes so far."""

    @property
    def module(self) -> "nn.Module | None":
        """The net inside, even if it takes tokens and so is no `network`."""

    def tokens(self, x: Inputs) -> Sequence[tuple[int, int]]:
        """The characters of each of an input's tokens. There are none without a tokenizer."""

    def embedded(self, x: Inputs, baseline: str) -> "tuple[Predictor, Layout, Embedded]":
        """The model as one of an input's embeddings. Raises Inapplicable if it has none."""

    def separate_count(self) -> AbstractContextManager[None]:
        """Within this, the counts start from 0. Afterwards they are what they were before it."""

    def count_backward(self, rows: int) -> None:
        """For a method that passes its own rule back through the net, which the net cannot see."""

    def __call__(self, inputs: "Floats | Tensor") -> Floats:
        """(N, *shape) -> float64 (N, columns), in calls of at most `batch_size` rows."""

    def predicted(self, inputs: Floats, scores: Floats) -> Ints:
        """The column of the class that the model's own `predict` gives, else the largest score."""

    def traced(self, rows: "Tensor") -> "Tensor":
        """The same scores in one call, with gradients. Raises Inapplicable if there are none."""

    def in_use(self) -> AbstractContextManager[None]:
        """Hold the model in eval mode, count its evaluations, and hand it back as it was."""


@dataclass(frozen=True, eq=False)
class Target:
    """The number that is explained, for each of N inputs. Ground truth and explainers call it.

    It takes any number of versions of the inputs: row i is read as a version of input i mod N.
    """

    model: Predictor
    columns: Ints

    def __getitem__(self, inputs: slice | Ints) -> "Target":
        return Target(self.model, self.columns[inputs])

    def _places(self, rows: int) -> tuple[Ints, Ints]:
        numbers = np.arange(rows)
        return numbers, self.columns[numbers % len(self.columns)]

    def read(self, scores: Floats) -> Floats:
        """(M, columns) -> (M,)."""
        return scores[self._places(len(scores))]

    def __call__(self, inputs: "Floats | Tensor") -> Floats:
        """(M, *shape) -> (M,)."""
        return self.read(self.model(inputs))

    def traced(self, rows: "Tensor") -> "Tensor":
        """The same in one call of the net, with gradients."""
        return self.model.traced(rows)[self._places(len(rows))]
