"""A user's function as an explainer. It is called as Quantus calls an `explain_func`."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import torch

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError, unknown
from saigbench.core.labels import matched
from saigbench.core.options import Options
from saigbench.explainers.request import Request

_GIVEN = ("model", "inputs", "targets")


def is_captum_class(explainer: object) -> bool:
    return inspect.isclass(explainer) and hasattr(explainer, "attribute")


def keywords(function: Callable[..., object]) -> tuple[dict[str, bool], bool]:
    """Each named parameter with whether it must be given, and whether others are accepted too."""
    parameters = inspect.signature(function).parameters.values()
    named = {
        each.name: each.default is each.empty
        for each in parameters
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) and each.name != "self"
    }
    return named, any(each.kind is each.VAR_KEYWORD for each in parameters)


def check(name: str, function: object, options: Options) -> None:
    """Refuse a function that cannot be called as we call it, before any long work."""
    if not callable(function):
        raise InputError(f"An explainer is a name, a function or a Captum class, not {function!r}.")
    named, open_ended = keywords(function)
    supplied = {*_GIVEN, *options, "background", "budget", "device", "parts", "embeddings"}
    lacking = [key for key, needed in named.items() if needed and key not in supplied]
    if lacking or not (open_ended or named.keys() >= set(_GIVEN)):
        raise InputError(
            f"'{name}' takes ({', '.join(named)}). An explainer is called by keyword, with model, "
            "inputs and targets; anything else needs a default or an option."
        )
    for option in options:
        if option in _GIVEN or (option not in named and not open_ended):
            raise unknown(
                f"option of '{name}'", option, [key for key in named if key not in _GIVEN]
            )


def takes_embeddings(function: Callable[..., object]) -> bool:
    return "embeddings" in keywords(function)[0]


def with_budget(function: Callable[..., object], budget: int | None) -> Options:
    """For a function that declares a budget, unless it was bound to one or has its own default."""
    named = keywords(function)[0]
    if "budget" not in named or "budget" in getattr(function, "keywords", ()):
        return {}
    return {"budget": budget} if budget or named["budget"] else {}


def _called(function: Callable[..., object], options: Options, request: Request) -> object:
    (named, open_ended), model = keywords(function), request.model
    given = {"inputs": request.given(), "targets": request.target.columns.copy()}
    if "background" in named:
        given["background"] = request.given(request.background.rows)
    if "parts" in named and (parts := request.modality.parts(request.inputs)) is not None:
        given["parts"] = parts
    if "embeddings" in named:
        given["embeddings"] = "embedded" in request.memo
    offered = "device" in named or (open_ended and not request.memo.get("no device"))
    bound = getattr(function, "keywords", ())  # Of a functools.partial.
    device = {"device": model.device} if offered and "device" not in bound else {}
    try:
        # Tensors that the function makes without naming a device land where the model is.
        with nullcontext() if model.device == "cpu" else torch.device(model.device):
            return function(model=model.native, **given | device | dict(options))
    except TypeError as error:
        if (
            "device" in named
            or "device" in options
            or not device
            or "argument 'device'" not in str(error)
        ):
            raise
        # It hands its keywords on to something that takes no device.
        request.memo["no device"] = True
        return _called(function, options, request)


def _toward_targets(explanation: Any, values: Floats, request: Request) -> Floats:
    """shap explains one class of a binary booster. Its sums show which; the other is negated."""
    with request.model.separate_count():
        scores = request.model(request.inputs.copy()) / request.model.scale
    readings = [scores]
    if request.model.output == "probability":
        scores = np.log(np.maximum(scores, 1e-300))
    else:
        readings.append(np.exp(scores - np.logaddexp(*scores.T)[:, None]))
    readings.append(scores - scores[:, ::-1])
    totals = values.reshape(len(values), -1).sum(axis=1) + np.ravel(explanation.base_values)
    gaps = np.abs(np.array(readings) - totals[:, None]).min(axis=0)
    explained = np.where(gaps[:, 1] <= gaps[:, 0] + 1e-6, 1, 0)
    known = gaps.min(axis=1) <= 0.05 + 0.1 * np.abs(totals)
    signs = np.where(known & (explained != request.target.columns), -1, 1)
    return np.asarray(values * signs.reshape(-1, *[1] * len(request.layout.shape)))


def answer(
    name: str, function: Callable[..., object], options: Options, request: Request
) -> Floats:
    found, source = _called(function, options, request), f"The explainer '{name}'"
    index = inputs.index if isinstance(inputs := request.given(), pd.DataFrame) else None
    modality, targets = request.modality, request.target.columns
    numbers = modality.per_part(found, request.inputs, request.model.tokens, targets, source)
    per_class = numbers is None and isinstance(found, list)
    if numbers is None:
        numbers = modality.taken(matched(found, request.layout, index, source), request.inputs)
    given = list(numbers) if per_class else numbers
    values = modality.arranged(given, targets, source, request.model.columns)
    if request.model.network is not None:  # The net that it was handed halves a lone margin.
        values = values * request.model.scale
    base = getattr(found, "base_values", None)
    if request.model.columns == 2 and base is not None and np.size(base) in (1, len(values)):
        one_output = numbers.size == values.size
        return _toward_targets(found, values, request) if one_output else values
    return values
