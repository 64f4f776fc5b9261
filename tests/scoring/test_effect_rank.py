import numpy as np
import pandas as pd
import pytest
from helpers import means, small_net
from scipy.stats import spearmanr

import saigbench as sb
from saigbench.core.problem import Background
from saigbench.core.seeds import small_seed
from saigbench.core.truth import paint
from saigbench.models.checking import Reading, checked
from saigbench.scoring import controls
from saigbench.truth.measure import Scenes, pose
from saigbench.truth.reference import reference

TASK, COUNT = sb.task("series", length=64), 14
MODEL, BATCH = small_net(TASK), TASK.sample(COUNT)
TRUTH = sb.ground_truth(MODEL, BATCH)
COPIED, DIVIDED = (paint(TRUTH.values, BATCH.masks, spread) for spread in ("copy", "divide"))
NOISE = np.random.default_rng(0).normal(size=COPIED.shape)
MAPS = {"copied": COPIED, "divided": DIVIDED, "raised": COPIED + 3, "negated": -DIVIDED}
MAPS |= {"noise": NOISE, "scaled": NOISE * np.logspace(-12, 12, COUNT)[:, None, None]}


def recalled(maps):
    known = {row.tobytes(): each for row, each in zip(BATCH.inputs, maps, strict=True)}
    return lambda model, inputs, targets: np.array([known[row.tobytes()] for row in inputs])


@pytest.fixture(scope="module")
def result():
    return sb.evaluate(TASK, MODEL, {n: recalled(each) for n, each in MAPS.items()}, COUNT)


def pooled(maps, way):
    rows = zip(maps, BATCH.masks, strict=True)
    return [[way(row[mask]) for mask in masks if mask.any()] for row, masks in rows]


def test_the_truth_scores_1_copied_divided_or_raised_and_its_negative_far_below_0(result):
    found = means(result, "effect_rank")
    assert found[["copied", "divided", "raised"]].tolist() == pytest.approx([1, 1, 1])
    assert found["negated"] < -0.7
    ways = result.pooling.set_index("explainer").loc[["copied", "divided"], ["even", "odd"]]
    assert ways.to_numpy().tolist() == [["mean", "mean"], ["sum", "sum"]]


def test_scaling_changes_no_score(result):
    noise, scaled = (result.scores.value[result.scores.explainer == n] for n in ("noise", "scaled"))
    np.testing.assert_allclose(noise, scaled, atol=1e-9)


@pytest.mark.parametrize("name", ["noise", "contrast"])
def test_each_half_is_read_in_the_way_that_suits_the_other(result, name):
    mean = TASK.examples(0, 1000, 0, removals=False).inputs.mean(axis=0)
    maps, truth = MAPS.get(name, abs(BATCH.inputs - mean)), pooled(COPIED, np.mean)
    both = np.array(
        [
            [spearmanr(*pair)[0] for pair in zip(pooled(maps, way), truth, strict=True)]
            for way in (np.sum, np.mean)
        ]
    )
    expected = [both[both[:, 1 - row % 2 :: 2].sum(axis=1).argmax(), row] for row in range(COUNT)]
    found = result.scores.query("explainer == @name and metric == 'effect_rank'").value
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_it_takes_part_in_sensitivity_and_agreement(result):
    rows = result.sensitivity.query("metric == 'effect_rank'").set_index("variant")
    assert set(rows.index) == {"kind=shapley", "pooling=sum", "pooling=mean"}
    assert rows.leader[["pooling=sum", "pooling=mean"]].tolist() == ["divided", "copied, raised"]
    pairs = result.agreement.set_index(["metric", "explainer", "other"])["mean"]
    assert pairs["effect_rank", "copied", "divided"] == pytest.approx(1)
    assert pairs["effect_rank", "divided", "negated"] < -0.7
    assert pairs["part_rank", "divided", "negated"] == pytest.approx(1)


def posed(task, model, count):
    rows = task.sample(8, split="train").inputs
    ready = checked(model, task.layout, rows, Reading(), len(task.classes))
    sample = reference(ready, task, 0, count, "removal", 100)
    return pose(
        ready, Scenes(task, 0, 0, count), Background(rows, rows[0]), "removal", None, sample
    )


def margin(rows):
    return rows @ np.array([4.0, 3, 2, 1])


def own_table(rows):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4))).add_prefix("c")
    return sb.task("data", data=frame.assign(y=frame.c0 > 0), label="y", donors=4)


@pytest.mark.parametrize(("scored", "pool"), [(4, slice(4, None)), (None, slice(None))])
def test_class_truth_is_the_mean_truth_of_other_inputs_with_the_same_target(scored, pool):
    """They are the rest of the test split, or where nothing is left, the other scored inputs."""
    task, model = own_table(150), margin
    held = task.available("test")
    truth, problem = sb.ground_truth(model, task.sample(held)), posed(task, model, scored or held)
    found = controls.class_truth(problem, "removal", controls.RunTruth.of([problem]))
    for row, values in enumerate(found):
        others = [
            n for n in range(held)[pool] if n != row and truth.targets[n] == truth.targets[row]
        ]
        np.testing.assert_allclose(values, truth.values[others].mean(axis=0), atol=1e-6)


def test_class_map_is_what_a_mean_truth_map_per_class_would_answer():
    def model(rows):
        return rows.reshape(len(rows), 2, 32).sum(axis=2) - 20

    others = sb.ground_truth(model, TASK.sample(1200, seed=small_seed("reference", 0)))
    problem = posed(TASK, model, COUNT)
    maps = [others.maps[others.targets == target].mean(axis=0) for target in problem.targets]
    found = [row[seen] for row, seen in zip(problem.reference_map[0], problem.visible, strict=True)]
    np.testing.assert_allclose(np.hstack(found), np.hstack(pooled(maps, np.mean)), atol=1e-4)


def test_retest_is_the_same_truth_with_other_donors_and_only_where_there_are_donors(result):
    problem = posed(own_table(1000), margin, 200)
    again, error = problem.retest[0], problem.retest[0] - problem.removal
    # Each is a mean over four background rows of unit variance.
    np.testing.assert_allclose(error.std(axis=0), np.array([4, 3, 2, 1]) / 2**0.5, rtol=0.2)
    assert np.corrcoef(again.ravel(), problem.removal.ravel())[0, 1] > 0.6
    assert not {"retest", "centre"} & set(result.scores.explainer)


def test_centre_is_a_bump_in_the_middle_of_an_image():
    task = sb.task("binary", size=33)
    problem = pose(
        checked(small_net(task), task.layout, task.sample(4).inputs, Reading()),
        Scenes(task, 0, 0, 2),
        None,
        "removal",
    )
    bump = controls.model_free("centre", problem, 0)[0, 0]
    assert bump.argmax() == 33 * 33 // 2
    np.testing.assert_allclose(bump, bump.T[::-1])


def test_an_unknown_focus_is_refused_with_the_names_that_there_are():
    with pytest.raises(sb.InputError, match="Did you mean 'gradient'"):
        sb.evaluate(TASK, MODEL, ["gradient", "lime"], focus="gradeint")
