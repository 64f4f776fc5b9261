"""The methods of this package as explainers, with their options."""

import re
import warnings
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from saigbench.core.arrays import Floats, as_array
from saigbench.core.errors import Inapplicable, SaigbenchWarning, unknown
from saigbench.explainers.backprop import as_rows, network_of
from saigbench.explainers.cost import flat
from saigbench.explainers.request import Baseline, Request, holding_fixed, over_background
from saigbench.explainers.rules import attention, cam, guided, relevance, rescale
from saigbench.explainers.rules.trace import Function


def _asked(request: Request) -> tuple[Function, Tensor]:
    """The function and its inputs, for a method that passes back once after each pass forward."""

    def both_ways(rows: Tensor) -> Tensor:
        request.model.count_backward(len(rows))
        return request.target.traced(rows)

    return both_ways, as_rows(request, request.inputs)


@flat(3)
@holding_fixed
@over_background
def deeplift(request: Request, *, baseline: Baseline = "zeros") -> Floats:
    rows, start = as_rows(request, request.inputs), as_rows(request, request.baseline(baseline))
    request.model.count_backward(len(rows))
    return as_array(rescale.deeplift(request.target.traced, rows, start))


@flat(2)
def lrp(request: Request, *, gamma: Annotated[float, Field(ge=0)] = 0.25) -> Floats:
    if request.model.network is not None and request.model.output == "probability":
        raise Inapplicable("is defined on logits, and the output here is a probability")
    return as_array(relevance.lrp(*_asked(request), gamma))


@flat(2)
def guided_backprop(request: Request) -> Floats:
    return as_array(guided.guided_backprop(*_asked(request)))


def named_layer(request: Request, name: str) -> nn.Module:
    """By the name that it has in the user's net, which we or torch.compile may have wrapped."""
    layers: dict[str, nn.Module] = dict(network_of(request.model).named_modules())
    own = {re.sub(r"^(module\.)*(_orig_mod\.)?", "", key): each for key, each in layers.items()}
    if name not in own | layers:
        raise unknown("layer", name, filter(None, own))
    return (own | layers)[name]


@flat(2)
def grad_cam(request: Request, *, layer: str | None = None) -> Floats:
    def warn(text: str) -> None:
        # Warnings from our own modules are silenced while an explainer runs.
        shown = request.memo.setdefault("warnings", {})
        warnings.warn_explicit(text, SaigbenchWarning, "grad-cam", 0, registry=shown)

    chosen = None if layer is None else named_layer(request, layer)
    return as_array(cam.grad_cam(*_asked(request), chosen, warn))


@flat(2)
def attention_rollout(request: Request) -> Floats:
    return as_array(attention.attention_rollout(*_asked(request)))


@flat(2)
def attention_relevance(request: Request) -> Floats:
    return as_array(attention.attention_relevance(*_asked(request)))
