import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import saigbench as sb
from saigbench.models import recipe
from saigbench.models.adapters import onnx
from saigbench.report import page
from saigbench.suite import archive, naming

pytestmark = pytest.mark.slow
MINE = """
import numpy as np
import torch

def mine(model, inputs, targets, scale=1.0, budget=None):
    x = torch.tensor(inputs * scale, requires_grad=True)
    model(x)[range(len(x)), targets].sum().backward()
    return inputs * x.grad.numpy()
"""


def input_x_gradient(model, inputs, targets, embeddings):
    x = torch.tensor(inputs, requires_grad=True)
    model(x)[range(len(x)), targets].sum().backward()
    return x.grad * x.detach()


def per_input(result, name):
    rows = result.scores.query("explainer == @name and metric == 'effect_fit'")
    return rows.set_index(["task", "seed", "sample"])["value"].sort_index()


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    monkeypatch.setattr(page, "page", lambda findings: "")


def test_one_function_serves_every_shipped_track_and_scores_as_its_reference():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "cached", None)  # No net is trained, or read from the cache,
        patch.setattr(sb.Batch, "__post_init__", None)  # no input is drawn,
        patch.setattr("huggingface_hub.snapshot_download", None)  # and nothing is downloaded.
        result = sb.benchmark({"mine": input_x_gradient}, split="tune", batch_size=7)
    mine = per_input(result, "mine")
    tracks = ["images-cnn", "images-vit", "series", "sensors", "tables", "text"]
    assert mine.groupby("task").size().to_dict() == dict.fromkeys(tracks, 60) | {"text": 90}
    assert set(mine.index.get_level_values("seed")) == {10, 11, 12}
    np.testing.assert_allclose(mine, per_input(result, "input-x-gradient"), atol=1e-3)
    own = result.tracks.query("explainer == 'mine'").set_index("track")
    np.testing.assert_allclose(own["mean"][tracks], mine.groupby("task").mean()[tracks])


def test_a_function_of_numbers_is_told_how_to_fit_text():
    def numbers(model, inputs, targets):
        return input_x_gradient(model, inputs, targets, False)

    with pytest.raises(sb.InputError, match="unless it has a parameter `embeddings`"):
        sb.benchmark([numbers], tracks="text", split="tune")


@pytest.mark.parametrize(
    ("suite", "wanted", "tasks"),
    [
        ("v2", ["bird-table"], ["tables"]),
        ("v2", ["colour"], ["images-cnn", "images-vit"]),
        ("v2", ["text", "series:rule=secret"], ["series", "text"]),
        ("v2", ["pretrained-cnn"], ["pretrained-cnn"]),
        ("v1", ["paper"], ["binary", "series", "table"]),
        ("v1", ["series", "colour"], ["series", "colour:rule=roaming"]),
    ],
)
def test_a_track_or_a_task_may_be_named(suite, wanted, tasks):
    assert naming.meant(archive.opened(suite).about, wanted) == tasks


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tasks": ["table"]}, 'suite="v1"'),
        ({"tasks": ["colour:rule=roaming"]}, 'suite="v1"'),
        ({"tracks": ["image-cnn"]}, "Did you mean 'images-cnn'"),
        ({"split": "train"}, "Unknown split"),
        ({"budget": 1}, "budget cannot be 1"),
        ({"device": "gpu"}, "Unknown device"),
        ({"focus": "limes"}, "Did you mean 'lime'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, message):
    with pytest.raises(sb.InputError, match=message):
        sb.benchmark(**given)


def test_a_method_is_handed_the_tracks_budget_and_has_no_place_beyond_it():
    seen = set()

    def thrifty(model, inputs, targets, budget):
        seen.add(budget)
        return input_x_gradient(model, inputs, targets, False)

    methods = {"thrifty": thrifty, "costly": "lime:rows=100"}
    result = sb.benchmark(methods, tracks="tables", split="tune")
    assert seen == {64}
    assert list(result.costs.query("over_budget").explainer) == ["costly"]
    assert "costly" not in set(result.ranks.explainer)
    result = sb.benchmark(methods, tracks="tables", split="tune", budget=128)
    assert seen == {64, 128}
    assert "costly" in set(result.ranks.explainer)


def test_at_a_smaller_budget_a_copy_of_a_reference_method_gets_its_scores():
    result = sb.benchmark({"copy": "gradient-shap"}, tracks="tables", split="tune", budget=16)
    assert result.costs.set_index("explainer").evaluations["gradient-shap"] == 16
    np.testing.assert_allclose(
        per_input(result, "copy"), per_input(result, "gradient-shap"), atol=1e-5
    )


def test_the_references_letters_stay_when_a_user_adds_rows():
    def letters(*explainers):
        tracks = sb.benchmark(explainers, tracks="tables").tracks
        return tracks.set_index("explainer").group.to_dict()

    assert letters().items() <= letters(input_x_gradient, "rise:rows=30").items()


def test_options_are_swept_on_the_tuning_split_and_given_per_track_on_the_test_split(cli):
    Path("study").mkdir()
    Path("study/mine.py").write_text(MINE)
    Path("study/tune.toml").write_text(
        'tracks = ["tables"]\nout = "tuned"\n'
        'explainers = [{ name = "mine.py:mine", sweep = { scale = [0.5, -1] } }]'
    )
    assert "--split tune" in cli("benchmark", "study/tune.toml", code=2)
    cli("benchmark", "study/tune.toml", "--split", "tune", "--sanity")
    tuned = sb.load("study/tuned")
    assert list(tuned.sweeps.query("picked_for != ''")["values"]) == [{"scale": 0.5}]
    assert tuned.sanity.check.nunique() == 2

    Path("study/test.toml").write_text(
        '[[tracks]]\nname = "tables"\nexplainers = ["mine.py:mine:scale=0.5,as=mine"]\n'
        '[[tracks]]\nname = "series"\nexplainers = ["mine.py:mine:as=mine"]'
    )
    cli("benchmark", "study/test.toml", "--out", "tested")
    tested = sb.load("tested")
    same = np.isclose(*(per_input(tested, n) for n in ("mine", "input-x-gradient")), atol=1e-4)
    assert same[:200].all()
    assert same[200:].mean() < 0.2
    assert "different splits" in cli("compare", "tested", "study/tuned", code=2)
    words = "benchmark", "--track", "tables", "--out"
    assert "another folder" in cli(*words, "study/tuned", code=2)
    cli(*words, "cheap", "--budget", 16)
    assert "different budgets" in cli("compare", "tested", "cheap", code=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("samples = 5", "A suite fixes 'samples'"),
        ('trakcs = ["tables"]', "Unknown setting 'trakcs'"),
        ('tracks = [{ name = "tables", model = "forest" }]', "A suite fixes the model"),
        ("tracks = []", "at least one"),
    ],
)
def test_a_config_file_cannot_change_the_suite(cli, text, message):
    Path("a.toml").write_text(text)
    assert message in cli("benchmark", "a.toml", code=2)


