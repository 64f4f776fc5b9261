import numpy as np
import pytest
from helpers import linear, means, small_net

import saigbench as sb
from saigbench.core.problem import Background
from saigbench.core.truth import paint
from saigbench.metrics.fit import EFFECT_FIT, effect_fit
from saigbench.metrics.metric import Metric
from saigbench.models.checking import Reading, checked
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.score import FAILED, OK, Answer, score
from saigbench.truth.measure import Scenes, pose
from saigbench.truth.reference import reference

COUNT = 8
BIRDS = sb.task("colour", rule="secret", texture=True, size=32)
SENSORS = sb.task("sensors")
NO_CELLS = np.empty((1, 0))


def posed(task, model):
    rows = task.sample(8, split="train").inputs
    ready = checked(model, task.layout, rows, Reading(returns="logit"))
    sample = reference(ready, task, 0, COUNT, "removal", 100)
    return pose(
        ready, Scenes(task, 0, 0, COUNT), Background(rows, rows[0]), "removal", None, sample
    )


@pytest.fixture(scope="module", params=[BIRDS, SENSORS], ids=["birds", "sensors"])
def problem(request):
    return posed(request.param, small_net(request.param))


def scored(maps, problem, form="sum"):
    metric = Metric(**vars(EFFECT_FIT) | {"form": form})
    values, statuses = score(Answer(maps, problem), problem, {"": metric}, Conventions())
    return values[0], statuses[0]


def truth_map(problem, form):
    return paint(problem.removal, problem.masks, "divide" if form == "sum" else "copy")


def noise(problem):
    return np.random.default_rng(0).normal(size=problem.masks[:, 0].shape)


def sky(problem):
    return ~problem.masks.any(axis=1)


def by_definition(attribution, masks, truth, pool):
    """One input, with NumPy's own line fit and correlation."""
    shown = [index for index, mask in enumerate(masks) if mask.any()]
    a, g = np.array([pool(attribution[masks[index]]) for index in shown]), truth[shown]
    cells = []
    for channel, rest in zip(attribution, ~masks.any(axis=0), strict=True):
        for corner in np.ndindex(*[4] * channel.ndim):
            sides = zip(corner, channel.shape, strict=True)
            cell = tuple(slice(at * side // 4, (at + 1) * side // 4) for at, side in sides)
            if rest[cell].mean() >= 1 / 8:
                cells.append(pool(channel[cell][rest[cell]]))
    slope, zero = np.polyfit(g, a, 1)
    stray = np.mean((np.array(cells) - zero) ** 2) if slope > 0 else 0
    return np.corrcoef(a, g)[0, 1] / np.sqrt(1 + stray / a.var())


both_forms = pytest.mark.parametrize("form", ["sum", "mean"])


@both_forms
def test_it_follows_its_definition(problem, form):
    exact = truth_map(problem, form)
    maps = exact + 2 * exact.std() * noise(problem) + 0.1 * exact.std()
    maps[::4] *= -1
    rows = zip(maps, problem.masks, problem.removal, strict=True)
    expected = [by_definition(*row, getattr(np, form)) for row in rows]
    np.testing.assert_allclose(scored(maps, problem, form)[0], expected, atol=1e-9)


@both_forms
def test_the_truth_scores_1_at_any_scale_and_its_negative_minus_1_on_any_background(problem, form):
    exact = truth_map(problem, form)
    for scale in (1e-30, 1, 1e30):
        np.testing.assert_allclose(scored(scale * exact, problem, form)[0], 1)
    for background in (0, 1000, 1000 * noise(problem)):
        np.testing.assert_allclose(scored(background * sky(problem) - exact, problem, form)[0], -1)


def test_a_heat_map_may_be_raised_as_a_whole(problem):
    np.testing.assert_allclose(scored(truth_map(problem, "mean") + 7, problem, "mean")[0], 1)


@both_forms
def test_a_loud_background_costs_a_good_answer_nearly_its_whole_score(problem, form):
    exact = truth_map(problem, form)
    for loud in (noise(problem), 1, -1):
        maps = exact + 1000 * np.abs(exact).max() * loud * sky(problem)
        assert np.abs(scored(maps, problem, form)[0]).max() < 0.02


@both_forms
@pytest.mark.parametrize("value", [0, 1e-9, -3, np.nan, np.inf])
def test_no_answer_scores_0_and_is_counted(problem, form, value):
    maps = truth_map(problem, form)
    maps[1:] = value
    values, statuses = scored(maps, problem, form)
    assert values.tolist() == [pytest.approx(1), *[0] * (COUNT - 1)]
    assert statuses.tolist() == [OK, *[FAILED] * (COUNT - 1)]


def test_one_value_on_all_parts_scores_0_however_its_means_are_rounded(problem):
    maps = np.where(sky(problem), 0.7, 0.1)
    assert not scored(maps, problem, "mean")[0].any()


@pytest.mark.parametrize("truth", [[1.0, 2.0], [2.0, 2.0, 2.0], [2.0, 2.0, 2.000001]])
def test_it_is_undefined_for_two_parts_or_a_truth_that_does_not_vary(truth):
    pooled = np.arange(len(truth), dtype=float)[None]
    assert np.isnan(effect_fit(pooled, np.array([truth]), NO_CELLS)).all()


def test_a_model_that_reads_the_background_is_not_charged_for_it():
    net = small_net(SENSORS)
    net.reads_background = True
    problem = posed(SENSORS, net)
    maps = truth_map(problem, "sum") + 1000 * noise(problem) * sky(problem)
    np.testing.assert_allclose(scored(maps, problem)[0], 1)


def test_part_occlusion_and_another_background_have_closed_forms_on_a_linear_model():
    weights = np.abs(np.random.default_rng(1).normal(size=SENSORS.layout.shape))
    problem, batch = posed(SENSORS, lambda x: linear(weights)(x + 5)), SENSORS.sample(COUNT)
    expected = np.einsum("ct,nct,nkct->nk", weights, batch.inputs, batch.masks)
    np.testing.assert_allclose(problem.occlusion, expected, atol=1e-3)
    bare = batch.render([False] * 6)
    moved = (weights * (np.roll(bare, 1, axis=0) - bare) * sky(problem)).sum(axis=(1, 2))
    np.testing.assert_allclose(problem.background_shift, np.abs(moved), atol=1e-3)


@pytest.mark.slow
def test_part_occlusion_is_shown_beside_the_methods_and_never_ranked():
    task = sb.task("bird-table", rule="secret")
    result = sb.evaluate(task, small_net(task), ["gradient"], samples=10)
    found = means(result, "effect_fit")
    # A removal here writes zeros, which is the explainers' baseline.
    assert found[["oracle", "part-occlusion", "uniform"]].tolist() == pytest.approx([1, 1, 0])
    assert set(result.ranks.explainer) == {"gradient"}
