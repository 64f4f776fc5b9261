"""A class of `captum.attr` as an explainer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from captum import attr

from saigbench.core.arrays import Floats, as_array
from saigbench.core.errors import Inapplicable, InputError, describe
from saigbench.core.options import Options
from saigbench.explainers.backprop import Completeness, as_rows
from saigbench.explainers.captum_classes import nets, time_interpret
from saigbench.explainers.captum_classes.costs import one_window
from saigbench.explainers.captum_classes.options import (
    REFERENCE_ROWS,
    is_captums,
    parameters,
    refusal,
)
from saigbench.explainers.libraries.captum import centred, surrogate_options
from saigbench.explainers.request import (
    Request,
    each_input,
    holding_fixed,
    over_background,
)
from saigbench.explainers.rules.tokens import stretched

_MOST_PERMUTED = 7
# The completeness check's tolerance for each class, as a share of f(x) - f(baseline).
_TOLERANCES = {
    attr.DeepLift: 0.001,
    attr.DeepLiftShap: 0.001,
    attr.IntegratedGradients: 0.05,
    attr.KernelShap: 0.02,
    attr.ShapleyValues: 0.001,
    attr.ShapleyValueSampling: 0.001,
}


def _hiding(kind: type[attr.Attribution], given: dict[str, Any], request: Request) -> Floats:
    """Fills in how features are hidden. -> how many features share the value at each place."""
    called, ids = parameters(kind)[1], np.arange(request.layout.size)
    segments, mask = given.pop("segments", None), given.get("feature_mask")
    own_parts = request.modality.own_parts and "feature_mask" in called
    if "perturbations_per_eval" in called:
        given.setdefault("perturbations_per_eval", request.model.batch_size)
    if "sliding_window_shapes" in called and "sliding_window_shapes" not in given:
        given["sliding_window_shapes"] = window = one_window(request.layout, segments)
        if given.setdefault("strides", window) == window:
            tiles = np.indices(request.layout.shape).reshape(len(window), -1).T // window
            ids = np.unique(tiles, axis=0, return_inverse=True)[1]
    elif mask is not None:
        ids = np.broadcast_to(torch.as_tensor(mask).cpu(), (1, *request.layout.shape))
        given["feature_mask"] = torch.as_tensor(mask, device=request.model.device)
    elif segments or own_parts or issubclass(kind, attr.Lime | attr.ShapleyValues):
        # A player for every pixel is too many for a fit, and for a list of all orders.
        ids = request.modality.segments(segments, request.inputs[0])
        ids = np.unique(ids, return_inverse=True)[1].reshape(ids.shape)
        given["feature_mask"] = torch.tensor(ids[None], device=request.model.device)
    sizes = np.bincount(ids.ravel())
    if issubclass(kind, attr.ShapleyValues) and len(sizes) > _MOST_PERMUTED:
        raise Inapplicable(
            f"tries every order of the segments, and {len(sizes)} are too many. The limit is "
            f"{_MOST_PERMUTED}: use ShapleyValueSampling"
        )
    return np.asarray(sizes[ids.ravel()].reshape(request.layout.shape), float)


@contextmanager
def _on_outputs(
    kind: type[attr.Attribution], settings: dict[str, object], request: Request
) -> Iterator[attr.Attribution]:
    """For the classes that only call the model, which therefore may be of any kind."""

    def outputs(rows: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(request.model(rows)).float().to(rows.device)

    # Captum's own classes read only differences between outputs. Others may need their level.
    explainer = kind(centred(request.model) if is_captums(kind) else outputs, **settings)
    if kind in (attr.Lime, attr.KernelShap):
        vars(explainer).update(surrogate_options(kind, request) | settings)
    yield explainer


def _tensor(request: Request, rows: Floats) -> torch.Tensor:
    """Only a net needs float32. Another model gets a table's numbers back to the last digit."""
    return torch.tensor(rows) if request.model.network is None else as_rows(request, rows).detach()


