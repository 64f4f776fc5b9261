import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_same_scores, finding, means
from PIL import Image

import saigbench as sb
from saigbench.tasks import TASKS

SMALL = ["--task", "table", "--samples", 6, "--train-size", 2000]
MINE = """
import numpy as np
from torch import nn
from sklearn.linear_model import LogisticRegression

def scaled(model, inputs, targets, power=1):
    return inputs ** power

def broken(model, inputs, targets):
    raise KeyError("oops")

def narrow(model, inputs, targets):
    return inputs[:, :2]

def margin(inputs):
    return np.sin(np.pi / 2 * inputs) @ np.array([6, 3, 2]) - 7

def architecture(task):
    return nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, len(task.classes)))

estimator = LogisticRegression(C=100)
"""


@pytest.fixture
def mine(cli):
    Path("mine.py").write_text(MINE)


@pytest.mark.slow
def test_run_writes_the_folder_and_prints_the_models_figures(cli):
    printed = cli("run", *SMALL, "--out", "out")
    for expected in ("% accurate", "that the rest allows", "effect_fit", "Skipped tshap-window"):
        assert expected in printed
    manifest = json.loads(Path("out/run.json").read_text())
    assert (manifest["format"], manifest["settings"]["samples"]) == (3, 6)
    assert manifest["libraries"]["captum"]
    assert manifest["units"][0]["explainers"][3]["options"]["rows"] == 1000
    task = sb.task("table")
    inside = sb.evaluate(task, sb.train(task, scenes=2000), samples=6)
    assert_same_scores(pd.read_parquet("out/scores.parquet"), inside.scores, 1e-9)
    pd.testing.assert_frame_equal(pd.read_csv("out/summary.csv"), inside.summary)
    assert "--train-size 2000" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    "model", [["mine.py:margin"], ["mine.py:estimator"], ["mine.py:architecture", "--train"]]
)
@pytest.mark.slow
def test_a_users_model_and_explainer_come_from_a_file(cli, mine, model):
    cli(
        "run",
        *SMALL,
        "--model",
        *model,
        "--explainer",
        "mine.py:scaled:power=0",
        "--explainer",
        "captum.attr:FeatureAblation",
    )
    result = sb.load("saigbench-run")
    assert finding(result, "accuracy").value > 0.9
    assert means(result, "sim")["scaled:power=0"] == pytest.approx(means(result, "sim")["uniform"])


def test_an_explainer_that_always_raises_gives_exit_code_1_and_the_others_finish(cli, mine):
    printed = cli("run", *SMALL, "--explainer", "mine.py:broken", "--explainer", "gradient", code=1)
    assert "broken failed on 6 of 6 inputs: KeyError: 'oops'" in printed
    assert means(sb.load("saigbench-run"), "sim")["gradient"] > 0.8


def test_a_model_that_raises_midway_costs_only_its_own_task(cli):
    Path("moody.py").write_text(
        "def f(x):\n    assert x.ndim == 2 or len(x) < 99, 'tired'\n"
        "    return x.reshape(len(x), -1)[:, :2] * 3\n"
    )
    printed = cli(
        "run", "--task", "series", *SMALL, "--model", "moody.py:f", "--explainer", "lime", code=1
    )
    assert "raised AssertionError: tired" in printed
    assert set(sb.load("saigbench-run").scores.task) == {"table"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--task", "tabel"], "Did you mean 'table'"),
        (["run", "--task", "table:zero"], "name:option=value"),
        (["run", "--preset", "slow"], "quick, standard, photos, paper"),
        (["run", "--samples", 0], "samples cannot be 0"),
        (["run", "--batch-size", 1], "batch_size cannot be 1"),
        (["run", "--sign", "negative"], "'abs' or 'positive'"),
        (["run", "--device", "tpu"], "auto, cuda, mps, cpu"),
        (["run", "--explainer", "nope.py:f"], "no file"),
        (["run", "--explainer", "mine.py:scale"], "Did you mean 'scaled'"),
        (
            ["run", *SMALL, "--explainer", "mine.py:narrow"],
            "shaped (6, 2), but the inputs are shaped (6, 3)",
        ),
        (["run", "--task", "table", "--protocols"], "need a bird task"),
        (["run", "--samples", 100_000, "--seeds", 100], "needs about"),
        (["run", "--label", "y"], "--data"),
        (["run", "none.toml"], "could not be read"),
        (["run", *SMALL, "--out", "mine.py"], "Choose another folder"),
        (["report", "nowhere"], "has no run.json"),
        (["show", "binary", "--out", "x.doc"], ".png, .pdf, .svg"),
    ],
)
def test_bad_input_gives_exit_code_2_and_the_cause(cli, mine, words, message):
    assert message in cli(*words, code=2)


def test_a_config_file_says_what_flags_can_and_flags_override_it(cli):
    Path("study").mkdir()
    Path("study/mine.py").write_text(MINE)
    Path("study/run.toml").write_text(
        """
        samples = 50
        train-size = 2000
        out = "results"
        task = { name = "table", step = "zero", model = "mlp" }
        explainers = [
          "integrated-gradients",
          { name = "integrated-gradients", baseline = "mean", as = "from the mean" },
          { name = "mine.py:scaled", power = 2 },
        ]
        """
    )
    cli("run", "study/run.toml", "--samples", 5)
    result = sb.load("study/results")
    assert (result.summary.n.max(), set(result.summary.task)) == (5, {"table:step=zero"})
    assert (
        means(result, "sim")[["integrated-gradients", "from the mean", "scaled:power=2"]].nunique()
        == 3
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sampels = 3", "Did you mean 'samples'"),
        ("tasks = [{name='table', level=3}]", "Did you mean 'levels'"),
        ("seeds = ", "TOML"),
    ],
)
def test_a_slip_in_a_config_file_is_named(cli, text, message):
    Path("run.toml").write_text(text)
    assert message in cli("run", "run.toml", code=2)


def test_every_flag_of_run_is_a_setting():
    import inspect

    from saigbench.cli.app import run
    from saigbench.run.plan.settings import Settings

    flags = {
        name + "s" * (name in ("task", "model", "explainer", "metric"))
        for name in inspect.signature(run).parameters
    }
    of_reviews = {"top", "second_question", "max_evaluations"}
    shorthands = {"add", "config", "data", "label", "id", "time"}
    assert flags - shorthands == set(Settings.model_fields) - of_reviews


def test_the_estimate_comes_before_the_work(cli):
    printed = cli("run", *SMALL, "--estimate")
    assert printed.index("about 1 min in all") < printed.index("started")


@pytest.mark.parametrize(
    "name", [name for name in TASKS.built_in if name not in ("funnybirds", "data", "photos")]
)
@pytest.mark.slow
def test_show_draws_a_picture(cli, name):
    cli("show", name, "--samples", 1)
    with Image.open(f"{name}.png") as picture:
        assert picture.convert("L").getextrema()[0] < 100


def test_list_and_help_import_nothing_heavy():
    code = "import sys; from saigbench.cli.app import app\n"
    code += "for word in ('list', '--help'): app([word], standalone_mode=False)\n"
    code += "assert not {'torch', 'numpy', 'pandas'} & set(sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert all(name in printed for name in ("bird-table", "resnet50", "tshap-roi", "part_rank"))
