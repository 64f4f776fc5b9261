"""MultiRocket: aeon's transform, and a ridge fitted to the class posterior."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated

import numba
import numpy as np
from aeon.transformations.collection.convolution_based import MultiRocket
from pydantic import Field
from scipy.special import log_expit, softmax
from sklearn.linear_model import LogisticRegression, RidgeCV

from saigbench.core.arrays import Floats, Ints, spans
from saigbench.core.memory import check_fits
from saigbench.core.seeds import small_seed
from saigbench.models.cache import Weights, cached
from saigbench.models.job import Job, Scenes


@dataclass(frozen=True)
class Rocket:
    """A classifier in scikit-learn's manner. It offers its margins and no probabilities, since a
    ridge has none but 0 and 1."""

    transform: MultiRocket
    coef_: Floats
    intercept_: Floats
    classes_: Ints

    def decision_function(self, inputs: Floats) -> Floats:
        features = self.transform.transform(inputs.reshape(len(inputs), *self.shape))
        margins: Floats = features @ self.coef_.T + self.intercept_
        return margins

    def predict(self, inputs: Floats) -> Ints:
        return np.asarray(self.classes_[self.decision_function(inputs).argmax(axis=1)])

    @property
    def shape(self) -> tuple[int, int]:
        return self.transform.metadata_["n_channels"], -1


@dataclass(frozen=True)
class Calibrated:
    """Offers probabilities alone, so that they are what is explained."""

    rocket: Rocket
    """Its margins are each class's log-odds against the rest."""
    classes_: Ints

    def predict_proba(self, inputs: Floats) -> Floats:
        return np.asarray(softmax(log_expit(self.rocket.decision_function(inputs)), axis=1))

    def predict(self, inputs: Floats) -> Ints:
        return self.rocket.predict(inputs)


def platt(margins: Floats, shares: Floats) -> tuple[float, float]:
    """The slope and offset that turn one class's margins into log-odds. Both arrays are (N,)."""
    # Platt's smoothed targets keep the slope finite where the margins separate the class.
    within, without = shares.sum(), (1 - shares).sum()
    targets = shares * (within + 1) / (within + 2) + (1 - shares) / (without + 2)
    fitted = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(
        np.tile(margins, 2)[:, None], np.repeat([1, 0], len(margins)), np.r_[targets, 1 - targets]
    )
    return fitted.coef_.item(), fitted.intercept_.item()


def multirocket(
    job: Job,
    *,
    scenes: Scenes | None = None,
    kernels: Annotated[int, Field(ge=84, le=50_000)] = 6250,
    calibrated: bool = False,
) -> Rocket | Calibrated:
    """`calibrated` fits a sigmoid per class, on a quarter as many inputs again."""
    count = scenes or job.scenes(4000, 10, 1000)
    needed = 8.0 * count * (3 * 8 * kernels + 4 * min(count, 8 * kernels))
    check_fits(f"MultiRocket on {count:,} inputs", needed, "Lower scenes or kernels.")
    # The transform takes its biases from a few examples, so it is fitted anew and never stored.
    threads, seed = numba.get_num_threads(), small_seed("rocket", job.seed)
    transform = MultiRocket(kernels, n_jobs=threads, random_state=seed)
    transform.fit(job.examples(0, min(count, 1000)).inputs)

    def train() -> Weights:
        blocks, targets = [], []
        for span in spans(count, 64):
            examples = job.examples(span.start, span.stop - span.start)
            blocks.append(transform.transform(examples.inputs))
            targets.append(2 * examples.targets - 1)
            job.progress(0.7 * span.stop / count)
        features = np.concatenate(blocks, dtype=np.float64)
        blocks.clear()
        spread = features.std(axis=0)
        spread[spread == 0] = 1
        features /= spread
        ridge = RidgeCV(alphas=np.logspace(-1, 6, 8)).fit(features, np.concatenate(targets))
        return {"coef": ridge.coef_ / spread, "intercept": ridge.intercept_}

    recipe = [count, kernels, version("aeon")]
    weights = cached("multirocket", job, recipe, train)
    classes = np.arange(len(job.task.classes))
    rocket = Rocket(transform, weights["coef"], weights["intercept"], classes)

    def calibrate() -> Weights:
        margins, shares = [], []
        for span in spans(count // 4, 64):
            examples = job.examples(count + span.start, span.stop - span.start)
            margins.append(rocket.decision_function(examples.inputs))
            shares.append(examples.targets)
        per_class = map(platt, np.concatenate(margins).T, np.concatenate(shares, dtype=float).T)
        slopes, offsets = np.array(list(per_class)).T
        return {
            "coef": slopes[:, None] * rocket.coef_,
            "intercept": slopes * rocket.intercept_ + offsets,
        }

    if not calibrated:
        return rocket
    weights = cached("multirocket-calibrated", job, recipe, calibrate)
    return Calibrated(Rocket(transform, weights["coef"], weights["intercept"], classes), classes)
