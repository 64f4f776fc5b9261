"""Fitting scikit-learn-style estimators on inputs with removals."""

from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from saigbench.core.errors import InputError, describe
from saigbench.core.memory import check_fits
from saigbench.core.seeds import generator, small_seed
from saigbench.models.adapters.boosters import comes_from
from saigbench.models.job import Job, Scenes

Trees = Annotated[int, Field(ge=1, le=10_000)]


def fit(unfitted: BaseEstimator, job: Job, scenes: int | None = None) -> BaseEstimator:
    """Fit a copy. Its classes are the task's class numbers."""
    count = scenes or job.scenes(10_000, 10, 2000)
    check_fits(f"Fitting on {count:,} inputs", 16.0 * count * job.task.layout.size, "Lower scenes.")
    examples = job.examples(0, count)
    # Estimators take one label per row, so each row draws its label from its posterior.
    cumulative = examples.targets.cumsum(axis=1, dtype=np.float64)
    chance = generator("labels", job.seed).random((count, 1)) * cumulative[:, -1:]
    labels = (cumulative <= chance).sum(axis=1)
    estimator = clone(unfitted)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, small_seed("estimator", job.seed)))
    steps = estimator, *estimator.get_params().values()
    of_series = any(comes_from(step, name) for step in steps for name in ("aeon", "sktime"))
    as_they_are = of_series or examples.inputs.ndim == 1
    inputs = examples.inputs if as_they_are else examples.inputs.reshape(count, -1)
    try:
        estimator.fit(inputs, labels)
    except Exception as error:
        raise InputError(
            f"{type(estimator).__name__} could not be fitted on an array shaped {inputs.shape} "
            f"({describe(error)})."
        ) from error
    return estimator


def forest(job: Job, *, scenes: Scenes | None = None, trees: Trees = 100) -> BaseEstimator:
    # Pure leaves would give probabilities of 0 and 1, which most removals leave as they are.
    return fit(RandomForestClassifier(trees, min_samples_leaf=10), job, scenes)


def boosting(job: Job, *, scenes: Scenes | None = None, trees: Trees = 100) -> BaseEstimator:
    estimator = HistGradientBoostingClassifier(max_iter=trees, l2_regularization=1.0)
    return fit(estimator, job, scenes)
