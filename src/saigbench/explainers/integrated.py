"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), by Gauss-Legendre quadrature."""

from functools import cache

import numpy as np
from scipy.special import roots_sh_legendre

from saigbench.core.arrays import Floats, spans
from saigbench.explainers.backprop import Completeness, slopes
from saigbench.explainers.request import Baseline, Request, Rows, over_background

_LADDER = (64, 256, 1024)
_nodes = cache(roots_sh_legendre)


def _integral(request: Request, start: Floats, steps: int) -> Floats:
    along, weights = _nodes(steps)
    path, mean = request.inputs - start, np.zeros(request.inputs.shape)
    for span in spans(steps, request.model.batch_size):
        points = start + np.multiply.outer(along[span].astype(np.float32), path)
        mean += np.einsum("s,s...->...", weights[span].astype(np.float32), slopes(request, points))
    return np.asarray(mean * path)


@over_background
def integrated_gradients(
    request: Request, *, baseline: Baseline = "zeros", steps: Rows | None = None
) -> Floats:
    """Without `steps`, they rise until an input's sum is within 1% of f(x) - f(baseline)."""
    start, found = request.baseline(baseline), np.zeros(request.inputs.shape)
    completeness, waiting = None, np.arange(len(request))
    for count in (steps,) if steps else _LADDER:
        parts = request[waiting].split(count)
        found[waiting] = np.concatenate([_integral(part, start, count) for part in parts])
        completeness = completeness or Completeness.measured(request, start)
        if not len(waiting := np.flatnonzero(~completeness.holds(found, 0.01))):
            break
    else:
        assert completeness is not None
        completeness.check(found, 0.05, "Raise steps, or look for a jump in the model")
    return found
