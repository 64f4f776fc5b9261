"""Birds as series: the distance from a fixed point in the torso to the outline, at fixed angles."""

from typing import Annotated

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Bools, Floats
from saigbench.core.layout import Layout
from saigbench.tasks.birds.flock import DEFAULT_STRENGTH, BirdTask, Flock, Strength, View
from saigbench.tasks.birds.geometry import reach
from saigbench.tasks.birds.rules import Rule
from saigbench.tasks.secret import RuleSeed

Length = Annotated[int, Field(ge=64, le=8192)]
_SCALE = np.float32(4)
"""Brings the spread of a series near 1, and leaves a ray that meets nothing at 0."""


class Series(BirdTask):
    def __init__(
        self,
        *,
        length: Length = 256,
        rule: Rule = "classes",
        rule_seed: RuleSeed = 0,
        strength: Strength = DEFAULT_STRENGTH,
    ) -> None:
        super().__init__(rule, strength, rule_seed)
        self.layout = Layout("series", (1, length))

    def _view(self, flock: Flock) -> View:
        distances = _SCALE * reach(flock.polygons, len(self.components), self.layout.size)

        def render(keep: Bools) -> Floats:
            outline: Floats = (distances * keep[:, :, None]).max(axis=1, keepdims=True)
            return outline

        def masks() -> Bools:
            outermost = distances.argmax(axis=1)[:, None] == np.arange(distances.shape[1])[:, None]
            return np.expand_dims(outermost & (distances > 0), 2)

        return View(render, masks)
