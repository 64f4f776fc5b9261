"""Sums or means? Additive maps are meant to be summed, and heat maps to be averaged."""

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.stats.choice import HALVES, cross_fitted, crossed, half_totals

POOLINGS = ("sum", "mean")
VARIANTS = tuple(f"pooling={each}" for each in POOLINGS)


def chosen(summed: Floats, averaged: Floats, directions: Floats) -> Floats:
    """Each metric's scores in the better reading, where it has two. All are (metrics, N)."""
    values = summed.copy()
    for row in np.flatnonzero(np.isfinite(averaged).any(axis=1)):
        both = directions[row] * np.stack([summed[row], averaged[row]])
        values[row] = directions[row] * cross_fitted(both)[0]
    return values


def totals(variants: pd.DataFrame, metric: str) -> dict[tuple[int, str], Floats]:
    """Per seed and explainer, what each reading scores on each half of the inputs, (2, 2)."""
    rows = variants[(variants["metric"] == metric) & variants["variant"].isin(VARIANTS)]
    way = (rows["variant"] == VARIANTS[1]).to_numpy(int)
    samples, values = rows["sample"].to_numpy(int), rows["value"].to_numpy(float)
    found = {}
    for (seed, name), own in rows.groupby(
        ["seed", "explainer"], sort=False, observed=True
    ).indices.items():
        both = np.zeros((2, samples[own].max() + 1))
        both[way[own], samples[own]] = values[own]
        found[int(seed), name] = half_totals(both)
    return found


def choices(variants: pd.DataFrame, metric: str, direction: int) -> pd.DataFrame:
    """The pooling that scored the even and the odd inputs, per seed and explainer."""
    rows = [
        (*key, *(POOLINGS[way] for way in crossed(direction * each)))
        for key, each in totals(variants, metric).items()
    ]
    return pd.DataFrame(rows, columns=["seed", "explainer", *HALVES])
