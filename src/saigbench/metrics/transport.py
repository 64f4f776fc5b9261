"""The exact Wasserstein-1 distance between two maps, over the input's diameter."""

import math
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from saigbench.core.arrays import Floats
from saigbench.metrics.metric import Metric

SIDE = 32
_ITERATIONS = 10_000_000


def pooled(maps: Floats, side: int) -> tuple[Floats, Floats]:
    """Sum (N, H, W) into at most side x side cells. -> (N, cells), and their centres in pixels."""
    centres = []
    for axis in (1, 2):
        length = maps.shape[axis]
        edges = np.linspace(0, length, min(side, length) + 1).round().astype(int)
        maps = np.add.reduceat(maps, edges[:-1], axis=axis)
        centres.append((edges[:-1] + edges[1:] - 1) / 2)
    points = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1)
    return maps.reshape(len(maps), -1), points.reshape(-1, 2)


def _cost(surplus: Floats, points: Floats) -> float:
    """Mass that both maps hold need not move, so only the surplus is sent to the deficit."""
    import ot

    gives, takes = surplus > 0, surplus < 0
    moved = min(surplus[gives].sum(), -surplus[takes].sum())
    if moved < 1e-12:
        return 0.0
    cost, log = ot.emd2(
        surplus[gives] / surplus[gives].sum(),
        surplus[takes] / surplus[takes].sum(),
        cdist(points[gives], points[takes]),
        numItermax=_ITERATIONS,
        log=True,
    )
    if log["warning"]:
        raise ArithmeticError(f"The transport problem was not solved: {log['warning']}")
    return float(cost * moved)


def wasserstein(e: Floats, g: Floats, side: int = SIDE) -> Floats:
    """For images (N, H, W) and series (N, T)."""
    surplus = (e - g).reshape(len(e), *(length for length in e.shape[1:] if length > 1))
    if surplus.ndim == 1:
        return np.zeros(len(e))
    diameter = math.hypot(*(length - 1 for length in surplus.shape[1:]))
    if surplus.ndim == 2:
        return np.asarray(np.abs(surplus.cumsum(axis=1)[:, :-1]).sum(axis=1) / diameter)
    cells, points = pooled(surplus, side)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(asked) if asked.isdigit() else os.cpu_count()
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(min(cores or 1, 8)) as pool:
        costs = list(pool.map(partial(_cost, points=points), cells))
    return np.array([cost / diameter for cost in costs], float)


EMD = Metric(wasserstein, best=0, worst=1, modalities=("image", "series"), spatial=True)
