"""Smooth noise: random values on coarse grids, interpolated to an input's size and added up."""

import numpy as np

from saigbench.core.arrays import Floats


def interpolation(knots: int, length: int) -> Floats:
    """From values at evenly spaced knots to every step, linearly. -> float32 (knots, length)."""
    distances = np.abs(np.linspace(0, knots - 1, length) - np.arange(knots)[:, None])
    return np.asarray(np.maximum(1 - distances, 0), np.float32)


TEXTURE_KNOTS = (3, 5, 9, 17)
"""Along each side. Each grid holds the one before it, so they add up exactly on the finest."""
TEXTURE_UNIFORMS = sum(knots**2 for knots in TEXTURE_KNOTS)


def texture(uniforms: Floats, size: int) -> Floats:
    """Noise at four scales, each within ±1. (N, TEXTURE_UNIFORMS) -> float32 (N, size, size)."""

    def resized(grids: Floats, side: int) -> Floats:
        weights = interpolation(grids.shape[-1], side)
        return np.asarray(weights.T @ grids @ weights)

    ends = np.cumsum(np.square(TEXTURE_KNOTS))
    values = np.split((2 * uniforms - 1).astype(np.float32), ends[:-1], axis=1)
    grids = [each.reshape(-1, n, n) for each, n in zip(values, TEXTURE_KNOTS, strict=True)]
    return resized(np.sum([resized(each, TEXTURE_KNOTS[-1]) for each in grids], axis=0), size)
