"""LIME (Ribeiro, Singh and Guestrin, 2016), with the kernels of their package."""

from typing import Annotated

from pydantic import Field

from saigbench.core.arrays import Floats
from saigbench.explainers.cost import on_segments
from saigbench.explainers.masking import (
    SegmentGame,
    covers_all,
    every_coalition,
    need_rows,
    weighted_fit,
)
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities.modality import Segments


@on_segments(exact=True)
@each_input
def lime(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
    ridge: Annotated[float, Field(ge=0)] = 0.0,
) -> Floats:
    game = SegmentGame(request, baseline, segments)
    need_rows(rows, game.players + 1)
    if covers_all(rows, game.players):
        keep = every_coalition(game.players)
    else:
        keep = request.rng().random((rows, game.players)) < 0.5
        keep[0] = True
        if rows >= 8 * game.players:
            # With rows to spare, pairing each sample with its complement lowers the error.
            keep[1::2] = ~keep[:-1:2]
    weights = request.modality.closeness(keep.mean(axis=1))
    outputs = game(keep)
    # Centring stands in for an intercept that the ridge leaves alone.
    design = keep - weights @ keep / weights.sum()
    return game.spread(weighted_fit(design, outputs - outputs[0], weights, ridge))
