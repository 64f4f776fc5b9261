"""A silhouette as a series: the distance from a centre to each pixel of its outer contour."""

import numpy as np
from scipy import ndimage

from saigbench.core.arrays import Bools, Floats, Ints

PIXELS_PER_UNIT = 32
"""In an image of 256 px, this brings the spread of a series near 1."""
NOTE = (
    "The outline is traced again after each removal, so the whole series shifts. A part's ground "
    "truth includes the effect of that shift."
)
_AROUND = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1))
"""A pixel's neighbours as (down, right), anticlockwise from the one on its left."""


def trace(silhouette: Bools) -> Ints:
    """The outer contour of the largest piece. (H, W) -> (points, 2), as rows and columns.

    It starts at the leftmost of the top pixels, and runs anticlockwise. Where the piece is one
    pixel thin, the contour passes twice.
    """
    pieces, _ = ndimage.label(np.pad(silhouette, 1), np.ones((3, 3)))
    largest = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    width, inside = largest.shape[1], largest.tobytes()
    steps = [down * width + right for down, right in _AROUND] * 2
    path, first = [inside.index(1)], 0
    while True:
        for turn in range(first, first + 8):
            if inside[following := path[-1] + steps[turn]]:
                break
        else:
            break  # A lone pixel.
        if [path[-1], following] == path[:2]:
            path.pop()
            break
        path.append(following)
        first = (turn - 2) % 8  # The search goes on from the outside of the last step.
    return np.asarray(np.stack(np.divmod(path, width), axis=1) - 1)


def resampled(silhouette: Bools, length: int) -> Ints:
    """`length` pixels at even steps along the contour. -> (length, 2)."""
    pixels = trace(silhouette)
    return np.asarray(pixels[np.arange(length) * len(pixels) // length])


def centroid(silhouette: Bools) -> Floats:
    return np.asarray(np.argwhere(silhouette).mean(axis=0))


def distances(silhouette: Bools, centre: Floats, length: int) -> Floats:
    """-> float32 (length,)."""
    offsets = resampled(silhouette, length) - centre
    return np.asarray(np.hypot(*offsets.T) / PIXELS_PER_UNIT, np.float32)
