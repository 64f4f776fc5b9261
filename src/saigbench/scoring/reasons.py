"""The inputs on which an explainer's top reasons are furthest from the true ones."""

import numpy as np

from saigbench.core.arrays import Arrays, Floats, Ints
from saigbench.metrics.reasons import named

WORST_ROWS = 5


def rankable(parts: Arrays, key: str) -> Floats:
    """One of the (inputs, parts) arrays, in which a part that an input lacks comes last."""
    values = parts[key]
    lowest = -2 * np.abs(values).max(axis=1, keepdims=True) - 1e-300
    return np.where(parts.get("visible", True), values, lowest)


def worst_rows(sums: Floats, truth: Floats, top: int, shortfalls: Floats) -> Ints:
    """By how far a row's score is from the best, and then by the share of its ground truth that
    the named reasons miss. The first two arrays are (N, K)."""
    got = np.take_along_axis(truth, named(sums, truth, top), axis=1).sum(axis=1)
    short = np.sort(truth)[:, -top:].sum(axis=1) - got
    share = short / np.maximum(np.abs(truth).sum(axis=1), 1e-300)
    shortfalls = np.nan_to_num(shortfalls).round(3)
    order: Ints = np.lexsort((-share, -shortfalls))
    return order[: min(WORST_ROWS, np.count_nonzero(shortfalls))]
