"""A process that is killed at any write loses nothing, and the same command then finishes."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import assert_same_scores

import saigbench as sb

KILLER = """
import os, random, shutil, sys
import saigbench as sb
import saigbench.api, saigbench.cli.reviewing, saigbench.cli.running, saigbench.report.page
from saigbench.cli.app import app

kills, words, replace = int(sys.argv[1]), sys.argv[2:], os.replace
saigbench.report.page.page = lambda findings: ""

def run(out, fatal=None):
    # Forked after the imports. It dies with no clean-up, just before its write number `fatal`.
    if not (child := os.fork()):
        writes = []
        def counted(*paths):
            if len(writes) == fatal:
                os._exit(9)
            writes.append(replace(*paths))
        os.replace = counted
        app([word.replace("OUT", out) for word in words], standalone_mode=False)
        with open("writes", "w") as file:
            file.write(str(len(writes)))
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

assert run(shutil.copytree("start", "unbroken")) == 0
writes, before = int(open("writes").read()), sb.load("start").scores
after, chance = sb.load("unbroken").scores, random.Random(0)
for number in range(kills):
    # Every other kill falls among the last writes, which replace the results.
    fatal = chance.randrange(max(0, writes - 18) * (number % 2), writes)
    assert run(out := shutil.copytree("start", f"broken-{number}"), fatal) == 9
    found = sb.load(out).scores
    assert found.equals(before) or found.equals(after), fatal
    assert run(out) == 0
"""
RUN = "run --task table --samples 120 --train-size 200 --out OUT --explainer"
REVIEW = "review mine.py:price --rows rows.npy --background rows.npy --target value --out OUT"
SCORE = "score v1 sent --name elsewhere --out OUT"
COMMANDS = {
    "run": (f"{RUN} gradient", f"{RUN} occlusion"),
    "add": (f"{RUN} gradient", "run --add --explainer mine.py:mine --out OUT"),
    "review": (f"{REVIEW} --explainer occlusion", f"{REVIEW} --explainer mine.py:mine"),
    "benchmark": (SCORE, "benchmark --suite v1 --task table --explainer mine.py:mine --out OUT"),
}
MINE = """
def price(inputs):
    return inputs @ [3.0, -2, 1, 0.1]

def mine(model, inputs, targets):
    return inputs
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("kind", "kills"),
    [("add", 2), *(pytest.param(kind, 4, marks=pytest.mark.thorough) for kind in COMMANDS)],
)
def test_kills_at_random_writes_change_no_score(cli, tmp_path, kind, kills):
    (tmp_path / "mine.py").write_text(MINE)
    np.save("rows.npy", np.random.default_rng(0).normal(size=(12, 4)))
    for net in range(10):
        (home := tmp_path / "sent" / "table" / str(net)).mkdir(parents=True)
        np.save(home / "attributions.npy", np.tile([3.0, 1, 2], (20, 1)))
    earlier, killed = COMMANDS[kind]
    cli(*earlier.replace("OUT", "start").split())
    script = [sys.executable, "-c", KILLER, str(kills), *killed.split()]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    expected = sb.load("unbroken").scores
    assert kind != "benchmark" or "elsewhere" in set(expected.explainer)
    for number in range(kills):
        assert_same_scores(sb.load(f"broken-{number}").scores, expected, 0)
