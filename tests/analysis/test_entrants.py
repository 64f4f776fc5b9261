"""Methods that are added to a suite's reference methods, on scores that are made up."""

from itertools import combinations

import numpy as np
import pytest
from made_up import benchmark, noisy, record
from scipy import stats

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.report import leaderboards
from saigbench.stats.families import holm

REFERENCES, ADDED = list("pqrstu"), ["ann", "bob", "cat"]


def close_field(rng):
    """Gaps near the limit of significance, where a change of the correction would show."""
    scores = {n: rng.normal(rng.uniform(0, 0.25), 0.2, (10, 6)) for n in REFERENCES + ADDED}
    return scores | {"random": rng.normal(-0.5, 0.1, (10, 6))}


def rankings(tasks, added, make, **options):
    """Of the tracks and of the tasks."""
    kept = {
        t: {n: v for n, v in own.items() if n in added or n not in ADDED}
        for t, own in tasks.items()
    }
    findings = Findings(make(kept, entrants=added or ["absent"], **options))
    return [*findings.tracks, *(board.main for board in findings.boards)]


@pytest.mark.parametrize("make", [record, benchmark])
def test_an_added_row_changes_no_letter_and_no_other_test(make):
    would_change = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        tasks = {"one": close_field(rng), "two": close_field(rng)}
        for alone, one, crowd in zip(
            rankings(tasks, [], make),
            rankings(tasks, ["ann"], make, focus="ann"),
            rankings(tasks, ADDED, make, focus=rng.choice(["bob", "p"])),
            strict=True,
        ):
            letters = [{n: r.standings[n].group for n in REFERENCES} for r in (alone, one, crowd)]
            assert letters[0] == letters[1] == letters[2]
            of_ann = [row for row in crowd.against_references if row["explainer"] == "ann"]
            assert of_ann == one.against_references == one.comparisons
            for first, second in combinations(map(crowd.standings.get, REFERENCES), 2):
                assert bool({*first.group} & {*second.group}) == (second.name in first.level_with)
            for row in crowd.comparisons:
                level = row["other"] in crowd.standings[row["explainer"]].level_with
                assert row["significant"] != level
            one_family = type(crowd)(crowd.scores, "fit", crowd.scale, crowd.methods).standings
            would_change += any(one_family[n].group != letters[0][n] for n in REFERENCES)
    assert would_change > 4, "One correction for all must give other letters, or nothing was shown."


def test_each_added_method_is_tested_against_each_reference_per_track():
    rng = np.random.default_rng(1)
    tracks = {"one": close_field(rng), "two": close_field(rng)}
    del tracks["two"]["bob"], tracks["two"]["p"]
    result = sb.Result(benchmark(tracks, ADDED, focus="ann"))
    tests = result.track_comparisons
    assert tests.groupby("track").size().to_dict() == {"one": 3 * 6, "two": 2 * 5}
    for (track, name), own in tests.groupby(["track", "explainer"]):
        for row in own.itertuples():
            gaps = tracks[track][name] - tracks[track][row.other]
            error = max(stats.sem(gaps.mean(axis=1)), stats.sem(gaps.ravel()))
            expected = gaps.mean(), *stats.t.interval(0.95, 9, gaps.mean(), error)
            assert (row.difference, row.low, row.high) == pytest.approx(expected)
            assert row.p == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 9))
        np.testing.assert_allclose(own.p_holm, holm(list(own.p)))
    assert result.tracks.tasks.eq(1).all()
    assert not result.tracks.partial.any()


def test_an_added_row_counts_the_references_that_it_beats_is_level_with_and_is_beaten_by():
    scores = noisy(10, top=0.9, same=0.6, low=0.3, lower=0.2, mine=0.6, yours=0.1, random=0.0)
    table = leaderboards.overview(Findings(benchmark({"one": scores}, ["mine", "yours"])))
    assert {name.text: cell.detail for name, cell in table.rows} == {
        "top": "a",
        "same": "b",
        "mine": "2/1/1",
        "low": "c",
        "lower": "d",
        "yours": "0/0/4",
    }
    assert "beats/is level with/is beaten by" in table.caption
