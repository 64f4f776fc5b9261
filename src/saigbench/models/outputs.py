"""Whether a model gives logits, probabilities or values. What is ambiguous is refused."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.special import softmax

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.model import Output
from saigbench.models.adapters import network
from saigbench.models.predictor import matrix

_AS_VALUE = "If it is a predicted value, pass target='value' (--target value)."


def _within_unit(scores: Floats, precision: float) -> bool:
    return bool(((scores >= -precision) & (scores <= 1 + precision)).all())


def _is_squashed(scores: Floats, logits: Floats) -> bool:
    """Whether `scores` are the softmax or the sigmoid of `logits`."""
    sigmoid = softmax(np.stack([0 * logits, logits]), axis=0)[1]
    return scores.shape == logits.shape and any(
        np.allclose(scores, each, atol=1e-4) for each in (softmax(logits, axis=1), sigmoid)
    )


def part_with_scores(output: object, rows: int, classes: int | None, stated: Output | None) -> str:
    """Which part of a list, tuple, dict or object holds the scores."""
    parts, found = network.contents(output), {}
    for name, part in parts.items():
        with suppress(InputError, ValueError, TypeError, RuntimeError):
            found[name] = matrix(part, rows)
    if len(found) < 2:
        return next(iter(found or parts), "")
    # Each test narrows the choice, unless it would leave nothing.
    tests: list[Callable[[Floats], object]] = [
        lambda scores: (scores % 1).any(),  # Whole numbers beside the scores are the classes.
        lambda scores: stated == "probability" and _within_unit(scores, 1e-4),
        lambda scores: stated == "value" and scores.shape[1] == 1,
        lambda scores: max(2, scores.shape[1]) == classes,
        lambda scores: not any(_is_squashed(scores, other) for other in found.values()),
    ]
    for test in tests:
        found = {name: scores for name, scores in found.items() if test(scores)} or found
    if len(found) > 1:
        widths = ", ".join(f"{name} ({scores.shape[1]} a row)" for name, scores in found.items())
        raise InputError(
            f"Several parts of the model's output may be its scores: {widths}. Return the scores "
            "alone, or in a dict under the key 'logits'."
        )
    return next(iter(found))


def kind_of(
    seen: Floats,
    stated: Output | None,
    *,
    precision: float,
    classes: int | None,
    named: bool,
    ending: Callable[[], Output | None],
) -> Output:
    """`named` says that the user named a class. `ending` reads the last operation of a net."""
    seen = seen[np.isfinite(seen).all(axis=1)]
    within_unit, lone = _within_unit(seen, precision), seen.shape[1] == 1
    if stated == "probability" and not within_unit:
        raise InputError("returns='probability' was given, but the output leaves [0, 1].")
    if stated or not len(seen):
        return stated or "logit"
    if not lone and not within_unit:
        return "logit"
    if not lone and np.allclose(seen.sum(axis=1), 1, 0, precision):
        return "probability"
    last = ending() if within_unit else None
    if lone:
        # Whole numbers are no class labels if two classes have more than two of them, or if
        # they are 0 and 1 for a named class, which makes them its probability.
        no_codes = (classes == 2 and len(np.unique(seen)) > 2) or (named and within_unit)
        if not ((seen % 1).any() or last or no_codes):
            raise InputError(
                "The model gives one whole number a row. If that is a class, hand over the model "
                f"itself, or a function that gives a score per class. {_AS_VALUE} If it is a "
                "margin, pass returns='logit'."
            )
        if (classes or 0) > 2 or not (named or classes == 2):
            others = (
                f"That cannot be a score for each of {classes} classes."
                if classes
                else "If it is the score of class 1, name the class to explain with target=, or "
                "pass returns='logit' or returns='probability' to explain each row's own."
            )
            raise InputError(f"The model gives one number a row. {_AS_VALUE} {others}")
        if not within_unit:
            return "logit"
    if last == "probability" or (last == "logit" and (named or not lone)):
        return last
    if named:  # Its column is explained as it is, so both readings give one ground truth.
        return "probability"
    raise InputError(
        "The model's output stays within [0, 1], so it may hold probabilities or logits. Pass "
        "returns='probability' or returns='logit' (--returns)."
    )
