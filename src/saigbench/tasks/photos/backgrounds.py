"""Photographs for birds to stand in front of."""

from pathlib import Path

import numpy as np

from saigbench.core.arrays import Array, Floats
from saigbench.core.task import Split
from saigbench.tasks.photos import folder

_HELD_BYTES = 2**26


class Backgrounds:
    """Test inputs get photographs that no training input has."""

    def __init__(self, path: Path, size: int) -> None:
        self._album, self._size = folder.of_any(path), size
        self.key, self.name = self._album.key(), path.expanduser().resolve().name
        self._held: dict[tuple[Split, int], Array] = {}

    def _pixels(self, split: Split, row: int) -> Array:
        """Training shows each photograph many times, so as many as fit are held."""
        if (held := self._held.get((split, row))) is not None:
            return held
        image = self._album.read(split, np.array([row]), self._size)[0]
        pixels: Array = np.rint(255 * image).astype(np.uint8)
        if len(self._held) * pixels.size < _HELD_BYTES:
            self._held[split, row] = pixels
        return pixels

    def pick(self, uniforms: Floats, split: Split) -> Floats:
        """A photograph for each uniform number. (N,) -> float32 (N, 3, size, size)."""
        rows = (uniforms * len(self._album.splits[split])).astype(int).tolist()
        return np.stack([self._pixels(split, row) for row in rows]).astype(np.float32) / 255
