"""What a model's output is: clear from the model, the data or the user, or else refused."""

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from torch import nn

import saigbench as sb
from saigbench.core.layout import Layout
from saigbench.models.checking import Reading, checked, column_of

ROWS = np.random.default_rng(3).normal(size=(40, 4)).astype(np.float32)
WEIGHTS = np.array([1.5, -0.5, 0.25, 2], np.float32)


def ready(model, classes=None, **how):
    return checked(model, Layout("table", (4,)), ROWS, Reading(**how), classes)


def margin(rows):
    return rows @ WEIGHTS


def chance(rows):
    return expit(margin(rows))


def codes(rows):
    return np.array([2.0, 5.0, 9.0])[rows[:, :3].argmax(axis=1)]


def linear(outputs=1):
    layer = nn.Linear(4, outputs, bias=False)
    layer.weight.data = torch.tensor(WEIGHTS) * torch.arange(1, outputs + 1)[:, None]
    return layer


def small_logits():
    layer = nn.Linear(4, 3)
    layer.weight.data, layer.bias.data = 0.01 * layer.weight.data, torch.full((3,), 0.5)
    return layer


@pytest.mark.parametrize(
    ("model", "told", "expected"),
    [
        (margin, {"classes": 2}, "logit"),
        (margin, {"target": "0"}, "logit"),
        (margin, {"target": "value"}, "value"),
        (margin, {"returns": "logit"}, "logit"),
        (chance, {"target": "1"}, "probability"),
        (chance, {"returns": "probability"}, "probability"),
        (codes, {"target": "value"}, "value"),
        (lambda rows: margin(rows) > 0, {"target": "1"}, "probability"),
        (lambda rows: (10 * margin(rows)).round(), {"classes": 2}, "logit"),
        (nn.Sequential(linear(), nn.Sigmoid()), {"classes": 2}, "probability"),
        (small_logits(), {}, "logit"),
        (LogisticRegression().fit(ROWS, margin(ROWS) > 0).decision_function, {}, "logit"),
    ],
)
def test_a_clear_reading_is_taken(model, told, expected):
    assert ready(model, **told).output == expected


@pytest.mark.parametrize(
    ("model", "told", "cause"),
    [
        (margin, {}, "target='value'"),
        (linear(), {}, "target='value'"),
        (margin, {"classes": 3, "target": "1"}, "each of 3 classes"),
        (chance, {"classes": 2}, "returns='probability'"),
        (lambda rows: expit(rows), {"classes": 4}, "returns='probability'"),
        (codes, {"target": "5"}, "whole number"),
        (lambda rows: 3 * (margin(rows) > 0), {"classes": 2}, "whole number"),
        (KMeans(3, random_state=0).fit(ROWS), {}, "whole number"),
        (lambda rows: (rows, 2 * rows[:, :3]), {}, r"item 0 \(4 a row\), item 1 \(3 a row\)"),
        (Ridge().fit(ROWS, ROWS[:, :3]), {}, "from 0 to 2"),
    ],
)
def test_an_unclear_one_is_refused_with_the_option_that_settles_it(model, told, cause):
    with pytest.raises(sb.InputError, match=cause):
        ready(model, **told)


@pytest.mark.parametrize(
    "beside", [lambda scores: softmax(scores, axis=1), lambda scores: scores.argmax(axis=1)]
)
def test_logits_are_found_beside_their_own_probabilities_or_classes(beside):
    model = ready(lambda rows: (beside(3 * rows), 3 * rows))
    np.testing.assert_allclose(model(ROWS), 3 * ROWS)


def gradient_times_input(model, inputs, targets):
    rows = torch.tensor(inputs, requires_grad=True)
    model(rows)[range(len(rows)), targets].sum().backward()
    return rows.grad * rows.detach()


def test_a_lone_margin_has_its_truth_and_attributions_in_its_own_units():
    background = np.zeros((2, 4), np.float32)
    explainers = {"own": gradient_times_input, "ours": "input-x-gradient", "hiding": "occlusion"}
    features = sb.review(linear(), ROWS[:6], background, explainers, target=0).features
    expected = np.tile(np.abs(ROWS[:6] * WEIGHTS).mean(axis=0), 3)
    np.testing.assert_allclose(features["truth"], expected, rtol=1e-4)
    np.testing.assert_allclose(features["attribution"], expected, rtol=1e-4)
    for model in (linear(), margin):
        probability = ready(model, 2, output="probability")(ROWS)
        np.testing.assert_allclose(probability[:, 1], chance(ROWS), atol=1e-6)


@pytest.mark.parametrize(
    "model", [linear(3), Ridge(1e-9).fit(ROWS, np.outer(margin(ROWS), [1, 2, 3]))]
)
def test_a_target_picks_a_forecasters_step(model):
    forecaster = ready(model, returns="value", target="2")
    found = forecaster(ROWS)[:, column_of(forecaster, "2")]
    np.testing.assert_allclose(found, 3 * margin(ROWS), atol=1e-4)
    with pytest.raises(sb.InputError, match="Valid: 0, 1, 2"):
        column_of(forecaster, "3")


@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_the_unit_of_a_value_changes_no_score(unit):
    def value(rows):
        return unit * margin(rows)

    result = sb.review(value, ROWS[:6], ROWS[6:12], ["occlusion"], target="value", top=1)
    expected = unit * np.abs((ROWS[:6] - ROWS[6:12].mean(axis=0)) * WEIGHTS).mean(axis=0)
    np.testing.assert_allclose(result.features["truth"], expected, rtol=1e-4)
