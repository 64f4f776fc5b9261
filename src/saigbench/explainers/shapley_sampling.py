"""Shapley values from random orders of the segments (Castro, Gómez and Tejada, 2009)."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.explainers.cost import on_segments
from saigbench.explainers.kernel_shap import kernel_shap
from saigbench.explainers.masking import SegmentGame, covers_all, need_rows
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities.modality import Segments


@on_segments(exact=True)
@each_input
def shapley_sampling(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
    budget: int | None = None,
) -> Floats:
    """Under a budget, the rows that whole orders leave over go to a part of one more."""
    game = SegmentGame(request, baseline, segments, active_only=True)
    players = game.players
    if covers_all(rows, players):
        # With every coalition in reach, the regression gives the exact values.
        return kernel_shap(request, rows=rows, baseline=baseline, segments=segments)
    need_rows(rows, players + 1)
    orders, rng = (rows - 2) // (players - 1), request.rng()
    turn = rng.permuted(np.tile(np.arange(players), (orders, 1)), axis=1)
    turn[1::2] = players - 1 - turn[:-1:2]  # Every other order reverses the one before it.
    partial = (turn[:, None, :] < np.arange(1, players)[:, None]).reshape(-1, players)
    outputs = game(np.vstack([np.zeros(players, bool), np.ones(players, bool), partial]))
    gains = np.diff(outputs[2:].reshape(orders, -1), prepend=outputs[0], append=outputs[1])
    values = np.take_along_axis(gains, turn, axis=1).mean(axis=0)
    if budget and (left := rows - len(outputs)) > 2:
        values += _corrections(game, values, left, rng) / (orders + 1)
    return game.spread(values)


def _corrections(game: SegmentGame, values: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """How far the gains in a stretch of one more order lie from `values`, moved to sum to 0."""
    order = rng.permutation(game.players)
    # The stretch may run past the end, so that each place in the order is as likely.
    sizes = (rng.integers(game.players + 1) + np.arange(rows)) % (game.players + 1)
    gains = np.diff(game(order.argsort() < sizes[:, None]))
    joins = sizes[:-1] < game.players
    joined, found = order[sizes[:-1][joins]], np.zeros(game.players)
    found[joined] = gains[joins] - values[joined]
    found[joined] -= found[joined].mean()
    return found
