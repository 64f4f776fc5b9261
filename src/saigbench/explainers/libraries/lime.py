"""The lime package's sampler, kernel and ridge."""

import io
from contextlib import redirect_stderr

import numpy as np
from lime.lime_image import LimeImageExplainer
from lime.lime_tabular import LimeTabularExplainer

from saigbench.core.arrays import Floats
from saigbench.core.layout import Baseline
from saigbench.explainers.masking import SegmentGame
from saigbench.explainers.request import Count, Request, Rows, each_input


@each_input
def lime_reference(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Count | None = None,
) -> Floats:
    """lime is shown one switch per segment. Given the image itself, it would find one segment in
    a silhouette, turn grey into RGB, and hide a segment with its own mean colour."""
    game = SegmentGame(request, baseline, segments)
    switches = np.arange(game.players)

    def outputs(shown: Floats) -> Floats:
        return game(shown.reshape(len(shown), game.players, -1)[:, :, 0] > 0.5)

    if not request.modality.grid:
        both = np.array([[0.0], [1.0]]).repeat(game.players, axis=1)
        tabular = LimeTabularExplainer(
            both,
            mode="regression",
            categorical_features=switches.tolist(),
            feature_selection="none",
            random_state=request.seed,
        )
        weights = tabular.explain_instance(both[1], outputs, num_samples=rows).local_exp[1]
    else:
        explainer = LimeImageExplainer(feature_selection="none", random_state=request.seed)
        with redirect_stderr(io.StringIO()):  # lime prints a progress bar of its own.
            weights = explainer.explain_instance(
                np.ones((game.players, 1, 3)),
                lambda shown: outputs(shown)[:, None],
                top_labels=1,
                hide_color=0,
                num_samples=rows,
                batch_size=request.model.batch_size,
                segmentation_fn=lambda _: switches[:, None],
            ).local_exp[0]
    return game.spread(np.array([weight for _, weight in sorted(weights)]))
