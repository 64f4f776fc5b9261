"""Layer-wise relevance propagation: the gamma rule on hidden layers, epsilon on the last.

With epsilon everywhere, LRP on a ReLU net would be input x gradient under another name. Relevance
travels in place of the gradient, so moves and maxima need no rule: they route both alike.

The gamma rule raises positive weights, and is meant for positive inputs and outputs. Elsewhere it
can divide by sums near 0, and through a pretrained ResNet relevance grows a millionfold into noise.
Such inputs get the rule's signed form, which is the same where all is positive.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from saigbench.core.errors import Inapplicable
from saigbench.explainers.rules.kinds import Kind, described, is_batch_norm, kind_of, weights_place
from saigbench.explainers.rules.trace import (
    Call,
    Function,
    Trace,
    first,
    pulled_back,
    rerouted,
    with_first,
    with_gradients,
)

_EPSILON = 1e-9
_GROWTH = 1000
"""Relevance has exploded if its size at the input is this many times that in the last layer."""


def _shared_out(
    layer: Callable[..., Tensor], operands: list[Tensor], relevance: Tensor
) -> list[Tensor]:
    """Each sum's relevance goes to its terms, in proportion to their size."""
    # Epsilon is 0 in half precision.
    terms = [each.to(torch.promote_types(each.dtype, torch.float32)) for each in operands]
    shares = pulled_back(
        layer, terms, lambda z: relevance / torch.where(z < 0, z - _EPSILON, z + _EPSILON)
    )
    return [term * share for term, share in zip(terms, shares, strict=True)]


@dataclass(frozen=True)
class _Layer:
    """A dense or convolutional layer, and perhaps a bias or batch norm that ran as a next step."""

    call: Call
    inputs: list[Tensor]
    product: Tensor
    then: Call | None = None

    def at(self, inputs: list[Tensor], change: Callable[[Tensor], Tensor]) -> Tensor:
        """Its value with changed weights."""
        arguments, place = list(self.call.arguments), weights_place(self.call) or 0
        arguments[place] = change(arguments[place])
        value = replace(self.call, arguments=arguments).at(*inputs)
        return self.then.at(value.view_as(self.then.operands[0])) if self.then else value

    def plain(self, inputs: list[Tensor], gamma: float) -> Tensor:
        return self.at(inputs, lambda weights: weights + gamma * weights.clamp(min=0))

    def signed(self, inputs: list[Tensor], gamma: float) -> Tensor:
        """The terms that have their sum's sign are raised, so no sum comes nearer to 0."""
        z, bias = self.plain(inputs, 0), self.plain([0 * each.detach() for each in inputs], 0)
        size = (self.at([each.abs() for each in inputs], torch.abs) - bias).abs()
        return z + gamma * (z - bias + z.sign() * size) / 2


@dataclass
class _Gamma:
    """The rule for weighted layers. The graph refers to it, so a reference back would leak."""

    gamma: float
    signed: bool
    last: Tensor | None = None
    """The relevance below the last layer, which is the first on the way back."""

    def through(self, layer: _Layer, value: Tensor) -> Tensor:
        def backward(relevance: Tensor) -> list[Tensor]:
            rule = layer.signed if self.signed else layer.plain
            gamma = 0 if self.last is None else self.gamma
            below = _shared_out(lambda *inputs: rule([*inputs], gamma), layer.inputs, relevance)
            self.last = below[0] if self.last is None else self.last
            return below

        return rerouted(value.clone(), layer.call.operands, backward)


class _Relevance:
    def __init__(self, weighted: _Gamma) -> None:
        self._weighted = weighted
        self._latest: _Layer | None = None
        self._units: dict[object, object] = {}

    def __call__(self, call: Call) -> object:
        kind = kind_of(call)
        if kind in (Kind.MOVE, Kind.EXTREME):
            return call.run()
        latest, self._latest = self._latest, None
        if kind is Kind.WEIGHTED:
            self._latest = _Layer(call, call.values(), call.run().detach())
            return self._weighted.through(self._latest, self._latest.product)
        norm = self._weighted.signed and is_batch_norm(call)
        # Torch splits some dense layers into a product and an addition, and so do some users.
        if latest and kind is Kind.SCALE and (norm or call.name == "add"):
            operand, result = call.operands[0].flatten(), call.run()
            if first(result).numel() == len(operand) and operand.equal(latest.product.flatten()):
                value = self._weighted.through(replace(latest, then=call), first(result).detach())
                return with_first(result, value)
        if not norm and self._keeps_to_one_unit(call, kind):
            result = call.rerouted(lambda relevance: [relevance, None][: len(call.live)])
            self._units[_origin(first(result))] = self._unit(call.operands[0])
            return result
        if kind is Kind.SUM or norm:
            terms = call.values()
            return call.rerouted(lambda relevance: _shared_out(call.at, terms, relevance))
        return call.refused(described(call))

    def _unit(self, value: Tensor) -> object:
        """The tensor of which `value` is an element-wise function."""
        return self._units.get(_origin(value), _origin(value))

    def _keeps_to_one_unit(self, call: Call, kind: Kind) -> bool:
        """Such steps pass relevance on as it is. x * sigmoid(x) is an activation like any other."""
        if kind in (Kind.SUM, Kind.PRODUCT) and len(call.live) == 2:
            return len({self._unit(each) for each in call.operands}) == 1
        return kind in (Kind.SCALE, Kind.ACTIVATION)


def _origin(value: Tensor) -> object:
    """What made the values that a tensor holds now. Writing to it gives it another."""
    return value.grad_fn, value.output_nr


def _relevance(f: Function, rows: Tensor, gamma: float, signed: bool) -> tuple[Tensor, Tensor]:
    """The attributions, and which of them have exploded."""
    rule = _Gamma(gamma, signed)
    trace = Trace(_Relevance(rule)).run(f, rows)
    outputs = trace.outputs.detach()
    found = trace.back([trace.inputs], outputs)[0]
    last = outputs if rule.last is None or len(rule.last) != len(rows) else rule.last
    size, start = (each.reshape(len(rows), -1).abs().sum(dim=1) for each in (found, last))
    return found, ~(size <= _GROWTH * (start + outputs.abs())) & outputs.isfinite()


@with_gradients()
def lrp(f: Function, rows: Tensor, gamma: float) -> Tensor:
    """Shares out f(rows). Biases keep their part, so the sum is f(rows) only without them."""
    found, exploded = _relevance(f, rows, gamma, signed=False)
    if exploded.any():
        signed, still = _relevance(f, rows, gamma, signed=True)
        if (exploded & still).any():
            raise Inapplicable(
                f"does not conserve relevance on this net: it grows over {_GROWTH:,} times on the "
                "way back"
            )
        found[exploded] = signed[exploded]
    return found
