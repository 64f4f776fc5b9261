"""Estimators that were fitted elsewhere."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import finding
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OrdinalEncoder, StandardScaler

import saigbench as sb

TASK = sb.task("table", step="zero")
BATCH, TRAINING = TASK.sample(12), TASK.sample(300, split="train")
X, Y = TRAINING.inputs, TRAINING.labels


def drops(function, batch=BATCH):
    without = ~np.eye(batch.masks.shape[1], dtype=bool)
    return np.stack([function(batch.inputs) - function(batch.render(k)) for k in without], axis=1)


def booster():
    return xgboost.XGBClassifier(n_estimators=5, n_jobs=1)


WRAPPED = {
    "pipeline": lambda: make_pipeline(StandardScaler(), booster()),
    "search": lambda: GridSearchCV(make_pipeline(StandardScaler(), booster()), {}, cv=2),
    "selector": lambda: RFE(booster(), n_features_to_select=2),
    "frozen": lambda: FrozenEstimator(booster().fit(X, Y)),
    "catboost": lambda: catboost.CatBoostClassifier(5, verbose=0, allow_writing_files=False),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_the_margin_is_found_through_any_wrapper(name):
    model = WRAPPED[name]().fit(X, Y)
    truth = sb.ground_truth(model, BATCH)
    odds = drops(lambda rows: np.diff(np.log(model.predict_proba(rows)))[:, 0])
    assert truth.output == "logit"
    np.testing.assert_allclose(truth.values, odds * (2 * truth.targets[:, None] - 1), atol=1e-5)


class Unmarked(BaseEstimator):
    """It keeps what it learned under a name that scikit-learn does not take for a fitted one."""

    def fit(self, rows, values):
        self.weights = np.linalg.lstsq(rows, values)[0]
        return self

    def predict(self, rows):
        return rows @ self.weights


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(n_estimators=5, n_jobs=1),
        lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1),
        catboost.CatBoostRegressor(5, verbose=0, allow_writing_files=False),
        Ridge(),
        Unmarked(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_fitted_regressor_is_explained_on_its_value_and_never_fitted_again(model):
    model.fit(X, -5 * X[:, 2] - X[:, 1])
    np.testing.assert_allclose(
        sb.ground_truth(model, BATCH).values, drops(model.predict), atol=1e-5
    )
    result = sb.evaluate(TASK, model, ["occlusion"], samples=12)
    assert result.settings["units"][0]["figures"]["share_2"] > 0.7
    assert "regressor" in finding(result, "accuracy").text


def test_columns_are_checked_against_predict():
    class Backwards(LogisticRegression):
        def decision_function(self, rows):
            return -super().decision_function(rows)

        def predict(self, rows):
            return self.classes_[(self.decision_function(rows) < 0).astype(int)]

    mended = sb.evaluate(TASK, Backwards(C=100).fit(X, Y), [], samples=2)
    assert finding(mended, "accuracy").value > 0.9


def test_a_fitted_pipeline_sees_the_data_tasks_own_text_gaps_and_identifiers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    frame = frame.assign(id=range(400), town=[f"T{n}" for n in rng.integers(40, size=400)])
    frame.loc[::3, "a"] = np.nan
    labels = np.where(frame.a.isna() | frame.town.str.endswith("7"), "Sick", "healthy")
    columns = make_column_transformer((OrdinalEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(columns, HistGradientBoostingClassifier(min_samples_leaf=2, max_iter=30))
    model.fit(frame.iloc[:, ::-1], LabelEncoder().fit_transform(labels))
    task = sb.task("data", data=frame.assign(y=labels), label="y", donors=4)
    result = sb.evaluate(task, model, ["occlusion:baseline=mean"], samples=5)
    assert finding(result, "accuracy").value == 1
    assert sb.ground_truth(model, task.sample(5)).maps.shape == (5, task.layout.size)


def test_an_unfitted_catboost_is_fitted():
    model = catboost.CatBoostClassifier(30, verbose=0, allow_writing_files=False, thread_count=1)
    assert finding(sb.evaluate(TASK, model, [], samples=2), "accuracy").value > 0.9


@pytest.mark.slow
def test_hydra_is_read_by_its_ridges_margin():
    from aeon.classification.convolution_based import HydraClassifier

    task = sb.task("series", length=64, rule="pair")
    training, batch = task.sample(120, split="train"), task.sample(4)
    model = HydraClassifier(2, 2, random_state=0).fit(training.inputs, training.labels % 3)
    truth = sb.ground_truth(model, batch)
    assert truth.output == "logit"
    assert len(np.unique(truth.values.round(5))) > 12
    np.testing.assert_array_equal(truth.targets, model.predict(batch.inputs))
