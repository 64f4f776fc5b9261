import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import torch
import xgboost
from helpers import finding, means, torch_linear
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn

import saigbench as sb
from saigbench.metrics.reasons import top_set

WEIGHTS = np.array([3.0, -2, 1.5, 1, -0.5])
NUMBERS = pd.DataFrame(np.random.default_rng(1).normal(2, 1, (150, 5)), columns=list("abcde"))
ROWS, BACKGROUND = NUMBERS[:20], NUMBERS[20:]


def value(rows):
    return np.asarray(rows) @ WEIGHTS


def exact(model, inputs, targets, background):
    return (inputs - background.mean()) * WEIGHTS


def both_questions(result, name):
    return [question.means[name] for question in result._findings.rankings]


def arrays_of(result):
    return result._findings.boards[0].arrays("parts")


def test_top_set_by_hand():
    truth = np.array([[5.0, -9, 3, 1], [5, -9, 3, 1], [5, -9, 3, 3], [5, -9, 3, 1], [2, 2, 2, 2]])
    pooled = np.array([[1.0, -1, 2, 0], [5, 9, 3, 1], [9, 0, 1, 2], [7, 1, 1, 1], [1, 2, 3, 4]])
    np.testing.assert_array_equal(top_set(pooled, truth, 2), [1, 0, 1, 0, np.nan])


@pytest.mark.parametrize("model", [value, LinearRegression().fit(NUMBERS, value(NUMBERS))])
@pytest.mark.slow
def test_a_linear_models_exact_attribution_scores_one_under_both_questions(model):
    names = [exact, "kernel-shap", "lime", "occlusion"]
    result = sb.review(model, ROWS, BACKGROUND, names, target="value")
    for name in ("exact", *names[1:]):
        assert both_questions(result, name) == [1, 1]
    features = result.features.query("explainer == 'exact'")
    assert features.column.tolist() == list("abcde")
    np.testing.assert_allclose(features.attribution, features.truth, rtol=1e-6)
    assert result.ranks.reference.all()
    assert "accura" not in repr(result)


def test_gradient_methods_average_over_the_same_background():
    names = ["deeplift", "integrated-gradients", "input-x-gradient"]
    result = sb.review(torch_linear(WEIGHTS), ROWS, BACKGROUND[:10], names, target=1)
    assert means(result, "top_set")[names[:2]].tolist() == [1, 1]
    assert means(result, "top_set")[names[2]] < 0.8


def test_interventional_tree_shap_is_the_shapley_truth_and_a_swap_is_the_removal_truth():
    model = GradientBoostingRegressor(n_estimators=20, random_state=0)
    model.fit(NUMBERS, NUMBERS.a * NUMBERS.b * NUMBERS.c - 3 * NUMBERS.d * NUMBERS.e)
    result = sb.review(model, ROWS, BACKGROUND[:30], top=2)
    tree, swap = (both_questions(result, name) for name in ("shap-tree", "occlusion"))
    assert (tree[1], swap[0]) == (1, 1)
    assert max(tree[0], swap[1]) < 1
    assert "shap-tree:mode=path" in set(result.features.explainer)
    removal, share = (question.standings for question in result._findings.rankings)
    assert removal["occlusion"].unranked == share["shap-tree"].unranked == "reference"
    assert None not in (removal["shap-tree"].place, share["occlusion"].place)


def test_above_twelve_columns_the_sampling_error_is_shown_and_honest():
    rows = np.random.default_rng(0).uniform(1, 2, (16, 15))

    def products(x):
        return x.reshape(-1, 5, 3).prod(axis=2).sum(axis=1)

    given = products, rows, np.zeros((2, 15)), ["occlusion"]
    result = sb.review(*given, target="value", kind="shapley")
    arrays = arrays_of(result)
    misses = arrays["shapley"] - rows.reshape(-1, 5, 3).prod(axis=2).repeat(3, axis=1) / 3
    assert np.std(misses / arrays["errors"]) == pytest.approx(1, abs=0.2)
    assert 0 < finding(result, "sampling error").value < 0.5


def encoded(final):
    columns = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    return make_pipeline(columns, final)


