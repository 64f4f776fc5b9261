"""What is shipped is what today's code measures. A failure here calls for a new suite."""

import runpy
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

import saigbench as sb
from saigbench.analysis.findings import Findings
from saigbench.core.model import Target
from saigbench.explainers.explainer import Explainer
from saigbench.models import frozen
from saigbench.run.execute import steps
from saigbench.run.plan.metrics import load_metrics
from saigbench.run.plan.settings import validated
from saigbench.scoring.controls import RunTruth
from saigbench.scoring.conventions import Conventions
from saigbench.suite import archive, posing, rounding
from saigbench.suite.budgets import references
from saigbench.suite.design import V2

ROOT, HOME = Path(__file__).parents[2], Path(archive.__file__).parent
V1_TASKS = ["binary", "series", "table"]
V1_TASKS += [f"{name}:rule=roaming" for name in ("colour", "series", "bird-table")]
SHIPPED = [name for name, track in V2.tracks.items() if not track.on_request]
whole = cache(archive.whole)


def size(name):
    return sum(path.stat().st_size for path in (HOME / name).iterdir())


def test_v1_has_its_published_hash_and_size():
    suite = whole("v1")
    assert suite.about.hash == "df1f7c1a537f3063"
    assert size("v1") <= 20_000_000
    assert suite.tasks == V1_TASKS
    for task in V1_TASKS:
        assert len({unit.model_key for unit in suite.units(task)}) == 10
        assert {len(suite.problem(unit)) for unit in suite.units(task)} == {20}


def test_v2_has_its_published_hash_and_size():
    suite = whole("v2")
    assert suite.about.hash == "66945489a12977f8"
    assert size("v2") <= 25_000_000
    assert suite.tasks == list(V2.tracks)
    for name, track in V2.tracks.items():
        test, tune = (suite.split(each).units(name) for each in ("test", "tune"))
        assert (len(test), len(tune)) == (10, 3)
        assert len({unit.model_key for unit in test + tune}) == 13
        rows = [row.tobytes() for unit in test + tune for row in suite.problem(unit).inputs]
        assert len(set(rows)) == 13 * track.samples


def test_the_image_tracks_share_their_inputs_and_no_two_models_a_rule():
    inputs = (whole("v2").arrays(name)["problem/inputs"] for name in ("images-cnn", "images-vit"))
    assert np.array_equal(*inputs)
    seeds = [
        posing.task_for(V2, name, number).options["rule_seed"]
        for name in V2.tracks
        for number in range(13)
    ]
    assert len(set(seeds)) == len(seeds)
    with pytest.raises(sb.InputError, match="seed cannot be"):
        validated({"seed": min(seeds) - 100})


def test_the_pretrained_track_ships_heads_alone():
    arrays = whole("v2").arrays("pretrained-cnn")
    shapes = {name: each.shape for name, each in arrays.items() if name.startswith("weights/")}
    assert shapes == {"weights/weight": (13, 3, 512 * 9), "weights/bias": (13, 3)}


def test_other_downloaded_weights_are_refused(monkeypatch):
    monkeypatch.setattr(frozen, "published_hash", lambda: "another")
    monkeypatch.setattr(frozen.resnet, "imagenet_file", lambda name: "model.safetensors")
    with pytest.raises(sb.InputError, match="is not the file on which the ground truth"):
        whole("v2").model(whole("v2").units("pretrained-cnn")[0])


def test_files_that_were_changed_do_not_pass_for_a_suite(tmp_path, monkeypatch):
    shutil.copytree(HOME / "v1", tmp_path / "v1")
    (tmp_path / "v1" / "agreement.parquet").unlink()
    monkeypatch.setattr(archive, "__file__", str(tmp_path / "archive.py"))
    with pytest.raises(sb.InputError, match="not the suite v1"):
        archive.opened("v1")


@pytest.mark.parametrize("task", V1_TASKS)
def test_v1s_truth_is_what_its_nets_do(task):
    suite = whole("v1")
    for unit in suite.units(task):
        problem, removed = suite.problem(unit), suite.arrays(task)["removed"][unit.seed]
        with torch.no_grad():
            logits = suite.model(unit).network(
                torch.tensor(np.vstack([problem.inputs[:1], removed]))
            )
        first, *without = logits[:, problem.targets[0]].numpy()
        assert logits[0].max() == first
        np.testing.assert_allclose(first - np.array(without), problem.removal[0], atol=1e-4)


