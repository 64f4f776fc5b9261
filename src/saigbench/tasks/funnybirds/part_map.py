"""Reading a part map's colours."""

from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt

from saigbench.core.arrays import Array, Bools, Ints

BODY, OBJECT, NOTHING, BLENDED = 5, 6, 7, 8
_PART_COLOURS = (
    (0xFFFF00,),
    (0xFFFFFD, 0xFFFFFE),
    (0xFF0001, 0xFF0002),
    (0x0000FF,),
    (0x00FF01, 0x00FF02),
)
_BODY_COLOUR, _FIRST_OBJECT = 0xAAAAAA, 0xCCCCCC


class PartMap:
    def __init__(self, pixels: Array, objects: int) -> None:
        self._colours = pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        self._objects = objects

    def regions(self) -> list[list[Bools]]:
        """Per part, a mask per colour. Each is (1, H, W)."""
        return [[self._colours[None] == colour for colour in each] for each in _PART_COLOURS]

    def objects(self) -> list[Bools]:
        return [self._colours[None] == _FIRST_OBJECT + each for each in range(self._objects)]

    @cached_property
    def exact(self) -> Ints:
        """(H, W): the part's number, or BODY, OBJECT, NOTHING or BLENDED."""
        owner = np.full(self._colours.shape, BLENDED, np.int8)
        owner[self._colours == 0] = NOTHING
        owner[self._colours == _BODY_COLOUR] = BODY
        owner[
            (self._colours >= _FIRST_OBJECT) & (self._colours < _FIRST_OBJECT + self._objects)
        ] = OBJECT
        for part, colours in enumerate(_PART_COLOURS):
            owner[np.isin(self._colours, colours)] = part
        return owner

    @cached_property
    def whole(self) -> Ints:
        """As `exact`, with each blended pixel given to its nearest neighbour. Left as they are,
        they would be pinholes along the seams of a silhouette."""
        nearest = distance_transform_edt(
            self.exact == BLENDED, return_distances=False, return_indices=True
        )
        return np.asarray(self.exact[tuple(nearest)])
