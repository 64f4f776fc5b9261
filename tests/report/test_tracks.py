"""The verdict of a benchmark whose tracks are one task each."""

import io

import pytest
from made_up import benchmark, noisy
from rich.console import Console

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.record import COLUMNS, Record
from saigbench.report import citing, terminal, verdict
from saigbench.scoring.sanity import PREFIX, WEIGHTS

FIELD = {"good": 0.8, "fair": 0.5, "poor": 0.3, "random": 0.1, "class-truth": 0.4}
SPENT = {"good": 60, "mine": 32}


def tracks(**mine):
    return {track: noisy(10, **FIELD, mine=mean) for track, mean in mine.items()}


def test_the_answer_is_a_line_per_track_and_then_one_table(tmp_path):
    scores = tracks(top=0.95, level=0.5, weak=0.35, unfit=0.0) | {"absent": noisy(10, **FIELD)}
    made = benchmark(scores, ["mine"], spent=SPENT)
    for unit in (each for each in made.manifest.units if each.task == "unfit"):
        unit.explainers[-1] = unit.explainers[-1].but(skipped="it needs images")
    result = sb.Result(made)
    printed = repr(result).splitlines()
    assert printed[:7] == [
        "mine is in places 1 to 3 by fit on 3 of 5 tracks",
        "Doubts: no check raised a warning.",
        "top: mine 0.95 [0.94, 0.96], place 1 of 4, 32 of 64 evaluations; beats every other "
        "method.",
        "level: mine 0.50 [0.49, 0.51], joint place 2 of 4, 32 of 128 evaluations; beaten by good; "
        "level with fair.",
        "weak: mine 0.35 [0.34, 0.36], place 3 of 4, 32 of 192 evaluations; beaten by good and "
        "fair; not shown to beat the class average.",
        "unfit: mine was skipped: it needs images.",
        "absent: mine was not run here.",
    ]
    assert printed[8] == "Suite s, test split (hash 0f)"
    assert [line.split() for line in printed[9:] if line.startswith(("explainer", "mine"))] == [
        ["explainer", *scores],
        ["mine", "0.95", "0.50", "0.35", "–", "–"],
    ]
    page = result.report(tmp_path / "report.html").read_text("utf-8")
    assert page.count('<table class="tracks">') == 1
    assert page.count('<table class="comparisons-') == 3
    assert "· net" not in page
    assert "split" not in result.tracks


def test_six_tracks_fit_80_columns_and_a_narrower_terminal_breaks_no_figure():
    names = ["images-cnn", "images-vit", "series", "sensors", "tables", "text"]
    scores = noisy(2, 4, **FIELD, **{"integrated-gradients": -0.25})
    findings = Findings(benchmark(dict.fromkeys(names, scores)))
    for width, pieces in ((80, 1), (60, 2)):
        terminal.show(Console(file=(text := io.StringIO()), width=width), findings)
        assert text.getvalue().count("\nintegrated-gradients") == pieces
        assert text.getvalue().count("-0.25") == 6


def test_the_tuning_split_names_each_tracks_best_options_within_the_budget():
    values = {f"mine:rows={rows}": rows for rows in (10, 50, 100)}
    means = dict(zip(values, (0.6, 0.7, 0.9), strict=True))
    about = {name: {"sweep": "mine", "swept": {"rows": rows}} for name, rows in values.items()}
    scores = dict.fromkeys(["small", "large"], noisy(3, **FIELD, **means))
    result = sb.Result(
        benchmark(scores, ["mine", *values], split="tune", about=about, spent=values)
    )
    printed = repr(result).splitlines()
    assert printed[0].startswith("Tuning split, not for citing: mine is in places 1 to 2")
    assert printed[2].startswith("small: mine 0.70 ")
    assert printed[3] == "  Best options of mine: rows=50, which scores 0.70."
    assert printed[5] == "  Best options of mine: rows=100, which scores 0.90."
    assert "Suite s, tuning split (hash 0f)" in printed
    assert list(result.sweeps.query("best").explainer) == ["mine:rows=50", "mine:rows=100"]
    assert set(result.track_comparisons.explainer) == {"mine"}
    assert set(result.tracks.split) == {"tune"}


@pytest.mark.parametrize(
    ("budget", "theirs"), [(None, ""), (100, "64 on one and 32 on two"), (128, "64 on one")]
)
def test_a_budget_above_that_of_the_references_is_a_warning(budget, theirs):
    findings = Findings(benchmark(tracks(one=0.9, two=0.9), ["mine"], spent=SPENT, budget=budget))
    said = (
        f"The budget here is {budget} model evaluations, but the reference methods were tuned and "
        f"run at a smaller one: {theirs}. That favours the added methods."
    )
    assert verdict.warnings(findings) == ([said] if theirs else [])
    for text in (terminal.as_text(findings), citing.set_up(findings, "markdown")):
        assert (said in text) == bool(theirs)


def test_the_sanity_checks_of_all_tracks_are_one_table():
    made = benchmark(tracks(one=0.9, two=0.5), ["mine"], sanity=True)
    own = made.tables["scores"].query("explainer == 'mine'")
    again = own.assign(value=0.5, variant=PREFIX + WEIGHTS)[COLUMNS["variants"]]
    printed = repr(sb.Result(Record(made.manifest, made.tables | {"variants": again})))
    (row,) = (line for line in printed.splitlines() if line.startswith("mine") and WEIGHTS in line)
    assert row.split()[-2:] == ["50%", "100%"]
    assert "a sanity check fails for mine" in printed
