import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

import saigbench as sb
from saigbench.models import recipe
from saigbench.models.adapters import onnx
from saigbench.report import page
from saigbench.suite import entering

pytestmark = pytest.mark.slow
benchmark = partial(sb.benchmark, suite="v1")
PAPER, BIRDS = ["binary", "series", "table"], "bird-table:rule=roaming"


def gradient(model, inputs, targets):
    x = torch.tensor(inputs, requires_grad=True)
    model(x)[range(len(x)), targets].sum().backward()
    return x.grad


def tables_only(model, inputs, targets):
    if inputs.ndim > 2:
        raise NotImplementedError("rows only")
    return gradient(model, inputs, targets)


@pytest.fixture
def no_page(monkeypatch):
    """Most of a folder's time goes into drawing."""
    monkeypatch.setattr(page, "page", lambda findings: "")


def per_input(result, name):
    rows = result.scores.query("explainer == @name and metric == 'effect_rank'")
    return rows.set_index(["task", "seed", "sample"])["value"]


@pytest.fixture(scope="module")
def paper():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "cached", None)  # No net is trained, or read from the cache,
        patch.setattr(sb.Batch, "__post_init__", None)  # and no scene is drawn.
        with pytest.warns(sb.SaigbenchWarning, match="Skipped partial: it raised"):
            return benchmark({"mine": gradient, "partial": tables_only}, tasks=PAPER, batch_size=7)


def test_a_copy_of_a_reference_method_gets_its_scores(paper):
    mine = per_input(paper, "mine")
    assert len(mine) == 600
    np.testing.assert_allclose(mine, per_input(paper, "gradient")[mine.index], atol=1e-6)


def test_the_first_method_is_the_focus_of_tests_across_the_ten_models(paper):
    tests = paper.comparisons.query("task == 'series' and metric == 'effect_rank'")
    assert set(tests.explainer) == {"mine"}
    assert len(tests) == 16
    gaps = (per_input(paper, "mine") - per_input(paper, "deeplift"))["series"]
    error = max(stats.sem(gaps.groupby("seed").mean()), stats.sem(gaps))
    expected = 2 * stats.t.sf(abs(gaps.mean()) / error, 9)
    assert tests.set_index("other").p["deeplift"] == pytest.approx(expected, rel=1e-6, abs=0)


def test_the_overall_figure_counts_models_and_needs_every_task(paper):
    tracks, scores = paper.tracks.set_index("explainer"), per_input(paper, "lime")
    error = max(stats.sem(scores.groupby("seed").mean()), stats.sem(scores))
    expected = [scores.mean(), *stats.t.interval(0.95, 9, scores.mean(), error)]
    assert list(tracks.loc["lime", ["mean", "low", "high"]]) == pytest.approx(expected)
    some = tracks[tracks.partial]
    assert some.tasks.to_dict() == {
        "partial": 1,
        "grad-cam": 2,
        "tshap-window": 1,
        "tshap-roi": 1,
    }
    assert some["mean"].isna().all()
    printed = repr(paper)
    assert "joint place 1 of 15 on table" in printed
    assert paper.settings["suite"]["hash"] in printed


def test_only_times_from_this_machine_are_shown(paper):
    assert set(paper.costs.dropna(subset="seconds").explainer) == {"mine", "partial"}
    assert paper.costs.query("explainer == 'lime'").rows.notna().all()


def test_what_one_method_does_to_the_net_reaches_no_other():
    def vandal(model, inputs, targets):
        model[0].weight.data.neg_()
        return inputs

    result = benchmark({"vandal": vandal, "mine": gradient}, tasks="table")
    np.testing.assert_allclose(per_input(result, "mine"), per_input(result, "gradient"), atol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"explainers": ["lime"]}, "is a reference method"),
        ({"explainers": {"oracle": gradient}}, "name of a control"),
        ({"suite": "v0"}, "Unknown suite 'v0'.* v1"),
        ({"tasks": ["colours"]}, "Valid: binary"),
        ({"split": "tune"}, "v1 has no tuning split"),
        ({"tasks": []}, "at least one track or task"),
        ({"explainers": tables_only, "tasks": ["series"]}, "fits none of the tasks.*rows only"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, message):
    with pytest.raises(sb.InputError, match=message):
        benchmark(**given)


def test_folders_of_several_people_make_one_leaderboard(cli, monkeypatch, no_page):
    ann = benchmark({"mine": gradient}, tasks=["table"], out="ann")
    bob = benchmark({"mine": "lime:rows=50"}, tasks=["table"], out="bob")
    cli("compare", "ann", "bob", "./bob", "--out", "both")
    both = sb.load("both")
    for name, own in (("mine (ann)", ann), ("mine (bob)", bob)):
        assert per_input(both, name).equals(per_input(own, "mine"))
    assert len(per_input(both, "lime")) == 200
    assert both.costs.seconds.notna().sum() == 2
    assert both.settings["units"][0]["explainers"][-1]["options"]["rows"] == 50
    assert "torch" in both.settings["suite"]["entrants"]["mine (bob)"]["libraries"]

    monkeypatch.setattr(entering, "machine", lambda: "another")
    benchmark({"far": gradient}, tasks=["table"]).save("far")
    assert "different machines" in cli("compare", "both", "far", "--focus", "far", "--out", "all")
    everyone = sb.load("all")
    assert everyone.costs.seconds.isna().all()
    assert "far" in everyone._findings.rankings[0].best
    assert "one of the folders" in cli("compare", "ann", "bob", "--out", "ann", code=2)
    assert "holds other results" in cli("compare", "ann", "--out", "bob", code=2)
    assert "It drops mine" in cli("benchmark", "--suite=v1", "--task=table", "--out=bob")
    released = Path(__file__).parents[1] / "released" / "format-1"
    assert "holds no benchmark" in cli("compare", "ann", released, code=2)


def test_an_exported_net_predicts_the_exported_targets(cli):
    import onnxruntime

    cli("export", "v1", "--task", "colour", "--seed", 4, "--to", "sent")
    assert json.loads(Path("sent/export.json").read_text())["seed"] == 4
    assert not {"masks", "removal"} & {path.stem for path in Path("sent").iterdir()}
    session = onnxruntime.InferenceSession("sent/model.onnx")
    logits = session.run(None, {"inputs": np.load("sent/inputs.npy")})[0]
    assert (logits.argmax(axis=1) == np.load("sent/targets.npy")).all()


def test_a_method_in_another_language_is_ranked_once_it_covers_every_model(
    cli, monkeypatch, no_page
):
    monkeypatch.setattr(onnx, "export", lambda *given: None)
    cli("export", "v1", "--task", "bird-table", "--to", "sent")
    for home in Path("sent").glob("*/*"):
        np.save(home / "attributions.npy", np.abs(np.load(home / "inputs.npy")))
    last = Path("sent/bird-table-rule-roaming/9/attributions.npy").rename("last.npy")
    assert "--task and --seed" in cli("score", "v1", last, "--name", "r", code=2)
    assert "no attributions yet for the seeds 9" in cli("score", "v1", "sent", "--name", "r")
    assert per_input(sb.load("saigbench-benchmark"), "r").isna().all()
    cli("score", "saigbench-benchmark", last, "--name", "r", "--task", "bird-table", "--seed", 9)
    result = benchmark({"later": gradient}, tasks="bird-table", out="saigbench-benchmark")
    np.testing.assert_allclose(per_input(result, "r"), per_input(result, "input")[BIRDS], atol=1e-6)
    assert len(per_input(result, "later")) == 200
