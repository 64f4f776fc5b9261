"""What can be told of a model that was fitted elsewhere, before it is checked."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator

from saigbench.core.layout import Layout
from saigbench.core.task import Task
from saigbench.models.adapters import columns, estimator


def is_unfitted(model: BaseEstimator, task: Task) -> bool:
    """An estimator that says it is not fitted, and indeed gives no answer."""
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        return False
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    said = getattr(model, "is_fitted", None)  # CatBoost has a method, and aeon a flag.
    if said is None:
        try:
            check_is_fitted(model)
        except (NotFittedError, TypeError, AttributeError):
            said = hasattr(model, "classes_")
        else:
            said = True
    fitted = said() if callable(said) else said
    return not fitted and not columns.answers(model, np.zeros((2, task.layout.size)))


def wants_given(model: object, encoded: Layout, as_given: Callable[[], Layout]) -> bool:
    """Whether the model was fitted on the user's data, and not on a task's encoding of it."""
    if not encoded.columns:
        return model is not None and as_given() != encoded
    if not estimator.is_estimator(model) or callable(model) or (given := as_given()) is encoded:
        return False
    if not (names := columns.column_names(model)):
        return getattr(model, "n_features_in_", None) == given.size != encoded.size
    order = columns.places(names, given.columns)
    if None in order:
        return False
    # One that cannot take the gaps was fitted on filled columns, which is what the task gives.
    rows = given.cells.frame(given.cells.inputs).iloc[:, order].set_axis(names, axis=1)
    gaps = rows[rows.isna().any(axis=1)][:100]
    return (
        None in columns.places(names, encoded.columns)
        or not len(gaps)
        or columns.answers(model, gaps)
    )
