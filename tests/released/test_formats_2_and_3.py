"""A run, a review and a benchmark in each format, each with tables that it showed.

Commit 783b3e2 wrote those of format 2, and b541d30 those of format 3.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_scores
from sklearn.linear_model import LinearRegression

import saigbench as sb
from saigbench.record import COLUMNS, FORMAT

HERE = Path(__file__).parent


@pytest.fixture(params=["format-2", "format-3"])
def stored(request):
    return HERE / request.param


def rows_of(folder, explainer):
    return sb.load(folder).scores.query("explainer == @explainer").assign(explainer="")


def test_every_format_has_a_folder_here():
    formats = [json.loads(path.read_text())["format"] for path in HERE.rglob("run.json")]
    assert set(formats) == set(range(1, FORMAT + 1))


@pytest.mark.parametrize(
    "folder",
    sorted(path.parent for path in HERE.rglob("run.json")),
    ids=lambda path: path.relative_to(HERE).as_posix(),
)
def test_no_row_and_no_array_is_lost_in_opening(folder):
    record = sb.load(folder)._findings.record
    for name in COLUMNS:
        expected = pd.read_parquet(folder / f"{name}.parquet")
        assert record.tables[name].astype(object).equals(expected.astype(object)), name
    found = [array for arrays in record.gallery.values() for array in arrays.values()]
    with np.load(folder / "gallery.npz") as gallery:
        assert sorted(a.tobytes() for a in found) == sorted(a.tobytes() for a in gallery.values())


@pytest.mark.parametrize("name", ["run", "review", "benchmark"])
def test_it_shows_what_it_showed_also_once_it_is_saved_again(stored, name, tmp_path):
    old = sb.load(stored / name)
    old.save(tmp_path)
    shown = json.loads((stored / name / "shown.json").read_text())
    shown["summary"] = pd.read_csv(stored / name / "summary.csv")
    for result in (old, sb.load(tmp_path)):
        for table, rows in shown.items():
            expected = pd.DataFrame(rows).dropna(axis=1, how="all")
            found = getattr(result, table)[expected.columns]
            pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert json.loads((tmp_path / "run.json").read_text())["format"] == 3


def test_a_saved_review_still_judges_a_new_one(stored):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 4)), range(100, 140), list("abcd"))
    model = LinearRegression().fit(frame, frame @ [3, -2, 1, 0.1])
    explainers = {"ours": "occlusion", "occlusion": lambda model, inputs, targets: -inputs}
    result = sb.review(model, frame[:12], frame[20:], explainers, top=2)
    result.require("ours", no_worse_than=stored / "review")
    with pytest.raises(AssertionError, match="worse"):
        result.require("occlusion", no_worse_than=stored / "review")
    assert set(sb.load(stored / "review").scores["sample"]) == set(range(100, 112))


@pytest.mark.slow
def test_a_run_takes_an_explainer_and_a_score_and_keeps_its_scores(cli, stored, no_gallery):
    shutil.copytree(stored / "run", "old")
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
def test_a_new_benchmark_keeps_the_attributions_that_were_imported(cli, stored, no_gallery):
    shutil.copytree(stored / "benchmark", "old")
    before = rows_of("old", "elsewhere")
    sb.benchmark({"mine": "gradient"}, "v1", ["bird-table"], out="old")
    assert_same_scores(rows_of("old", "elsewhere"), before)
