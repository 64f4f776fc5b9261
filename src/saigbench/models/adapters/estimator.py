"""Fitted estimators in scikit-learn's manner, inside any Pipeline or wrapper."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin, RegressorMixin

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.model import Inner, Output
from saigbench.models.adapters import boosters, ridge
from saigbench.models.adapters.adapted import Adapted, tried
from saigbench.models.adapters.columns import METHODS, as_fitted
from saigbench.models.calling import Retried

Step = Callable[..., object]


def is_estimator(model: object) -> bool:
    return any(hasattr(model, way) for way in METHODS)


def _through(steps: Sequence[Step], rows: object) -> object:
    for step in steps:
        rows = step(rows)
    return rows


def _candidates(model: BaseEstimator) -> Iterator[tuple[object, list[Step]]]:
    """Estimators inside this one that may give its answer, with the steps before each."""
    if isinstance(steps := getattr(model, "steps", None), list) and isinstance(steps[-1], tuple):
        # A sampler has no transform, and acts only while fitting.
        yield steps[-1][1], [step.transform for _, step in steps[:-1] if hasattr(step, "transform")]
    for home in ("best_estimator_", "estimator_", "estimator"):
        if is_estimator(inner := getattr(model, home, None)):
            yield inner, []
            if hasattr(model, "transform"):
                yield inner, [model.transform]


def _agree(found: object, expected: object) -> bool:
    ours, theirs = np.asarray(found), np.asarray(expected)
    if ours.dtype.kind != "f" or ours.shape != theirs.shape:
        return np.array_equal(ours, theirs)
    # Threads add trees up in any order.
    return np.allclose(ours, theirs, rtol=0, atol=1e-6 * np.abs(theirs).max())


def _unwrapped(model: BaseEstimator, rows: object) -> tuple[BaseEstimator, list[Step]]:
    """The innermost estimator that gives the model's own scores, and the steps before it."""
    # Not `predict` where there are scores: a tuned threshold changes the class and no score.
    ways = [way for way in METHODS[:2] if hasattr(model, way)] or ["predict"]
    for inner, steps in _candidates(model):
        with suppress(Exception):
            given = _through(steps, rows)
            calls = ((Retried(getattr(inner, way)), Retried(getattr(model, way))) for way in ways)
            if all(_agree(ours(given), theirs(rows)) for ours, theirs in calls):
                final, later = _unwrapped(inner, given)
                return final, steps + later
    return model, []


def _labels(model: BaseEstimator, final: BaseEstimator) -> Sequence[object] | None:
    for each in (model, final):
        if (classes := getattr(each, "classes_", None)) is not None and len(classes):
            return list(classes)
    return (-1, 1) if isinstance(final, OutlierMixin) else None


def _one_by_one(forecaster: Any, series: Any) -> list[float]:
    return [forecaster.predict(each) for each in series]


def _values(model: BaseEstimator, final: BaseEstimator, rows: object) -> dict[Output | None, Step]:
    """Of a model with no scores. Some regressors have `classes_`, as tslearn's do."""
    if boosters.comes_from(model, "aeon.forecasting"):
        return {"value": partial(_one_by_one, model)}
    predict = getattr(model, "inplace_predict", model.predict)
    if isinstance(final, RegressorMixin) or boosters.margin(final):
        return {"value": predict}
    found = np.asarray(tried(Retried(predict), rows))
    if found.dtype.kind == "f" and (found % 1).any():
        return {"value": predict}
    if _labels(model, final):
        raise InputError(
            f"A {type(model).__name__} gives no class scores, only classes. It needs "
            "decision_function or predict_proba."
        )
    return {None: predict}  # Whole numbers may be classes or clusters, so the user must say.


def _scores(
    model: BaseEstimator, final: BaseEstimator, steps: list[Step], rows: object
) -> dict[Output | None, Step]:
    """The model itself is asked. An inner part is asked only for a margin that the model hides."""
    ways: dict[Output | None, Step] = {}
    if hasattr(model, "decision_function"):
        ways["logit"] = model.decision_function
    elif boosters.is_classifier(model):
        return boosters.outputs(model)
    elif _labels(model, final):
        if margin := boosters.margin(final) or getattr(final, "decision_function", None):
            ways["logit"] = partial(_through, [*steps, margin])
        elif margin := tried(partial(ridge.margin, model), rows):
            return {"logit": margin}
    if hasattr(model, "predict_proba"):
        ways["probability"] = model.predict_proba
    return ways


def adapted(model: BaseEstimator, layout: Layout, probe: Floats) -> Adapted:
    rows = as_fitted(model, layout, probe)
    final, steps = _unwrapped(model, rows(probe))
    labels = _labels(model, final)
    if getattr(final, "decision_function_shape", "") == "ovo" and len(labels or ()) > 2:
        raise InputError("This SVM scores pairs of classes. Set decision_function_shape='ovr'.")
    if not (ways := _scores(model, final, steps, rows(probe[:8]))):
        ways, labels = _values(model, final, rows(probe)), None
    calls = {kind: partial(_through, [rows, way]) for kind, way in ways.items()}
    predict = partial(_through, [rows, model.predict]) if hasattr(model, "predict") else None
    return Adapted(
        model, calls, labels, predict, inner=Inner(final, partial(_through, [rows, *steps]))
    )
