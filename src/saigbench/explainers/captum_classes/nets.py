"""Captum's classes that reach into a net. They see its modules only, so each is tried first."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from captum import attr
from captum.attr._utils.lrp_rules import EpsilonRule
from torch import Tensor, nn

from saigbench.core.errors import Inapplicable
from saigbench.core.model import Predictor
from saigbench.explainers.backprop import as_rows, network_of
from saigbench.explainers.request import Request
from saigbench.explainers.rules.cam import grad_cam
from saigbench.explainers.rules.guided import guided_backprop
from saigbench.explainers.rules.methods import named_layer

# Captum gives the epsilon rule to the two-dimensional forms of these, and none to the others.
_LINEAR = (
    *(nn.Conv1d, nn.Conv3d, nn.BatchNorm1d, nn.BatchNorm3d, nn.Flatten, nn.Unflatten, nn.Identity),
    *(nn.AvgPool1d, nn.AvgPool3d, nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool3d),
    *(nn.AdaptiveMaxPool1d, nn.AdaptiveMaxPool2d),
)


class Scores(nn.Module):
    """Every class's output as the truth sees it, as a module for Captum to set its hooks in."""

    def __init__(self, model: Predictor) -> None:
        super().__init__()
        self.network, self.model = network_of(model), model

    def forward(self, inputs: Tensor) -> Tensor:
        # The net gets a copy, since its first layer may work in place.
        return self.model.traced(inputs.clone())


def _alike(found: Tensor, expected: Tensor) -> bool:
    return bool((found - expected).abs().max() <= 1e-3 * expected.abs().max())


def _feature_layer(scores: Scores, rows: Tensor) -> nn.Module:
    """The module that gives the map which the built-in Grad-CAM reads."""

    def both_ways(batch: Tensor) -> Tensor:
        """Each row comes twice, with opposite signs, so that not both maps are rectified away."""
        outputs = scores(batch)[:, 0]
        return torch.cat([outputs[: len(batch) // 2], -outputs[len(batch) // 2 :]])

    def note(layer: nn.Module, given: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim == rows.ndim:
            ran.append(layer)

    ran, rows = list[nn.Module](), torch.cat([rows[:2], rows[:2]])
    expected = grad_cam(both_ways, rows)
    with ExitStack() as hooks:
        for layer in scores.modules():
            hooks.enter_context(layer.register_forward_hook(note))
        scores(rows)
    for layer in [each for each in reversed(ran) if ran.count(each) == 1][:12]:
        if expected.any() and _alike(grad_cam(both_ways, rows, layer), expected):
            return layer
    raise Inapplicable("finds no module that gives the last feature map. Name one with layer=")


def _with_rules(scores: Scores) -> Scores:
    """A copy, since Captum's LRP changes weights and deletes the rules that it was given."""
    copied = copy.deepcopy(scores)
    for layer in copied.modules():
        if isinstance(layer, _LINEAR) and not hasattr(layer, "rule"):
            layer.rule = EpsilonRule()
    return copied


def _check_conserved(scores: Scores, rows: Tensor) -> None:
    """Without biases to absorb it, all of the output must arrive at the input."""
    copied = _with_rules(scores)
    for name, values in copied.state_dict().items():
        if name.endswith(("bias", "running_mean")):
            values.zero_()
    outputs = copied(rows)[:, 0].detach()
    relevance = attr.LRP(copied).attribute(rows, target=0).flatten(1)
    if not ((relevance.sum(dim=1) - outputs).abs() <= 1e-3 * relevance.abs().sum(dim=1)).all():
        raise Inapplicable(
            "fails the completeness check: Captum has no rule for a step outside a module, such as "
            "a bare addition or a scaling. Try the built-in 'lrp'"
        )


def _fitted(
    kind: type[attr.Attribution], settings: dict[str, object], request: Request
) -> dict[str, object]:
    """The constructor's settings with the layer filled in. Raises if the class does not fit."""
    scores, rows = Scores(request.model), as_rows(request, request.background.rows[:8]).detach()
    if issubclass(kind, attr.GuidedBackprop | attr.Deconvolution | attr.GuidedGradCam):
        expected = guided_backprop(lambda batch: scores(batch)[:, 0], rows)
        if not _alike(attr.GuidedBackprop(scores).attribute(rows, target=0), expected):
            raise Inapplicable("sees only nn.ReLU modules, and this net has other ReLUs")
    if issubclass(kind, attr.LRP):
        _check_conserved(scores, rows)
    if not issubclass(kind, attr.LayerGradCam | attr.GuidedGradCam):
        return settings
    name = settings.get("layer")
    layer = _feature_layer(scores, rows) if name is None else named_layer(request, str(name))
    return settings | {"layer": layer}


@contextmanager
def built(
    kind: type[attr.Attribution], settings: dict[str, object], request: Request
) -> Iterator[attr.Attribution]:
    scores = Scores(request.model)
    if "settings" not in request.memo:
        with request.model.separate_count():
            request.memo["settings"] = _fitted(kind, settings, request)
    with ExitStack() as hooks:
        # Captum's rules for a ReLU and for the max pooling after it overwrite each other's
        # gradient, unless a copy stands between them.
        for layer in scores.modules() if issubclass(kind, attr.DeepLift) else ():
            if isinstance(layer, nn.MaxPool1d | nn.MaxPool2d | nn.MaxPool3d):
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, x: x[0].clone()))
        net = _with_rules(scores) if issubclass(kind, attr.LRP) else scores
        yield kind(net, **request.memo["settings"])
