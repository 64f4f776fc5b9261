"""Integrated Gradients (Sundararajan, Taly and Yan, 2017)."""

from captum.attr import IntegratedGradients

from saigbench.core.arrays import Floats
from saigbench.core.task import Baseline
from saigbench.explainers.backprop import Completeness, Scores, as_array, as_rows
from saigbench.explainers.case import Case, Rows

_LADDER = (64, 256, 1024)


def integrated_gradients(
    case: Case, *, baseline: Baseline = "zeros", steps: Rows | None = None
) -> Floats:
    """Without `steps`, they rise until the sum is within 1% of f(x) - f(baseline)."""
    method, start = IntegratedGradients(Scores(case.setting)), case.baseline(baseline)
    completeness = Completeness(case, start)
    for count in (steps,) if steps else _LADDER:
        found = method.attribute(
            as_rows(case, case.input),
            as_rows(case, start).detach(),
            case.target,
            n_steps=count,
            internal_batch_size=case.model.batch_size,
        )
        attribution = as_array(found)
        if completeness.holds(attribution, 0.01):
            break
    completeness.check(attribution, 0.05, "Raise steps, or look for a jump in the model.")
    return attribution
