"""T-SHAP (Nguyen and Ifrim): exact two-player Shapley values of a stretch against the rest."""

from itertools import groupby

import numpy as np
import torch

from saigbench.core.arrays import Floats, Ints, spans
from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.explainers.cost import Cost
from saigbench.explainers.request import Baseline, Count, Request, each_input

_SHORT_GAP = 4


def _values(request: Request, stretches: Ints, baseline: Baseline) -> Floats:
    """The two-player Shapley value of each (channel, start, stop) for each input. -> (N, M)."""
    count, device = len(request), request.model.device
    # Each stretch takes two rows: it alone, and all but it. An empty one gives f(b) and f(x).
    listed = torch.tensor(np.vstack([[0, 0, 0], stretches]), device=device).repeat_interleave(2, 0)
    lanes, times = (torch.arange(each, device=device) for each in request.layout.shape)
    bases = request.baselines(baseline)
    x, total = torch.tensor(request.inputs, device=device), np.zeros((len(listed), count))
    for span in spans(len(listed), max(1, request.model.batch_size // count)):
        channel, start, stop = listed[span].T[:, :, None, None]
        inverted = torch.arange(span.start, span.stop, device=device)[:, None, None] % 2 == 1
        masks = (times >= start) & (times < stop) & (lanes[:, None] == channel)
        kept = torch.logical_xor(masks, inverted)[:, None]
        for base in bases:
            rows = torch.where(kept, x, torch.tensor(base, device=device))
            total[span] += request.target(rows.flatten(0, 1)).reshape(-1, count)
    alone, without = total[::2], total[1::2]
    return np.asarray((without[0] - without[1:] + alone[1:] - alone[0]).T / (2 * len(bases)))


def _starts(length: int, width: int, stride: int) -> Ints:
    return np.union1d(np.arange(0, length - width + 1, stride), [length - width])


def _window_values(request: Request, baseline: Baseline, width: int, stride: int) -> Floats:
    """The value of the window at every start, interpolated. -> (N, channels, starts)."""
    channels, length = request.layout.shape
    every = np.arange(length - width + 1)
    starts = _starts(length, width, stride)
    windows = [(lane, start, start + width) for lane in range(channels) for start in starts]
    values = _values(request, np.array(windows), baseline).reshape(len(request), channels, -1)
    return np.apply_along_axis(lambda row: np.interp(every, starts, row), 2, values)


def _fitting(width: int | None, length: int) -> int:
    """20 points, unless the series is so short that such a window would hide most of it."""
    return min(width, length) if width else max(1, min(20, length // 2))


def _cost(regions: int) -> Cost:
    """`regions` is how many a channel typically has. Each stretch takes two evaluations."""

    def evaluations(layout: Layout, options: Options) -> int:
        channels, length = layout.shape
        windows = len(_starts(length, _fitting(options["width"], length), options["stride"]))
        return 2 * (channels * (windows + regions) + (2 if regions else 1))

    return Cost(
        evaluations, coarser=lambda layout: [{"stride": n} for n in range(6, layout.shape[1])]
    )


@_cost(regions=0)
def tshap_window(
    request: Request,
    *,
    baseline: Baseline = "zeros",
    width: Count | None = None,
    stride: Count = 5,
) -> Floats:
    width = _fitting(width, request.layout.shape[1])
    values, window = _window_values(request, baseline, width, stride), np.ones(width)
    windows_over = np.convolve(np.ones(values.shape[2]), window)
    return np.asarray(np.apply_along_axis(np.convolve, 2, values / width, window) / windows_over)


def regions(values: Floats, width: int) -> list[tuple[int, int]]:
    """The (start, stop) of the stretches that runs of windows with one sign point to."""
    magnitude = np.abs(values)
    # Where most windows are worth nothing the median is 0, and rounding must not pass for signal.
    threshold = max(min(0.05 * magnitude.max(), np.median(magnitude)), 1e-5 * magnitude.max())
    runs: list[list[int]] = []
    first = 0
    for sign, members in groupby(np.where(magnitude > threshold, np.sign(values), 0)):
        last = first + len(list(members)) - 1
        ignored = sign == 0 and last - first < _SHORT_GAP
        if runs and (ignored or sign == runs[-1][0]):
            runs[-1][2] = last
        elif not ignored:
            runs.append([int(sign), first if runs else 0, last])
        first = last + 1
    found = []
    for index, (sign, first, last) in enumerate(runs):
        before = runs[index - 1][0] if index else None
        after = runs[index + 1][0] if index + 1 < len(runs) else None
        start = 0 if before is None else first + (width // 2 if before == -sign else width)
        stop = last + width if after is None else last + 1 + (width // 2 if after == -sign else 0)
        if sign and start < stop:
            found.append((start, stop))
    return found


@_cost(regions=3)
@each_input
def tshap_roi(
    request: Request,
    *,
    baseline: Baseline = "zeros",
    width: Count | None = None,
    stride: Count = 5,
) -> Floats:
    width = _fitting(width, request.layout.shape[1])
    per_channel = enumerate(_window_values(request, baseline, width, stride)[0])
    found = [(channel, *region) for channel, row in per_channel for region in regions(row, width)]
    attribution = np.zeros(request.input.shape)
    if found:
        values = _values(request, np.array(found), baseline)[0]
        for (channel, start, stop), value in zip(found, values, strict=True):
            attribution[channel, start:stop] = value / (stop - start)
    return attribution
