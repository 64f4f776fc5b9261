"""Birds as series: the distance from a centre to the outline, at fixed angles or along it."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Bools, Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.tasks import contour
from saigbench.tasks.birds.flock import DEFAULT_STRENGTH, BirdTask, Flock, Strength, View
from saigbench.tasks.birds.geometry import reach
from saigbench.tasks.birds.images import Canvas
from saigbench.tasks.birds.rules import Rule
from saigbench.tasks.secret import RuleSeed

Length = Annotated[int, Field(ge=64, le=8192)]
Outline = Literal["rays", "traced"]
_TRACED_SIZE = 256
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
        outline: Outline = "rays",
    ) -> None:
        self._traced = outline == "traced"
        if self._traced and rule == "shortcut":
            raise InputError(
                "The marker does not touch the bird, so a traced outline never shows it. Use "
                "outline='rays' with rule='shortcut'."
            )
        # Without the body, the parts would fall into pieces that no single contour follows.
        super().__init__(rule, strength, rule_seed, fixed_body=self._traced)
        self.layout = Layout("series", (1, length))
        self.notes = (contour.NOTE,) if self._traced else ()

    def _view(self, flock: Flock) -> View:
        return self._along_contour(flock) if self._traced else self._along_rays(flock)

    def _along_contour(self, flock: Flock) -> View:
        canvas, length = Canvas(flock, _TRACED_SIZE), self.layout.size

        def silhouettes(keep: Bools) -> Bools:
            return np.asarray(canvas.kept(keep)[:, 0] != 0)

        whole = silhouettes(np.ones(flock.variants.shape, bool))
        centres = [contour.centroid(each) for each in whole]

        def render(keep: Bools) -> Floats:
            birds = zip(silhouettes(keep), centres, strict=True)
            return np.stack([contour.distances(*bird, length) for bird in birds])[:, None]

        def masks() -> Bools:
            pixels = (contour.resampled(each, length).T for each in whole)
            birds = zip(canvas.masks(), pixels, strict=True)
            return np.stack([parts[:, :, rows, columns] for parts, (rows, columns) in birds])

        return View(render, masks)

    def _along_rays(self, flock: Flock) -> View:
        distances = _SCALE * reach(flock.polygons, len(self.components), self.layout.size)

        def render(keep: Bools) -> Floats:
            outline: Floats = (distances * keep[:, :, None]).max(axis=1, keepdims=True)
            return outline

        def masks() -> Bools:
            outermost = distances.argmax(axis=1)[:, None] == np.arange(distances.shape[1])[:, None]
            return np.expand_dims(outermost & (distances > 0), 2)

        return View(render, masks)
