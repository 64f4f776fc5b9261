"""Means, intervals and tests that know that the inputs of one seed share a trained model."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from saigbench.core.arrays import Floats

_SAME = 1e-6
"""Differences below this are rounding."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    freedom: float
    count: int

    @property
    def interval(self) -> tuple[float, float]:
        """95%."""
        half = self.error * float(stdtrit(self.freedom, 0.975))
        return self.mean - half, self.mean + half

    @property
    def p(self) -> float:
        """Two-sided, against a mean of 0."""
        if self.count < 2 or self.mean == 0 or math.isnan(self.error):
            return 1.0
        t = abs(self.mean) / self.error if self.error else math.inf
        # However alike they are, n values prove no more than n coin flips that all agree.
        return max(2 * float(stdtr(self.freedom, -t)), 0.5 ** (self.count - 1))


def _between(scores: Floats, mean: float) -> tuple[float, int]:
    """The variance of the mean if each row is one independent cluster, and how many rows."""
    rows = scores[np.isfinite(scores).any(axis=1)]
    totals = np.nansum(rows - mean, axis=1) / np.isfinite(rows).sum()
    count = len(rows)
    return (float(totals @ totals) * count / (count - 1) if count > 1 else math.nan), count


def estimate(scores: Floats, shared_inputs: bool = False) -> Estimate:
    """The mean of (seeds, inputs) scores. `shared_inputs` says every seed saw the same inputs.

    One seed gives a t interval over inputs. Several give a t interval over seed means, which may
    not fall below what the inputs alone imply: three means can agree by luck.
    """
    present = scores[np.isfinite(scores)]
    if not len(present):
        return Estimate(math.nan, math.nan, math.nan, 0)
    mean = float(present.mean())
    over_seeds, seeds = _between(scores, mean)
    over_inputs, inputs = _between(scores.T if shared_inputs else present[:, None], mean)
    if seeds == 1:
        return Estimate(mean, math.sqrt(over_inputs), inputs - 1, inputs)
    if not shared_inputs:
        return Estimate(mean, math.sqrt(max(over_seeds, over_inputs)), seeds - 1, inputs)
    # Seed means cannot show the luck of inputs that they share, so the two variances add.
    total = over_seeds + over_inputs
    parts = over_seeds**2 / (seeds - 1) + over_inputs**2 / max(inputs - 1, 1)
    return Estimate(mean, math.sqrt(total), total**2 / parts if parts else seeds - 1, inputs)


def wilson(rate: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` independent trials."""
    weight = float(ndtri(0.975)) ** 2 / count
    half = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    return (rate + weight / 2 - half) / (1 + weight), (rate + weight / 2 + half) / (1 + weight)


def difference(first: Floats, second: Floats, shared_inputs: bool = False) -> Estimate:
    """first - second, paired by input."""
    gaps = first - second
    return estimate(np.where(np.abs(gaps) < _SAME, 0, gaps), shared_inputs)


def p_in_every_seed(first: Floats, second: Floats) -> float:
    """Against "in some seed they do not differ this way": the largest of the seeds' p-values.

    It speaks of these trained models alone, so it needs no estimate of how seeds vary.
    """
    gaps = [difference(a[None], b[None]) for a, b in zip(first, second, strict=True)]
    return max(gap.p for gap in gaps) if len({gap.mean > 0 for gap in gaps}) == 1 else 1.0
