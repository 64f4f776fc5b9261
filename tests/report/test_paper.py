"""What a result says in plain words and in a paper's table, from scores whose outcome is known."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.core.layout import Layout
from saigbench.record import (
    COLUMNS,
    ExplainerRecord,
    Manifest,
    MetricRecord,
    Record,
    UnitRecord,
)
from saigbench.report import answer, paper, publish, rankings
from saigbench.report.lettering import Lettering, wrapped
from saigbench.run.plan.settings import read_config, validated

METRICS = ["effect_rank", "part_rank", "part_rank_mean", "sim"]
MEANS = {"best": 0.8, "near": 0.79, "fair": 0.5, "poor": 0.1}
NOISE = np.random.default_rng(0).normal(0, 0.08, (5, 30))
NOISE -= NOISE.mean(axis=1, keepdims=True)


def findings(tasks, latex=None, **settings):
    """`tasks` gives each method's mean by task. The one blind control scores 0.1."""
    rows, units = [], []
    for task, means in tasks.items():
        for noise, (name, mean) in zip(NOISE, (means | {"random": 0.1}).items(), strict=False):
            rows += [
                (task, "net", 0, sample, name, metric, mean + each, "ok")
                for sample, each in enumerate(noise)
                for metric in METRICS
            ]
        about = {"components": ["a"], "classes": ["0", "1"], "samples": 30, "output": "logit"}
        units.append(
            UnitRecord(
                **{"task": task, "model": "net", "seed": 0, "layout": Layout("table", (1,))},
                **about,
                figures={"accuracy": 0.5 if task == "shaky" else 1.0},
                explainers=[ExplainerRecord(name=name, method=name) for name in means],
            )
        )
    manifest = Manifest(
        settings=validated(settings).model_dump(),
        libraries={},
        metrics=dict.fromkeys(METRICS, MetricRecord(best=1, worst=-1)),
        latex=latex or {},
        units=units,
    )
    tables = {name: pd.DataFrame(columns=columns) for name, columns in COLUMNS.items()}
    tables["scores"] = pd.DataFrame(rows, columns=COLUMNS["scores"])
    return Findings(Record(manifest, tables))


@pytest.fixture
def exported(monkeypatch):
    monkeypatch.setattr(publish, "_figures", lambda *given: ())
    monkeypatch.setattr(publish.figures, "lettering", lambda found: Lettering([]))
    return publish.for_a_paper


def opening(found):
    main = rankings.main(found)
    return answer.headline(found, main), [text for _, text in answer.sentences(found, main)]


def test_the_papers_table_has_intervals_and_marks_only_what_is_significant():
    table = paper.results(findings({"one": MEANS, "two": {"poor": 0.1}}), ["effect_rank"])
    assert table.header == ["explainer", "one · net", "two · net"]
    cells = {row[0].text: row[1:] for row in table.rows}
    marks = {name: (one.strong, one.mark) for name, (one, _) in cells.items()}
    assert marks == {
        "best": (True, "*"),
        "near": (False, "*†"),
        "fair": (False, "*"),
        "poor": (False, ""),
    }
    half = stats.t.ppf(0.975, 29) * stats.sem(NOISE[0])
    assert (cells["best"][0].text, cells["best"][0].detail) == ("0.80", f"± {half:.2f}")
    assert not cells["poor"][1].strong  # Alone in its column, and no better than the floor.
    assert "30 inputs; removal truth on the logit" in table.caption


def test_the_opening_claims_no_more_than_the_tests():
    headline, (sentence,) = opening(findings({"one": MEANS}))
    assert headline == "best scores best"
    assert "but near is too close to call. 1 of the 4 methods does not clearly beat" in sentence
    assert opening(findings({"one": {"poor": 0.11}}))[0].startswith("No method clearly beats")
    split = {"one": MEANS, "two": MEANS | {"best": 0.3}}
    assert opening(findings(split))[0] == "No one method is best on all 2 tasks"
    assert opening(findings(split | {"three": MEANS}))[0] == "best is best on 2 of 3 tasks"
    headline, (sentence,) = opening(findings({"one": MEANS}, focus="fair"))
    assert headline == "fair is in place 3 of 4"
    assert "It is clearly behind best and near. It is clearly ahead of poor." in sentence


def test_warnings_travel_with_every_table_that_they_concern(exported):
    for name, text in exported(findings({"sound": MEANS, "shaky": MEANS})).items():
        assert ("near chance" in text) == ("sound" not in name), name


@pytest.fixture
def wide(exported):
    names = {"ours": 0.8, r"$\alpha$ & 50% β-WWW_" * 3: 0.5, "[x]--y": -0.3}
    found = findings({f"task:rule=n{n}": names for n in range(7)}, {"ours": r"$\Phi_2$"})
    return exported(found, ["sim", "effect_rank"])


def test_a_wide_table_continues_unscaled_and_only_a_latex_name_is_maths(wide):
    tex = wide["tables/results.tex"]
    assert "resizebox" not in tex
    assert tex.count(r"\label{tab:results}") == 1 < tex.count(r"\begin{table*}")
    assert tex.count(r"\textbf{0.80}") == 7 * 2
    assert r"{$\Phi_2$} &" in tex
    assert r"$\alpha$" not in tex
    assert "| ours |" in wide["tables/results.md"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_tex_sets_the_tables_within_the_page(wide, tmp_path):
    body = "\n\\clearpage\n".join(text for name, text in wide.items() if name.endswith(".tex"))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert not re.findall(r"^!.*|Overfull.*|Float too large", done.stdout, re.MULTILINE)
    assert done.returncode == 0


@pytest.mark.parametrize("spelled", ['"$\\beta$"', "'$x'", "'50%'"])
def test_a_latex_name_that_cannot_compile_is_refused(tmp_path, spelled):
    (path := tmp_path / "study.toml").write_text(f'explainer = {{name="lime", latex={spelled}}}')
    with pytest.raises(sb.InputError, match="latex = "):
        read_config(path)


@pytest.mark.slow
def test_the_chosen_metrics_and_latex_names_outlast_an_added_method(cli, exported):
    Path("study.toml").write_text(
        "tasks = [{name='table', latex='$T$'}]\nexplainers = [{name='gradient', latex='$g$'}]"
    )
    cli("run", "study.toml", "--samples", 4, "--train-size", 200)
    assert "kl" in cli("report", "saigbench-run", "--metric", "kll", code=2)
    cli("report", "saigbench-run", "--metric", "kl", "--metric", "sim")
    cli("run", "--add", "--explainer", "occlusion")
    tex = Path("saigbench-run/tables/results.tex").read_text()
    assert all(each in tex for each in ("{$T$}", "{$g$}", "occlusion", "kl", "sim"))
    assert "effect" not in tex.partition(r"\bottomrule")[0]


def test_wrapping_loses_no_letter():
    rng = np.random.default_rng(0)
    for _ in range(200):
        name, most = "".join(rng.choice(list("abc_ :-"), rng.integers(60))), rng.integers(1, 20)
        lines = wrapped(name, most)
        assert "".join(lines).replace(" ", "") == name.replace(" ", "")
        assert max(map(len, lines)) <= most


def test_a_name_that_no_font_has_gets_a_number_and_one_note():
    unassigned = "x\u0378"
    letters = Lettering(["größe", unassigned, unassigned])
    assert [letters(name, 20) for name in ("größe", unassigned)] == ["größe", "name 1"]
    assert letters.note.count(f"name 1 for {unassigned}") == 1
    assert not Lettering(["größe"]).note
