"""The interval, the report that is filed, and images from files."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import saigbench as sb
from saigbench.analysis.ranking import Ranking
from saigbench.core.layout import Layout
from saigbench.core.problem import Problem
from saigbench.metrics.reasons import top_metrics, top_set
from saigbench.record import MetricRecord
from saigbench.scoring import resampling
from saigbench.scoring.score import Answer

DATA = pd.DataFrame(np.random.default_rng(4).lognormal(size=(230, 5)), columns=list("abcde"))


def total(rows):
    return rows.sum(axis=1)


def review(model=total, **options):
    stored = {"sent": DATA[:30] - DATA[30:].mean(), "raw": DATA[:30] * [5, 4, 3, 2, 1]}
    return sb.review(model, DATA[:30], DATA[30:], stored, target="value", top=2, **options)


def text_of(page):
    return html.unescape(re.sub(r"<[^>]+>", " ", page.read_text().partition("<body>")[2]))


def covered(rng, noise):
    """Whether the interval from 40 background rows holds the rate that all 400 give."""
    rows, whole = rng.lognormal(0, 0.7, (60, 6)), rng.lognormal(0, 0.7, (400, 6))
    slopes = 1 + 0.3 * np.tanh(np.roll(rows, 1, axis=1) - 1)
    truth, drops = slopes * (rows - whole.mean(axis=0)), slopes * (rows - whole[:40, None])
    said, masks = truth + noise * rng.normal(size=truth.shape), np.eye(6, dtype=bool)[None]
    known = {"masks": masks.repeat(60, axis=0), "removal": drops.mean(axis=0), "inputs": rows}
    unused = "background samples labels targets outputs measured shapley shapley_errors halves"
    blank = dict.fromkeys([*unused.split(), "zero_filled"])
    problem = Problem(Layout("table", (6,)), **blank, **known, by_draw=drops[None])
    changes = resampling.Resampled.of(problem, "removal", 400).changes(
        Answer(said, problem), top_metrics(2)["top_set"], "abs"
    )
    scores, scale = {"it": top_set(said, problem.removal, 2)[None]}, MetricRecord(best=1, worst=0)
    ranking = Ranking(
        scores, "top_set", scale, {"it": ""}, background_errors={"it": resampling.margins(changes)}
    )
    low, high = ranking.interval("it")
    return low <= top_set(said, truth, 2).mean() <= high


@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_the_interval_covers_the_rate_under_the_whole_background(noise):
    rng = np.random.default_rng(0)
    assert np.mean([covered(rng, noise) for _ in range(40)]) >= 0.9


def test_the_interval_narrows_as_more_of_the_background_is_drawn():
    few, more, every = (
        review(background_rows=count).summary.query("explainer == 'sent' and metric == 'top_set'")
        for count in (8, 120, 200)
    )
    assert few["mean"].item() < every["mean"].item() == 1 == few.high.item()
    assert few.low.item() < more.low.item() < every.low.item()


@pytest.mark.slow
def test_the_report_opens_with_the_outcomes_and_two_reviews_stand_side_by_side(cli, tmp_path):
    result = review(background_rows=200, out=tmp_path / "may")
    result.require("sent", top_set=0.9)
    with pytest.raises(AssertionError):
        result.require("raw", top_order=0.9)
    text = text_of(tmp_path / "may" / "report.html")
    said = [
        "Do not approve raw",
        "Approve sent",
        "Requirement met",
        "Requirement missed",
        "total (",
    ]
    said += ["200 of 200 rows", " UTC", f"numpy {np.__version__}", "background_rows=200"]
    places = [text.index(each) for each in said]
    assert places == sorted(places)
    review(lambda rows: rows @ [5, 4, 3, 2, 1], out=tmp_path / "june")
    cli("compare", tmp_path / "may", tmp_path / "june", "--out", tmp_path / "both")
    both, june = (sb.load(tmp_path / name) for name in ("both", "june"))
    joined = pd.concat([result.summary, june.summary], ignore_index=True)
    pd.testing.assert_frame_equal(both.summary.drop(columns="model"), joined.drop(columns="model"))
    assert both.reasons.model.nunique() == 2


@pytest.mark.slow
def test_images_come_from_files_through_the_users_preprocessing(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 16, 16, 3), np.uint8)
    (tmp_path / "photos").mkdir()
    for number, each in enumerate(pixels):
        larger = each.repeat(number + 1, axis=0)
        Image.fromarray(larger).save(tmp_path / "photos" / f"{number}.png")

    def preprocess(image):
        small = np.array(image.resize((16, 16), Image.Resampling.NEAREST))
        return torch.tensor(small).permute(2, 0, 1) / 128 - 1

    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 3))
    with pytest.raises(sb.InputError, match="preprocess="):
        sb.review(net, tmp_path / "photos")
    given = {"explainers": ["gradient"], "second_question": False}
    files = sorted((tmp_path / "photos").iterdir())
    result = sb.review(net, files, preprocess=preprocess, **given)
    hidden = sb.review(net, pixels.transpose(0, 3, 1, 2) / 128 - 1, show_inputs=False, **given)
    np.testing.assert_allclose(result.reasons.truth, hidden.reasons.truth, atol=1e-5)
    assert result.reasons["sample"].unique().tolist() == [f"{n}.png" for n in range(5)]
    assert result.report(tmp_path / "report.html").read_text().count('alt="Row ') == 3
    kept = [
        {key.rpartition("/")[2] for key in r._findings.boards[0]._arrays} for r in (result, hidden)
    ]
    assert kept[0] - kept[1] == {"input", "cells"}
