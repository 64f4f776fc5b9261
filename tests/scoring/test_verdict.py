"""The verdict's tests and words, on scores that are made up."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import saigbench as sb
from saigbench.analysis.contest import Contest
from saigbench.record import (
    COLUMNS,
    ExplainerRecord,
    Manifest,
    MetricRecord,
    Record,
    UnitRecord,
)
from saigbench.scoring.controls import CONTROLS

RANK = MetricRecord(best=1, worst=-1)
METRICS = ("effect_rank", "part_rank", "part_rank_mean", "sim")


def noisy(seeds=1, inputs=40, **means):
    rng = np.random.default_rng(0)
    return {name: mean + rng.normal(0, 0.1, (seeds, inputs)) for name, mean in means.items()}


def contest(scores, focus=None):
    return Contest(scores, RANK, tuple(n for n in scores if n not in CONTROLS), focus=focus)


def result_of(scores, **settings):
    """A score of -1 stands for a failure."""
    rows = [
        ("t", "m", seed, sample, name, metric, value, "failed" if value == -1 else "ok")
        for name, grid in scores.items()
        for (seed, sample), value in np.ndenumerate(grid)
        for metric in METRICS
    ]
    tables = {name: pd.DataFrame(columns=columns) for name, columns in COLUMNS.items()}
    tables["scores"] = pd.DataFrame(rows, columns=COLUMNS["scores"])
    seeds, inputs = scores["random"].shape
    methods = [ExplainerRecord(name=n, method=n) for n in scores if n not in CONTROLS]
    same = {"task": "t", "model": "m", "layout": sb.Layout("table", (3,)), "samples": inputs}
    same |= {"components": [], "classes": [], "explainers": methods}
    manifest = Manifest(
        settings={"rank_by": "effect_rank"} | settings,
        libraries={},
        metrics=dict.fromkeys(METRICS, RANK),
        units=[UnitRecord(seed=seed, **same) for seed in range(seeds)],
    )
    return sb.Result(Record(manifest, tables))


def lines(scores, **settings):
    return result_of(scores, **settings).verdicts.verdict.item().split("\n")


def test_the_verdict_answers_three_questions_about_the_best_method():
    scores = noisy(good=0.8, twin=0.79, fair=0.5, poor=0.1, random=0.2, **{"class-truth": 0.6})
    scores["twin"] = scores["good"][:, ::-1] - 0.001
    headline, blind, table, rivals, conventions = lines(scores)
    assert headline.startswith("good leads on effect_rank (0.79; floor 0.2")
    assert "never see the model? Yes." in blind
    assert blind.endswith("twin and fair beat that, and poor does not.")
    assert "lookup table? Yes." in table
    assert "twin beats that, and fair and poor do not." in table
    assert rivals.endswith("Some. It beats fair and poor. It cannot be told apart from twin.")
    assert conventions.startswith("It is also first under")


def test_a_method_below_the_lookup_table_is_not_said_to_explain_the_input():
    tables = {"class-truth": 0.3, "class-map": 0.93}
    headline, _, table, _ = lines(noisy(good=0.8, random=0.2, **tables))
    assert headline.endswith("but is not shown to beat a lookup table.")
    assert "lookup table? No." in table
    assert table.endswith("good may know no more than the class.")


def test_there_is_no_winner_where_no_method_beats_the_floor():
    text = " ".join(lines(noisy(poor=0.1, awful=-0.6, random=0.0, contrast=0.3)))
    assert text.startswith("There is no winner")
    assert not any(word in text for word in ("poor", "awful", "lead", "Yes"))


def test_a_method_that_failed_everywhere_is_neither_ranked_nor_beaten():
    scores = noisy(good=0.8, fair=0.5, random=0.0) | {"broken": np.full((1, 40), -1.0)}
    result = result_of(scores)
    assert "broken" not in {*result.ranks.explainer, *result.comparisons.other}
    *answers, remark = lines(scores)
    assert remark == "broken failed on every input, and is not ranked."
    assert "broken" not in " ".join(answers)


def test_a_method_that_matches_the_retest_is_said_to_restate_the_truth():
    scores = noisy(swap=0.93, fair=0.7, random=0.0, retest=0.9)
    assert lines(scores)[-1].startswith("swap restates the truth")


def test_a_lead_on_each_model_is_told_apart_from_a_lead_across_seeds():
    """The gap is clear in both seeds, but too unlike for two seeds to say anything of a third."""
    scores = noisy(2, 200, good=0.9, uneven=np.array([[0.85], [0.2]]), random=0.0)
    result = result_of(scores)
    pair = result.comparisons.iloc[0]
    assert (pair.significant, pair.on_each_model) == (False, True)
    assert "On each of these 2 models, though, it beats uneven." in lines(scores)[3]


def test_the_focus_is_tested_against_each_other_method_and_corrected_for_those_alone():
    scores = noisy(top=0.9, mine=0.6, near=0.55, far=0.3, random=0.0)
    pairs = result_of(scores, focus="mine").comparisons.query("metric == 'sim'")
    assert (set(pairs.explainer), list(pairs.other)) == ({"mine"}, ["top", "near", "far"])
    p = np.array([ttest_rel(scores["mine"][0], scores[each][0]).pvalue for each in pairs.other])
    np.testing.assert_allclose(pairs.p_holm, p * (3 - p.argsort().argsort()), atol=1e-10)
    headline, *_, rivals = lines(scores, focus="mine")
    assert headline.startswith("The focus is mine")
    assert rivals.endswith("It is worse than top.")


def test_a_test_against_a_control_never_depends_on_what_else_is_listed():
    rng, passed = np.random.default_rng(1), 0
    for _ in range(100):
        names = ["mine", "random", "class-truth", *"abcdefg"]
        every = dict(zip(names, rng.normal(size=(10, 3, 10)), strict=True))
        every["mine"] += 1.3
        alone, crowd = contest({name: every[name] for name in names[:3]}), contest(every)
        assert ("mine" in alone.above_floor) == ("mine" in crowd.above_floor)
        assert ("mine" in alone.above_lookup) == ("mine" in crowd.above_lookup)
        passed += "mine" in alone.above_floor
    assert 20 < passed < 80, "The gap must be near the limit, where a correction would show."


@pytest.mark.parametrize(("seeds", "seed_effect"), [(1, 0), (3, 0.3)])
def test_chance_rarely_beats_the_floor_or_parts_the_focus_from_its_equals(seeds, seed_effect):
    rng, alarms = np.random.default_rng(2), []
    for _ in range(400):
        grids = rng.normal(size=(7, seeds, 30)) + seed_effect * rng.normal(size=(7, seeds, 1))
        scores = dict(zip([*"abcde", "random", "input"], grids, strict=True))
        scores["input"] -= 5  # With one control in the running, chance does best.
        found = contest(scores, focus="a")
        alarms.append([found.p_above("a", found.floors) < 0.05, bool(found.wins)])
    assert (np.mean(alarms, axis=0) <= [0.04, 0.065]).all()


def test_a_focus_finds_more_true_gaps_than_testing_every_pair():
    rng, found = np.random.default_rng(3), []
    for _ in range(100):
        scores = dict(zip("abcdefgh", rng.normal(size=(8, 1, 40)), strict=True))
        scores["a"] += 0.6
        wins = (contest(scores, focus).wins for focus in ("a", None))
        found.append([sum(winner == "a" for winner, _ in each) for each in wins])
    focused, every_pair = np.mean(found, axis=0)
    assert focused > 1.3 * every_pair
