"""Occlusion (Zeiler and Fergus, 2014): the drop in output when one segment is hidden."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.explainers.cost import Cost, fewer_segments, players
from saigbench.explainers.masking import SegmentGame
from saigbench.explainers.request import Baseline, Request, each_input
from saigbench.modalities.modality import Segments


@Cost(lambda layout, options: players(layout, options) + 1, coarser=fewer_segments)
@each_input
def occlusion(
    request: Request, *, baseline: Baseline = "zeros", segments: Segments = None
) -> Floats:
    game = SegmentGame(request, baseline, segments, active_only=True)
    outputs = game(~np.eye(game.players + 1, game.players, -1, dtype=bool))
    return game.spread(outputs[0] - outputs[1:])