def _attributed(kind: type[attr.Attribution], options: Options, request: Request) -> Floats:
    built, called = parameters(kind)
    given = {key: value for key, value in options.items() if key not in built}
    settings: dict[str, object] = {key: value for key, value in options.items() if key in built}
    for name in filter(built.get, REFERENCE_ROWS):
        settings.setdefault(name, _tensor(request, request.background.rows))
    if "budget" not in called:
        given.pop("budget", None)
    if baseline := given.pop("baseline", None):
        # The classes that average over baselines want more than one.
        copies = request.baseline(baseline)[None].repeat(1 + called["baselines"], axis=0)
        given.setdefault("baselines", _tensor(request, copies))
    elif called.get("baselines"):
        given.setdefault("baselines", _tensor(request, request.baselines("background")))
    sharing = _hiding(kind, given, request)
    if issubclass(kind, attr.LayerGradCam):
        if cause := request.modality.recoded:
            raise Inapplicable(f"maps places in the input, and {cause}")
        given.setdefault("relu_attributions", True)
    if "internal_batch_size" in called:
        given.setdefault("internal_batch_size", request.model.batch_size)
    rows, targets = _tensor(request, request.inputs), request.target.columns
    given = time_interpret.quiet_trainer(kind, request.model.device) | given
    given["target"] = torch.tensor(targets, device=rows.device)
    # A class that trains a mask needs gradients, though it is filed under perturbations.
    outputs_suffice = issubclass(kind, attr.PerturbationAttribution) and "trainer" not in called
    with (_on_outputs if outputs_suffice else nets.built)(kind, settings, request) as explainer:
        if not time_interpret.reads_time_first(kind):
            found = explainer.attribute(rows, **given)
        elif request.layout.suits(["series"]):
            found = time_interpret.time_first(explainer, rows, given)
        else:
            raise Inapplicable("applies only to series")
    if isinstance(found, tuple) and time_interpret.provides(kind):
        found = found[0]  # The Bayesian classes add a credible interval.
    found = stretched(found, rows) if issubclass(kind, attr.LayerGradCam) else found
    if isinstance(found, torch.Tensor) and not found.numel():
        raise Inapplicable("cannot lay that layer over the input. Name another with layer=")
    values = request.modality.arranged(found, targets, kind.__name__)
    # Captum copies the value of a group to each of its members.
    return _complete(kind, options, given.get("baselines"), values / sharing, request)


def _complete(
    kind: type[attr.Attribution],
    options: Options,
    baselines: object,
    values: Floats,
    request: Request,
) -> Floats:
    """The values, if their class promises no completeness or they pass that check."""
    if kind not in _TOLERANCES or options.get("multiply_by_inputs") is False:
        return values
    if "custom_attribution_func" in options:
        return values
    starts = as_array(torch.as_tensor(baselines)).astype(request.inputs.dtype)
    starts = np.broadcast_to(starts, np.broadcast_shapes(starts.shape, (1, *values.shape[1:])))
    completeness = Completeness.measured(request, starts)
    failing = np.flatnonzero(~completeness.holds(values, _TOLERANCES[kind]))
    if kind is attr.IntegratedGradients and options.get("budget") and len(failing):
        # A small budget may fail the check. Skip the class only if more steps fail it too.
        with request.model.separate_count():
            _attributed(kind, {**options, "n_steps": 1000, "budget": None}, request[failing])
        return values
    if kind is attr.IntegratedGradients and "n_steps" not in options and len(failing):
        values[failing] = _attributed(kind, {**options, "n_steps": 1000}, request[failing])
    completeness.check(values, _TOLERANCES[kind], "Try the built-in version")
    return values


def answer(kind: type, options: Options, request: Request) -> Floats:
    if reason := refusal(kind, options):
        raise Inapplicable(reason)
    given = dict(options)
    request = replace(request, background_rows=given.pop("background_rows", None))
    method = over_background(lambda each, **one: _from_one(kind, one, each))
    return holding_fixed(method)(request, **given)


def _from_one(kind: type[attr.Attribution], options: Options, request: Request) -> Floats:
    def one(single: Request) -> Floats:
        return np.asarray(_attributed(kind, options, single)[0])

    called = parameters(kind)[1]
    try:
        # These fill the model's calls with one input's rows. A user's class may expect one input.
        if not is_captums(kind) or called.get("baselines") or "perturbations_per_eval" in called:
            return each_input(one)(request)
        # DeepLIFT runs each input beside its baseline.
        return np.concatenate([_attributed(kind, options, part) for part in request.split(2)])
    except (Inapplicable, InputError):
        raise
    except Exception as error:
        if not (is_captums(kind) or time_interpret.provides(kind)):
            raise
        raise Inapplicable(f"cannot be set up on this model ({describe(error)})") from error
