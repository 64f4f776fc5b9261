"""A finite training set as an endless stream."""

import numpy as np

from saigbench.core.arrays import Ints
from saigbench.core.seeds import generator


def shuffled(size: int, start: int, count: int, seed: int) -> Ints:
    """Positions start..start + count of one shuffle of range(size) after another."""
    epochs = range(start // size, (start + count - 1) // size + 1)
    stream = np.concatenate([generator("epoch", seed, each).permutation(size) for each in epochs])
    return stream[start % size :][:count]
