"""Views of a FunnyBirds scene: as rendered, as a silhouette, and as two kinds of series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from saigbench.core.arrays import Array, Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.scenery import Scenery
from saigbench.core.task import Split
from saigbench.tasks import contour
from saigbench.tasks.funnybirds.folder import PARTS, SIDE, Folder
from saigbench.tasks.funnybirds.part_map import BODY, NOTHING, PartMap

_STEP = 0.5


def _as_input(pixels: Array) -> Floats:
    return np.asarray(pixels.transpose(2, 0, 1) / np.float32(255), np.float32, order="C")


@dataclass
class ColourScene:
    folder: Folder
    split: Split
    index: int

    @cached_property
    def part_map(self) -> PartMap:
        pixels = self.folder.pixels(self.folder.part_map(self.split, self.index))
        return PartMap(pixels, int(self.folder.listings[self.split].objects[self.index]))

    def owners(self) -> Ints:
        """What is uppermost at each feature, on the masks' grid."""
        return self.part_map.exact[None]

    def _pixels(self, keep: Bools) -> Array:
        folder = self.folder
        name = (
            folder.image(self.split, self.index)
            if keep.all()
            else folder.intervention(self.index, keep)
        )
        return folder.pixels(name)

    def render(self, keep: Bools) -> Floats:
        return _as_input(self._pixels(keep))

    def _without_object(self, number: int) -> Floats:
        return _as_input(self.folder.pixels(self.folder.without_object(self.index, number)))

    def scenery(self) -> Scenery:
        return Scenery(self.part_map.regions(), self.part_map.objects(), self._without_object)


class BinaryScene(ColourScene):
    def owners(self) -> Ints:
        owner = self.part_map.whole[None]
        return np.where(owner <= BODY, owner, NOTHING)

    @cached_property
    def _bare(self) -> Array:
        return self._pixels(np.zeros(len(PARTS), bool))

    def silhouette(self, keep: Bools) -> Bools:
        """A removed part's pixel stays on only where the render still shows bird behind it."""
        owner = self.part_map.whole
        gone = np.isin(owner, np.flatnonzero(~keep))
        shown: Bools = (owner <= BODY) & ~gone
        if gone.any():
            behind, bare = self._pixels(keep)[gone], self._bare[gone]
            # The body is the only grey thing in a render. Whatever differs from the render with
            # no parts at all is another part.
            body = (np.ptp(bare, axis=1) <= 8) & (bare.min(axis=1) > 40)
            shown[gone] = body | (behind != bare).any(axis=1)
        return shown

    def render(self, keep: Bools) -> Floats:
        return self.silhouette(keep)[None].astype(np.float32)

    def scenery(self) -> Scenery:
        # Background objects are not bird, so these views do not show them.
        owners = self.owners()
        return Scenery([[owners == part] for part in range(len(PARTS))], [], self._without_object)


@cache
def _rays(length: int) -> Ints:
    """The flat pixel at each step along each ray, or one past the end outside the image.

    Rays leave the image's centre, which the camera aims at the middle of the body.
    """
    angles = np.arange(length)[:, None] * 2 * np.pi / length
    radii = np.arange(0, SIDE * 0.71, _STEP)
    row, column = (
        np.floor(SIDE / 2 + radii * each).astype(int) for each in (-np.sin(angles), np.cos(angles))
    )
    inside = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < SIDE)
    return np.where(inside, row * SIDE + column, SIDE * SIDE)


@dataclass
class SeriesScene(BinaryScene):
    length: int

    def _outermost(self, keep: Bools) -> tuple[Ints, Bools]:
        """Per ray, the last step that is on the bird, and whether there is one."""
        along = np.append(self.silhouette(keep), False)[_rays(self.length)]
        return along.shape[1] - 1 - along[:, ::-1].argmax(axis=1), np.asarray(along.any(axis=1))

    def owners(self) -> Ints:
        step, hit = self._outermost(np.ones(len(PARTS), bool))
        pixel = _rays(self.length)[np.arange(self.length), step]
        return np.where(hit, np.append(self.part_map.whole, NOTHING)[pixel], NOTHING)[None]

    def render(self, keep: Bools) -> Floats:
        step, hit = self._outermost(keep)
        return np.asarray(hit * step * _STEP / contour.PIXELS_PER_UNIT, np.float32)[None]


@dataclass
class TracedScene(BinaryScene):
    length: int

    @cached_property
    def _whole(self) -> Bools:
        if BODY not in self.part_map.whole:
            name = self.folder.part_map(self.split, self.index)
            raise InputError(f"{name} shows no body, so there is no outline to trace.")
        return self.silhouette(np.ones(len(PARTS), bool))

    def owners(self) -> Ints:
        rows, columns = contour.resampled(self._whole, self.length).T
        return np.asarray(self.part_map.whole[None, rows, columns])

    def render(self, keep: Bools) -> Floats:
        centre = contour.centroid(self._whole)
        return contour.distances(self.silhouette(keep), centre, self.length)[None]


Scene = Callable[[Folder, Split, int], ColourScene]