@pytest.mark.parametrize(
    "track",
    ["text", *(pytest.param(n, marks=pytest.mark.thorough) for n in ("sensors", "images-vit"))],
)
def test_an_exported_net_predicts_the_exported_targets(cli, track):
    import onnxruntime

    cli("export", "v2", "--track", track, "--seed", 4, "--to", "sent")
    assert "rule_seed" not in Path("sent/export.json").read_text()
    session = onnxruntime.InferenceSession("sent/model.onnx")
    logits = session.run(None, {"inputs": np.load("sent/inputs.npy")})[0]
    suite = archive.opened("v2")
    problem = suite.problem(suite.units(track)[4])
    np.testing.assert_array_equal(logits.argmax(axis=1), np.load("sent/targets.npy"))
    np.testing.assert_allclose(logits.max(axis=1), problem.outputs, atol=1e-4)


def test_texts_are_explained_elsewhere_with_a_value_per_token(cli, monkeypatch):
    monkeypatch.setattr(onnx, "export", lambda *given: None)
    cli("export", "v2", "--track", "text", "--split", "tune", "--to", "sent")
    for home in Path("sent").glob("text/*"):
        words = json.loads((home / "vocabulary.json").read_text())
        lengths = {number: len(word) for word, number in words.items()}
        ids = np.load(home / "inputs.npy")
        np.save(home / "attributions.npy", np.vectorize(lambda n, f=lengths: f.get(n, 99.0))(ids))
    cli("score", "v2", "sent", "--split", "tune", "--name", "letters")
    result = sb.load("saigbench-benchmark")
    assert len(per_input(result, "letters")) == 90
    np.testing.assert_allclose(per_input(result, "letters"), per_input(result, "length"), atol=1e-5)


def test_a_track_that_a_flag_picks_keeps_the_explainers_that_the_file_gives_it(cli):
    Path("a.toml").write_text(
        'tracks = [{ name = "tables", explainers = ["deeplift:as=here"] },\n'
        '  { name = "series", explainers = ["deeplift:as=there"] }]'
    )
    cli("benchmark", "a.toml", "--split", "tune", "--track", "bird-table", "--out", "out")
    result = sb.load("out")
    assert list(result.settings["suite"]["entrants"]) == ["here"]
    np.testing.assert_allclose(per_input(result, "here"), per_input(result, "deeplift"), atol=1e-4)


def test_a_method_whose_cost_cannot_be_counted_is_doubted_in_the_papers_table(tmp_path):
    def mapped(model, inputs, targets):
        first = torch.func.grad(lambda x: model(x[None])[0, 0])
        return torch.func.vmap(first)(torch.tensor(inputs))

    result = sb.benchmark([mapped, input_x_gradient], tracks="tables", split="tune")
    (text,) = result.audit.query("check == 'budget' and warning").text
    assert "evaluations of mapped could not be counted" in text
    result.save(tmp_path, paper=True)
    assert "could not be counted" in (tmp_path / "tables/results.tex").read_text()


@pytest.fixture
def answered(cli, monkeypatch):
    """The tuning split's tables and series, exported, each with its inputs as the answer."""
    monkeypatch.setattr(onnx, "export", lambda *given: None)
    cli("export", "v2", "--track", "tables", "--track", "series", "--split", "tune", "--to", "sent")
    for inputs in Path("sent").glob("*/*/inputs.npy"):
        shutil.copy(inputs, inputs.with_name("attributions.npy"))
    return "score", "v2", "sent", "--split", "tune", "--name", "x"


def test_export_and_score_take_several_tracks(cli, answered):
    cli(*answered, "--track", "tables", "--track", "series")
    counts = per_input(sb.load("saigbench-benchmark"), "x").groupby("task").size()
    assert counts.to_dict() == {"series": 60, "tables": 60}


@pytest.mark.parametrize("other", ["export.json", "targets.npy"])
def test_answers_for_another_model_are_neither_scored_nor_exported_over(cli, answered, other):
    shutil.copy(Path("sent/tables/11", other), "sent/tables/10")
    assert "export of another model" in cli(*answered, code=2)
    again = "export", "v2", "--track", "tables", "--split", "tune", "--to", "sent"
    assert "export of another model" in cli(*again, code=2)
