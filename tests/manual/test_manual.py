"""The code in the README, the how-tos and the examples, run as it is written."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import finding, means

import saigbench as sb
from saigbench.explainers import EXPLAINERS
from saigbench.metrics import METRICS
from saigbench.models import MODELS
from saigbench.tasks import TASKS

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r'^```(python|sh|toml)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def shell(line, cli):
    program, *words = shlex.split(line, comments=True)
    if program == "pip":
        alone = ["--no-deps", "--no-build-isolation", "--no-index", "--target", "site"]
        subprocess.run([sys.executable, "-m", "pip", *words, *alone], check=True)
    elif program == "pytest":
        for name, test in runpy.run_path(words[0]).items():
            if name.startswith("test_"):
                test()
    elif Path("site").exists():
        variables = os.environ | {"PYTHONPATH": "site"}
        subprocess.run([sys.executable, "-m", program, *words], check=True, env=variables)
    else:
        assert program == "saigbench"
        cli(*words)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/how-to/*.md"))], ids=lambda path: path.stem
)
@pytest.mark.slow
def test_the_pages_code_runs_and_writes_a_report(cli, monkeypatch, page):
    monkeypatch.syspath_prepend(Path.cwd())
    blocks = BLOCK.findall(page.read_text())
    if page.name == "README.md":  # It borrows the model of the how-to on reviews.
        blocks.insert(0, BLOCK.findall((ROOT / "docs/how-to/review.md").read_text())[0])
    for language, title, code in blocks:
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                shell(line, cli)
    assert list(Path().rglob("report.html"))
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


def test_every_link_leads_to_a_file():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
