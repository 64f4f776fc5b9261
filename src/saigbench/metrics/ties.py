"""Ranks in which rounding cannot break a tie."""

import numpy as np

from saigbench.core.arrays import Bools, Floats

TOLERANCE = 1e-6


def ranks(values: Floats) -> Floats:
    """Mid-ranks from 1 along each row. Values within 1e-6 of each other, relatively, tie."""
    order = values.argsort(axis=1)
    ascending = np.take_along_axis(values, order, axis=1)
    low, high = ascending[:, :-1], ascending[:, 1:]
    opens = np.ones(values.shape, bool)
    opens[:, 1:] = high - low > TOLERANCE * np.maximum(np.abs(low), np.abs(high))
    starts = np.flatnonzero(opens)
    lengths = np.diff(starts, append=opens.size)
    middles = np.repeat(starts % values.shape[1] + (lengths + 1) / 2, lengths)
    ranked = np.empty(values.shape)
    np.put_along_axis(ranked, order, middles.reshape(values.shape), axis=1)
    return ranked


def at_top(values: Floats) -> Bools:
    top = values.max(axis=1, keepdims=True)
    tied: Bools = values >= top - TOLERANCE * np.abs(top)
    return tied
