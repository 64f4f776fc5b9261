from functools import partial

import captum.attr
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import assert_same_scores, explained, linear, means, small_net

import saigbench as sb
from saigbench.explainers import EXPLAINERS

TASK = sb.task("table", features=5)
MODEL = small_net(TASK)


def rows_of(result, explainer):
    return result.scores[result.scores.explainer == explainer].assign(explainer="")


def test_a_function_gets_the_model_arrays_and_background_by_keyword():
    seen = {}

    def mine(*, targets, background, inputs, model):
        seen.update(locals())
        return torch.tensor(inputs)

    result = sb.evaluate(TASK, MODEL, [mine], samples=7, seed=3)
    assert seen["model"] is MODEL
    assert seen["background"].shape == (100, 5)
    np.testing.assert_array_equal(seen["inputs"], TASK.sample(7, seed=3).inputs)
    np.testing.assert_array_equal(
        seen["targets"], sb.ground_truth(MODEL, TASK.sample(7, seed=3)).targets
    )
    assert_same_scores(rows_of(result, "mine"), rows_of(result, "input"))


def test_only_the_inputs_at_fault_fail_and_the_other_explainers_finish():
    def touchy(model, inputs, targets):
        if (inputs[:, 0] > 0.6).any():
            raise RuntimeError("too large")
        inputs[:, 1] *= 2
        return inputs

    with pytest.warns(sb.SaigbenchWarning) as caught:
        result = sb.evaluate(TASK, MODEL, [touchy, "gradient"], samples=20)
    assert any("RuntimeError: too large" in str(each.message) for each in caught)
    scores = rows_of(result, "touchy").query("metric == 'part_rank'")
    failed = TASK.sample(20).inputs[:, 0] > 0.6
    assert scores.status.tolist() == np.where(failed, "failed", "ok").tolist()
    assert (scores.value[failed] == -1).all()
    alone = sb.evaluate(TASK, MODEL, ["gradient"], samples=20)
    assert_same_scores(rows_of(result, "gradient"), rows_of(alone, "gradient"))


def test_a_wrong_shape_names_both_shapes():
    with pytest.raises(sb.InputError, match=r"\(6, 4\).*\(6, 5\)"):
        sb.evaluate(TASK, MODEL, [lambda model, inputs, targets: inputs[:, 1:]], samples=6)


def test_a_function_that_draws_random_numbers_repeats_at_any_batch_size():
    def noisy(model, inputs, targets):
        return inputs + torch.rand(inputs.shape).numpy()

    torch.manual_seed(5)
    first, second = (
        sb.evaluate(TASK, MODEL, [noisy], samples=9, batch_size=b).scores for b in (2, 256)
    )
    assert_same_scores(first, second)
    assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(5))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("DeepLift", "deeplift"), ("Saliency", "gradient"), ("Occlusion", "occlusion")],
)
def test_a_captum_class_works_unchanged(theirs, ours):
    result = sb.evaluate(TASK, MODEL, [getattr(captum.attr, theirs), ours], samples=6)
    assert means(result, "sim")[theirs] == pytest.approx(means(result, "sim")[ours], abs=1e-5)


def test_a_captum_perturbation_class_needs_no_gradients_and_a_gradient_class_is_skipped():
    classes = [captum.attr.FeatureAblation, captum.attr.Saliency]
    result = sb.evaluate(sb.task("table", step="zero"), linear([2, 3, 4]), classes, samples=5)
    assert means(result, "sim")["FeatureAblation"] == pytest.approx(1)
    assert set(rows_of(result, "Saliency").status) == {"skipped"}


def test_a_function_gets_the_device_as_quantus_passes_it():
    def named(model, inputs, targets, device):
        return torch.tensor(inputs, device=device)

    def by_keyword(model, inputs, targets, **kwargs):
        return named(model, inputs, targets, kwargs["device"])

    def handing_on(model, inputs, targets, **kwargs):
        return (lambda: inputs)(**kwargs)

    rows = TASK.sample(3).inputs
    for function in (named, by_keyword, handing_on):
        np.testing.assert_array_equal(explained(function, MODEL, rows).attributions, rows)


