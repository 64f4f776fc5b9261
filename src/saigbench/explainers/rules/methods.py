"""The methods of this package as explainers, with their options."""

import re
import warnings
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from saigbench.core.arrays import Floats
from saigbench.core.errors import Inapplicable, SaigbenchWarning, unknown
from saigbench.explainers.backprop import as_array, as_rows, network_of
from saigbench.explainers.request import Baseline, Request, over_background
from saigbench.explainers.rules import attention, cam, guided, relevance, rescale
from saigbench.explainers.rules.trace import Function


def _asked(request: Request) -> tuple[Function, Tensor]:
    return request.target.traced, as_rows(request, request.inputs)


@over_background
def deeplift(request: Request, *, baseline: Baseline = "zeros") -> Floats:
    start = as_rows(request, request.baseline(baseline))
    return as_array(rescale.deeplift(*_asked(request), start))


def lrp(request: Request, *, gamma: Annotated[float, Field(ge=0)] = 0.25) -> Floats:
    if request.model.network is not None and request.model.output == "probability":
        raise Inapplicable("is defined on logits, and the output here is a probability")
    return as_array(relevance.lrp(*_asked(request), gamma))


def guided_backprop(request: Request) -> Floats:
    return as_array(guided.guided_backprop(*_asked(request)))


def named_layer(request: Request, name: str) -> nn.Module:
    """By the name that it has in the user's net, which we or torch.compile may have wrapped."""
    layers: dict[str, nn.Module] = dict(network_of(request.model).named_modules())
    own = {re.sub(r"^(module\.)?(_orig_mod\.)?", "", key): each for key, each in layers.items()}
    if name not in own | layers:
        raise unknown("layer", name, filter(None, own))
    return (own | layers)[name]


def grad_cam(request: Request, *, layer: str | None = None) -> Floats:
    def warn(text: str) -> None:
        # Warnings from our own modules are silenced while an explainer runs.
        shown = request.memo.setdefault("warnings", {})
        warnings.warn_explicit(text, SaigbenchWarning, "grad-cam", 0, registry=shown)

    chosen = None if layer is None else named_layer(request, layer)
    return as_array(cam.grad_cam(*_asked(request), chosen, warn))


def attention_rollout(request: Request) -> Floats:
    return as_array(attention.attention_rollout(*_asked(request)))


def attention_relevance(request: Request) -> Floats:
    return as_array(attention.attention_relevance(*_asked(request)))