MODELS = {
    "pipeline": lambda: encoded(xgboost.XGBClassifier(n_estimators=8, n_jobs=1)),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=8, n_jobs=1, enable_categorical=True),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1),
    "catboost": lambda: catboost.CatBoostClassifier(
        8, cat_features=["home"], verbose=0, thread_count=1, allow_writing_files=False
    ),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=8),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_truth_is_the_models_own_answer_on_its_own_columns(loans, name):
    frame, labels = loans
    model = MODELS[name]().fit(frame, (labels == "good").astype(int))
    rows, background = frame[:6], frame[100:112]
    result = sb.review(model, rows, background, ["shap-tree:mode=path"], target=0)

    def log_odds(table):
        p = model.predict_proba(table).astype(float)
        return np.log(p[:, 0] / p[:, 1])

    expected = [
        log_odds(rows)
        - np.mean(
            [log_odds(rows.assign(**{c: background[c].iloc[[i] * 6].array})) for i in range(12)],
            axis=0,
        )
        for c in frame.columns
    ]
    np.testing.assert_allclose(arrays_of(result)["removal"].T, expected, atol=1e-5)
    assert set(result.scores["sample"]) == set(rows.index)
    statuses = result.scores.query("metric == 'top_set' and explainer.str.contains('shap')").status
    assert set(statuses) == {"skipped" if name == "boosting" else "ok"}  # shap lacks its categories


def test_model_and_explainer_get_the_data_as_it_was_given(loans):
    frame = loans[0].assign(
        town=np.resize(np.array(["Bath", None, 7], object), 400),
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(400), "D"),
        account=2**40 + np.arange(400),
        children=pd.array(np.resize([1, None, 3], 400), "Int64"),
        name=pd.array(np.resize(["a", None, "b"], 400), "str"),
    )
    seen = {}

    def model(rows):
        assert rows.dtypes.equals(frame.dtypes)
        return rows.age + rows.income.isna() * 9.0 + rows.account % 2

    def mine(model, inputs, targets, background):
        seen.update(inputs=inputs, background=background)
        return pd.DataFrame(
            1.0 * (inputs.columns == "age") * np.ones((9, 1)), columns=inputs.columns
        ).iloc[:, ::-1]

    result = sb.review(model, frame[:9], frame[9:30].iloc[:, ::-1], [mine], target="value")
    pd.testing.assert_frame_equal(seen["inputs"], frame[:9], check_exact=True)
    pd.testing.assert_frame_equal(seen["background"], frame[9:30].reset_index(drop=True))
    assert result.features.set_index("column").attribution.idxmax() == "age"


def test_a_class_is_named_in_the_users_words(loans):
    frame, labels = loans[0].drop(columns="income"), loans[1]
    model = encoded(LogisticRegression(max_iter=500)).fit(frame, labels)
    bad, good = (
        arrays_of(sb.review(model, frame[:8], frame[50:60], ["occlusion"], target=each))
        for each in ("Bad", "good")
    )
    np.testing.assert_allclose(bad["removal"], -good["removal"])
    late = frame.late[:8].to_numpy()
    assert ((bad["removal"][:, -1] > 0) == late).all()


def test_a_converted_pipeline_in_onnx_has_the_originals_truth(loans, tmp_path):
    frame = loans[0][["age", "debt ratio", "home"]].astype({"home": str})
    frame = frame.rename(columns={"debt ratio": "debt"}).astype({"age": "f4", "debt": "f4"})
    model = encoded(LogisticRegression(max_iter=500)).fit(frame, loans[1])
    file = tmp_path / "model.onnx"
    file.write_bytes(to_onnx(model, frame[:1].astype({"home": object})).SerializeToString())
    ours, theirs = (
        sb.review(each, frame[:5], frame[5:15], ["lime"], target="bad", output="probability")
        for each in (model, file)
    )
    np.testing.assert_allclose(ours.features.truth, theirs.features.truth, atol=1e-5)


def test_groups_are_removed_together_and_correlated_columns_are_named():
    frame = NUMBERS.assign(e=2 * NUMBERS.a + NUMBERS.e / 10)
    alone, together = (
        sb.review(value, frame[:9], frame[9:], [exact], target="value", groups=groups)
        for groups in (None, {"size": ["a", "e"]})
    )
    assert "a and e" in finding(alone, "correlation").text
    assert "correlation" not in set(together.audit.check)
    assert together.features.column.tolist() == ["size", "b", "c", "d"]
    assert both_questions(together, "exact") == [1, 1]


def test_a_users_tree_shap_matches_ours_and_mixed_columns_are_skipped():
    model = xgboost.XGBRegressor(n_estimators=5, n_jobs=1)
    scaled = make_pipeline(StandardScaler(), model).fit(NUMBERS, value(NUMBERS))

    def mine(model, inputs, targets):
        return shap.TreeExplainer(model[-1])(model[0].transform(inputs))

    found = sb.review(scaled, ROWS, BACKGROUND[:5], [mine, "shap-tree:mode=path"]).features
    np.testing.assert_allclose(*found.attribution.to_numpy().reshape(2, -1))
    mixed = make_pipeline(PCA(), model).fit(NUMBERS, value(NUMBERS))
    assert "mixes columns" in sb.review(mixed, ROWS, BACKGROUND[:5], ["shap-tree"]).costs.skipped[0]