@pytest.mark.parametrize("output", ["logit", "probability"])
@pytest.mark.parametrize("turned_by_hand", [False, True])
def test_shaps_explanation_of_a_binary_booster_is_read_for_either_class(output, turned_by_hand):
    import shap
    import xgboost

    rows = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
    booster = xgboost.XGBClassifier(n_estimators=5).fit(rows, rows[:, 0] + rows[:, 1] > 0)

    def tree_shap(model, inputs, targets):
        found = shap.TreeExplainer(model)(inputs)
        signs = 2 * targets - 1 if turned_by_hand else np.ones(len(targets))
        return shap.Explanation(found.values * signs[:, None], found.base_values * signs)

    targets, reading = np.arange(60) % 2, {"returns": None, "output": output}
    found = explained(tree_shap, booster, rows, target=targets, wrap=reading)
    toward_one = booster.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True)[:, :-1]
    np.testing.assert_allclose(found.attributions, toward_one * (2 * targets - 1)[:, None], 1e-5)


@pytest.mark.slow
def test_faithfulness_scores_negative_maps_and_passes_over_constant_ones(tmp_path):
    explainers = {
        "low": lambda model, inputs, targets: inputs - 5,
        "high": lambda model, inputs, targets: inputs + 5,
        "flat": lambda model, inputs, targets: np.ones_like(inputs),
    }
    sb.evaluate(TASK, MODEL, explainers, samples=4, faithfulness=True, out=tmp_path)
    found = pd.read_parquet(tmp_path / "faithfulness.parquet").set_index("explainer").value
    assert found["low"].notna().all()
    np.testing.assert_allclose(found["low"], found["high"], atol=1e-4)
    assert found.dropna().index.isin(["flat"]).sum() == 0


def test_quantus_own_explain_function_works_unchanged():
    import quantus

    task = sb.task("binary", size=32)
    theirs = partial(quantus.explain, method="InputXGradient")
    found = means(
        sb.evaluate(task, small_net(task), {"q": theirs, "ours": "input-x-gradient"}, samples=3),
        "sim",
    )
    assert found["q"] == pytest.approx(found["ours"], abs=1e-5)


@pytest.mark.parametrize(
    ("explainers", "message"),
    [
        (["limee"], "Did you mean 'lime'.*deeplift"),
        (["lime:row=5"], "Did you mean 'rows'"),
        (["lime:baseline=blur"], "'background', 'centroids'"),
        ([lambda net, x, y: x], "called by keyword"),
        (["lime", "lime"], "Two explainers are named"),
        ({"oracle": "lime"}, "name of a control"),
    ],
)
def test_bad_explainers_are_refused_before_any_work(explainers, message):
    with pytest.raises(sb.InputError, match=message):
        sb.evaluate(TASK, MODEL, explainers)


@pytest.mark.parametrize("name", EXPLAINERS.built_in)
@pytest.mark.slow
def test_built_in_explainers_pass_the_conformance_check(name):
    if name == "shap-tree":
        sb.testing.check_explainer(name, TASK, sb.train(TASK, model="forest", trees=5, scenes=500))
    elif name.startswith("attention"):
        task = sb.task("binary", size=32)
        sb.testing.check_explainer(name, task, sb.train(task, model="vit", scenes=100))
    elif name == "lore":
        sb.testing.check_explainer(
            "lore:neighbours=100,generations=3", TASK, linear([1, -1, 1, -1, 0])
        )
    elif name == "lime-tabular":
        sb.testing.check_explainer(name, TASK, linear([1, -1, 1, -1, 0]))
    elif EXPLAINERS.entry(name).suits == ("text",):
        task = sb.task("bird-text")
        sb.testing.check_explainer(name, task, sb.train(task, scenes=100))
    else:
        task = sb.task("series", length=64)
        sb.testing.check_explainer(name, task, small_net(task))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda model, inputs, targets: inputs - inputs.mean(axis=0) + 0.1, "depends on its batch"),
        (
            lambda model, inputs, targets: np.random.default_rng().random(inputs.shape),
            "cannot seed",
        ),
        (lambda model, inputs, targets: inputs * np.nan, "not finite"),
        (lambda model, inputs, targets: inputs.T, "shaped"),
    ],
)
def test_the_conformance_check_catches_faulty_explainers(function, message):
    with pytest.raises(AssertionError, match=message):
        sb.testing.check_explainer(function)


def test_two_functions_with_one_python_name_keep_their_own_scores():
    def scaled(power):
        return lambda model, inputs, targets: inputs**power

    found = means(
        sb.evaluate(TASK, MODEL, {"flat": scaled(0), "same": scaled(1)}, samples=9), "sim"
    )
    assert found[["flat", "same"]].tolist() == pytest.approx(found[["uniform", "input"]].tolist())


def test_an_explainer_may_have_the_name_of_a_newer_control():
    found = sb.evaluate(TASK, MODEL, {"contrast": "gradient", "same": "gradient"}, samples=5)
    assert_same_scores(rows_of(found, "contrast"), rows_of(found, "same"))
    assert "contrast" in set(found.ranks.explainer)
