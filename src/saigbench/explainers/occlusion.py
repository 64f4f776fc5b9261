"""Occlusion (Zeiler and Fergus, 2014): the drop in output when one segment is hidden."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.task import Baseline
from saigbench.explainers.case import Case, Count
from saigbench.explainers.masking import SegmentGame


def occlusion(case: Case, *, baseline: Baseline = "zeros", segments: Count | None = None) -> Floats:
    game = SegmentGame(case, baseline, segments, active_only=True)
    outputs = game(~np.eye(game.players + 1, game.players, -1, dtype=bool))
    return game.spread(outputs[0] - outputs[1:])
