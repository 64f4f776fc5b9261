"""Finding files that show one picture: in another format, at another size, or compressed again."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from saigbench.core.arrays import Array, Ints, spans
from saigbench.tasks.held_out import linked
from saigbench.tasks.photos.reading import THUMBNAIL

_MOST_COPIES = 10
_TOLERANCE = 0.08
"""How far two thumbnails may differ, as a share of their contrast. Both are root mean squares."""


def groups_of_copies(thumbnails: Sequence[Array]) -> Ints:
    """A number per picture, which its copies share."""
    if (count := len(thumbnails)) < 2:
        return np.arange(count)
    small, side = np.array(thumbnails), THUMBNAIL // 4
    coarse = (
        small.reshape(count, 4, side, 4, side).mean(axis=(2, 4), dtype=float).reshape(count, -1)
    )
    nearest = KDTree(coarse).query(coarse, min(count, _MOST_COPIES + 1), eps=1)[1]
    pairs = np.stack([np.arange(count).repeat(nearest.shape[1]), nearest.ravel()])
    gaps, contrast = np.empty((2, pairs.shape[1]))
    for span in spans(len(gaps), 2048):
        ours, theirs = small[pairs[:, span]].astype(np.float32)
        gaps[span], contrast[span] = np.sqrt(np.square(ours - theirs).mean(1)), ours.std(1)
    alike = gaps <= _TOLERANCE * contrast
    groups = linked(count, pairs[:, alike])
    # So many pictures that look alike come from a fixed camera. Only equal ones are copies then.
    few = np.bincount(groups)[groups[pairs[0]]] <= _MOST_COPIES
    return linked(count, pairs[:, (alike & few) | (gaps == 0)])
