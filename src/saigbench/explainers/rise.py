"""RISE (Petsiuk, Das and Saenko, 2018): the mean output over the random masks that keep a feature.

Two details make it fair on logits. A feature's sum is divided by how often it was really kept,
not by the expected count, or a large constant in the output would turn into noise. And outputs
that go below 0 are raised until none does, since the method weighs masks by them.
`original` leaves both out, and stretches the grid as the authors' code does.
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field

from saigbench.core.arrays import Floats
from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.explainers.cost import Cost, players
from saigbench.explainers.masking import (
    SegmentGame,
    blended_outputs,
    covers_all,
    every_coalition,
)
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities import modality_of
from saigbench.modalities.modality import Segments


def _weighted(sums: Floats, coverage: Floats, outputs: Floats) -> Floats:
    """`sums` holds the outputs less their mean, which keeps digits that float32 would lose."""
    departure = np.divide(sums, coverage, out=np.zeros_like(sums), where=coverage > 0)
    return np.asarray(departure + outputs.mean() - min(outputs.min(), 0))


def _on_segments(
    game: SegmentGame, rng: np.random.Generator, rows: int, kept: float, original: bool
) -> Floats:
    if covers_all(rows, game.players):
        keep = every_coalition(game.players)
        weighted = keep * np.where(keep, kept, 1 - kept).prod(axis=1, keepdims=True)
    else:
        keep = rng.random((rows, game.players)) < kept
        weighted = keep / rows
    outputs = game(keep)
    if original:
        return game.spread(outputs @ weighted / kept)
    sums = (outputs - outputs.mean()) @ weighted
    return game.spread(_weighted(sums, weighted.sum(axis=0), outputs))


def _stretches(length: int, cells: int, original: bool) -> Floats:
    """Per shift, the matrix that interpolates a row of cells to `length` points.

    -> (shifts, length, cells + 1), or `cells` wider ones in the original
    """
    cell = -(-length // cells)
    centres = (np.arange(cell)[:, None] + np.arange(length) + 0.5) / cell
    position, last = centres - 0.5, cells
    if original:
        position, last = np.abs(centres * cells / (cells + 1) - 0.5), cells - 1
        position = np.minimum(position, 2 * last - position)  # Mirrored at both ends.
    distance = np.abs(position.clip(0, last)[:, :, None] - np.arange(last + 1))
    return np.asarray(np.maximum(1 - distance, 0), np.float32)


class _SmoothMasks:
    """Coarse random grids, each stretched over the input at a random shift."""

    def __init__(
        self, request: Request, rows: int, cells: int, kept: float, original: bool
    ) -> None:
        channels, *extent = request.layout.shape
        rng, self._device = request.rng(), request.model.device
        self._joint = request.modality.joint_channels
        self._stretches = [
            self._tensor(_stretches(each, min(cells, each), original)) for each in extent
        ]
        counts = [each.shape[2] for each in self._stretches]
        shape = counts if self._joint else [channels, *counts]
        self._grids = self._tensor(rng.random((rows, *shape), np.float32) < kept).float()
        shifts = np.stack([rng.integers(len(each), size=rows) for each in self._stretches])
        # The grids are independent, so sorting the shifts loses nothing, and lets a run of rows
        # share its matrices.
        shifts, counts_of = np.unique(shifts, axis=1, return_counts=True)
        ends = np.cumsum(counts_of).tolist()
        self._runs = list(zip([0, *ends], ends, shifts.T.tolist(), strict=False))

    def _tensor(self, array: Floats) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def _stretched(self, grids: torch.Tensor, shift: list[int]) -> torch.Tensor:
        # Moved first and widened after, since MPS has no float64.
        pairs = zip(self._stretches, shift, strict=True)
        matrices = [each[at].to(grids.device).to(grids.dtype) for each, at in pairs]
        along = grids @ matrices[-1].T
        return (matrices[0] @ along)[:, None] if self._joint else along

    def __call__(self, span: slice) -> torch.Tensor:
        return torch.cat(
            [
                self._stretched(self._grids[max(start, span.start) : min(stop, span.stop)], shift)
                for start, stop, shift in self._runs
                if start < span.stop and stop > span.start
            ]
        )

    def summed(self, weights: Floats) -> Floats:
        """Weighted sums of the masks, by stretching sums of the grids. (W, rows) -> (W, ...)."""
        grids, factors = self._grids.cpu().double(), torch.from_numpy(weights)
        parts = (
            self._stretched(torch.tensordot(factors[:, start:stop], grids[start:stop], 1), shift)
            for start, stop, shift in self._runs
        )
        return np.asarray(sum(parts, torch.zeros(())).numpy())


def _is_smooth(layout: Layout, segments: Segments) -> bool:
    modality = modality_of(layout)
    on_grid = isinstance(segments, int) or (segments is None and not modality.own_parts)
    return bool(modality.grid) and on_grid


def _evaluations(layout: Layout, options: Options) -> int:
    rows: int = options["rows"]
    smooth = _is_smooth(layout, options["segments"])
    return rows if smooth else min(rows, 2 ** players(layout, options))


@Cost(_evaluations, "rows")
@each_input
def rise(
    request: Request,
    *,
    rows: Rows = 2000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
    kept: Annotated[float, Field(gt=0, lt=1)] = 0.5,
    original: bool = False,
) -> Floats:
    if isinstance(segments, str) or not _is_smooth(request.layout, segments):
        game = SegmentGame(request, baseline, segments)
        return _on_segments(game, request.rng(), rows, kept, original)
    cells = segments or request.modality.default_segments
    masks = _SmoothMasks(request, rows, cells, kept, original)
    outputs = blended_outputs(request, request.baselines(baseline), rows, masks)
    if original:
        return np.broadcast_to(masks.summed(outputs[None])[0] / (rows * kept), request.input.shape)
    sums, coverage = masks.summed(np.stack([outputs - outputs.mean(), np.ones(rows)]))
    return np.broadcast_to(_weighted(sums, coverage, outputs), request.input.shape)
