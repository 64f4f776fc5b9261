import numpy as np
import pytest
from helpers import as_class_one, brute_shapley, finding, linear, small_net
from scipy.special import expit

import saigbench as sb

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("step", "drop"), [("level", lambda x: 1 / 9 + 0 * x), ("zero", lambda x: x)]
)
def test_a_linear_model_has_its_closed_form_on_logits_and_probabilities(step, drop):
    batch, weights = sb.task("table", step=step).sample(30), np.array([3.0, 0.5, 1.0])
    logit, expected = batch.inputs @ weights, weights * drop(batch.inputs)
    truth = sb.ground_truth(linear(weights), batch)
    assert truth.output == "logit"
    np.testing.assert_allclose(truth.values, expected, atol=1e-6)
    on_probability = sb.ground_truth(linear(weights), batch, output="probability").values
    np.testing.assert_allclose(
        on_probability, expit(logit)[:, None] - expit(logit[:, None] - expected), atol=1e-6
    )


@pytest.mark.parametrize("name", ["binary", "series", "colour"])
def test_maps_copy_or_divide_each_value(name):
    task = sb.task(name)
    batch, weights = task.sample(3), RNG.uniform(size=task.layout.shape)
    copied, divided = (
        sb.ground_truth(linear(weights), batch, spread=each) for each in ("copy", "divide")
    )
    assert copied.maps.shape == batch.inputs.shape
    for index in range(6):
        change = batch.inputs - batch.render(np.arange(len(task.components)) != index)
        value = (change * weights).reshape(3, -1).sum(axis=1)
        mask = np.broadcast_to(batch.masks[:, index], batch.inputs.shape)
        for row in range(3):
            np.testing.assert_allclose(copied.maps[row][mask[row]], value[row], atol=1e-4)
            assert divided.maps[row][mask[row]].sum() == pytest.approx(value[row], abs=1e-4)
    assert not (copied.maps * ~batch.masks.any(axis=1)).any()


def test_shapley_truth_matches_brute_force_and_sums_to_the_whole():
    import torch

    task = sb.task("series")
    batch, model = task.sample(4), small_net(task).requires_grad_(False)
    truth = sb.ground_truth(model, batch, kind="shapley")

    def worth(keep):
        return (
            model(torch.tensor(batch.render(keep)))
            .numpy()[np.arange(4), truth.targets]
            .astype(float)
        )

    np.testing.assert_allclose(truth.values, brute_shapley(worth, 6), atol=1e-6)
    np.testing.assert_allclose(
        truth.values.sum(axis=1), worth([True] * 6) - worth([False] * 6), atol=1e-6
    )


def test_above_twelve_components_shapley_truth_is_sampled_with_an_honest_error():
    batch = sb.task("table", features=14, step="zero").sample(5)
    model = as_class_one(lambda x: 1 + x[:, :4].prod(axis=1) + x[:, 13])
    truth, product = sb.ground_truth(model, batch, kind="shapley"), batch.inputs[:, :4].prod(axis=1)
    np.testing.assert_allclose(truth.values.sum(axis=1), product + batch.inputs[:, 13], atol=1e-6)
    assert (np.abs(truth.values[:, :4] - product[:, None] / 4) < 4 * truth.errors[:, :4]).all()
    assert (truth.errors[:, :4] < 0.15 * product[:, None] / 4).all()


def test_a_or_b_has_no_removal_truth_and_is_flagged_as_redundant():
    task = sb.task("table", features=2, step="zero")
    model = as_class_one(lambda x: (x > 0).any(axis=1))
    how = {"returns": "logit"}
    assert not sb.ground_truth(model, task.sample(4), **how).values.any()
    np.testing.assert_allclose(sb.ground_truth(model, task.sample(4), "shapley", **how).values, 0.5)
    result = sb.evaluate(task, model, ["lime"], samples=4, **how)
    assert set(result.scores[result.scores.metric == "sim"].status) <= {"undefined", "skipped"}
    assert finding(result, "redundancy").warning
    assert finding(result, "signal").value == 1


def test_a_model_that_returns_nan_is_refused():
    with pytest.raises(sb.InputError, match="NaN"):
        sb.ground_truth(
            as_class_one(lambda x: np.where(x[:, 0], 2, np.nan)),
            sb.task("table", step="zero").sample(3),
        )
