import numpy as np
import pytest
from helpers import as_class_one, brute_shapley, finding, linear, small_net
from scipy.special import expit

import saigbench as sb
from saigbench.core.problem import Background
from saigbench.models.checking import Reading, checked
from saigbench.truth.measure import Scenes, pose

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


def test_sampled_shapley_errors_average_out_over_inputs():
    ones = np.ones((40, 15), np.float32)
    batch = sb.Batch(
        ones, np.zeros(40, int), np.eye(15, dtype=bool), lambda keep, draw: ones * keep
    )
    model = as_class_one(lambda x: x.reshape(-1, 5, 3).prod(axis=2).sum(axis=1))
    errors = sb.ground_truth(model, batch, "shapley").values - 1 / 3
    assert errors.mean(axis=0).std() < 0.3 * errors.std()


def test_no_render_is_asked_twice_and_a_large_model_is_audited_on_few_inputs():
    task = sb.task("table", features=9, step="zero")
    known = Background(*[task.sample(2).inputs] * 2)
    model = checked(linear(np.arange(1.0, 10)), task.layout, task.sample(8).inputs, Reading())
    assert np.isfinite(pose(model, Scenes(task, 0, 0, 20), known, "removal").shapley).all()
    assert model.rows == 20 * 2**9
    model.work = 10**9
    audited = np.isfinite(pose(model, Scenes(task, 0, 0, 20), known, "removal").shapley).all(axis=1)
    assert (audited.sum(), model.rows - 20 * 2**9) == (3, 3 * 2**9 + 17 * 10)


class Finite(sb.Task):
    """Thirty images, with a mask for every colour channel."""

    layout, components, classes = sb.Layout("image", (3, 8, 8)), ("left", "right"), ("a", "b")
    images = RNG.uniform(size=(30, 3, 8, 8)).astype(np.float32)
    masks = np.broadcast_to(
        (np.arange(8) // 4 == np.arange(2)[:, None])[:, None, None], (2, 3, 8, 8)
    )

    def available(self, split):
        return 30

    def draw(self, start, count, seed, split):
        images = self.images[start : start + count]
        labels = (images[:, 0, 0, 0] > 0.5).astype(np.int64)
        return sb.Batch(
            images,
            labels,
            self.masks,
            lambda keep, draw: images * np.tensordot(keep, self.masks, 1),
        )


def test_a_finite_task_with_full_masks_trains_and_runs():
    sb.testing.check_task(Finite())
    np.testing.assert_array_equal(Finite().examples(25, 10, 0, False).inputs[5:], Finite.images[:5])
    result = sb.evaluate(Finite(), sb.train(Finite(), scenes=200), ["gradient"], samples=4)
    assert set(result.scores.query("explainer == 'gradient' and metric == 'emd'").status) == {"ok"}
