"""Each library's models are asked what they give, and get the rows that they were fitted on."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import OneClassSVM

import saigbench as sb
from saigbench.core.layout import Layout
from saigbench.models.adapters.onnx import opened
from saigbench.models.checking import Reading, checked, column_of

RNG = np.random.default_rng(5)
X = RNG.normal(size=(200, 3))
VALUES = X @ [1, -2, 0.5] + RNG.normal(size=200)
SERIES = RNG.normal(size=(30, 2, 6)).astype(np.float32)


def ready(model, rows=X, later=None, **how):
    rows = np.float32(rows)
    return checked(model, Layout.of_shape(rows.shape[1:]), rows[:30], Reading(**how), rows=later)


def tree_shap(model, rows=X, mode="interventional", **options):
    explainers = [f"shap-tree:mode={mode}"]
    return sb.review(model, rows[:6], rows[6:26], explainers, top=1, kind="shapley", **options)


def assert_exact(result):
    features = result.features
    assert len(features), result.costs["skipped"].item()
    np.testing.assert_allclose(features["attribution"], features["truth"], rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("threshold", [0.02, 0.3, 0.98])
def test_under_a_threshold_the_class_is_the_one_that_predict_gives(threshold):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=threshold)
    found = ready(model.fit(X, np.where(VALUES > 0, "late", "early")))
    columns = found.predicted(np.float32(X), scores := found(X))
    assert (np.array(found.labels)[columns] == model.predict(X)).all()
    assert (columns != scores.argmax(axis=1)).any()
    np.testing.assert_allclose(scores[:, 1], model.decision_function(X), atol=1e-5)


def test_tree_shap_finds_the_booster_under_a_threshold():
    booster = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)
    assert_exact(tree_shap(FixedThresholdClassifier(booster, threshold=0.8).fit(X, VALUES > 0)))


def test_an_outlier_detectors_classes_are_those_of_its_predict():
    model = make_pipeline(StandardScaler(), OneClassSVM(nu=0.2)).fit(X)
    found = ready(model)
    np.testing.assert_allclose(
        found(X)[:, column_of(found, "-1")], -model.decision_function(X), atol=1e-4
    )


class Capped(RegressorMixin, BaseEstimator):
    def fit(self, rows, values):
        self.estimator_ = Ridge().fit(rows, values)
        return self

    def predict(self, rows):
        return self.estimator_.predict(rows).clip(max=50)


def test_a_wrapper_is_not_taken_for_its_inner_estimator_where_they_differ():
    model, far = Capped().fit(X, VALUES), np.float32([[100, 0, 0]])
    assert ready(model)(far) == 50
    assert ready(model, later=far).inner.estimator is model


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_tree_shap_names_a_link_in_any_unit(unit):
    model = HistGradientBoostingRegressor(loss="gamma", max_iter=20)
    result = tree_shap(model.fit(X, unit * np.exp(VALUES / 3)))
    assert "log link" in result.costs["skipped"].item()


def test_tree_shap_takes_all_trees_of_a_booster_that_stopped_early():
    train, held = xgboost.DMatrix(X[:150], VALUES[:150]), xgboost.DMatrix(X[150:], VALUES[150:])
    options = {"evals": [(held, "held")], "early_stopping_rounds": 5, "verbose_eval": False}
    booster = xgboost.train({"eta": 0.9, "nthread": 1, "max_depth": 3}, train, 50, **options)
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    assert_exact(tree_shap(booster))
    assert len(tree_shap(booster, mode="path").features)


def test_tree_shap_reads_xgboosts_own_number_for_a_gap():
    rows = np.where(np.arange(200)[:, None] % 3 == [0, 5, 5], -9.0, X)
    model = xgboost.XGBRegressor(n_estimators=8, max_depth=3, missing=-9.0, n_jobs=1)
    assert_exact(tree_shap(model.fit(rows, np.where(rows[:, 0] == -9, 6, VALUES)), rows))


def test_a_bare_boosters_probability_and_share_are_its_own():
    options = {"objective": "binary", "sigmoid": 3, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(X, VALUES > 0), 5)
    expected = booster.predict(np.float32(X))
    np.testing.assert_allclose(ready(booster, output="probability")(X)[:, 1], expected)
    np.testing.assert_allclose(ready(booster, target="value")(X)[:, 0], expected)


def saved(model, example, folder, **options):
    (folder / "model.onnx").write_bytes(to_onnx(model, example, **options).SerializeToString())
    return folder / "model.onnx"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", [LogisticRegression(), MLPClassifier(4, max_iter=20)])
@pytest.mark.parametrize("labels", [(2, 1), ("up", "down", "flat")])
def test_an_onnx_files_classes_are_its_own_labels(model, labels, tmp_path):
    model.fit(X, np.array(labels)[X[:, : len(labels)].argmax(axis=1)])
    found = ready(opened(saved(model, np.float32(X[:1]), tmp_path, options={"zipmap": False})))
    assert found.labels == tuple(model.classes_)
    np.testing.assert_allclose(found(X), model.predict_proba(X), atol=1e-5)


def test_an_onnx_regressor_is_known_as_one_and_finds_its_renamed_columns(tmp_path):
    frame = pd.DataFrame(np.float32(X), columns=["2nd try", "km/h", "a.b"])
    scale = make_column_transformer((StandardScaler(), [0, 1, 2]))
    model = make_pipeline(scale, Ridge()).fit(frame, VALUES)
    path, turned = saved(model, frame[:1], tmp_path), frame.iloc[:, ::-1]
    found = sb.review(path, turned[:6], turned[6:12], ["occlusion"], top=1).features
    expected = sb.review(model, turned[:6], turned[6:12], ["occlusion"], top=1).features
    np.testing.assert_allclose(found["truth"], expected["truth"], rtol=1e-4)


def test_series_reach_an_estimator_in_the_shape_that_it_was_fitted_on():
    flat, values = SERIES.reshape(30, -1), SERIES[:, 1].max(axis=1)
    peaks = make_pipeline(FunctionTransformer(lambda x: x.max(axis=-1)), Ridge())
    for model, rows in ((peaks, SERIES), (Ridge(), flat)):
        model.fit(rows, values)
        np.testing.assert_allclose(ready(model, SERIES)(SERIES)[:, 0], model.predict(rows))


@pytest.mark.slow
def test_a_ridge_stands_for_an_aeon_model_only_if_it_decides_alone():
    from aeon.classification.compose import ClassifierEnsemble, ClassifierPipeline
    from aeon.classification.feature_based import SummaryClassifier
    from aeon.transformations.collection import Tabularizer
    from sklearn.tree import DecisionTreeClassifier

    labels = np.arange(30) % 3
    series, ridge = SERIES + 9 * np.eye(6, dtype="f4")[labels, None], RidgeClassifier()
    search = GridSearchCV(ClassifierPipeline([Tabularizer()], ridge), {}, cv=2).fit(series, labels)
    expected = ridge.fit(series.reshape(30, -1), labels).decision_function(series.reshape(30, -1))
    np.testing.assert_allclose(ready(search, series)(series), expected, atol=1e-4)
    members = [SummaryClassifier(estimator=each) for each in (ridge, DecisionTreeClassifier())]
    ensemble = ClassifierEnsemble(members).fit(series, labels)
    assert ready(ensemble, series).output == "probability"
