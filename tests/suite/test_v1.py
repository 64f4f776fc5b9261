"""What is shipped is what today's code measures. A failure here calls for a v2."""

import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import saigbench as sb
from saigbench.explainers.explainer import Explainer
from saigbench.run.execute import steps
from saigbench.run.plan.metrics import load_metrics
from saigbench.scoring.controls import RunTruth
from saigbench.scoring.conventions import Conventions
from saigbench.suite import archive
from saigbench.suite.building import V1

FOLDER = Path(archive.__file__).parent / "v1"
TASKS = [task for tasks in V1.tracks.values() for task in tasks]


@pytest.fixture(scope="module")
def suite():
    return archive.opened("v1")


def test_it_has_its_published_hash_and_size(suite):
    assert suite.about.hash == "df1f7c1a537f3063"
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 20_000_000
    for task in TASKS:
        assert len({unit.model_key for unit in suite.units(task)}) == 10
        assert {len(suite.problem(unit)) for unit in suite.units(task)} == {20}


def test_files_that_were_changed_do_not_pass_for_it(tmp_path, monkeypatch):
    shutil.copytree(FOLDER, tmp_path / "v1")
    (tmp_path / "v1" / "agreement.parquet").unlink()
    monkeypatch.setattr(archive, "__file__", str(tmp_path / "archive.py"))
    with pytest.raises(sb.InputError, match="not the suite v1"):
        archive.opened("v1")


@pytest.mark.parametrize("task", TASKS)
def test_the_truth_is_what_the_shipped_nets_do(suite, task):
    for unit in suite.units(task):
        problem, removed = suite.problem(unit), suite.arrays[task]["removed"][unit.seed]
        with torch.no_grad():
            logits = suite.model(unit).network(
                torch.tensor(np.vstack([problem.inputs[:1], removed]))
            )
        whole, *without = logits[:, problem.targets[0]].numpy()
        assert logits[0].max() == whole
        np.testing.assert_allclose(whole - np.array(without), problem.removal[0], atol=1e-4)


def first_inputs(problem, count):
    by_kind = ("halves", "reference", "reference_counts", "reference_map")
    kept = {
        name: array[:, :count] if name in by_kind and array.size else array[:count]
        for name, array in problem.arrays().items()
    }
    return replace(problem, **kept)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "task"), list(enumerate(TASKS)))
def test_every_method_and_control_scores_as_it_did(suite, seed, task):
    unit, record = suite.units(task)[seed], suite.record
    model, whole = suite.model(unit), suite.problem(unit)
    problem = first_inputs(whole, 1 if unit.layout.size > 1000 else 4)
    metrics = {name: load_metrics()[name] for name in record.manifest.metrics}
    here = f"task == {task!r} and seed == {seed} and sample < {len(problem)}"
    scores, variants = (record.tables[name].query(here) for name in ("scores", "variants"))
    recorded = {each.name: each for each in unit.explainers}
    assert list(recorded) == list(V1.methods)
    for name, shipped in scores.groupby("explainer"):
        offered = name
        if name in recorded:
            found = steps.attributions(Explainer.of(name), model, problem.question, seed, None)
            assert ("skipped" in found) == bool(recorded[name].skipped), name
            offered = found.get("attributions")
        conventions, run = Conventions.of(record.manifest.settings), RunTruth.of([whole])
        found = steps.scores(offered, problem, metrics, conventions, seed, run)
        expected = shipped.pivot(index="metric", columns="sample", values="value")
        again = dict(zip(metrics, found["values"][0], strict=True))
        # Whether effect_rank sums or averages depends on the other inputs, so both are checked.
        row, own = list(metrics).index("effect_rank"), variants[variants.explainer == name]
        for way, values in (("sum", again.pop("effect_rank")), ("mean", found["averaged"][0, row])):
            stored = own.loc[own.variant == f"pooling={way}", "value"]
            np.testing.assert_allclose(values[np.isfinite(values)], stored, atol=1e-5, err_msg=name)
        for metric, values in again.items():
            message = f"{name}: {metric}"
            np.testing.assert_allclose(values, expected.loc[metric], 1e-3, 1e-3, err_msg=message)


@pytest.mark.slow
def test_the_manual_shows_the_suites_figures():
    drawn = runpy.run_path(Path(__file__).parents[2] / "docs" / "draw_findings.py")["drawn"]()
    for page, content in drawn.items():
        assert "<!-- drawn:" in content
        assert page.read_text("utf-8") == content, "Run make findings."
