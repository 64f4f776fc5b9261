"""Shapley truth: each component's mean contribution over all orders of adding components."""

from math import comb

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.seeds import generator
from saigbench.truth.game import Game

EXACT_UP_TO = 12
_ORDER_PAIRS = 64


def exact(game: Game) -> Floats:
    """Over all 2^K renders, for every draw. -> (N, K)."""
    count = game.players
    # What a coalition of each size weighs as the one that a component joins.
    joined = [1 / (count * comb(count - 1, size)) for size in range(count)] + [0.0]
    values = np.zeros((len(game.whole), count))
    for coalition in range(2**count):
        keep = (coalition >> np.arange(count)) & 1 == 1
        size = coalition.bit_count()
        worth = np.mean([game(keep, draw) for draw in range(game.draws)], axis=0)
        values += np.outer(worth - game.whole, np.where(keep, joined[size - 1], -joined[size]))
    return values


def sampled(game: Game, pairs: int = _ORDER_PAIRS) -> tuple[Floats, Floats]:
    """Over random orders, each with its reverse. -> values and standard errors, (N, K).

    The pairs of orders take the draws in turn, so the values still sum to f(all) - f(none).
    """
    pairs = -(-pairs // game.draws) * game.draws
    rng = generator("shapley orders", game.players)
    estimates = np.zeros((pairs, len(game.whole), game.players))
    for pair, estimate in enumerate(estimates):
        order, draw = rng.permutation(game.players), pair % game.draws
        for leaving in (order, order[::-1]):
            keep, before = np.ones(game.players, bool), game.whole
            for component in leaving:
                keep[component] = False
                after = game(keep, draw)
                estimate[:, component] += (before - after) / 2
                before = after
    return estimates.mean(axis=0), estimates.std(axis=0, ddof=1) / np.sqrt(pairs)
