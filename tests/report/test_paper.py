"""The tables and figures for a paper, from scores whose outcome is known."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from made_up import benchmark, noisy, record
from scipy import stats

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.report import costs, drawing, leaderboards, publish
from saigbench.run.plan.settings import read_config

MEANS = {"best": 0.8, "near": 0.79, "fair": 0.5, "poor": 0.1}


def findings(tasks, **options):
    """`tasks` gives each method's mean by task. The one model-free baseline scores 0.1."""
    return Findings(record({k: noisy(**v, random=0.1) for k, v in tasks.items()}, **options))


def without_figures(*given):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "_figures", lambda findings: ())
        return publish.for_a_paper(*given)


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
    assert (cells["best"][0].text, cells["best"][0].detail) == ("0.80", f"±{half:.2f}")
    assert not cells["poor"][1].strong  # Alone in its column, and no better than the baseline.
    assert "40 inputs; removal ground truth, in logits" in table.caption


def drawn(axes):
    return {line.get_label(): line.get_xydata().round(6).tolist() for line in axes.lines}


def test_quality_is_drawn_against_the_costs_that_are_known():
    means = MEANS | {"_名前": 0.3, "part-occlusion": 0.9}
    spent = {"best": 500, "near": 20, "_名前": 2}
    figure = costs.quality_by_cost(findings({"one": means}, spent=spent))
    points = {n: [[cost, means[n]]] for n, cost in (spent | {"part-occlusion": 2}).items()}
    assert drawn(figure.axes[0]) == points | {"model-free baseline": [[0, 0.1], [1, 0.1]]}
    above, below = figure.subfigs
    assert above.get_supxlabel().endswith("(unknown or zero for fair and poor)")
    assert {each.get_text() for each in below.legends[0].texts} == set(drawn(figure.axes[0]))
    assert drawing.encoded(figure, "pdf").startswith(b"%PDF")
    assert costs.quality_by_cost(findings({"one": MEANS})) is None


def test_each_track_has_a_panel_with_the_references_curves_and_its_own_budget():
    scores = noisy(3, lime=0.6, mine=0.7, random=0.1, **{"class-truth": 0.3})
    tracks = {"one": scores, "two": {k: v for k, v in scores.items() if k != "mine"}}
    made = benchmark(tracks, ["mine"], spent={"lime": 60, "mine": 8}, split="tune")
    figure = costs.quality_by_cost(Findings(made))
    one, two = map(drawn, figure.axes)
    assert (one["lime"], one["mine"]) == ([[15, 0.5], [60, 0.6]], [[8, 0.7]])
    assert (one["budget"][0][0], two["budget"][0][0], one["class average"][0][1]) == (64, 128, 0.3)
    assert "mine" not in two
    assert (figure.axes[0].get_xscale(), figure.get_figwidth()) == ("log", 6.5)
    assert "Tuning split" in figure.get_suptitle()


def test_warnings_travel_with_every_table_that_they_concern():
    found = findings({"sound": MEANS, "shaky": MEANS}, accuracy={"shaky": 0.5})
    for name, text in without_figures(found).items():
        assert ("near chance" in text) == ("sound" not in name), name


def test_every_file_of_the_tuning_split_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(publish, "_figures", lambda findings: ())
    made = benchmark({"one": noisy(3, **MEANS, random=0.1)}, ["fair"], split="tune")
    sb.Result(made).save(tmp_path, paper=True)
    texts = [
        *tmp_path.glob("tables/*.tex"),
        *tmp_path.glob("tables/*.md"),
        tmp_path / "report.html",
    ]
    assert tmp_path / "tables" / "comparisons-one.tex" in texts
    assert [path.name for path in texts if "the tuning split" not in path.read_text("utf-8")] == []
    for name in ("summary.csv", "tables/comparisons.csv"):
        assert set(pd.read_csv(tmp_path / name).split) == {"tune"}


@pytest.fixture(scope="module")
def wide():
    names = {"ours": 0.8, r"$\alpha$ & 50% β-WWW_" * 3: 0.5, "[x]--y": -0.3}
    found = findings({f"task:rule=n{n}": names for n in range(5)}, latex={"ours": r"$\Phi_2$"})
    return without_figures(found, ["sim", "fit"])


@pytest.fixture(scope="module")
def largest():
    """Seven tracks, with as many rows as a suite has. The methods of a track are too close to
    tell apart, so their cells have every mark."""
    tracks = ["images-cnn", "images-vit", "series", "sensors", "tables", "text", "pretrained-cnn"]
    names = ["integrated-gradients", *(f"method-{n}" for n in range(27))]
    scores = {
        track: noisy(10, 4, **dict.fromkeys(names[n::7], 0.8), my_way=0.8, random=-0.1, retest=0.9)
        for n, track in enumerate(tracks)
    }
    made = benchmark(scores, ["my_way"], spent=dict.fromkeys(names, 60))
    return without_figures(Findings(made.but(libraries={"saigbench": "9.9"})))


