import csv
import shutil
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import linear, small_net

import saigbench as sb
from saigbench.report import gallery, publish

pytestmark = pytest.mark.slow
NAMES = ["<script>alert(1)</script>", "=1+1", "a_b & 50%", r"$\input{x}$ | ../up"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A saved run whose explainers, columns, classes and task all have awkward names."""
    folder, rng = tmp_path_factory.mktemp("hostile"), np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 4)), columns=NAMES).assign(
        y=rng.choice(NAMES[:2], 90)
    )
    task = sb.task("data", data=frame, label="y")
    task.name = NAMES[3]
    explainers = dict(zip(NAMES, ["lime", "rise", "occlusion", "gradient"], strict=True))
    sb.evaluate(task, linear([1, -2, 3, 4]), explainers, samples=12).save(folder)
    return folder


@pytest.mark.pictures
def test_names_stay_text_in_every_format(cli, hostile):
    cli("report", hostile)
    for page in ((hostile / "report.html").read_text(), sb.load(hostile)._repr_html_()):
        assert NAMES[0] not in page
        assert all(escape(name) in page for name in NAMES)
    with (hostile / "summary.csv").open() as stream:
        assert {"'=1+1", "a_b & 50%"} <= {row["explainer"] for row in csv.DictReader(stream)}
    assert set(NAMES) <= set(sb.load(hostile).scores.explainer)
    (tex,), (markdown,) = (hostile.glob(f"tables/*-leaderboard.{kind}") for kind in ("tex", "md"))
    assert tex.name == "1-input-x-up-lambda-leaderboard.tex"
    for expected in (
        r"a\_b \& 50\%",
        r"\textless{}script\textgreater{}",
        r"\$\textbackslash{}input\{x\}\$",
    ):
        assert expected in tex.read_text()
    assert "&lt;script&gt;" in markdown.read_text()
    assert {path.read_bytes()[:4] for path in hostile.glob("figures/*")} == {b"%PDF"}


@pytest.mark.pictures
def test_the_report_is_built_from_stored_results_alone(hostile, tmp_path):
    ignored = shutil.ignore_patterns("steps", "report.html")
    again = sb.load(shutil.copytree(hostile, tmp_path / "copy", ignore=ignored))
    assert again.report(tmp_path / "r.html").read_text() == (hostile / "report.html").read_text()


def test_a_new_run_replaces_the_tables_of_the_last_and_keeps_the_users(cli, monkeypatch):
    monkeypatch.setattr(publish, "_figures", lambda findings: ())
    small = ["--samples", 3, "--train-size", 200, "--explainer", "gradient", "--out", "out"]
    cli("run", "--task", "table:step=zero", *small)
    cli("report", "out")
    Path("out/tables/1-notes.md").write_text("mine")
    cli("run", "--task", "table", *small)
    assert not list(Path("out").glob("*/*step-zero*"))
    assert Path("out/tables/1-table-mlp-leaderboard.tex").exists()
    assert Path("out/tables/1-notes.md").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser_tables_sort_and_nothing_is_fetched(hostile):
    from playwright.sync_api import sync_playwright

    events, address = [], (hostile / "report.html").as_uri()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: request.url != address and events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.goto(address)
        assert not page.locator("table:visible, img:visible").count()
        assert page.locator("#answer .chart circle:visible").count() == 3  # One is skipped.
        page.evaluate("document.querySelectorAll('.fold').forEach(each => each.open = true)")
        table, kl = (
            page.locator("table.leaderboard"),
            sb.load(hostile).summary.query("metric == 'kl'"),
        )
        best_first = [
            name for name in kl.dropna(subset="mean").sort_values("mean").explainer if name in NAMES
        ]
        for expected in (best_first, best_first[::-1]):
            table.get_by_text("kl ↓").click()
            assert table.locator(".methods td:first-child").all_inner_texts() == expected
        assert (
            page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 4
        )
        page.set_viewport_size({"width": 380, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 380
    assert events == []


@pytest.mark.parametrize("shown", [True, False])
def test_a_page_says_whether_it_shows_inputs_and_draws_what_is_left(shown, tmp_path):
    task = sb.task("series", length=64)
    result = sb.evaluate(task, small_net(task), ["gradient"], samples=3, show_inputs=shown)
    assert ('id="inputs"' in result.report(tmp_path / "report.html").read_text()) == shown
    (board,) = result._findings.boards
    _, figure = next(gallery.pictures(board, gallery.examples(board)))
    titles = [each.get_title().split("\n")[0] for each in figure.axes[:-1]]
    assert titles == ["input", "ground truth", "gradient"][not shown :]
