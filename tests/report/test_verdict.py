"""Each kind of sentence is pinned here, once. Other tests assert values."""

import re
import string

import numpy as np
import pytest
from made_up import FAILED, noisy, record, result

import saigbench as sb
from saigbench.analysis.audit import Check
from saigbench.analysis.findings import Findings
from saigbench.report import checks, doubts, leaderboards, verdict

FIELD = {"good": 0.8, "near": 0.79, "fair": 0.5, "poor": 0.1, "random": 0.2}


def lines(scores, **options):
    findings = Findings(record({"one": scores}, **options))
    return verdict.answer(findings.rankings[0], findings.own)


def headline(tasks, **options):
    return verdict.headline(Findings(record({k: noisy(**v) for k, v in tasks.items()}, **options)))


def test_the_answer_gives_the_best_methods_figure_place_and_rivals():
    assert lines(noisy(**FIELD, **{"class-truth": 0.6})) == [
        "good scores 0.80 [0.77, 0.83] on fit, in place 1 of 4. It beats the model-free baselines "
        "(0.20) and the class average (0.60).",
        "It beats fair and poor. It cannot be told apart from near.",
    ]


def test_the_answer_is_about_the_focus_however_it_fares():
    first, second = lines(noisy(**FIELD, **{"class-map": 0.9}), focus="fair")
    assert first.endswith("(0.20), but not the class average (0.90).")
    assert second == "It beats poor. It is beaten by good and near."
    assert lines(noisy(**FIELD), focus="poor")[0].endswith(
        "is not shown to beat the model-free baselines (0.20)."
    )


def test_no_method_is_named_where_none_beats_the_baselines():
    assert lines(noisy(poor=0.1, awful=-0.6, random=0.0, contrast=0.3)) == [
        "No method is shown to beat the model-free baselines (0.30) on fit. "
        "The highest score is 0.10."
    ]


def test_a_lead_on_each_model_is_not_passed_off_as_a_lead_on_all():
    uneven = np.array([[0.85], [0.2]])
    assert lines(noisy(2, 200, good=0.9, uneven=uneven, random=0.0))[1] == (
        "It cannot be told apart from uneven. On each of these 2 models, though, it beats uneven."
    )
    no_winner = lines(noisy(2, 200, uneven=uneven, poor=0.0, random=0.0))
    assert "uneven did, but they are too few" in no_winner[1]


def test_a_method_without_a_place_is_told_why():
    scores = noisy(**FIELD) | {"dead": np.full((1, 40), FAILED)}
    assert lines(scores, focus="dead")[0].endswith("has no place: it failed on every input.")
    assert "dead" not in " ".join(lines(scores))


def test_the_headline_counts_the_rankings_that_a_method_wins():
    split = {"one": FIELD, "two": FIELD | {"good": 0.3}}
    assert headline({"one": FIELD}) == "good scores best"
    assert headline(split) == "No one method is best on both tasks"
    assert headline(split | {"three": FIELD}) == "good scores best on 2 of 3 tasks"
    assert headline({"one": FIELD}, focus="fair") == "fair is in place 3 of 4"
    assert headline({"one": {"poor": 0.1, "random": 0.1}}).startswith("No method is shown")


def test_a_tie_is_named_in_the_headline_and_in_the_answer():
    tied = noisy(**FIELD)
    tied = {"copy": tied["good"]} | tied
    findings = Findings(record({"one": tied, "two": noisy(**FIELD)}))
    assert verdict.headline(findings) == "good scores best on both tasks, alone or in a tie"
    assert "in joint place 1 of 5 with good." in verdict.answers(findings)["one · net"][0]


def test_a_review_crowns_one_method_in_every_form_and_never_a_reference():
    rows, weights = np.random.default_rng(0).normal(size=(70, 5)), np.arange(1.0, 6)

    def rough(model, inputs, targets, background):
        return (inputs - background.mean(axis=0)) * weights**0.7

    given = lambda x: x @ weights, rows[:60], rows[60:], ["occlusion", rough]
    found = sb.review(*given, target="value", top=2)
    findings = found._findings
    assert verdict.headline(findings) == "rough scores best on both questions"
    for first, second in verdict.answers(findings).values():
        assert re.match(r"rough is right on \d+% \[\d+, \d+\] of the inputs", first)
        assert second == "occlusion computes this ground truth, and has no place."
    paper = leaderboards.for_a_paper("results", findings.rankings, findings.boards)
    for table in (leaderboards.overview(findings), paper):
        assert [row[0].text for row in table.rows if row[1].strong] == ["rough"]


