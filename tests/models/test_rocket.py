import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier

import saigbench as sb

rocket = pytest.importorskip("saigbench.models.rocket")


def test_the_calibration_is_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 300)
    rows = np.eye(3)[labels] + 0.6 * rng.normal(size=(300, 3))
    ridge = RidgeClassifier().fit(rows, labels)
    margins = ridge.decision_function(rows)
    slopes, offsets = np.array(list(map(rocket.platt, margins.T, np.eye(3)[labels].T))).T
    ours = expit(slopes * margins + offsets)
    theirs = CalibratedClassifierCV(FrozenEstimator(ridge)).fit(rows, labels).predict_proba(rows)
    np.testing.assert_allclose(ours / ours.sum(axis=1, keepdims=True), theirs, atol=1e-4)


@pytest.mark.slow
def test_a_calibrated_rocket_is_explained_on_probabilities_that_match_its_accuracy():
    task = sb.task("series", length=64, rule="roaming")
    model = sb.train(task, model="multirocket", scenes=1000, kernels=84, calibrated=True)
    batch = task.sample(300)
    truth = sb.ground_truth(model, batch)
    assert truth.output == "probability"
    assert truth.outputs.mean() == pytest.approx((truth.targets == batch.labels).mean(), abs=0.2)