def test_a_wide_table_continues_unscaled_and_only_a_latex_name_is_maths(wide):
    tex = wide["tables/results.tex"]
    assert "resizebox" not in tex
    assert tex.count(r"\label{tab:results}") == 1 < tex.count(r"\begin{table*}")
    assert tex.count(r"\textbf{0.80}") == 5 * 2
    assert r"{$\Phi_2$} &" in tex
    assert r"$\alpha$ &" not in tex
    assert r"\$\textbackslash{}alpha\$" in tex
    assert "| ours |" in wide["tables/results.md"]


def test_seven_tracks_are_one_table_and_so_are_a_studys_seven_tasks(largest):
    study = without_figures(findings({f"task:rule=n{n}": MEANS for n in range(7)}))
    for tex in (largest["tables/results.tex"], study["tables/results.tex"]):
        shares = re.findall(r"dimexpr([\d.]+)", tex)
        assert (tex.count(r"\begin{table*}"), len(shares)) == (1, 8)
        assert sum(map(float, shares)) <= 1
    rows = largest["tables/results.md"].splitlines()
    assert sum(row.startswith("| method-") for row in rows) == 27
    assert "| budget | 64 | 128 | 192 | 256 | 320 | 384 | 448 |" in rows
    assert not [name for name in largest if "results-" in name or "track-" in name]


def test_a_studys_leaderboard_is_one_table():
    scores = noisy(3, **MEANS, **{"integrated-gradients": -0.3, "class-truth": 0.4}, random=0.1)
    files = without_figures(Findings(record({"one": scores}, spent={"best": 2000})))
    assert files["tables/1-one-net-leaderboard.tex"].count(r"\begin{table*}") == 1


def test_tracks_of_several_tasks_have_one_table_too_in_the_chosen_metric():
    found = findings({"one": MEANS, "two": MEANS | {"best": 0.6}}, entrants=["fair"])
    files = without_figures(found, ["sim"])
    assert "| explainer | all track |" in files["tables/results.md"]
    assert "| best | 0.70 " in files["tables/results.md"]
    assert "Mean sim" in files["tables/results.md"]
    assert "| one · net | two · net |" in files["tables/results-all.md"]
    assert "The all track has one (1 net models, 40 inputs each) and" in files["tables/setup.md"]


def test_the_set_up_states_the_facts_and_cites_what_the_citation_file_does(largest):
    tex, bib = largest["tables/setup.tex"], largest["tables/saigbench.bib"]
    assert r"We score my\_way on the test split of the suite s (hash 0f)." in tex
    assert "text (10 net models, 4 inputs each, budget 384)" in tex
    assert all(each in tex for each in ("The score, fit,", "Holm's", r"95\%"))
    assert "95%" in largest["tables/setup.md"]
    assert re.findall(r"cite\{(\w+)", tex) == re.findall(r"@misc\{(\w+)", bib)
    assert "version 9.9, suite s (hash 0f)" in bib
    cited = (Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8")
    for field, text in re.findall(r"(author|title|year|url) = (.*?),?\n", bib):
        plain = re.sub("[{}]", "", text.replace(r"\'o", "ó"))
        assert all(f": {each}\n" in cited for each in plain.split(" and ")), field


def compiled(folder, style, body):
    """TeX's complaints."""
    start = rf"\documentclass[{style}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return re.findall(r"Overfull.*|Float too large", done.stdout)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_tex_sets_the_tables_within_the_page(wide, largest, tmp_path):
    for style, files in (("onecolumn", wide), ("twocolumn", largest)):
        body = "\n\\clearpage\n".join(text for name, text in files.items() if name.endswith(".tex"))
        assert not compiled(tmp_path, style, body)
    (tmp_path / "cited.bib").write_text(largest["tables/saigbench.bib"])
    cites = largest["tables/setup.tex"] + r"\bibliographystyle{plain}\bibliography{cited}"
    assert not compiled(tmp_path, "twocolumn", cites)
    done = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True, check=True)
    assert b"Warning" not in done.stdout
    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == 2


@pytest.mark.parametrize("spelled", ['"$\\beta$"', "'$x'", "'50%'"])
def test_a_latex_name_that_cannot_compile_is_refused(tmp_path, spelled):
    (path := tmp_path / "study.toml").write_text(f'explainer = {{name="lime", latex={spelled}}}')
    with pytest.raises(sb.InputError, match="latex = "):
        read_config(path)


@pytest.mark.slow
def test_the_chosen_metrics_and_latex_names_outlast_an_added_method(cli, monkeypatch):
    monkeypatch.setattr(publish, "_figures", lambda findings: ())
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


@pytest.mark.parametrize(
    ("metric", "named"),
    [("effect_fit", []), ("part_rank", ["sign=abs"]), ("sim", ["sign=abs", "spread=copy"])],
)
def test_a_caption_names_only_the_conventions_that_move_its_metric(metric, named):
    boards = sb.load(Path(__file__).parents[1] / "released/format-3/run")._findings.boards
    assert re.findall(r"\w+=\w+", leaderboards.scope(boards, [metric])) == named
