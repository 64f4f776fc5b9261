"""Birds as silhouettes and as colour images."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.layout import Layout
from saigbench.core.options import changed, labelled
from saigbench.tasks import noise
from saigbench.tasks.birds.anatomy import PARTS
from saigbench.tasks.birds.flock import DEFAULT_STRENGTH, BirdTask, Flock, Strength, View
from saigbench.tasks.birds.geometry import cover
from saigbench.tasks.birds.rules import Rule
from saigbench.tasks.photos.backgrounds import Backgrounds
from saigbench.tasks.secret import RuleSeed

Size = Annotated[int, Field(ge=32, le=512)]

# For each set of polygons as bits: 0 if it is empty, else 1 + the uppermost polygon.
_UPPERMOST = np.frexp(np.arange(2**16))[1].astype(np.uint8)
_PLUMAGE = [(0.85, 0.15, 0.15), (0.15, 0.7, 0.25), (0.1, 0.25, 0.9)]
_PAINT = {
    "beak": [(1.0, 0.85, 0.1)],
    "eye": [(1.0, 1.0, 1.0)],
    "feet": [(0.95, 0.55, 0.1)],
    "tail": [colour for colour in _PLUMAGE for _ in range(3)],
    "wings": [*_PLUMAGE, *_PLUMAGE[1:], _PLUMAGE[0]],
    "body": [(0.72, 0.68, 0.62)],
    "marker": [(0.9, 0.3, 0.85)],
}
_HUES = [(0.9, 0.15, 0.15), (0.9, 0.8, 0.1), (0.1, 0.8, 0.2), (0.1, 0.8, 0.95), (0.7, 0.1, 0.95)]
# A hue per variant, shifted from part to part, so that no hue alone predicts the class.
_HUE_PAINT = {part: _HUES[turn:] + _HUES[:turn] for turn, part in enumerate(PARTS)}
_TEXTURE = np.float32(0.15)
"""Of each scale of noise. Together they have a standard deviation of 0.12 in each channel."""


class Canvas:
    """Which polygons lie on each pixel, so that any removal renders without drawing again."""

    def __init__(self, flock: Flock, size: int) -> None:
        placed = replace(flock.polygons, points=flock.polygons.points + flock.shift[:, None])
        self._cover = cover(placed, size)[:, None]
        self._owner = placed.owner

    def kept(self, keep: Bools) -> Ints:
        bits = keep[:, self._owner] @ (1 << np.arange(len(self._owner)))
        remaining: Ints = self._cover & bits.astype(np.uint16)[:, None, None, None]
        return remaining

    def masks(self) -> Bools:
        owner = np.append(-1, self._owner).astype(np.int8)[_UPPERMOST[self._cover]]
        return np.stack([owner == each for each in range(self._owner.max() + 1)], axis=1)


class Binary(BirdTask):
    def __init__(
        self,
        *,
        size: Size = 64,
        rule: Rule = "classes",
        rule_seed: RuleSeed = 0,
        strength: Strength = DEFAULT_STRENGTH,
        body: Literal["removable", "fixed"] = "removable",
    ) -> None:
        super().__init__(rule, strength, rule_seed, fixed_body=body == "fixed")
        self.layout = Layout("image", (1, size, size))

    def _view(self, flock: Flock) -> View:
        canvas = Canvas(flock, self.layout.shape[-1])
        return View(lambda keep: (canvas.kept(keep) != 0).astype(np.float32), canvas.masks)


class Colour(BirdTask):
    def __init__(
        self,
        *,
        size: Size = 64,
        rule: Rule = "classes",
        rule_seed: RuleSeed = 0,
        strength: Strength = DEFAULT_STRENGTH,
        texture: bool = False,
        backgrounds: Path | None = None,
    ) -> None:
        super().__init__(rule, strength, rule_seed, distractors=True)
        self.layout = Layout("image", (3, size, size))
        self._paint = _PAINT | (_HUE_PAINT if self._five_each else {})
        self._photos = Backgrounds(backgrounds, size) if backgrounds else None
        self._textured = texture
        chosen = {"size": size, "rule": rule, "rule_seed": rule_seed, "strength": strength}
        self.options = chosen = chosen | {"texture": texture}
        if self._photos:
            self.options = chosen | {"backgrounds": self._photos.key}
            shown = changed(Colour, chosen | {"backgrounds": self._photos.name})
            self.name = labelled("colour", shown)

    def _palette(self, flock: Flock) -> Floats:
        """The colour of the sky, then of each polygon. -> float32 (N, 3, 1 + P)."""
        colours = [np.array([0.3, 0.35, 0.5]) + 0.2 * (flock.sky[:, :3] - 0.5)]
        if self._five_each:
            # From night to day. The usual black baseline is then a sky that the model has seen.
            colours[0] *= flock.traits[:, 0, :1]
        light = 0.85 + 0.15 * flock.sky[:, 3:]
        owners = flock.polygons.owner
        for polygon, index in enumerate(owners):
            name = self.components[index]
            if name in self._paint:
                paints = np.array(self._paint[name])
                colour = paints[flock.variants[:, index] % len(paints)]
            else:
                colour = flock.traits[:, index, :3]
            # A part's second polygon is darker: the pupil, the near wing, the near foot.
            second = polygon > 0 and owners[polygon - 1] == index
            colours.append(colour * light * ((0.05 if name == "eye" else 0.8) if second else 1))
        return np.stack(colours, axis=2).astype(np.float32)

    def _textures(self, flock: Flock) -> Floats:
        """What is added to the sky, and what to the bird. -> float32 (2, N, 3, H, W)."""
        uniforms = flock.more(2 * 3 * noise.TEXTURE_UNIFORMS).reshape(-1, noise.TEXTURE_UNIFORMS)
        planes = _TEXTURE * noise.texture(uniforms, self.layout.shape[-1])
        return planes.reshape(-1, 2, *self.layout.shape).swapaxes(0, 1)

    def _view(self, flock: Flock) -> View:
        canvas, palette = Canvas(flock, self.layout.shape[-1]), self._palette(flock)
        behind = self._photos.pick(flock.sky[:, 0], flock.split) if self._photos else None
        textures = self._textures(flock) if self._textured else None

        def render(keep: Bools) -> Floats:
            kept = canvas.kept(keep)
            images = np.empty((len(keep), *self.layout.shape), np.float32)
            for image, colours, bits in zip(images, palette, kept, strict=True):
                colours.take(_UPPERMOST.take(bits[0]), axis=1, out=image, mode="clip")
            if behind is not None:
                images = np.where(kept, images, behind)
            if textures is not None:
                images += np.where(kept, textures[1], textures[0])
                images.clip(0, 1, out=images)
            return images

        return View(render, canvas.masks)
