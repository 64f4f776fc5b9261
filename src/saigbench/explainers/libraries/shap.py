"""shap's KernelExplainer."""

import numpy as np
import shap

from saigbench.core.arrays import Floats
from saigbench.explainers.cost import on_segments
from saigbench.explainers.masking import SegmentGame, need_rows
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities.modality import Segments


@on_segments(exact=True, extra=2)
@each_input
def shap_kernel(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
) -> Floats:
    game = SegmentGame(request, baseline, segments)
    # With fewer, shap solves a singular system, and returns noise of any size.
    need_rows(rows, min(2**game.players - 2, 2 * game.players))
    # shap sees one float switch per segment, so it cannot cast the input to another type.
    explainer = shap.KernelExplainer(lambda keep: game(keep > 0.5), np.zeros((1, game.players)))
    # With its default l1_reg, shap keeps ten features and zeroes the others.
    values = explainer.shap_values(np.ones(game.players), nsamples=rows, l1_reg=False, silent=True)
    return game.spread(np.ravel(values))
