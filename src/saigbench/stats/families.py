"""Many comparisons at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from saigbench.core.arrays import Floats

LEVEL = 0.05


def holm(p: Sequence[float]) -> Floats:
    """Holm's step-down adjusted p-values."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def letters(ranked: Sequence[str], different: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Letters such that two names share one exactly when they cannot be told apart."""
    groups = {frozenset(ranked)}
    for pair in different:
        split = {g - {name} if g.issuperset(pair) else g for g in groups for name in pair}
        groups = {group for group in split if not any(group < other for other in split)}
    ordered = sorted(groups, key=lambda group: sorted(map(ranked.index, group)))
    marks = [chr(ord("a") + n % 26) + "'" * (n // 26) for n in range(len(ordered))]
    return {
        name: "".join(mark for mark, group in zip(marks, ordered, strict=True) if name in group)
        for name in ranked
    }
