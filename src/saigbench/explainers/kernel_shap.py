"""KernelSHAP (Lundberg and Lee, 2017), with paired sampling (Covert and Lee, 2021)."""

from itertools import combinations
from math import comb

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.explainers.cost import on_segments
from saigbench.explainers.masking import SegmentGame, covers_all, need_rows, weighted_fit
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities.modality import Segments


def coalitions(players: int, rows: int, rng: np.random.Generator) -> tuple[Bools, Floats]:
    """At most `rows` coalitions, neither empty nor full, with their Shapley-kernel weights.

    Each comes with its complement. A size is listed in full while sampling would be expected to
    draw as many of it; the other sizes are sampled.
    """
    sizes = np.arange(1, players // 2 + 1)
    mass = np.where(2 * sizes == players, 0.5, 1) / (sizes * (players - sizes))
    pairs, exhaustive = rows // 2, covers_all(rows + 2, players)
    halves, weights = [], []
    for index, size in enumerate(sizes.tolist()):
        count = comb(players, size) // (2 if 2 * size == players else 1)
        left = mass[index:].sum()
        if not exhaustive and pairs * mass[index] / left < count:
            drawn = rng.choice(sizes[index:], (pairs, 1), p=mass[index:] / left)
            halves.append(rng.permuted(np.arange(players) < drawn, axis=1))
            weights.append(np.full(pairs, left / max(pairs, 1)))
            break
        members = np.array(list(combinations(range(players), size))[:count])
        halves.append((members[:, :, None] == np.arange(players)).any(axis=1))
        weights.append(np.full(count, mass[index] / count))
        pairs -= count
    half = np.concatenate(halves)
    return np.concatenate([half, ~half]), np.tile(np.concatenate(weights), 2)


@on_segments(exact=True)
@each_input
def kernel_shap(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
) -> Floats:
    game = SegmentGame(request, baseline, segments, active_only=True)
    ends = np.array([[False], [True]]).repeat(game.players, axis=1)
    if game.players < 2:
        return game.spread(np.diff(game(ends))[: game.players])
    need_rows(rows, min(2**game.players, 2 * game.players + 2))
    keep, weights = coalitions(game.players, rows - 2, request.rng())
    outputs = game(np.concatenate([ends, keep]))
    even = (outputs[1] - outputs[0]) / game.players
    # Fit only the departures from an even split. They sum to 0, so the values sum to the total.
    design = keep - keep.mean(axis=1, keepdims=True)
    departures = weighted_fit(design, outputs[2:] - outputs[0] - even * keep.sum(axis=1), weights)
    return game.spread(even + departures - departures.mean())