def test_tree_shap_reads_a_sparse_matrix_as_xgboost_does(loans):
    frame, labels = loans[0][["home", "late", "age"]], loans[1] == "bad"
    model = make_pipeline(OneHotEncoder(), xgboost.XGBClassifier(n_estimators=5, n_jobs=1))
    given = model.fit(frame, labels), frame[:5], frame[5:15], ["shap-tree"]
    result = sb.review(*given, top=1, kind="shapley")
    arrays = arrays_of(result)
    np.testing.assert_allclose(
        *(arrays[k].sum(axis=1) for k in ("by shap-tree", "shapley")), atol=1e-4
    )


def test_tree_shap_is_skipped_where_shap_would_crash_and_takes_a_bare_booster(loans):
    three = catboost.CatBoostClassifier(3, verbose=0, allow_writing_files=False)
    three.fit(NUMBERS, np.arange(150) % 3)
    modes = ["shap-tree", "shap-tree:mode=path"]
    assert sb.review(three, ROWS[:3], ROWS[3:6], modes).costs.skipped.astype(bool).tolist() == [
        1,
        0,
    ]
    data = xgboost.DMatrix(frame := loans[0], loans[1] == "bad", enable_categorical=True)
    bare = xgboost.train({"objective": "binary:logistic", "nthread": 1}, data, 3)
    sb.review(bare, frame[:3], frame[3:6], modes[1:]).require(modes[1])


def test_a_lone_output_is_refused_without_a_target():
    for model in (value, nn.Linear(5, 1)):
        with pytest.raises(sb.InputError, match="target='value'"):
            sb.review(model, ROWS[:3], ROWS[3:6], [])


def test_images_are_cut_into_cells():
    images = np.random.default_rng(0).uniform(size=(12, 3, 16, 16)).astype(np.float32)
    torch.manual_seed(0)
    net = nn.Sequential(nn.Flatten(), nn.Linear(768, 3))

    def from_the_fill(model, inputs, targets, background):
        fill = background.mean(axis=(0, 2, 3), keepdims=True)
        return (inputs - fill) * model[1].weight[targets].detach().numpy().reshape(inputs.shape)

    result = sb.review(net, images[:5], images[5:], [from_the_fill], kind="shapley")
    assert len(result.features) == 16
    assert both_questions(result, "from_the_fill") == [1, 1]


LINEAR = LinearRegression().fit(NUMBERS, value(NUMBERS))
CLASSIFIER = LogisticRegression().fit(NUMBERS, np.where(NUMBERS.a > 2, "bad", "good"))
LEVELS = pd.CategoricalDtype(["x", "y"]), pd.CategoricalDtype(["y", "x"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": ROWS.drop(columns="c")}, "'c' is in the background, but not in the rows"),
        ({"rows": ROWS.assign(z=1)}, "'z' is in the rows"),
        (
            {"rows": ROWS.assign(z=1), "background": ROWS.assign(z=1)},
            "not fitted on the column 'z'",
        ),
        ({"rows": ROWS.iloc[:, 1:], "background": ROWS.iloc[:, 1:]}, "data lacks: a"),
        ({"rows": ROWS.astype({"b": str})}, "'b' is .* in the rows and float64"),
        (
            {"rows": ROWS.assign(b="x").astype({"b": LEVELS[0]})}
            | {"background": ROWS.assign(b="x").astype({"b": LEVELS[1]})},
            "'b' has other categories",
        ),
        ({"rows": ROWS[:0]}, "no rows: 'rows' is empty"),
        ({"rows": ROWS.to_numpy()}, "both as tables"),
        ({"model": CLASSIFIER, "target": "bda"}, "Did you mean 'bad'"),
        ({"model": CLASSIFIER, "target": "value"}, "only class scores"),
        ({"target": "bad"}, "regressor has no class"),
        ({"model": LinearRegression()}, "not a fitted model"),
        ({"model": nn.Linear(5, 2), "rows": ROWS.assign(a=np.nan)}, "text or gaps"),
        ({"background": None}, "need a background"),
        ({"fill": "zero"}, "fill= does not apply to tables"),
        ({"fixed": ["q"]}, "Unknown column 'q'"),
        ({"fixed": ["a"], "groups": {"g": ["a", "b"]}}, "cannot be fixed alone"),
        ({"top": 5}, "Ask for fewer"),
        ({"groups": {"g": ["a", "q"]}}, "Unknown column 'q'"),
    ],
)
def test_bad_input_is_named(changes, message):
    given = {"model": LINEAR, "rows": ROWS, "background": BACKGROUND, "explainers": ["lime"]}
    with pytest.raises(sb.InputError, match=message):
        sb.review(**given | changes)
