import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_scores

import saigbench as sb

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_gallery")]

RUN = ["run", "--task", "table", "--samples", "120", "--train-size", "1000", "--explainer", "lime"]
RUN += ["--out", "saigbench-run"]
FIXTURES = sorted(Path(__file__).parent.glob("format-*"))


def stored(folder="saigbench-run"):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder, "steps").glob("*.npz")}


def newly(before, kind):
    return [
        name
        for name, when in stored().items()
        if name.startswith(kind) and before.get(name) != when
    ]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_first_run_reuses_nothing_though_two_methods_share_their_scores(cli):
    Path("twins.py").write_text(
        "def one(model, inputs, targets):\n    return inputs\n"
        "def two(model, inputs, targets):\n    return +inputs\n"
    )
    assert ", 0 reused" in cli(*RUN, "--explainer", "twins.py:one", "--explainer", "twins.py:two")


def test_only_what_changed_is_computed(cli):
    def write(body):
        Path("mine.py").write_text(
            f"import helper_a\ndef mine(model, inputs, targets):\n    return {body}\n"
        )

    cli(*RUN)
    before = stored()
    assert "0 steps computed" in cli(*RUN, "--batch-size", 9)
    assert stored() == before
    Path("helper_a.py").write_text("POWER = 1")
    for change in (
        lambda: write("inputs"),
        lambda: write("inputs**2"),
        lambda: Path("helper_a.py").write_text("POWER = 2"),
    ):
        change()
        cli(*RUN, "--explainer", "mine.py:mine")
        assert (len(newly(before, "attributions")), newly(before, "problem")) == (2, [])
        before = stored()
    cli(*RUN, "--kind", "shapley", "--sign", "positive")
    assert not newly(before, "attributions")
    cli(*RUN, "--train-size", 1100)
    assert len(newly(before, "attributions")) == 2


def test_a_truncated_step_is_computed_again_and_no_other(cli):
    cli(*RUN)
    expected, before = sb.load("saigbench-run").scores, stored()
    victim = next(Path("saigbench-run/steps").glob("attributions-*"))
    victim.write_bytes(victim.read_bytes()[:200])
    assert f"{victim} was damaged" in cli(*RUN)
    assert newly(before, "") == [victim.name]
    assert_same_scores(sb.load("saigbench-run").scores, expected, 0)


@pytest.mark.parametrize("name", ["scores.parquet", "run.json", "gallery.npz"])
def test_a_truncated_result_is_named_and_the_run_mends_it(cli, name):
    cli(*RUN)
    path = Path("saigbench-run", name)
    path.write_bytes(path.read_bytes()[:100])
    assert f"{path} is missing or damaged" in cli("report", "saigbench-run", code=2)
    assert "0 steps computed" in cli(*RUN)


def test_files_of_two_runs_are_never_mixed(cli):
    cli(*RUN)
    shutil.copy("saigbench-run/run.json", "old.json")
    cli(*RUN, "--samples", 100)
    shutil.copy("old.json", "saigbench-run/run.json")
    assert "another run" in cli("report", "saigbench-run", code=2)


@pytest.mark.parametrize(
    ("trouble", "code", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 2, "No space left"),
        (KeyboardInterrupt(), 130, "Interrupted"),
    ],
)
def test_a_full_disk_or_ctrl_c_loses_no_finished_step(cli, monkeypatch, trouble, code, message):
    sync = os.fsync

    def failing(descriptor):
        if len(stored()) >= 6:  # The background, and five steps.
            raise trouble
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", failing)
        assert message in cli(*RUN, code=code)
    assert "5 reused" in cli(*RUN)
    assert not list(Path("saigbench-run").rglob("*.partial"))


BUSY = """
import pathlib, sys
from saigbench.run.folder import ownership
with ownership.opened(pathlib.Path("saigbench-run")):
    print("working", flush=True)
    sys.stdin.read()
"""


def test_a_second_run_on_a_busy_folder_is_turned_away(cli):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", BUSY], **pipes) as first:
        assert first.stdout.readline() == "working\n"
        assert "Another saigbench is working" in cli(*RUN, code=2)


def test_someone_elses_files_are_not_overwritten(cli):
    Path("summary.csv").write_text("mine")
    assert "summary.csv of something else" in cli(*RUN, "--out", ".", code=2)


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_every_released_format_opens_whole(cli, fixture):
    shutil.copytree(fixture, "old")
    result = sb.load("old")
    pd.testing.assert_frame_equal(result.summary, pd.read_csv("old/summary.csv"))
    assert {"deeplift", "elsewhere"} <= set(result.scores.explainer)
    assert all(
        len(each)
        for each in (result.protocols, result.agreement, result.sensitivity, result.faithfulness)
    )
    cli("report", "old")
    np.save("ones.npy", np.ones((4, 46)))
    cli("score", "old", "ones.npy", "--name", "later")
    assert {"elsewhere", "later"} <= set(sb.load("old").scores.explainer)


def test_a_newer_format_is_refused_untouched(cli):
    shutil.copytree(FIXTURES[-1], "new")
    manifest = json.loads(Path("new/run.json").read_text())
    Path("new/run.json").write_text(json.dumps(manifest | {"format": 99}))
    before = contents("new")
    for words in (
        ["report", "new"],
        [*RUN, "--out", "new"],
        ["score", "new", "x.npy", "--name", "x"],
    ):
        assert "has format 99" in cli(*words, code=2)
    assert contents("new") == before
