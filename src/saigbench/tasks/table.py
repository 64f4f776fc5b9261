"""The paper's tabular task: discrete features, labelled by a weighted sine."""

from functools import reduce
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.seeds import generator, uniform_rows
from saigbench.core.task import Batch, Examples, Split, Task

_EXACT_MEDIAN = 4_200_000


def _listed(given: object) -> object:
    """The command line spells a list as text: weights=0.5,0.25,0.125."""
    return given.strip("[]()").split(",") if isinstance(given, str) else given


Weights = Annotated[tuple[FiniteFloat, ...], BeforeValidator(_listed)]


class Table(Task):
    classes = ("low", "high")

    def __init__(
        self,
        *,
        features: Annotated[int, Field(ge=2, le=256)] = 3,
        levels: Annotated[int, Field(ge=3, le=1000)] = 10,
        step: Literal["level", "zero"] = "level",
        weights: Weights | None = None,
        threshold: FiniteFloat | None = None,
    ) -> None:
        """A row is "high" where its weighted sum exceeds `threshold`, or else the median sum."""
        shares = 0.5 / np.arange(1, features + 1) if weights is None else np.array(weights)
        if len(shares) != features:
            raise InputError(
                f"There are {len(shares)} weights for {features} features. Give one weight per "
                "feature, or set features= to match."
            )
        if not shares.any():
            raise InputError("The weights are all 0, so every row would have the same class.")
        self.layout = Layout("table", (features,))
        self.components = self.layout.columns
        self._step = step
        self._values = np.linspace(0, 1, levels)
        self._terms = np.outer(shares / np.abs(shares).sum(), np.sin(np.pi / 2 * self._values))
        low, high = shares[shares < 0].sum(), shares[shares > 0].sum()
        if threshold is not None and not low <= threshold < high:
            raise InputError(
                f"With these weights the sums run from {low:.3g} to {high:.3g}, so a threshold of "
                f"{threshold:g} would give every row the same class. Choose one in between."
            )
        self._cut = self._median() if threshold is None else threshold / np.abs(shares).sum()

    def _median(self) -> float:
        features, levels = self._terms.shape
        if levels**features <= _EXACT_MEDIAN:
            return float(np.median(reduce(np.add.outer, self._terms)))
        rng = generator("table median")
        return float(np.median(sum(rng.choice(terms, 1_000_000) for terms in self._terms)))

    def _labels(self, levels: Ints) -> Ints:
        totals = self._terms[np.arange(levels.shape[1]), levels].sum(axis=1)
        # The margin keeps rows that equal the cut on one side, however the sum was rounded.
        labels: Ints = (totals > self._cut + 1e-12).astype(np.int64)
        return labels

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        # Test rows stay above the lowest level, so that every removal changes something.
        lowest = int(split == "test")
        uniforms = uniform_rows(start, count, self.layout.size, "table", split, seed)
        levels = lowest + (uniforms * (len(self._values) - lowest)).astype(np.int64)
        removed = np.maximum(levels - 1, 0) if self._step == "level" else 0

        def render(keep: Bools, draw: int) -> Floats:
            return np.asarray(self._values[np.where(keep, levels, removed)], np.float32)

        return Batch(
            self._values[levels].astype(np.float32),
            self._labels(levels),
            np.eye(self.layout.size, dtype=bool),
            render,
            posterior=lambda keep: np.eye(2)[self._labels(np.where(keep, levels, removed))],
        )

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        # A removal lands on another grid point, and training covers the whole grid.
        return super().examples(start, count, seed, removals=False)
