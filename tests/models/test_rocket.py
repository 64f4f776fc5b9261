import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier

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
