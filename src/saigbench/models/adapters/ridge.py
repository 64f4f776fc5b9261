"""The margin of a classifier that ends in a ridge, as Rocket and Hydra do in aeon and sktime.

Their predict_proba holds only 0 and 1, which most removals leave as it is. A linear SVM in the
ridge's place is read in the same way.
"""

import copy
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.svm import LinearSVC

from saigbench.core.arrays import Floats
from saigbench.models.calling import Retried


def _ridges(part: object) -> Iterator[BaseEstimator]:
    if isinstance(part, RidgeClassifier | RidgeClassifierCV | LinearSVC):
        if hasattr(part, "coef_"):
            yield part
    elif isinstance(part, list | tuple) or hasattr(part, "get_params"):
        for inner in part if isinstance(part, list | tuple) else vars(part).values():
            yield from _ridges(inner)


class Margin:
    """Models differ in how they call their ridge, so we record its margins as a copy predicts."""

    def __init__(self, model: BaseEstimator) -> None:
        self._model, self._sign = copy.deepcopy(model), 1
        self._seen: list[Floats] = []
        for ridge in _ridges(self._model):
            ridge.decision_function = partial(self._record, ridge)

    def _record(self, ridge: BaseEstimator, features: Floats) -> Floats:
        self._seen.append(np.asarray(type(ridge).decision_function(ridge, features)))
        return self._sign * self._seen[-1]

    def __call__(self, rows: object) -> Floats:
        self._seen.clear()
        self._model.predict(rows)
        return self._seen[0]

    def _chances(self, rows: object) -> Floats:
        try:
            return np.asarray(self._model.predict_proba(rows))
        except AttributeError:  # A pipeline hands the call on to its ridge, which has none.
            return np.asarray(self._model.predict(rows)[:, None] == self._model.classes_, float)

    def decides_alone(self, rows: object) -> bool:
        """Whether all of the probability goes to the ridge's class, also when we negate its
        margins. One member of an ensemble fails this, even where the others agree with it."""
        for sign in (-1, 1):
            self._sign, self._seen = sign, []
            chances = Retried(self._chances)(rows)
            if len(self._seen) != 1:
                return False
            margins = sign * self._seen[0]
            chosen = margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0).astype(int)
            if len(chosen) != len(chances) or (chances[range(len(chosen)), chosen] != 1).any():
                return False
        return True


def margin(model: BaseEstimator, rows: object) -> Margin | None:
    if next(_ridges(model), None) is None:
        return None
    found = Margin(model)
    return found if found.decides_alone(rows) else None
