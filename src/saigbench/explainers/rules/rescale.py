"""DeepLIFT (Shrikumar, Greenside and Kundaje, 2017) with the rescale rule.

The baselines pass through the net first, and leave the operands of each nonlinearity. The inputs
follow, and each nonlinearity gets the slope between the two. Two passes, unlike one batch of both,
need no knowledge of where a layer keeps its batch axis.
"""

from collections import deque

import torch
from scipy.special import roots_legendre
from torch import Tensor

from saigbench.core.errors import Inapplicable
from saigbench.explainers.rules.kinds import Kind, described, kind_of
from saigbench.explainers.rules.trace import (
    Backward,
    Call,
    Function,
    Trace,
    first,
    pulled_back,
    with_gradients,
)

_SAME = 1e-10
"""Operands nearer than this have no slope between them, and get the gradient."""


def _precise(values: Tensor) -> Tensor:
    return values.float() if values.is_mps else values.double()


def _rescale(call: Call, before: list[Tensor]) -> Backward:
    now, start = call.operands[0].detach(), before[0]
    if call.name == "relu":
        gradient = (now > 0).to(now.dtype)
    else:
        # The difference of two rounded values of a smooth function would be noise.
        constants = [each for each in call.arguments if isinstance(each, Tensor)]
        now, start, *_ = torch.broadcast_tensors(_precise(now), _precise(start), *constants)
        gradient = pulled_back(call.at, [now], torch.ones_like)[0].nan_to_num(0, 0, 0)
    step = now - start
    slope = torch.where(step.abs() < _SAME, gradient, (call.at(now) - call.at(start)) / step)
    slope = slope.to(before[0].dtype)
    return lambda passed: [passed * slope]


def _product(call: Call, before: list[Tensor]) -> Backward:
    """Each factor is weighed by the mean of the other's two values."""
    (a, b), (a0, b0) = (each.detach() for each in call.operands), before
    if call.name == "mul":
        slopes = (b + b0) / 2, (a + a0) / 2
    else:
        slopes = (1 / b + 1 / b0) / 2, -(a + a0) / 2 / b / b0
    return lambda passed: [passed * slope for slope in slopes]


def _extreme(call: Call, before: list[Tensor]) -> Backward:
    """A maximum that rose is owed to the input's winner, and one that fell to the baseline's."""
    now = call.values()
    change = call.at(*now) - call.at(*before)
    won = change < 0 if "min" in call.name else change > 0

    def backward(passed: Tensor) -> list[Tensor]:
        owed = _precise(passed) * change
        ends = [_precise(each) for each in now], [_precise(each) for each in before]
        gained = pulled_back(call.at, ends[0], lambda _: owed * won)
        lost = pulled_back(call.at, ends[1], lambda _: owed * ~won)
        gradients = pulled_back(call.at, ends[0], lambda _: passed)
        return [
            torch.where((a - b).abs() < _SAME, gradient, (gain + loss) / (a - b))
            for a, b, gain, loss, gradient in zip(*ends, gained, lost, gradients, strict=True)
        ]

    return backward


def _softmax(call: Call, before: list[Tensor]) -> Backward:
    """The mean gradient on the line between the two vectors. Captum's rule here loses mass."""
    start, axis = _precise(before[0]), call.arguments[1] % before[0].ndim + 1
    step = _precise(call.operands[0].detach()) - start
    function = torch.log_softmax if call.name == "log_softmax" else torch.softmax

    def backward(passed: Tensor) -> list[Tensor]:
        # A softmax turns within about one unit of its logits, so longer lines need more points.
        count = min(4096, 16 + 4 * int(step.nan_to_num(0, 0, 0).abs().max()))
        nodes = torch.stack([torch.from_numpy(each) for each in roots_legendre(count)]).to(start)
        mean = torch.zeros_like(start)
        for some in nodes.split(max(1, 2**20 // start.numel()), dim=1):
            along, weights = some.reshape(2, -1, *[1] * start.ndim)
            points, shares = start + (along + 1) / 2 * step, weights / 2 * passed
            mean += pulled_back(lambda x: function(x, axis), [points], shares.expand_as)[0].sum(0)
        return [mean]

    return backward


_RULES = {
    Kind.ACTIVATION: _rescale,
    Kind.PRODUCT: _product,
    Kind.EXTREME: _extreme,
    Kind.SOFTMAX: _softmax,
}


class _Passes:
    def __init__(self) -> None:
        self._left: deque[tuple[str, list[Tensor]]] = deque()
        self.precision = 0.0
        self.unfollowed = ""

    def baselines(self, call: Call) -> object:
        if kind_of(call) in _RULES:
            self._left.append((call.name, call.values()))
        return call.run()

    def inputs(self, call: Call) -> object:
        kind = kind_of(call)
        if kind is Kind.OTHER:
            result = call.refused(described(call))
            if not (isinstance(first(result), Tensor) and first(result).is_floating_point()):
                self.unfollowed = self.unfollowed or call.name
            return result
        if kind is not Kind.MOVE:
            self.precision = max(self.precision, torch.finfo(call.operands[0].dtype).eps)
        if kind not in _RULES:
            return call.run()
        name, before = self._left.popleft() if self._left else ("", [])
        if name != call.name or [x.shape for x in before] != [x.shape for x in call.operands]:
            return call.refused(
                "a net that runs other operations on the baseline than on the input"
            )
        return call.rerouted(_RULES[kind](call, before))


@with_gradients()
def deeplift(f: Function, rows: Tensor, baselines: Tensor) -> Tensor:
    """Attributions that sum to f(rows) - f(baselines). There is one baseline, or one per row."""
    passes, baselines = _Passes(), baselines.expand_as(rows)
    start = Trace(passes.baselines).run(f, baselines).outputs.detach()
    trace = Trace(passes.inputs).run(f, rows)
    attributions = trace.back([trace.inputs])[0] * (rows - baselines).detach()

    terms, end = attributions.flatten(1).cpu().double(), trace.outputs.detach().cpu().double()
    change = end - start.cpu().double()
    size = terms.abs().sum(dim=1) + end.abs() + start.cpu().abs()
    rounding = max(1e-4, 8 * passes.precision) * size
    if ((terms.sum(dim=1) - change).abs() > 1e-3 * change.abs() + rounding).any():
        cause = "part of the net runs outside torch's operations, or is random"
        if passes.unfollowed:
            cause = f"the net decides on its own values ({passes.unfollowed}), which has no rule"
        raise Inapplicable(f"fails the completeness check, since {cause}")
    return attributions
