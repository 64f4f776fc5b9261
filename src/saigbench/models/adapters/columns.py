"""Rows as an estimator was fitted on them: its columns by name, and its axes."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.modalities import modality_of
from saigbench.models.adapters.adapted import Call
from saigbench.models.calling import Retried

METHODS = ("decision_function", "predict_proba", "predict")


def column_names(model: object) -> list[str]:
    """Those that the model was fitted on. LightGBM and CatBoost make some up for a plain array."""
    homes = ("feature_names_in_", "feature_names_", "feature_names", "feature_name")
    found = next((each for at in homes if (each := getattr(model, at, None)) is not None), ())
    names = [str(name) for name in (found() if callable(found) else found)]
    made_up = ([f"{stem}{n}" for n in range(len(names))] for stem in ("Column_", ""))
    return [] if names in made_up else names


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name).removeprefix("_")


def places(names: Sequence[str], columns: Sequence[str]) -> list[int | None]:
    """Where each of a model's columns is. LightGBM and skl2onnx write _ for some characters."""
    counts = Counter(map(_plain, columns))
    alike = {_plain(name): place for place, name in enumerate(columns) if counts[_plain(name)] == 1}
    exact = {name: place for place, name in enumerate(columns)}
    return [exact.get(name, alike.get(_plain(name))) for name in names]


def answers(model: object, rows: object) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            Retried(next(getattr(model, way) for way in METHODS if hasattr(model, way)))(rows)
    except Exception:
        return False
    return True


def _flat(rows: Any) -> Any:
    return rows.reshape(len(rows), -1) if isinstance(rows, np.ndarray) else rows


def as_fitted(model: object, layout: Layout, probe: Floats) -> Call:
    """As the user gave them, but flat or under the model's own names if it was fitted so."""
    given, names = modality_of(layout).given, column_names(model)
    if not modality_of(layout).numeric:
        return given
    if not names:
        flat = len(layout.shape) > 1 and (
            getattr(model, "n_features_in_", None) == layout.size
            or (not answers(model, given(probe[:2])) and answers(model, _flat(given(probe[:2]))))
        )
        return (lambda inputs: _flat(given(inputs))) if flat else given
    example, order = given(probe[:1]), places(names, layout.columns)
    if order == [None] * layout.size and not hasattr(example, "columns"):
        order = list(range(layout.size))
    if missing := [name for name, place in zip(names, order, strict=True) if place is None]:
        raise InputError(
            f"The model was fitted on columns that the data lacks: {', '.join(missing[:5])}. The "
            f"data has: {', '.join(layout.columns[:20])}. Add or rename them."
        )
    in_order, labels = order == list(range(layout.size)), pd.Index(names)

    def rows(inputs: Floats) -> object:
        table: Any = given(inputs)
        if isinstance(table, np.ndarray):
            table = pd.DataFrame(_flat(table)).infer_objects()
        if isinstance(table, pd.DataFrame):
            table = table if in_order else table.iloc[:, order]
            table.columns = labels
            return table
        if in_order:
            return table
        return table.select([layout.columns[place] for place in order if place is not None])

    return rows