def test_a_tracks_answer_and_doubts_come_in_the_first_five_lines():
    mine = {"one": 0.9, "two": 0.2, "three": 0.9}
    tasks = {task: noisy(5, **FIELD, mine=mean) for task, mean in mine.items()}
    tasks["one"] |= noisy(5, some=0.7)
    printed = repr(sb.Result(record(tasks, entrants=["mine", "some"], focus="mine"))).splitlines()
    assert printed[0].startswith("all track: mine scores 0.67 ")
    assert "place 3 of 5" in printed[0]
    assert printed[1] == "  It beats fair and poor. It is beaten by good and near."
    assert printed[2] == "  some fits 1 of the 3 tasks, so it has no overall figure."
    assert printed[3] == "  It is in place 4 of 6 on one."
    assert (
        printed[4]
        == "Doubts: mine is not shown to beat the model-free baselines (on 1 of 3 tasks)."
    )


def test_with_many_rankings_the_doubts_still_come_first():
    tasks = {name: noisy(**FIELD) for name in "abcd"}
    printed = repr(sb.Result(record(tasks, accuracy={"c": 0.5}))).splitlines()
    assert printed[:2] == [
        "good scores best on all 4 tasks",
        "Doubts: the model is near chance (on 1 of 4 tasks).",
    ]


@pytest.mark.parametrize("entrants", [None, ["dead"]])
def test_a_result_in_which_nothing_answered_can_be_shown(entrants, tmp_path):
    scores = noisy(random=0.0) | {"dead": np.full((1, 40), FAILED)}
    found = result(scores, entrants=entrants, focus="dead")
    for shown in (repr(found), found._repr_html_(), found.report(tmp_path / "r.html").read_text()):
        assert "it failed on every input" in shown
    assert found._findings.unranked == ["dead"]


def test_the_api_warns_of_a_method_over_the_budget():
    findings = Findings(record({"one": noisy(**FIELD)}, spent={"good": 2000}, budget=1000))
    assert verdict.warnings(findings) == [
        "good spent 2,000 model evaluations per input, and the budget is 1,000. It keeps its "
        "score, and has no place in the ranking."
    ]


def test_a_sentence_on_an_unknown_fact_is_left_out_and_advice_comes_with_a_warning():
    said = checks.text(Check("redundancy", 0.5, True, {"rank": None, "error": 0.1}))
    assert said == (
        "Removal and Shapley ground truth share 50% of their mass. The Shapley values are sampled, "
        "with a standard error of 10%. Parts are redundant, so single removals miss what they do "
        "together."
    )


def test_the_count_of_correlated_pairs_is_the_true_one():
    pairs = [(f"x{number}", "y", 0.9) for number in range(66)]
    assert "(66 pairs in all)" in checks.text(Check("correlation", facts={"pairs": pairs}))


def test_a_gist_needs_no_fact_but_the_methods():
    gists = (string.Formatter().parse(each.gist) for each in checks.WORDINGS.values())
    assert {field for gist in gists for _, field, _, _ in gist} == {None, "methods"}


def test_a_review_of_texts_speaks_of_parts_and_keeps_reasons_that_cannot_be_scored():
    def model(texts):
        return np.array([len(text.split()) + 0.5 for text in texts])

    found = sb.review(model, ["a b", "c d"], None, ["occlusion"], target="value", top=1)
    assert found.scores.query("metric == 'top_set'").value.isna().all()
    assert list(found.reasons.part) == list("abcd")
    assert "if this one part is removed" in repr(found)
    assert "this one value" not in found._repr_html_()
    assert "one model" not in [each.check.kind for each in doubts.of(found._findings)]
