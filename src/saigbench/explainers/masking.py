"""The masking engine: the model's output on many blends of an input and a baseline.

Masks are expanded on the model's device, one batch at a time, so memory does not grow with rows.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch

from saigbench.core.arrays import Bools, Floats, Ints, spans
from saigbench.core.errors import Inapplicable
from saigbench.core.task import Baseline, Layout
from saigbench.explainers.case import Case

DEFAULT_SEGMENTS = {"image": 8, "series": 32}


@lru_cache(maxsize=8)
def segment_ids(layout: Layout, segments: int | None) -> Ints:
    """Each feature's segment, numbered from 0. -> layout.shape.

    Images get a segments x segments grid, series that many windows per channel, and tables one
    segment per column or one-hot group.
    """
    if layout.modality == "table":
        return np.asarray(np.unique(layout.groups, return_inverse=True)[1])
    channels, *extent = layout.shape
    counts = [min(segments or DEFAULT_SEGMENTS[layout.modality], length) for length in extent]
    cuts = [
        np.arange(length) * count // length for length, count in zip(extent, counts, strict=True)
    ]
    if layout.modality == "series":
        return np.asarray(np.arange(channels)[:, None] * counts[0] + cuts[0])
    return np.tile(cuts[0][:, None] * counts[1] + cuts[1], (channels, 1, 1))


def blended_outputs(
    case: Case,
    baseline: Floats,
    rows: int,
    masks: Callable[[slice], torch.Tensor],
    view: tuple[int, ...] | None = None,
) -> Floats:
    """`masks(span)` gives those rows' masks, 1 for the input and 0 for the baseline. -> (rows,).

    They broadcast against the input, or against its reshaping to `view`.
    """
    shape, device = case.input.shape, case.model.device
    x, base = (
        torch.tensor(each.reshape(view or shape), device=device) for each in (case.input, baseline)
    )
    blend = (lambda mask: torch.lerp(base, x, mask)) if baseline.any() else x.mul
    batches = spans(rows, case.model.batch_size)
    return np.concatenate([case.outputs(blend(masks(span)).view(-1, *shape)) for span in batches])


@lru_cache(maxsize=8)
def _least_grid(layout: Layout, segments: int | None) -> tuple[Ints, tuple[int, ...]]:
    """The fewest segment ids that broadcast to all features, and the view in which they do."""
    ids = segment_ids(layout, segments)
    if layout.modality != "image":
        return ids, layout.shape
    # Channels share their segments, and so do the pixel rows of a band.
    channels, height, width = layout.shape
    band = math.gcd(*np.unique(ids[0, :, 0], return_counts=True)[1].tolist())
    return ids[:1, ::band, None], (channels, height // band, band, width)


class SegmentGame:
    """The output as a function of which segments keep the input's values."""

    def __init__(
        self, case: Case, baseline: Baseline, segments: int | None, *, active_only: bool = False
    ) -> None:
        """With `active_only`, segments equal to the baseline do not play: they are worth 0."""
        self._case, self._baseline = case, case.baseline(baseline)
        self.ids = segment_ids(case.layout, segments)
        self._sizes = np.bincount(self.ids.ravel())
        differs = np.bincount(self.ids.ravel(), (case.input != self._baseline).ravel()) > 0
        self._playing = np.flatnonzero(differs | (not active_only))
        self.players = len(self._playing)
        grid, self._view = _least_grid(case.layout, segments)
        self._grid = torch.tensor(grid, device=case.model.device)

    def __call__(self, keep: Bools) -> Floats:
        """(M, players) -> (M,)."""
        every = np.zeros((len(keep), len(self._sizes)), np.float32)
        every[:, self._playing] = keep
        kept = torch.from_numpy(every).to(self._case.model.device)

        def masks(span: slice) -> torch.Tensor:
            return kept[span].index_select(1, self._grid.ravel()).view(-1, *self._grid.shape)

        return blended_outputs(self._case, self._baseline, len(keep), masks, self._view)

    def spread(self, values: Floats) -> Floats:
        """Share each player's value evenly among its features, so that sums hold."""
        every = np.zeros(len(self._sizes))
        every[self._playing] = values
        return np.asarray((every / self._sizes)[self.ids])


def every_coalition(players: int) -> Bools:
    return np.asarray((np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1)


def covers_all(rows: int, players: int) -> bool:
    return players <= math.log2(rows)


def need_rows(rows: int, least: int) -> None:
    if rows < least:
        raise Inapplicable(f"needs at least {least} rows per input here, and has {rows}")


def weighted_fit(design: Floats, outputs: Floats, weights: Floats, ridge: float = 0.0) -> Floats:
    """Weighted least squares through the normal equations."""
    weighted = design.T * weights
    gram = weighted @ design
    # The trace of ridge keeps a design that misses a direction solvable.
    gram[np.diag_indices_from(gram)] += ridge + 1e-12 * gram.trace() / len(gram)
    return np.asarray(np.linalg.solve(gram, weighted @ outputs))
