"""What a class of `captum.attr` takes, by its signatures: its options and our defaults."""

import inspect

from captum import attr

from saigbench.core.errors import InputError, unknown
from saigbench.core.layout import Layout
from saigbench.core.options import Options, checked
from saigbench.explainers.captum_classes import time_interpret
from saigbench.explainers.captum_classes.costs import COSTS, groups
from saigbench.explainers.cost import players
from saigbench.explainers.custom import keywords, with_budget
from saigbench.explainers.request import (
    Baseline,
    Count,
)
from saigbench.modalities.modality import Segments

_OURS = ("inputs", "target", "return_convergence_delta", "return_input_shape")
_SUPPLIED = ("inputs", "target", "baselines", "sliding_window_shapes", "layer", "budget")
REFERENCE_ROWS = ("data", "embeddings")
"""Constructors that need these get the background rows."""


def is_captums(kind: type) -> bool:
    return kind.__module__.startswith("captum.")


def parameters(kind: type[attr.Attribution]) -> tuple[dict[str, bool], dict[str, bool]]:
    """Of the constructor, after the model, and of `attribute`."""
    return dict(list(keywords(kind)[0].items())[1:]), keywords(kind.attribute)[0]


def _unfit(kind: type[attr.Attribution]) -> str:
    if not callable(kind.attribute):
        return "is only a base class"
    if next(iter(keywords(kind)[0]), "") in ("attribution_method", "attr_method"):
        return "wraps another method, and not a model"
    if issubclass(kind, attr.NeuronAttribution):
        return "explains one neuron, and not the model's output"
    if issubclass(kind, attr.LayerAttribution) and not issubclass(kind, attr.LayerGradCam):
        return "scores the units of a hidden layer, and not the features of the input"
    if issubclass(kind, attr.FeaturePermutation):
        return "shuffles features within a batch, so an input's result depends on its neighbours"
    named, open_ended = keywords(kind.attribute)
    if "target" not in named and not open_ended:
        return "takes no target, so it cannot be told which output to explain"
    return time_interpret.unfit(kind)


def refusal(kind: type[attr.Attribution], options: Options) -> str:
    """Why no model can suit the class, or nothing."""
    reason = _unfit(kind)
    built, called = ({}, {}) if reason else parameters(kind)
    needed = [key for key, must in (built | called).items() if must]
    if lacking := [key for key in needed if key not in (*_SUPPLIED, *REFERENCE_ROWS, *options)]:
        reason = f"needs {', '.join(lacking)}"
    if not reason:
        return ""
    return (
        f"{reason}. To score it, set it up in a function of (model, inputs, targets) that gives "
        "one value per feature"
    )


def check(name: str, kind: type[attr.Attribution], options: Options) -> None:
    """Refuse a class before any long work. time_interpret's are skipped, so all can be tried."""
    if (reason := refusal(kind, options)) and not time_interpret.provides(kind):
        raise InputError(f"{name} {reason}.")
    built, called = parameters(kind)
    own: dict[str, object] = {}
    if "baselines" in called:
        own |= {"baseline": Baseline, "background_rows": Count}
    if called.keys() & {"feature_mask", "sliding_window_shapes"}:
        own["segments"] = Segments if "feature_mask" in called else Count
    valid = [key for key in (*own, *built, *called) if key not in _OURS]
    for option, value in options.items():
        if option not in valid and (is_captums(kind) or not keywords(kind.attribute)[1]):
            raise unknown(f"option of '{name}'", option, valid)
        if option in own:
            checked(f"The option {option} of '{name}'", own[option], value)


def defaults(
    kind: type[attr.Attribution], options: Options, layout: Layout, budget: int | None
) -> Options:
    """What we choose for the class, where the user has not."""
    found = {**with_budget(kind, budget), **with_budget(kind.attribute, budget)}
    # A class that needs baselines averages over many, and gets the background rows.
    if parameters(kind)[1].get("baselines") is False and "baselines" not in options:
        found["baseline"] = layout.baseline
    if budget and kind is attr.IntegratedGradients:
        found["budget"] = budget
    if issubclass(kind, attr.Lime):
        # Captum's 25 or 50 samples are fewer than the segments.
        count = groups(layout, options) if "feature_mask" in options else players(layout, options)
        found["n_samples"] = max(128 if budget and kind in COSTS else 1000, 4 * count)
    elif kind in (attr.GradientShap, attr.ShapleyValueSampling):
        found["n_samples"] = inspect.signature(kind.attribute).parameters["n_samples"].default
    return found
