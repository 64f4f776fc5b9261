"""A run, a review and a benchmark that commit 783b3e2 wrote, each with tables that it showed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_scores
from sklearn.linear_model import LinearRegression

import saigbench as sb

HERE = Path(__file__).parent / "format-2"


def rows_of(folder, explainer):
    return sb.load(folder).scores.query("explainer == @explainer").assign(explainer="")


@pytest.mark.parametrize("name", ["run", "review", "benchmark"])
def test_it_shows_what_it_showed_also_once_it_is_saved_again(name, tmp_path):
    old = sb.load(HERE / name)
    old.save(tmp_path)
    shown = json.loads((HERE / name / "shown.json").read_text())
    shown["summary"] = pd.read_csv(HERE / name / "summary.csv")
    for result in (old, sb.load(tmp_path)):
        for table, rows in shown.items():
            expected = pd.DataFrame(rows).dropna(axis=1, how="all")
            found = getattr(result, table)[expected.columns]
            pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert json.loads((tmp_path / "run.json").read_text())["format"] == 3


def test_a_saved_review_still_judges_a_new_one():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 4)), range(100, 140), list("abcd"))
    model = LinearRegression().fit(frame, frame @ [3, -2, 1, 0.1])
    explainers = {"ours": "occlusion", "occlusion": lambda model, inputs, targets: -inputs}
    result = sb.review(model, frame[:12], frame[20:], explainers, top=2)
    result.require("ours", no_worse_than=HERE / "review")
    with pytest.raises(AssertionError, match="worse"):
        result.require("occlusion", no_worse_than=HERE / "review")
    assert set(sb.load(HERE / "review").scores["sample"]) == set(range(100, 112))


@pytest.mark.slow
def test_a_run_takes_an_explainer_and_a_score_and_keeps_its_scores(cli):
    shutil.copytree(HERE / "run", "old")
    before = sb.load("old").scores
    cli("run", "--add", "--explainer", "gradient:as=again", "--out", "old")
    np.save("same.npy", np.tile([3.0, 1, 2], (6, 1)))
    cli("score", "old", "same.npy", "--name", "later")
    assert_same_scores(
        sb.load("old").scores.query("explainer not in ['again', 'later']"), before, 0
    )
    assert_same_scores(rows_of("old", "later"), rows_of("old", "elsewhere"))
    assert_same_scores(rows_of("old", "again"), rows_of("old", "gradient"))


@pytest.mark.slow
def test_a_new_benchmark_keeps_the_attributions_that_were_imported(cli):
    shutil.copytree(HERE / "benchmark", "old")
    before = rows_of("old", "elsewhere")
    sb.benchmark({"mine": "gradient"}, "v1", ["bird-table"], out="old")
    assert_same_scores(rows_of("old", "elsewhere"), before)
