"""The lime package's sampler, kernel and ridge."""

import io
from contextlib import redirect_stderr

import numpy as np
from lime.discretize import QuartileDiscretizer
from lime.lime_image import LimeImageExplainer
from lime.lime_tabular import LimeTabularExplainer

from saigbench.core.arrays import Floats, Ints
from saigbench.explainers.cost import on_segments, per_sample
from saigbench.explainers.masking import SegmentGame, Spread
from saigbench.explainers.request import Baseline, Request, Rows, each_input, holding_fixed
from saigbench.modalities.modality import Segments


@on_segments()
@each_input
def lime_reference(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
    spread: Spread = "shared",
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
    return game.spread(np.array([weight for _, weight in sorted(weights)]), spread)


class _Quartiles(QuartileDiscretizer):  # type: ignore[misc]
    def get_undiscretize_values(self, feature: int, values: Ints) -> Floats:
        """For a quartile that holds one value only, lime draws that value's z-score."""
        low, high = (np.array(ends[feature])[values] for ends in (self.mins, self.maxs))
        return np.asarray(super().get_undiscretize_values(feature, values).clip(low, high))


@per_sample("rows", 1)
@holding_fixed
@each_input
def lime_tabular(request: Request, *, rows: Rows = 5000) -> Floats:
    """As the package is used on tables: the weight of a column's lying in the input's quartile."""
    known, random = request.background.rows.astype(float), np.random.RandomState(request.seed)
    categories = np.flatnonzero(request.categorical()).tolist()
    explainer = LimeTabularExplainer(
        known,
        mode="regression",
        categorical_features=categories,
        discretizer=_Quartiles(known, categories, request.layout.columns, random_state=random),
        feature_selection="none",
        random_state=random,
    )
    found = explainer.explain_instance(
        request.input.astype(float),
        lambda drawn: request.target(request.modality.cast(drawn)),
        num_samples=rows,
    )
    # In regression mode, entry 0 holds the negated weights.
    return np.array([weight for _, weight in sorted(found.local_exp[1])])
