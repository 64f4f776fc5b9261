"""The code in the manual and the examples, run as it is written, and the manual's links."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import finding, means

import saigbench as sb
from saigbench.core.catalogue import Catalogue
from saigbench.explainers import EXPLAINERS
from saigbench.metrics import METRICS
from saigbench.models import MODELS
from saigbench.tasks import TASKS

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r'^```(python|sh|toml)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text())]


def shell(line, cli, monkeypatch):
    program, *words = shlex.split(line, comments=True)
    if program == "pip":
        alone = ["--no-deps", "--no-build-isolation", "--no-index", "--target", "site"]
        subprocess.run([sys.executable, "-m", "pip", *words, *alone], check=True)
        # A new process would find the package's entry points, and take seconds to start.
        monkeypatch.syspath_prepend(Path("site").absolute())
        for each in (TASKS, MODELS, EXPLAINERS, METRICS):
            monkeypatch.setitem(vars(each), "entries", Catalogue(each.kind, each.built_in).entries)
    else:
        assert program == "saigbench"
        cli(*words)


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda path: path.stem)
@pytest.mark.slow
def test_the_pages_code_runs_and_shows_something(cli, capsys, monkeypatch, page):
    monkeypatch.syspath_prepend(Path.cwd())
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                shell(line, cli, monkeypatch)
    written = [*Path().rglob("report.html"), *Path().glob("*.png")]
    assert written or "effect_fit" in capsys.readouterr().out
    for manifest in Path().rglob("run.json"):
        scores = sb.load(manifest.parent).scores.query("explainer != 'uniform'")  # No answer.
        assert scores.status.eq("failed").mean() < 0.01


@pytest.mark.slow
def test_the_real_tree_explainer_is_scored_in_fifteen_lines():
    example = ROOT / "examples" / "tree_shap.py"
    result = runpy.run_path(example)["result"]
    assert len(example.read_text().splitlines()) <= 15
    assert finding(result, "signal").value < 0.2
    assert set(result.scores.query("explainer == 'tree_shap'").status) <= {
        "ok",
        "undefined",
        "skipped",
    }
    assert means(result, "sim")["tree_shap"] > means(result, "sim")["random"]


@pytest.mark.parametrize(
    ("catalogue", "page"),
    [(TASKS, "tasks"), (MODELS, "models"), (EXPLAINERS, "explainers"), (METRICS, "metrics")],
)
def test_every_built_in_is_in_the_manual(catalogue, page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    assert [name for name in catalogue.built_in if f"`{name}`" not in text] == []


def test_the_api_page_is_up_to_date():
    drawn = runpy.run_path(ROOT / "docs/draw_api.py")["page"]()
    assert (ROOT / "docs/api.md").read_text() == drawn, "Run make api."
    assert [name for name in sb.__all__ if f"`sb.{name}" not in drawn] == []


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def broken_links(page):
    """Images are links too."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_link_leads_to_a_file_and_a_heading():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_a_missing_file_heading_or_image_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `sim` score, again\n```\n# a comment\n```\n"
        "[a](#the-sim-score-again) [b](page.md#the-sim-score-again) [c](https://example.org/#x)\n"
        "[d](gone.md) [e](page.md#gone) [f](#a-comment) ![g](gone.png)\n"
    )
    assert list(broken_links(page)) == ["gone.md", "page.md#gone", "#a-comment", "gone.png"]
