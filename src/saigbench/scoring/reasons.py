"""The inputs on which an explainer's top reasons are furthest from the true ones."""

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.metrics.reasons import named, top_set

WORST_ROWS = 5


def worst_rows(sums: Floats, truth: Floats, top: int) -> Ints:
    """By the share of a row's ground truth that the named reasons miss. Both arrays are (N, K)."""
    got = np.take_along_axis(truth, named(sums, truth, top), axis=1).sum(axis=1)
    short = np.sort(truth)[:, -top:].sum(axis=1) - got
    share = short / np.maximum(np.abs(truth).sum(axis=1), 1e-300)
    misses = np.where(top_set(sums, truth, top) == 0, share, 0)
    return np.argsort(-misses, kind="stable")[: min(WORST_ROWS, np.count_nonzero(misses))]
