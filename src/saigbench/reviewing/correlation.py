"""Parts that are so correlated that changing one alone makes rows that never occur."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

CORRELATED_ROWS = 2000
"""More rows than this are not needed to tell."""
_CORRELATED, _MOST_LEVELS = 0.8, 20


def correlated(frame: pd.DataFrame, owners: Sequence[str]) -> list[tuple[str, str, float]]:
    """Pairs of parts whose columns, or whose common categories, rise and fall together."""
    ordered = np.array([dtype.kind in "biufmM" for dtype in frame.dtypes])
    ranks = iter(frame.loc[:, ordered].rank().to_numpy(float, na_value=len(frame) / 2).T)
    blocks = []
    for place in range(frame.shape[1]):
        if ordered[place]:
            blocks.append(next(ranks)[:, None])
        else:
            codes = pd.factorize(frame.iloc[:, place])[0]
            counts = np.bincount(codes[codes >= 0])
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            blocks.append(codes[:, None] == common[counts[common] >= 10])
    values = np.hstack(blocks, dtype=float)
    scaled = (values - values.mean(axis=0)) / np.where(spread := values.std(axis=0), spread, 1)
    strength = np.triu(np.abs(scaled.T @ scaled) / len(values), 1)
    names = np.repeat(owners, [block.shape[1] for block in blocks]).tolist()
    found: dict[tuple[str, str], float] = {}
    for a, b in np.argwhere(strength >= _CORRELATED) if len(frame) >= 20 else ():
        if names[a] != names[b]:
            found[names[a], names[b]] = max(
                found.get((names[a], names[b]), 0), float(strength[a, b])
            )
    return sorted(((*pair, value) for pair, value in found.items()), key=lambda each: -each[2])
