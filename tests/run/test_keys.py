"""A stored step is reused exactly when what it read is the same."""

import copy
import inspect
import shutil
import threading
from dataclasses import fields, replace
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
from saigbench.models.checking import Reading
from saigbench.run.execute import versions
from saigbench.run.execute.versions import meaning
from saigbench.run.execute.work import UNKEYED, Keyed, Work, key_of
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


@pytest.mark.slow
def test_every_argument_of_every_step_changes_its_key(tmp_path, monkeypatch):
    seen, step = {}, Work.step

    def noted(work, function, *check, **arguments):
        seen[function] = arguments
        return step(work, function, *check, **arguments)

    monkeypatch.setattr(Work, "step", noted)
    task = sb.task("series", length=64)
    sb.evaluate(task, small_net(task), ["gradient"], 3, protocols=True, out=tmp_path)
    assert len(seen) == 7
    for function, arguments in seen.items():
        assert arguments.keys() == inspect.signature(function).parameters.keys()
        for name in arguments:
            assert key_of(arguments | {name: Keyed(None, "another")}) != key_of(arguments), name


def test_every_field_of_an_argument_changes_the_key_but_for_the_named_few():
    same = [
        f.name
        for f in fields(Reading)
        if key_of(replace(Reading(), **{f.name: 7})) == key_of(Reading())
    ]
    assert same == list(UNKEYED) == ["batch_size"]


@pytest.mark.parametrize(
    ("edited", "recomputed"),
    [("report/verdict.py", False), ("analysis/audit.py", False), ("scoring/score.py", True)],
)
@pytest.mark.slow
def test_rewording_a_verdict_recomputes_nothing(tmp_path, monkeypatch, edited, recomputed):
    source, before = Path(sb.__file__).parent, versions.code_key()
    shutil.copytree(
        source, tmp_path / "copy", ignore=shutil.ignore_patterns("v*[0-9]", "__pycache__")
    )
    with (tmp_path / "copy" / edited).open("a") as file:
        file.write('WORDS = "Others."\n')
    monkeypatch.setattr(versions, "__file__", str(tmp_path / "copy/run/execute/versions.py"))
    assert (versions.code_key.__wrapped__() != before) == recomputed


def test_a_model_that_is_made_from_its_own_method_has_a_key():
    class Circular:
        def __reduce__(self):
            return print, (self.__reduce__,)

    assert content_key(Circular()) == content_key(Circular())


def test_a_model_that_holds_a_lock_has_a_key():
    class Endpoint:
        def __init__(self, address):
            self.address, self.lock = address, threading.Lock()

    assert content_key(Endpoint("a")) == content_key(Endpoint("a")) != content_key(Endpoint("b"))


def test_stored_answers_of_a_users_code_are_checked_before_they_are_reused(tmp_path):
    weights, asked = tmp_path / "weights.npy", tmp_path / "asked"

    def ours(model, inputs, targets):
        asked.write_text(str(len(inputs)))
        return inputs * np.load(weights)

    def run(out):
        return sb.evaluate(TASK, linear([1, 2, 3, 4, -9]), [ours], 8, out=out).scores

    np.save(weights, [1, 2, 3, 4, -9])
    first = run(tmp_path / "run")
    assert_same_scores(run(tmp_path / "run"), first, 0)
    assert asked.read_text() == "2"
    np.save(weights, [5, 4, 3, 2, 1])
    assert_same_scores(run(tmp_path / "run"), run(None), 0)


def test_a_finished_review_runs_the_users_code_again(tmp_path):
    rows, answers = np.random.default_rng(0).normal(size=(20, 3)), tmp_path / "answers.npy"

    def ours(model, inputs, targets):
        return np.load(answers)

    def right():
        given = lambda x: x @ [1.0, 2, 3], rows[:8], rows[8:], [ours]
        scores = sb.review(*given, target="value", top=1, out=tmp_path / "review").scores
        return scores.query("explainer == 'ours' and metric == 'top_set'").value.sum()

    np.save(answers, exact := (rows[:8] - rows[8:].mean(axis=0)) * [1, 2, 3])
    assert right() == 8
    np.save(answers, exact * np.where(np.arange(8) == 4, -1, 1)[:, None])
    assert right() == 7


def test_an_explainer_that_prunes_the_model_is_named_before_the_next_runs():
    def prunes(model, inputs, targets):
        next(model.parameters()).data[:, 0] = 0
        return inputs

    def later(model, inputs, targets):
        pytest.fail("it ran on the changed model")

    with pytest.raises(sb.InputError, match="'prunes' changed the model"):
        sb.evaluate(TASK, small_net(TASK), [prunes, later], 4)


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
    def call(self, step):
        if getattr(step.keywords.get("explainer"), "name", "") == "lime":
            raise WorkerLost("it killed its worker")
        return step()

    monkeypatch.setattr(Workers, "call", call)
    result = sb.evaluate(TASK, small_net(TASK), ["lime", "gradient"], samples=4)
    assert finding(result, "explainer").text == "lime failed on 4 of 4 inputs: it killed its worker"
    assert set(result.ranks.explainer) == {"gradient"}
