"""A run folder that commit 2e187fd wrote, with the tables that it showed in shown.json."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_scores

import saigbench as sb

HERE = Path(__file__).parent
RUN = ["run", "--task", "series:length=64", "--model", "released.models:net", "--samples", 12]
RUN += ["--explainer", "deeplift", "--explainer", "gradient", "--out", "old"]


@pytest.fixture
def old(cli):
    shutil.copytree(HERE / "format-1", "old")
    return sb.load("old")


def rows_of(explainer):
    return sb.load("old").scores.query("explainer == @explainer").assign(explainer="")


def test_it_shows_what_it_showed(old):
    for name, rows in json.loads((HERE / "shown.json").read_text()).items():
        # The verdict is worked out and worded as for a new folder.
        verdict = ["verdict", "text", "beats_floor", "beats_floor_on_each_model"]
        shown = pd.DataFrame(rows).drop(columns=verdict, errors="ignore")
        pd.testing.assert_frame_equal(getattr(old, name)[shown.columns], shown, check_dtype=False)


@pytest.mark.slow
def test_it_reports_exports_and_takes_a_score(cli, old):
    Path("old/tables/notes.md").write_text("mine")
    cli("report", "old")
    cli("export", "old", "--to", "sent")
    np.save("squares.npy", np.load("sent/inputs.npy") ** 2)
    cli("score", "old", "squares.npy", "--name", "again")
    assert_same_scores(rows_of("again"), rows_of("squares"))
    assert "again" in next(Path("old/tables").glob("*-leaderboard.md")).read_text()
    assert Path("old/tables/notes.md").read_text() == "mine"


@pytest.mark.slow
def test_a_new_run_keeps_the_attributions_that_were_imported(cli, old, no_gallery):
    before = rows_of("squares").query("metric == 'sim'")
    for _ in range(2):
        cli(*RUN)
        assert_same_scores(rows_of("squares").query("metric == 'sim'"), before)
