import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import means, small_net
from sklearn.metrics import roc_auc_score

import saigbench as sb
from saigbench.core.layout import Layout
from saigbench.core.problem import Background, Problem
from saigbench.metrics import METRICS, ON_REQUEST, auc_borji, kl_minmax, sim_minmax
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.score import Answer, score

AUTHORS = Path(__file__).parents[3] / "shared" / "paper-metrics.json"
RNG = np.random.default_rng(0)
ALL = (sim_minmax, kl_minmax, auc_borji)


@pytest.mark.skipif(not AUTHORS.exists(), reason="no values from the authors' functions")
def test_the_values_are_those_of_the_authors_functions():
    for case in json.loads(AUTHORS.read_text()):
        maps = [case["attribution"]], [case["truth"]]
        assert sim_minmax(*maps) == pytest.approx([case["sim"]], abs=1e-5)
        assert kl_minmax(*maps) == pytest.approx([case["kl"]], abs=1e-5)
        assert auc_borji(*maps) == pytest.approx([case["auc_borji"]], abs=0.01)


def test_worked_example():
    # Shifted and scaled, these are (2/3, 1/3, 0) and (1/4, 3/4, 0).
    e, g = [[1.0, -1.0, -3.0]], [[-1.0, 1.0, -2.0]]
    assert sim_minmax(e, g) == pytest.approx([1 / 4 + 1 / 3], abs=1e-4)
    assert kl_minmax(e, g) == pytest.approx([np.log(3 / 8) / 4 + np.log(9 / 4) * 3 / 4], abs=1e-4)
    # The curve passes (1/3, 0) and (2/3, 1).
    assert auc_borji(e, g) == pytest.approx([1 / 6 + 1 / 3])


def test_auc_borji_is_the_roc_area_of_the_hits_against_all_features():
    e, g = RNG.uniform(size=(2, 200))
    e[:2] = g[:2] = 0, 1
    tenths, hits = np.minimum(np.floor(10 * e), 9), g > 0.5
    labels = np.r_[np.ones(hits.sum()), np.zeros(200)]
    assert auc_borji([e], [g]) == pytest.approx(
        [roc_auc_score(labels, np.r_[tenths[hits], tenths])]
    )


@pytest.mark.parametrize("metric", ALL)
def test_no_score_moves_with_scale_or_offset(metric):
    e, g = RNG.normal(size=(2, 3, 5, 5))
    moved = (e + 7) * np.array([1e-12, 1e12, 1e300])[:, None, None]
    np.testing.assert_allclose(metric(moved, 3 * g - 9), metric(e, g))


def test_maps_that_say_nothing_never_score_well():
    truth = np.tile([0.0, 0.0, 0.0, 1.0], (5, 1))
    flat = np.ones(4)
    maps = [truth[0], 0 * flat, [np.nan, 0, 0, 1], flat, flat + 1e-9 * truth[0]]
    assert sim_minmax(maps, truth) == pytest.approx([1, 0, 0, 0, 0], abs=1e-4)
    assert kl_minmax(maps, truth) == pytest.approx([0, *[np.log(1e5)] * 4], abs=1e-3)
    assert auc_borji(maps, truth) == pytest.approx([7 / 8, 0, 0, 0.5, 0.5])


@pytest.mark.parametrize("metric", ALL)
def test_a_constant_truth_is_undefined(metric):
    assert np.isnan(metric([[1.0, 2.0], [0.0, 0.0]], [[3.0, 3.0], [3.0, 3.0]])).all()


def test_a_run_sums_channels_skips_unmeasured_features_and_ignores_the_sign_rule():
    truth, none = np.array([[2.0, -1.0, 1.0]]), np.zeros(1, int)
    maps = np.array([[[[5.0, 1.0], [4.0, -99.0]], [[-2.0, -1.0], [-2.0, 0.0]]]])
    problem = Problem(
        Layout("image", (2, 2, 2)),
        Background(maps, maps[0]),
        *(none, maps, none, none, np.ones(1)),
        np.eye(3, 4, dtype=bool).reshape(1, 3, 1, 2, 2),
        np.array([[[[True, True], [True, False]]]]),
        *(truth, truth, 0 * truth, np.stack([truth, truth]), none.astype(bool)),
    )
    metrics = {"sim_minmax": METRICS.load("sim_minmax")}
    for sign in ("abs", "positive"):
        values, _ = score(Answer(maps, problem), problem, metrics, Conventions(sign=sign))
        assert values[0] == pytest.approx([1], abs=1e-4)
    everywhere = replace(problem, measured=np.ones((1, 1, 2, 2), bool))
    assert score(Answer(maps, everywhere), everywhere, metrics, Conventions())[0] < 0.7


def test_they_are_scored_only_on_request():
    task = sb.task("table")
    run = {"task": task, "model": small_net(task), "explainers": ["gradient"], "samples": 6}
    assert set(sb.evaluate(**run).scores.metric).isdisjoint(ON_REQUEST)
    asked = sb.evaluate(**run, rank_by="sim_minmax")
    assert means(asked, "sim_minmax")["oracle"] == pytest.approx(1, abs=1e-4)
