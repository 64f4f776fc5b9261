"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), by Gauss-Legendre quadrature."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from scipy.special import roots_sh_legendre

from saigbench.core.arrays import Floats, spans
from saigbench.explainers.backprop import Completeness, slopes
from saigbench.explainers.cost import Cost
from saigbench.explainers.request import Baseline, Request, Rows, holding_fixed, over_background

_STEPS = (64, 256, 1024)
_nodes = cache(roots_sh_legendre)


def _integral(request: Request, start: Floats, steps: int) -> Floats:
    along, weights = _nodes(steps)
    path, mean = request.inputs - start, np.zeros(request.inputs.shape)
    for span in spans(steps, request.model.batch_size):
        points = start + np.multiply.outer(along[span].astype(np.float32), path)
        mean += np.einsum("s,s...->...", weights[span].astype(np.float32), slopes(request, points))
    return np.asarray(mean * path)


def integrals(request: Request, start: Floats, steps: int) -> Floats:
    return np.concatenate([_integral(part, start, steps) for part in request.split(steps)])


def _refined(request: Request, start: Floats, found: Floats, step_counts: Iterable[int]) -> Floats:
    """With more steps for each input whose sum is not within 1% of f(x) - f(baseline)."""
    completeness, found = Completeness.measured(request, start), found.copy()
    for steps in step_counts:
        if len(waiting := np.flatnonzero(~completeness.holds(found, 0.01))):
            found[waiting] = integrals(request[waiting], start, steps)
    completeness.check(found, 0.05, "Raise steps, or look for a jump in the model")
    return found


@Cost(lambda layout, options: 2 * (options["steps"] or _STEPS[0]), "steps", most=4096)
@holding_fixed
@over_background
def integrated_gradients(
    request: Request,
    *,
    baseline: Baseline = "zeros",
    steps: Rows | None = None,
    budget: int | None = None,
) -> Floats:
    start = request.baseline(baseline)
    found = integrals(request, start, steps or _STEPS[0])
    if not budget:
        return _refined(request, start, found, () if steps else _STEPS[1:])
    # A small budget may fail the completeness check. Skip the method only if more steps fail too.
    if len(failing := np.flatnonzero(Completeness.measured(request, start).fails(found, 0.05))):
        with request.model.separate_count():
            _refined(request[failing], start, found[failing], _STEPS)
    return found
