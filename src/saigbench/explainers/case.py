"""All that an explainer is given. The task's masks and renderer are not part of it."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Floats
from saigbench.core.model import Predictor
from saigbench.core.task import Baseline, Layout

BACKGROUND_ROWS = 100
Rows = Annotated[int, Field(ge=2, le=1_000_000)]
Count = Annotated[int, Field(ge=1, le=100_000)]


@dataclass(frozen=True)
class Setting:
    """What stays the same from one input to the next."""

    model: Predictor
    layout: Layout
    background: Floats
    """Training rows, (100, *shape) where there are that many."""
    mean: Floats
    """The training set's mean input."""
    memo: dict[str, Any] = field(default_factory=dict)
    """For set-up that an explainer does once and reuses."""


@dataclass(frozen=True)
class Case:
    """One input to explain."""

    setting: Setting
    input: Floats
    target: int
    seed: int
    flags: list[str] = field(default_factory=list)
    """Faults in the set-up that the explainer noticed. They are shown beside its scores."""

    @property
    def model(self) -> Predictor:
        return self.setting.model

    @property
    def layout(self) -> Layout:
        return self.setting.layout

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def baseline(self, kind: Baseline) -> Floats:
        return self.setting.mean if kind == "mean" else np.zeros_like(self.input)

    def outputs(self, inputs: Any) -> Floats:
        """The model's output for the target. (N, *shape) -> (N,)."""
        return self.model(inputs)[:, self.target]
