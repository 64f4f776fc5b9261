"""A user's function or Captum class as an explainer."""

import inspect
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from saigbench.core.arrays import Floats, Ints
from saigbench.core.errors import InputError, unknown
from saigbench.explainers.backprop import Completeness, Scores
from saigbench.explainers.case import Case, Setting
from saigbench.explainers.masking import segment_ids

_GIVEN = ("model", "inputs", "targets")


def is_captum_class(explainer: Any) -> bool:
    return inspect.isclass(explainer) and hasattr(explainer, "attribute")


def _parameters(explainer: Any) -> tuple[Mapping[str, inspect.Parameter], bool]:
    """The named parameters, and whether any other keyword is accepted too."""
    signature = inspect.signature(explainer.attribute if is_captum_class(explainer) else explainer)
    named = {
        name: each
        for name, each in signature.parameters.items()
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) and name != "self"
    }
    return named, any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())


def check(name: str, explainer: Any, options: Mapping[str, Any]) -> None:
    """Refuse an explainer that cannot be called as we call it, before any long work."""
    if not callable(explainer):
        raise InputError(
            f"An explainer is a name, a function or a Captum class, not {explainer!r}."
        )
    named, open_ended = _parameters(explainer)
    from_captum = ("baselines", "target", "sliding_window_shapes")
    supplied = {*_GIVEN, *options, *(from_captum if is_captum_class(explainer) else ["background"])}
    lacking = [
        key for key, each in named.items() if each.default is each.empty and key not in supplied
    ]
    if lacking or not (is_captum_class(explainer) or open_ended or named.keys() >= set(_GIVEN)):
        raise InputError(
            f"'{name}' takes ({', '.join(named)}). An explainer is called by keyword, with model, "
            "inputs and targets; anything else needs a default or an option."
        )
    for option in options:
        if option in _GIVEN or (option not in named and not open_ended):
            raise unknown(
                f"option of '{name}'", option, (key for key in named if key not in _GIVEN)
            )


def as_function(
    explainer: Any, setting: Setting, options: Mapping[str, Any]
) -> Callable[[Floats, Ints], Any]:
    named, _ = _parameters(explainer)

    def plain(inputs: Floats, targets: Ints) -> Any:
        given = {"background": setting.background.copy()} if "background" in named else {}
        model = setting.model.native
        return explainer(model=model, inputs=inputs, targets=targets, **given | dict(options))

    def captum(inputs: Floats, targets: Ints) -> Any:
        device, given = setting.model.device, dict(options)
        if "baselines" in named and named["baselines"].default is inspect.Parameter.empty:
            given.setdefault("baselines", torch.tensor(setting.background, device=device))
        if "sliding_window_shapes" in named and "sliding_window_shapes" not in given:
            first = np.nonzero(segment_ids(setting.layout, None) == 0)
            window = tuple(int(axis.max()) + 1 for axis in first)
            given = {"sliding_window_shapes": window, "strides": window} | given
        rows, target = torch.tensor(inputs, device=device), torch.tensor(targets, device=device)
        # Captum warns of every hook that it sets.
        with warnings.catch_warnings(action="ignore"):
            return explainer(_forward(explainer, setting)).attribute(rows, target=target, **given)

    return captum if is_captum_class(explainer) else plain


def _is(explainer: Any, captum_class: str) -> bool:
    return any(kind.__name__ == captum_class for kind in explainer.__mro__)


def _forward(explainer: Any, setting: Setting) -> Any:
    if _is(explainer, "PerturbationAttribution"):
        return lambda rows: torch.from_numpy(setting.model(rows)).to(rows)
    scores = Scores(setting)
    if _is(explainer, "DeepLift"):
        scores.batch_size = sys.maxsize  # It must see inputs and baselines in one call.
    return scores


def check_completeness(
    explainer: Any, options: Mapping[str, Any], case: Case, attribution: Floats
) -> None:
    """For the Captum classes that promise it, at their default baseline."""
    shares = {"DeepLift": 0.001, "IntegratedGradients": 0.05}
    if is_captum_class(explainer) and explainer.__name__ in shares and "baselines" not in options:
        completeness = Completeness(case, case.baseline("zeros"))
        completeness.check(attribution, shares[explainer.__name__], "Try the built-in version.")
