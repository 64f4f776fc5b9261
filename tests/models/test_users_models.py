import copy

import lightgbm
import numpy as np
import pytest
import torch
import xgboost
from helpers import assert_same_scores, finding, small_net
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from torch import nn

import saigbench as sb
from saigbench.core.catalogue import EXTRAS

TASK = sb.task("table", step="zero")
BATCH, TRAINING = TASK.sample(20), TASK.sample(500, split="train")


def lone_output(weights, bias=0.0):
    layer = nn.Linear(len(weights), 1)
    layer.weight.data, layer.bias.data = (
        torch.tensor([weights]).float(),
        torch.tensor([bias]).float(),
    )
    return layer


def test_a_net_in_train_mode_scores_repeatably_and_comes_back_unchanged():
    model = nn.Sequential(
        nn.Linear(3, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 2)
    )
    model[2].eval()
    state, attributes = (
        copy.deepcopy(model.state_dict()),
        [set(vars(each)) for each in model.modules()],
    )
    names = ["deeplift", "lrp", "guided-backprop", "lime"]
    assert_same_scores(*(sb.evaluate(TASK, model, names, samples=5).scores for _ in range(2)), 0)
    assert all(torch.equal(value, state[key]) for key, value in model.state_dict().items())
    assert [layer.training for layer in model] == [True, True, False, True, True]
    assert [set(vars(each)) for each in model.modules()] == attributes
    assert all(each.grad is None for each in model.parameters())
    for layer in model.modules():
        assert not layer._forward_hooks | layer._forward_pre_hooks | layer._backward_hooks


def test_a_margin_scores_the_same_in_every_form():
    def z(x):
        return 2 * x[:, 0] - x[:, 1] - 0.4

    forms = [z, lambda x: z(x)[:, None], lambda x: np.c_[-z(x) / 2, z(x) / 2]]
    forms += [
        lone_output([2, -1, 0], -0.4),
        nn.Sequential(lone_output([2, -1, 0], -0.4), nn.Flatten(0)).double(),
    ]
    first, *others = (
        sb.evaluate(TASK, form, ["kernel-shap"], samples=8).scores.query("metric != 'kl'")
        for form in forms
    )
    for other in others:
        assert_same_scores(first, other)


@pytest.mark.parametrize("names", [("no", "yes"), (3, 7), ("low", "high"), ("LOW", "high")])
def test_class_names_are_mapped_and_never_used_as_columns(names):
    model = LogisticRegression(C=100).fit(TRAINING.inputs, np.array(names)[TRAINING.labels])
    assert (
        model.classes_[sb.ground_truth(model, BATCH).targets] == model.predict(BATCH.inputs)
    ).all()
    assert finding(sb.evaluate(TASK, model, ["lime"], samples=3), "accuracy").value > 0.9


def test_probabilities_get_no_second_softmax():
    def probabilities(x):
        return softmax(x @ np.array([[3.0, -1], [-2, 1], [0, 2]]), axis=1)

    drops = [
        probabilities(BATCH.inputs) - probabilities(BATCH.render(keep))
        for keep in ~np.eye(3, dtype=bool)
    ]
    for output in ("auto", "probability"):
        truth = sb.ground_truth(probabilities, BATCH, output=output)
        assert truth.output == "probability"
        np.testing.assert_allclose(
            truth.values, np.stack(drops, axis=1)[np.arange(20), :, truth.targets], atol=1e-7
        )
    with pytest.raises(sb.InputError, match="only probabilities"):
        sb.ground_truth(probabilities, BATCH, output="logit")


def test_a_lone_probability_is_never_taken_for_a_margin_in_silence():
    def lone(x):
        return expit(4 * x[:, 0] - 2)

    with pytest.raises(sb.InputError, match="returns='probability'"):
        sb.ground_truth(lone, BATCH)
    told = sb.ground_truth(lone, BATCH, returns="probability")
    np.testing.assert_array_equal(told.targets, BATCH.inputs[:, 0] > 0.5)


def test_one_logistic_model_in_five_forms_has_one_probability_truth(tmp_path):
    model = LogisticRegression().fit(
        TRAINING.inputs, np.array(["high", "low"])[1 - TRAINING.labels]
    )
    exported = to_onnx(model, TRAINING.inputs[:1])
    (tmp_path / "free.onnx").write_bytes(exported.SerializeToString())
    exported.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    (tmp_path / "fixed.onnx").write_bytes(exported.SerializeToString())
    forms = [lone_output(model.coef_[0].tolist(), model.intercept_[0]), model.decision_function]
    expected = sb.ground_truth(model, BATCH, output="probability").values
    for form in [*forms, tmp_path / "free.onnx", str(tmp_path / "fixed.onnx")]:
        np.testing.assert_allclose(
            sb.ground_truth(form, BATCH, output="probability").values, expected, atol=1e-5
        )
    assert (
        finding(sb.evaluate(TASK, tmp_path / "free.onnx", ["lime"], samples=2), "accuracy").value
        > 0.9
    )


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosters_are_explained_on_their_margin(library):
    kind = xgboost.XGBClassifier if library == "xgboost" else lightgbm.LGBMClassifier
    model = kind(n_estimators=8, n_jobs=1, verbosity=0).fit(TRAINING.inputs, TRAINING.labels)
    truth = sb.ground_truth(model, BATCH)
    assert truth.output == "logit"
    np.testing.assert_allclose(
        expit(truth.outputs), model.predict_proba(BATCH.inputs).max(axis=1), atol=1e-6
    )
    bare = model.get_booster() if library == "xgboost" else model.booster_
    np.testing.assert_allclose(sb.ground_truth(bare, BATCH).values, truth.values, atol=1e-6)


def test_untrained_models_are_trained_as_copies():
    architecture, estimator = small_net(TASK), LogisticRegression(C=100)
    before = architecture[0].weight.clone()
    for trained in (sb.train(TASK, model=architecture, scenes=10_000), estimator):
        assert finding(sb.evaluate(TASK, trained, ["lime"], samples=2), "accuracy").value > 0.95
    assert torch.equal(architecture[0].weight, before)
    assert not hasattr(estimator, "classes_")


@pytest.mark.slow
def test_batch_size_caps_every_model_call():
    task, sizes = sb.task("series", length=64), []
    model = small_net(task)
    model[0].register_forward_pre_hook(lambda _, rows: sizes.append(len(rows[0])))
    names = [
        "integrated-gradients",
        "deeplift",
        "smoothgrad",
        "gradient-shap",
        "lrp",
        "grad-cam",
        "tshap-roi",
    ]
    names += [
        f"{name}:rows=70"
        for name in ("lime", "rise", "captum-lime", "shap-kernel", "lime-reference")
    ]
    result = sb.evaluate(task, model, names, samples=3, batch_size=3)
    assert max(sizes) == 3
    assert not result.audit.text.str.contains("failed on 3").any()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("resnet18", "does not suit 'table.*binary, colour"),
        ("forrest", "Did you mean 'forest'"),
        ("model.pkl", "pickles are never opened"),
        (nn.Linear(7, 2), r"failed on inputs shaped \(8, 3\)"),
        (lambda x: np.array(["a"] * len(x)), "must return numbers"),
        (42, "gives no class scores"),
    ],
)
def test_bad_models_name_the_cause(model, message):
    with pytest.raises(sb.InputError, match=message):
        sb.evaluate(TASK, model, ["lime"])


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(EXTRAS, "aeon", "a_module_that_is_not_there")
    with pytest.raises(sb.InputError, match=r'pip install "\.\[aeon\]"'):
        sb.train(sb.task("series"), model="multirocket")
