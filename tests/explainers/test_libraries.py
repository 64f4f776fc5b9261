import lightgbm
import numpy as np
import pytest
import xgboost
from captum.attr import FeatureAblation
from helpers import as_class_one, attribution, brute_shapley, explained
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from saigbench import Layout
from saigbench.core.errors import Inapplicable
from saigbench.models.checking import Reading, checked

ROWS = np.random.default_rng(0).uniform(size=(300, 3)).astype(np.float32)
LABELS = (ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2] > 0.7).astype(int)
TREES = [
    RandomForestClassifier(10, max_depth=4, random_state=0),
    HistGradientBoostingClassifier(max_iter=10),
    xgboost.XGBClassifier(n_estimators=10, n_jobs=1),
    lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1),
]


@pytest.mark.parametrize("target", [0, 1])
@pytest.mark.parametrize("model", TREES, ids=lambda model: type(model).__name__)
def test_tree_shap_explains_the_output_that_the_truth_uses(model, target):
    model.fit(ROWS, LABELS)
    scores, x, background = (
        checked(model, Layout("table", (3,)), ROWS[:4], Reading()),
        ROWS[20] + 1e-3,
        ROWS[:10] + 1e-3,
    )
    expected = brute_shapley(
        lambda keep: scores(np.where(keep, x, background))[:, target].mean(), 3
    )
    found = attribution("shap-tree", model, x, background=background, target=target)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_tree_shap_is_skipped_where_it_would_explain_something_else():
    with pytest.raises(Inapplicable, match="tree model"):
        explained("shap-tree", LogisticRegression().fit(ROWS, LABELS), ROWS[:1])
    with pytest.raises(Inapplicable, match="margin"):
        explained("shap-tree", TREES[1].fit(ROWS, LABELS), ROWS[:1], wrap={"output": "probability"})


def test_lore_names_the_feature_of_a_one_feature_rule_and_repeats():
    model = as_class_one(lambda x: x[:, 1] - 0.5)
    options = {"background": ROWS[:100], "neighbours": 200, "generations": 5}
    found = attribution("lore", model, [0.3, 0.8, 0.6], **options)
    np.testing.assert_allclose(found, [0, 1, 0], atol=1e-9)
    tangled = as_class_one(lambda x: x.sum(axis=1) - 1.5)
    twice = [attribution("lore", tangled, [0.3, 0.8, 0.6], **options) for _ in range(2)]
    np.testing.assert_array_equal(*twice)


def test_lores_rule_reading_marks_the_columns_of_the_inputs_own_rule():
    both = as_class_one(lambda x: np.minimum(x[:, 0], x[:, 2]) - 0.5)
    options = {"background": ROWS[:100], "neighbours": 200, "generations": 5, "reading": "rule"}
    assert attribution("lore", both, [0.7, 0.3, 0.7], **options).tolist() == [1, 0, 1]


@pytest.mark.parametrize("reading", ["rule", "path"])
def test_lore_follows_the_inputs_own_path(reading):
    # Where the first column is high, as in few random rows, only the second matters.
    model = as_class_one(lambda x: np.where(x[:, 0] > 0.8, x[:, 1] - 0.5, x[:, 2] - 0.5))
    options = {"background": ROWS[:100], "neighbours": 200, "generations": 3, "reading": reading}
    found = explained("lore", model, [[0.95, 0.6, 0.1]] * 3, **options)
    assert (found.attributions[:, 1] > 0).all()


def test_lore_keeps_to_a_budget_and_to_the_order_of_many_columns():
    background = np.random.default_rng(0).uniform(size=(50, 12))
    model = as_class_one(lambda x: x[:, 10] - 0.5)
    found = explained(
        "lore", model, background[:1], background=background, budget=600, generations=5
    )
    assert found.attributions.argmax() == 10
    assert found.evaluations.item() == pytest.approx(600, rel=0.1)


def test_lore_is_skipped_for_a_regressor():
    with pytest.raises(Inapplicable, match="predicts a value"):
        explained("lore", lambda x: x[:, 0], ROWS[:2], target=0, wrap={"returns": "value"})


def test_shaps_kernel_is_skipped_with_too_few_samples():
    with pytest.raises(Inapplicable, match="at least 40"):
        explained("shap-kernel", as_class_one(lambda x: x[:, 0]), np.ones((1, 20)), rows=30)


@pytest.mark.parametrize("method", ["captum-lime", "captum-kernel-shap", FeatureAblation])
def test_captum_keeps_small_effects_on_a_large_output(method):
    model = as_class_one(lambda x: 1e7 + x @ [0.1, 0.2, 0.3])
    np.testing.assert_allclose(attribution(method, model, np.ones(3)), [0.1, 0.2, 0.3], atol=1e-4)
