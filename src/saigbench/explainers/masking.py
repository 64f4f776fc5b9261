"""The masking engine: the model's output on many blends of an input and a baseline.

Masks are expanded on the model's device, one batch at a time, so memory does not grow with rows.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
import torch

from saigbench.core.arrays import Bools, Floats, Inputs, spans
from saigbench.core.errors import Inapplicable
from saigbench.explainers.request import Baseline, Request
from saigbench.modalities.modality import Segments

Spread = Literal["shared", "copied"]


def blended_outputs(
    request: Request,
    baselines: Floats,
    rows: int,
    masks: Callable[[slice], torch.Tensor],
    view: tuple[int, ...] | None = None,
) -> Floats:
    """The mean output over the baselines, for each of `rows` masks. -> (rows,).

    `masks(span)` gives those rows' masks, 1 for the input and 0 for the baseline. They broadcast
    against the input, or against its reshaping to `view`.
    """
    if not request.modality.blends:
        raise Inapplicable(f"blends inputs, and these {request.modality.plural} cannot be blended")
    shape, size, device = request.input.shape, request.model.batch_size, request.model.device
    dtype = None if request.model.network is None else torch.float32  # A table may be float64.
    x = torch.tensor(request.input.reshape(view or shape), dtype=dtype, device=device)
    bases = torch.tensor(baselines.reshape(-1, 1, *x.shape), dtype=x.dtype, device=device)
    total, zeros = np.zeros(rows), len(baselines) == 1 and not baselines.any()
    for span in spans(rows, size):
        mask = masks(span).to(x.dtype)
        for some in bases.split(size // len(mask)):
            blends = x * mask if zeros else torch.lerp(some, x, mask)
            total[span] += (
                request.target(blends.view(-1, *shape)).reshape(len(some), -1).sum(axis=0)
            )
    return total / len(baselines)


class SegmentGame:
    """The output as a function of which segments keep the input's values."""

    def __init__(
        self,
        request: Request,
        baseline: Baseline,
        segments: Segments,
        *,
        active_only: bool = False,
    ) -> None:
        """With `active_only`, segments equal to the baseline do not play: they are worth 0."""
        self._request, self._baselines = request, request.baselines(baseline)
        # Place 0 is for the features that are in no segment.
        self._places = request.modality.segments(segments, request.input) + 1
        self._sizes = np.bincount(self._places.ravel())
        differs = (request.input != self._baselines).any(axis=0)
        counts = np.bincount(self._places.ravel(), differs.ravel()) if active_only else self._sizes
        self._playing = np.flatnonzero(counts[1:]) + 1
        self.players = len(self._playing)
        grid, self._view = request.modality.compact(self._places)
        self._grid = torch.tensor(grid, device=request.model.device)

    def __call__(self, keep: Bools) -> Floats:
        """(M, players) -> (M,)."""
        every = np.zeros((len(keep), len(self._sizes)), np.float32)
        every[:, 0], every[:, self._playing] = 1, keep
        if not self._request.modality.blends:
            outputs = [self._hidden(every == 0, fill) for fill in self._baselines]
            return np.asarray(np.mean(outputs, axis=0))
        kept = torch.from_numpy(every).to(self._request.model.device)

        def masks(span: slice) -> torch.Tensor:
            return kept[span].index_select(1, self._grid.ravel()).view(-1, *self._grid.shape)

        return blended_outputs(self._request, self._baselines, len(keep), masks, self._view)

    def _hidden(self, gone: Bools, fill: Inputs) -> Floats:
        request, outputs = self._request, []
        for span in spans(len(gone), request.model.batch_size):
            rows = request.modality.hide(request.inputs, gone[span][:, self._places], fill)
            outputs.append(request.target(rows))
        return np.concatenate(outputs)

    def spread(self, values: Floats, how: Spread = "shared") -> Floats:
        """Each player's value on its features. It is divided among them, or copied to each."""
        every = np.zeros(len(self._sizes))
        every[self._playing] = values / self._sizes[self._playing] if how == "shared" else values
        return np.asarray(every[self._places])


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
    # A tiny ridge keeps a singular design solvable.
    gram[np.diag_indices_from(gram)] += ridge + 1e-12 * gram.trace() / len(gram)
    return np.asarray(np.linalg.solve(gram, weighted @ outputs))