@pytest.mark.parametrize("name", V2.tracks)
def test_v2s_truth_is_what_its_nets_do_when_its_inputs_are_drawn_again(name):
    suite = whole("v2")
    for unit in suite.units(name)[::6]:
        task = rounding.Rounded(posing.task_for(V2, name, unit.seed))
        batch, problem = task.sample(2, posing.input_seed(V2, name, unit.seed)), suite.problem(unit)
        model, targets = suite.model(unit), problem.targets[:2]
        with model.in_use():
            assert (model(problem.inputs[:2]).argmax(axis=1) == targets).all()
            removed = [batch.render(keep) for keep in ~np.eye(len(task.components), dtype=bool)]
            first, *without = map(Target(model, targets), [batch.inputs, *removed])
        # Another processor may round a pixel the other way.
        np.testing.assert_allclose((first - np.array(without)).T, problem.removal[:2], atol=5e-3)


def first_inputs(problem, count):
    by_kind = ("halves", "reference", "reference_counts", "reference_map")
    kept = {
        name: array[:, :count] if name in by_kind and array.size else array[:count]
        for name, array in problem.arrays().items()
    }
    return replace(problem, **kept)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seed", "task"),
    [
        *(("v1", *each) for each in enumerate(V1_TASKS)),
        *(("v2", *each) for each in enumerate(SHIPPED, 5)),
        pytest.param("v2", 0, "pretrained-cnn", marks=pytest.mark.thorough),
    ],
)
def test_every_method_and_control_scores_as_it_did(name, seed, task):
    suite = whole(name)
    unit, record = suite.units(task)[seed], suite.record.on("task", [task]).on("seed", [seed])
    model, everything = suite.model(unit), suite.problem(unit)
    problem = first_inputs(everything, 4 if unit.layout.modality == "table" else 1)
    metrics = {name: load_metrics()[name] for name in record.manifest.metrics}
    here = f"sample < {len(problem)}"
    scores, variants = (record.tables[name].query(here) for name in ("scores", "variants"))
    recorded = {each.name: each for each in unit.explainers}
    assert len(recorded) >= 13
    conventions, run = Conventions.of(record.manifest.settings), RunTruth.of([everything])
    for who, shipped in scores.groupby("explainer", observed=True):
        offered = who
        if each := recorded.get(who):
            # v1's methods have their defaults, and v2's the options that it states.
            explainer = Explainer.of(each.method, each.options if unit.budget else {})
            found = steps.attributions(explainer, model, problem.question, seed, None)
            assert ("skipped" in found) == bool(each.skipped), who
            offered = found.get("attributions")
        found = steps.scores(offered, problem, metrics, conventions, seed, run)
        expected = shipped.pivot(index="metric", columns="sample", values="value")
        for metric, summed, averaged in zip(
            metrics, found["values"][0], found["averaged"][0], strict=True
        ):
            message = f"{who}: {metric}"
            if metrics[metric].form != "either":
                np.testing.assert_allclose(
                    summed, expected.loc[metric], 1e-3, 1e-3, err_msg=message
                )
                continue
            # Whether a metric sums or averages depends on the other inputs, so both are checked.
            own = variants[(variants.explainer == who) & (variants.metric == metric)]
            for way, values in (("sum", summed), ("mean", averaged)):
                stored = own.loc[own.variant == f"pooling={way}", "value"]
                np.testing.assert_allclose(
                    values[np.isfinite(values)], stored, atol=1e-3, err_msg=message
                )


@pytest.mark.parametrize("name", SHIPPED)
def test_the_five_best_methods_have_narrow_intervals_and_lie_far_above_the_controls(name):
    (board,) = Findings(
        references(whole("v2").split("test").record.on("task", [name]), None)
    ).boards
    main = board.main
    assert max(high - low for low, high in map(main.interval, main.tested[:5])) / 2 < 0.05
    assert main.means[main.tested[0]] - max(main.floor, main.means[main.class_averages[0]]) > 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n if n == "tables" else pytest.param(n, marks=pytest.mark.thorough) for n in SHIPPED]
)
def test_no_answer_comes_near_the_best_method_without_calling_the_model(name):
    attacked = runpy.run_path(ROOT / "examples" / "attacks.py")["attacked"]
    scores = attacked(whole("v2").split("test"), name)
    blind = scores["the best of these, chosen per track"]
    assert blind == scores["a rule learnt from the targets"] > 0.3
    assert scores["the best reference method"] - blind > 0.3
    assert abs(scores["the mean of the other nets' answers"]) < 0.2


@pytest.mark.slow
def test_the_manual_shows_the_suites_figures():
    drawn = runpy.run_path(ROOT / "docs" / "draw_findings.py")["drawn"]()
    for page, content in drawn.items():
        assert "<!-- drawn:" in content
        assert page.read_text("utf-8") == content, "Run make findings."
