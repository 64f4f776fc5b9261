"""Drawing a test split from a user's data, so that inputs that belong together stay together."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from saigbench.core.arrays import Bools, Ints


def linked(count: int, pairs: Ints) -> Ints:
    """A group number per input, where each of the pairs (2, P) is in one group."""
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def held_out(labels: Ints, groups: Ints, order: Ints, share: float, fewest: int = 0) -> Bools:
    """Whole groups, taken in `order` until each class has given about `share` of its inputs.

    A group counts for the class of its first input. A class that has more groups than `fewest`
    gives at least as many.
    """
    firsts = order[np.sort(np.unique(groups[order], return_index=True)[1])]
    sizes, chosen = np.bincount(groups), np.zeros(groups.max() + 1, bool)
    for label in np.unique(labels[firsts]):
        own = groups[firsts[labels[firsts] == label]]
        middles = np.cumsum(sizes[own]) - sizes[own] / 2
        count = np.count_nonzero(middles <= round(share * sizes[own].sum()))
        chosen[own[: min(max(count, fewest), len(own) - 1)]] = True
    return np.asarray(chosen[groups])
