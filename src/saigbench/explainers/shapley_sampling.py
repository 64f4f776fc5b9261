"""Shapley values from random orders of the segments (Castro, Gómez and Tejada, 2009)."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.explainers.kernel_shap import kernel_shap
from saigbench.explainers.masking import SegmentGame, covers_all, need_rows
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities.modality import Segments


@each_input
def shapley_sampling(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
) -> Floats:
    game = SegmentGame(request, baseline, segments, active_only=True)
    players = game.players
    if covers_all(rows, players):
        # With every coalition in reach, the regression gives the exact values.
        return kernel_shap(request, rows=rows, baseline=baseline, segments=segments)
    need_rows(rows, players + 1)
    orders = (rows - 2) // (players - 1)
    turn = request.rng().permuted(np.tile(np.arange(players), (orders, 1)), axis=1)
    turn[1::2] = players - 1 - turn[:-1:2]  # Every other order reverses the one before it.
    partial = (turn[:, None, :] < np.arange(1, players)[:, None]).reshape(-1, players)
    outputs = game(np.vstack([np.zeros(players, bool), np.ones(players, bool), partial]))
    gains = np.diff(outputs[2:].reshape(orders, -1), prepend=outputs[0], append=outputs[1])
    return game.spread(np.take_along_axis(gains, turn, axis=1).mean(axis=0))
