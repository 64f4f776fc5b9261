"""Removal truth: g_j = f(x) - f(x without j)."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.truth.game import Game


def removal_draws(game: Game) -> Floats:
    """The drop in output for each way of filling in each removal. -> (draws, N, K)."""
    without = ~np.eye(game.players, dtype=bool)
    return np.array(
        [
            np.stack([game.whole - game(keep, draw) for keep in without], axis=1)
            for draw in range(game.draws)
        ]
    )
