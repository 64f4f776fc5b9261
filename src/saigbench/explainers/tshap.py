"""T-SHAP (Nguyen and Ifrim): exact two-player Shapley values of a stretch against the rest."""

from functools import lru_cache
from itertools import groupby
from typing import Literal

import numpy as np
import torch

from saigbench.core.arrays import Floats, Ints
from saigbench.explainers.case import Case, Count
from saigbench.explainers.masking import blended_outputs

Baselines = Literal["zeros", "mean", "background"]
_SHORT_GAP = 4


class _Stretches:
    """For each (channel, start, stop), two masks: the stretch alone, and all but the stretch."""

    def __init__(self, case: Case, stretches: Ints) -> None:
        # An empty stretch comes first: its two rows are f(b) and f(x).
        listed = torch.tensor(np.vstack([[0, 0, 0], stretches]), device=case.model.device)
        self._rows = listed.repeat_interleave(2, dim=0)
        self._shape = case.layout.shape
        # Where one batch holds all windows, the next input finds its masks ready.
        self._masks = lru_cache(maxsize=1)(self._expanded)

    def _expanded(self, first: int, last: int) -> torch.Tensor:
        channel, start, stop = self._rows[first:last].T[:, :, None, None]
        lanes, times = (torch.arange(each, device=channel.device) for each in self._shape)
        inverted = torch.arange(first, last, device=channel.device)[:, None, None] % 2 == 1
        inside = (times >= start) & (times < stop) & (lanes[:, None] == channel)
        return torch.logical_xor(inside, inverted).float()

    def values(self, case: Case, baseline: Baselines) -> Floats:
        """Each stretch's two-player Shapley value. -> (M,)."""
        total = np.zeros(len(self._rows) // 2 - 1)
        bases = case.setting.background if baseline == "background" else [case.baseline(baseline)]
        for base in bases:
            outputs = blended_outputs(
                case, base, len(self._rows), lambda span: self._masks(span.start, span.stop)
            )
            alone, without = outputs.reshape(-1, 2).T
            total += (without[0] - without[1:] + alone[1:] - alone[0]) / 2
        return total / len(bases)


def _window_values(case: Case, baseline: Baselines, width: int, stride: int) -> Floats:
    """The value of the window at every start, interpolated between those computed."""
    channels, length = case.layout.shape
    every, memo, key = np.arange(length - width + 1), case.setting.memo, f"{width} by {stride}"
    if key not in memo:
        starts = np.union1d(every[::stride], every[-1:])
        listed = [(lane, start, start + width) for lane in range(channels) for start in starts]
        memo[key] = starts, _Stretches(case, np.array(listed))
    starts, windows = memo[key]
    values = windows.values(case, baseline).reshape(channels, -1)
    return np.array([np.interp(every, starts, row) for row in values])


def _fitting(width: int | None, length: int) -> int:
    """20 points, unless the series is so short that such a window would hide most of it."""
    return min(width, length) if width else max(1, min(20, length // 2))


def tshap_window(
    case: Case, *, baseline: Baselines = "zeros", width: Count | None = None, stride: Count = 5
) -> Floats:
    width = _fitting(width, case.layout.shape[1])
    values, window = _window_values(case, baseline, width, stride), np.ones(width)
    windows_over = np.convolve(np.ones(values.shape[1]), window)
    return np.array([np.convolve(row / width, window) / windows_over for row in values])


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


def tshap_roi(
    case: Case, *, baseline: Baselines = "zeros", width: Count | None = None, stride: Count = 5
) -> Floats:
    width = _fitting(width, case.layout.shape[1])
    per_channel = enumerate(_window_values(case, baseline, width, stride))
    found = [(channel, *region) for channel, row in per_channel for region in regions(row, width)]
    attribution = np.zeros(case.input.shape)
    if found:
        values = _Stretches(case, np.array(found)).values(case, baseline)
        for (channel, start, stop), value in zip(found, values, strict=True):
            attribution[channel, start:stop] = value / (stop - start)
    return attribution
