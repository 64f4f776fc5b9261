"""The tables and figures for a paper, from scores whose outcome is known."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from made_up import noisy, record
from scipy import stats

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.report import drawing, figures, leaderboards, publish
from saigbench.run.plan.settings import read_config

MEANS = {"best": 0.8, "near": 0.79, "fair": 0.5, "poor": 0.1}


def findings(tasks, **options):
    """`tasks` gives each method's mean by task. The one model-free baseline scores 0.1."""
    return Findings(record({k: noisy(**v, random=0.1) for k, v in tasks.items()}, **options))


@pytest.fixture
def exported(monkeypatch):
    monkeypatch.setattr(publish, "_figures", lambda *given: ())
    return publish.for_a_paper


def test_the_papers_table_has_intervals_and_marks_only_what_is_significant():
    found = findings({"one": MEANS, "two": {"poor": 0.1}})
    table = leaderboards.for_a_paper("results", found.rankings, found.boards)
    assert table.header == ["explainer", "one · net", "two · net"]
    cells = {row[0].text: row[1:] for row in table.rows}
    marks = {name: (one.strong, one.mark) for name, (one, _) in cells.items()}
    assert marks == {
        "best": (True, "*"),
        "near": (False, "*†"),
        "fair": (False, "*"),
        "poor": (False, ""),
    }
    half = stats.t.ppf(0.975, 39) * stats.sem(found.rankings[0].scores["best"][0])
    assert (cells["best"][0].text, cells["best"][0].detail) == ("0.80", f"± {half:.2f}")
    assert not cells["poor"][1].strong  # Alone in its column, and no better than the baseline.
    assert "40 inputs; removal ground truth, in logits" in table.caption


def test_quality_is_drawn_against_the_costs_that_are_known():
    means = MEANS | {"名前": 0.3, "part-occlusion": 0.9}
    spent = {"best": 500, "near": 20, "名前": 2}
    figure = figures.quality_by_cost(findings({"one": means}, spent=spent).boards[0])
    points = {each.get_text(): each.xy for each in figure.axes[0].texts}
    expected = {name: (cost, means[name]) for name, cost in (spent | {"part-occlusion": 2}).items()}
    assert points == {name: pytest.approx(point) for name, point in expected.items()}
    assert drawing.encoded(figure, "pdf").startswith(b"%PDF")
    assert figures.quality_by_cost(findings({"one": MEANS}).boards[0]) is None


def test_warnings_travel_with_every_table_that_they_concern(exported):
    for name, text in exported(
        findings({"sound": MEANS, "shaky": MEANS}, accuracy={"shaky": 0.5})
    ).items():
        assert ("near chance" in text) == ("sound" not in name), name


@pytest.fixture
def wide(exported):
    names = {"ours": 0.8, r"$\alpha$ & 50% β-WWW_" * 3: 0.5, "[x]--y": -0.3}
    found = findings({f"task:rule=n{n}": names for n in range(7)}, latex={"ours": r"$\Phi_2$"})
    return exported(found, ["sim", "fit"])


def test_a_wide_table_continues_unscaled_and_only_a_latex_name_is_maths(wide):
    tex = wide["tables/results.tex"]
    assert "resizebox" not in tex
    assert tex.count(r"\label{tab:results}") == 1 < tex.count(r"\begin{table*}")
    assert tex.count(r"\textbf{0.80}") == 7 * 2
    assert r"{$\Phi_2$} &" in tex
    assert r"$\alpha$ &" not in tex
    assert r"\$\textbackslash{}alpha\$" in tex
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
