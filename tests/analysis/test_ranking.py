"""Standings and their tests, on scores that are made up."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from made_up import FAILED, SCALE, noisy, record, result
from scipy.stats import binomtest, ttest_rel

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.record import MetricRecord
from saigbench.scoring.controls import CONTROLS


def ranking(scores, focus=None, scale=SCALE):
    methods = dict.fromkeys((name for name in scores if name not in CONTROLS), "")
    return Ranking(scores, "fit", scale, methods, focus=focus)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_standing_holds_place_rivals_and_controls_whichever_way_is_better(sign):
    scores = noisy(poor=0.1, good=0.8, fair=0.5, random=0.2, **{"class-truth": 0.6})
    scores["copy"] = scores["good"]
    found = ranking(
        {k: sign * v for k, v in scores.items()}, scale=MetricRecord(best=sign, worst=-sign)
    )
    assert {name: each.place for name, each in found.standings.items()} == {
        "good": 1,
        "copy": 1,
        "fair": 3,
        "poor": 4,
    }
    good, _, fair, poor = found.standings.values()
    assert (good.beats, good.level_with, good.beaten_by) == (("fair", "poor"), ("copy",), ())
    assert [each.above_baselines for each in (good, fair, poor)] == [True, True, False]
    assert [each.above_class_average for each in (good, fair, poor)] == [True, False, False]
    assert found.best == ["good", "copy"]


def test_letters_say_what_the_standings_say_with_a_focus_too():
    rng, focus_only = np.random.default_rng(4), 0
    for _ in range(30):
        scores = dict(zip("abcdef", rng.normal(size=(6, 1, 40)), strict=True))
        scores["a"] += 0.6
        found = ranking(scores, "a")
        for first, second in combinations(found.standings.values(), 2):
            share = bool(set(first.group) & set(second.group))
            assert share == (second.name in first.level_with) == (first.name in second.level_with)
        for row in found.comparisons:
            assert row["significant"] == (row["other"] not in found.standings["a"].level_with)
        focus_only += found.standings["a"].beats != ranking(scores).standings["a"].beats
    assert focus_only > 3, "The two corrections must differ, or nothing was shown."


def test_a_rate_has_wilsons_interval():
    right = (np.arange(20) < 17).astype(float)[None]
    found = ranking({"it": right}, scale=MetricRecord(best=1, worst=0)).interval("it")
    assert found == pytest.approx(tuple(binomtest(17, 20).proportion_ci(method="wilson")))


def test_a_method_that_failed_everywhere_is_neither_ranked_nor_beaten():
    found = result(noisy(good=0.8, fair=0.5, random=0.0) | {"broken": np.full((1, 40), FAILED)})
    assert "broken" not in {*found.ranks.explainer, *found.comparisons.other}
    assert found._findings.rankings[0].standings["good"].beats == ("fair",)


def test_a_method_over_the_budget_keeps_its_score_and_loses_its_place():
    scores = noisy(greedy=0.9, close=0.7, unknown=0.5, random=0.0)
    options = {"spent": {"greedy": 111, "close": 109}, "budget": 100}
    found = result(scores, **options)
    assert found.ranks.query("metric == 'fit'").explainer.tolist() == ["close", "unknown"]
    assert found.summary.query("explainer == 'greedy'")["mean"].tolist() == pytest.approx([0.9] * 2)
    assert found.costs.over_budget.tolist() == [True, False, False]
    np.testing.assert_array_equal(found.costs.evaluations, [111, 109, np.nan])
    (track,) = Findings(record({"a": scores, "b": scores}, entrants=["greedy"], **options)).tracks
    assert (track.standings["greedy"].unranked, track.best) == ("over budget", ["close"])


def test_a_tracks_figure_needs_every_task_and_its_baseline_is_each_tasks_best():
    one = noisy(3, mine=0.8, some=0.9, random=0.1, edges=0.3)
    two = noisy(3, mine=0.4, random=0.2)
    found = sb.Result(record({"one": one, "two": two}, entrants=["mine"]))
    rows = found.tracks.set_index("explainer")
    assert rows["mean"]["mine"] == pytest.approx(0.6)
    assert (rows.tasks.tolist(), rows.partial.tolist()) == ([2, 1], [False, True])
    assert found._findings.rankings[0].floor == pytest.approx(0.25)


def test_a_method_as_good_as_the_retest_is_pointed_out():
    findings = Findings(record({"one": noisy(swap=0.93, fair=0.7, random=0.0, retest=0.9)}))
    (limits,) = findings.limits.values()
    assert [(each.kind, each.methods) for each in limits] == [("retest", ("swap",))]


def test_a_lead_on_each_model_is_told_apart_from_a_lead_across_seeds():
    """The gap is clear in both seeds, but too unlike for two seeds to say anything of a third."""
    scores = noisy(2, 200, good=0.9, uneven=np.array([[0.85], [0.2]]), random=0.0)
    pair = result(scores).comparisons.iloc[0]
    assert (pair.significant, pair.on_each_model) == (False, True)


def test_the_focus_is_tested_against_each_other_method_and_corrected_for_those_alone():
    scores = noisy(top=0.9, mine=0.6, near=0.55, far=0.3, random=0.0)
    pairs = result(scores, focus="mine").comparisons.query("metric == 'sim'")
    assert (set(pairs.explainer), list(pairs.other)) == ({"mine"}, ["top", "near", "far"])
    p = np.array([ttest_rel(scores["mine"][0], scores[each][0]).pvalue for each in pairs.other])
    np.testing.assert_allclose(pairs.p_holm, p * (3 - p.argsort().argsort()), atol=1e-10)


def test_a_test_against_a_control_never_depends_on_what_else_is_listed():
    rng, passed = np.random.default_rng(1), 0
    for _ in range(100):
        names = ["mine", "random", "class-truth", *"abcdefg"]
        every = dict(zip(names, rng.normal(size=(10, 3, 10)), strict=True))
        every["mine"] += 1.3
        alone, crowd = ranking({name: every[name] for name in names[:3]}), ranking(every)
        assert ("mine" in alone.above_baselines) == ("mine" in crowd.above_baselines)
        assert len({each.is_above("mine", each.class_averages) for each in (alone, crowd)}) == 1
        passed += "mine" in alone.above_baselines
    assert 20 < passed < 80, "The gap must be near the limit, where a correction would show."


@pytest.mark.parametrize(("seeds", "seed_effect"), [(1, 0), (3, 0.3)])
def test_chance_rarely_beats_the_floor_or_parts_the_focus_from_its_equals(seeds, seed_effect):
    rng, alarms = np.random.default_rng(2), []
    for _ in range(400):
        grids = rng.normal(size=(7, seeds, 30)) + seed_effect * rng.normal(size=(7, seeds, 1))
        scores = dict(zip([*"abcde", "random", "input"], grids, strict=True))
        scores["input"] -= 5  # With one control in the running, chance does best.
        found = ranking(scores, focus="a")
        alarms.append([found.is_above("a", found.baselines), bool(found.wins(found.comparisons))])
    assert (np.mean(alarms, axis=0) <= [0.04, 0.065]).all()


def test_a_focus_finds_more_true_gaps_than_testing_every_pair():
    rng, found = np.random.default_rng(3), []
    for _ in range(100):
        scores = dict(zip("abcdefgh", rng.normal(size=(8, 1, 40)), strict=True))
        scores["a"] += 0.6
        both = (ranking(scores, focus) for focus in ("a", None))
        found.append([sum(w == "a" for w, _ in each.wins(each.comparisons)) for each in both])
    focused, every_pair = np.mean(found, axis=0)
    assert focused > 1.3 * every_pair


def test_a_record_holds_its_names_once_and_users_get_plain_columns(tmp_path):
    first, second = (record({task: noisy(good=0.8, random=0.0)}) for task in ("one", "two"))
    both = first.merge(second)
    assert both.tables["scores"].memory_usage(deep=True).sum() < 25 * len(both.tables["scores"])
    sb.Result(both).save(tmp_path)
    for scores in (sb.load(tmp_path).scores, pd.read_parquet(tmp_path / "scores.parquet")):
        assert scores.select_dtypes("category").empty
        assert (scores.seed.dtype, scores["sample"].dtype) == (np.int64, np.int64)
        assert scores.task.tolist() == ["one"] * 160 + ["two"] * 160
