"""A stored step is reused exactly when what it read is the same."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import assert_same_scores, finding, linear, small_net
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from torch import nn

import saigbench as sb
from saigbench.core.content import content_key
from saigbench.run.execute.versions import meaning
from saigbench.run.execute.workers import WorkerLost, Workers
from saigbench.tasks.table import Table

TASK = sb.task("table", features=5, step="zero")


class Edited(Table):
    def __init__(self, **edits):
        super().__init__(features=5, step="zero")
        self.edits = edits

    def draw(self, start, count, seed, split):
        batch = super().draw(start, count, seed, split)
        edits = self.edits.items() if split == "test" else ()
        return replace(batch, **{name: edit(batch) for name, edit in edits})


def stored(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder, "steps").glob("*.npz")}


@pytest.mark.parametrize(
    "edits",
    [
        {"labels": lambda batch: 1 - batch.labels},
        {"masks": lambda batch: batch.masks[:, ::-1]},
        {"renderer": lambda batch: lambda keep, draw: np.where(keep, batch.inputs, 2)},
    ],
    ids=lambda edits: next(iter(edits)),
)
@pytest.mark.slow
def test_an_edited_task_gives_what_a_new_folder_would(tmp_path, edits):
    given = linear([1, 2, 3, 4, -9]), ["occlusion"], 8
    before = sb.evaluate(Edited(), *given, out=tmp_path)
    again, fresh = (sb.evaluate(Edited(**edits), *given, out=out) for out in (tmp_path, None))
    assert_same_scores(again.scores, fresh.scores, 0)
    assert finding(again, "accuracy").value == finding(fresh, "accuracy").value
    assert not (before.audit.equals(again.audit) and before.scores.equals(again.scores))


@pytest.mark.slow
def test_evaluate_resumes_and_sees_a_change_in_a_closure_or_an_attribute(tmp_path):
    def scaled(power):
        return lambda model, inputs, targets: inputs**power

    net = nn.Sequential(nn.Linear(5, 8), nn.LeakyReLU(0.1), nn.Linear(8, 2))

    def run(power, out):
        return sb.evaluate(TASK, net, {"it": scaled(power), "g": "gradient"}, 8, out=out).scores

    run(1, tmp_path)
    before = stored(tmp_path)
    assert_same_scores(run(1, tmp_path), sb.load(tmp_path).scores, 0)
    assert stored(tmp_path) == before
    assert_same_scores(run(-1, tmp_path), run(-1, None), 0)
    net[1].negative_slope = -3
    assert_same_scores(run(-1, tmp_path), run(-1, None), 0)


def test_a_key_follows_content_and_not_identity():
    rows = TASK.sample(60)
    forests = [
        RandomForestClassifier(3, random_state=0).fit(rows.inputs, rows.labels) for _ in "ab"
    ]
    assert content_key(forests[0]) == content_key(forests[1])
    forests[1].estimators_[2].tree_.threshold[0] += 1e-9
    assert content_key(forests[0]) != content_key(forests[1])
    nets = [small_net(TASK), small_net(TASK)]
    assert content_key(nets[0]) == content_key(nets[1])
    nets[1].register_buffer("temperature", torch.ones(1), persistent=False)
    assert content_key(nets[0]) != content_key(nets[1])


def test_prose_is_no_part_of_the_codes_key():
    code = 'def f(x):\n    """Old."""\n    return x + 1\n'
    assert meaning(code) == meaning("# A comment.\n\n" + code.replace("Old", "New"))
    assert meaning(code) != meaning(code.replace("1", "2"))


def test_weights_with_a_zeroed_tail_are_trained_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SAIGBENCH_CACHE", str(tmp_path))
    first = sb.train(TASK, scenes=200)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-2000] + bytes(2000))
    assert content_key(sb.train(TASK, scenes=200).state_dict()) == content_key(first.state_dict())


def test_seeds_on_one_fixed_model_are_more_inputs():
    result = sb.evaluate(TASK, small_net(TASK), ["gradient"], samples=6, seeds=3)
    values = result.scores.query("explainer == 'gradient' and metric == 'sim'").value
    row = result.summary.query("explainer == 'gradient' and metric == 'sim'").iloc[0]
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize(("name", "value"), [("removal", 32), ("notes", "text"), ("examples", [1])])
def test_an_attribute_that_collides_with_ours_is_named(name, value):
    task = copy.copy(TASK)
    setattr(task, name, value)
    with pytest.raises(sb.InputError, match=f"Table.{name} is"):
        sb.evaluate(task, linear([1] * 5), [])


def test_a_step_that_lost_its_worker_fails_its_explainer_alone(monkeypatch):
    def call(self, function, *given):
        if getattr(given[0], "name", "") == "lime":
            raise WorkerLost("it killed its worker")
        return function(*given)

    monkeypatch.setattr(Workers, "call", call)
    result = sb.evaluate(TASK, small_net(TASK), ["lime", "gradient"], samples=4)
    assert finding(result, "explainer").text == "lime failed on 4 of 4 inputs: it killed its worker"
    assert set(result.ranks.explainer) == {"gradient"}
