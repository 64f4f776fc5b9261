"""Fitted estimators in scikit-learn's manner, inside any Pipeline or wrapper."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.model import Inner, Output
from saigbench.models.adapters import boosters
from saigbench.models.adapters.adapted import Adapted, Call

Step = Callable[..., object]


def is_estimator(model: object) -> bool:
    return any(hasattr(model, way) for way in ("predict", "predict_proba", "decision_function"))


def places(names: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    """Where each of a model's columns is. LightGBM writes an underscore for a space."""
    known = {name.replace(" ", "_"): index for index, name in enumerate(columns)}
    known |= {name: index for index, name in enumerate(columns)}
    return [known.get(name) for name in names]


def _as_fitted(model: object, layout: Layout) -> Call:
    """Rows as the estimator was fitted on them: by name if it knows names, else as they come."""
    names, cells = boosters.column_names(model), layout.cells
    order = places(names, layout.columns)
    if not names:
        return cells.given if cells else lambda inputs: inputs.reshape(len(inputs), -1)
    named_by_user = cells is not None and not cells.as_array
    if order == [None] * layout.size and not named_by_user:
        order = list(range(layout.size))
    if missing := [name for name, place in zip(names, order, strict=True) if place is None]:
        raise InputError(
            f"The model was fitted on columns that the data lacks: {', '.join(missing[:5])}. The "
            f"data has: {', '.join(layout.columns[:20])}. Add or rename them."
        )

    def rows(inputs: Floats) -> pd.DataFrame:
        frame = cells.frame(inputs) if cells else pd.DataFrame(inputs.reshape(len(inputs), -1))
        ordered = frame if order == list(range(layout.size)) else frame.iloc[:, order]
        return ordered.set_axis(names, axis=1)

    return rows


def _unwrapped(model: BaseEstimator, rows: object) -> tuple[BaseEstimator, list[Step]]:
    """The estimator that gives the answer, and the steps that prepare its rows."""
    candidates: list[tuple[object, Step | None]] = []
    if hasattr(model, "steps"):  # A sampler acts only while fitting.
        steps = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
        candidates.append((model.steps[-1][1], partial(_through, [s.transform for s in steps])))
    for home in ("best_estimator_", "estimator_", "estimator"):
        if is_estimator(inner := getattr(model, home, None)):
            candidates += [(inner, None), (inner, getattr(model, "transform", None))]
    for inner, step in candidates:
        with suppress(Exception):
            given = step(rows) if step else rows
            ways = [way for way in ("predict", "predict_proba") if hasattr(model, way)]
            if all(np.array_equal(getattr(model, w)(rows), getattr(inner, w)(given)) for w in ways):
                final, later = _unwrapped(inner, given)
                return final, [step, *later] if step else later
    return model, []


def _through(steps: Sequence[Step], rows: object) -> object:
    for step in steps:
        rows = step(rows)
    return rows


def adapted(model: BaseEstimator, layout: Layout, probe: Floats) -> Adapted:
    rows = _as_fitted(model, layout)
    final, steps = _unwrapped(model, rows(probe))
    inner = Inner(final, partial(_through, [rows, *steps]))
    labels = next((m.classes_ for m in (model, final) if len(getattr(m, "classes_", ()))), None)
    if getattr(final, "decision_function_shape", "") == "ovo" and len(final.classes_) > 2:
        raise InputError("This SVM scores pairs of classes. Set decision_function_shape='ovr'.")
    margin = boosters.margin(final) or getattr(final, "decision_function", None)
    probability = getattr(final, "predict_proba", None)
    ways: dict[Output | None, Step | None] = {"logit": margin, "probability": probability}
    regresses = boosters.margin(final) is not None or not (margin or probability)
    if labels is None and regresses and not probability and not boosters.is_classifier(final):
        ways = {"value": getattr(final, "inplace_predict", final.predict)}
    calls = {kind: partial(_through, [inner.rows, way]) for kind, way in ways.items() if way}
    if not calls:
        raise InputError(
            f"A {type(model).__name__} gives no class scores, only classes. It needs "
            "decision_function or predict_proba."
        )
    predict = partial(_through, [rows, model.predict]) if hasattr(model, "predict") else None
    return Adapted(model, calls, lambda: labels, predict, inner=inner)
