import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from helpers import assert_same_scores

import saigbench as sb
from saigbench.core.attributions import arranged
from saigbench.run.folder import attribution_files

ELSEWHERE = """
import numpy as np, torch, saigbench as sb
from captum.attr import DeepLift
from safetensors.torch import load_file
model = sb.train(sb.task("colour", size=32), scenes=100)
model.load_state_dict(load_file("sent/model.safetensors"))
inputs, targets = (torch.tensor(np.load(f"sent/{name}.npy")) for name in ("inputs", "targets"))
np.save("maps.npy", DeepLift(model).attribute(inputs, target=targets).detach().permute(0, 2, 3, 1))
"""
LAYOUT = sb.Layout("table", (3,), ("age", "height", "town=Bath"))
VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 3)).round(4), columns=LAYOUT.columns)


def rows_of(result, explainer):
    return result.scores[result.scores.explainer == explainer].assign(explainer="")


@pytest.mark.slow
def test_captum_on_the_exported_files_scores_as_it_does_inside(cli, no_gallery):
    run = [
        "run",
        "--task",
        "colour:size=32",
        "--samples",
        5,
        "--train-size",
        1000,
        "--explainer",
        "deeplift",
        "--out",
        "saigbench-run",
    ]
    cli(*run)
    cli("export", "saigbench-run", "--task", "colour", "--to", "sent")
    exec(ELSEWHERE, {})
    for _ in range(2):
        cli("score", "saigbench-run", "maps.npy", "--name", "outside")
    result = sb.load("saigbench-run")
    assert_same_scores(rows_of(result, "outside"), rows_of(result, "deeplift"))
    assert result.agreement["mean"].tolist() == pytest.approx([1, 1, 1], abs=1e-4)
    inputs = np.load("sent/inputs.npy")
    net = sb.train(sb.task("colour", size=32), scenes=1000)
    (exported,) = onnxruntime.InferenceSession("sent/model.onnx").run(None, {"inputs": inputs})
    np.testing.assert_allclose(exported, net(torch.tensor(inputs)).detach(), atol=1e-4)

    cli(*run, "--explainer", "gradient")
    assert_same_scores(rows_of(sb.load("saigbench-run"), "outside"), rows_of(result, "outside"))
    assert "'outside' is left out" in cli(*run, "--train-size", 1200)


def test_a_refused_file_leaves_the_run_as_it_was(cli):
    cli("run", "--task", "table", "--samples", 4, "--train-size", 500, "--explainer", "lime")
    before = Path("saigbench-run/scores.parquet").read_bytes()
    np.save("a.npy", np.ones((4, 4)))
    assert "(4, 4), but the inputs are shaped (4, 3)" in cli(
        "score", "saigbench-run", "a.npy", "--name", "a", code=2
    )
    assert "named 'lime'" in cli("score", "saigbench-run", "a.npy", "--name", "lime", code=2)
    assert Path("saigbench-run/scores.parquet").read_bytes() == before


def read(path, layout=LAYOUT, axes=None):
    values = attribution_files.read(path, layout, 1000, axes)
    return arranged(
        values, (5, *layout.shape), np.array([0, 1, 0, 1, 1]), "it", classes=2, axes=axes
    )


SAVED = {
    "plain.csv": lambda path: VALUES.to_csv(path, index=False),
    "reordered.csv": lambda path: VALUES.iloc[:, ::-1].to_csv(path, index=False),
    "index.csv": lambda path: VALUES.iloc[:, ::-1].to_csv(path),
    "shuffled.csv": lambda path: VALUES.iloc[[3, 1, 0, 4, 2]].to_csv(path, index_label="sample"),
    "headless.csv": lambda path: np.savetxt(path, VALUES, delimiter=","),
    "numbered.csv": lambda path: pd.DataFrame(VALUES.to_numpy()).to_csv(path),
    "from-r.csv": lambda path: (
        VALUES.set_axis(["V1", "V2", "V3"], axis=1).set_axis(range(1, 6)).to_csv(path)
    ),
    "european.csv": lambda path: VALUES.rename(columns=str.upper).to_csv(
        path, sep=";", decimal=",", index=False
    ),
    "reordered.parquet": lambda path: VALUES.iloc[::-1, ::-1].to_parquet(path),
    "named.npz": lambda path: np.savez(path, attributions=VALUES, other=[1]),
    "per-class.npz": lambda path: np.savez(
        path, VALUES.mul([1, 0, 1, 0, 0], axis=0), VALUES.mul([0, 1, 0, 1, 1], axis=0)
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_of_a_file_reads_the_same(tmp_path, name):
    SAVED[name](tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name), VALUES)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


REFUSED = {
    "bias.csv": (
        lambda path: VALUES.assign(bias=1).to_csv(path, index=False),
        r"\(5, 4\).*\(5, 3\)",
    ),
    "short.csv": (lambda path: VALUES[:4].to_csv(path, index=False), r"\(4, 3\).*\(5, 3\)"),
    "short-numbered.csv": (
        lambda path: pd.DataFrame(VALUES.to_numpy()[:4]).to_csv(path, index=False),
        r"\(4, 3\)",
    ),
    "renamed.csv": (
        lambda path: VALUES.rename(columns={"height": "heigth"}).to_csv(path),
        "Did you mean 'height'",
    ),
    "ragged.csv": (
        lambda path: path.write_text(VALUES.to_csv(index=False).rstrip() + ",7"),
        "line 6",
    ),
    "object.npy": (lambda path: np.save(path, np.array([Trap()])), "never loaded"),
    "object.npz": (lambda path: np.savez(path, np.array([Trap()])), "never loaded"),
    "pickle.npy": (lambda path: path.write_bytes(pickle.dumps(Trap())), "never loaded"),
    "maps.pkl": (lambda path: path.write_bytes(pickle.dumps(Trap())), "Valid: .npy"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_does_not_fit_is_refused(tmp_path, name):
    save, message = REFUSED[name]
    save(tmp_path / name)
    with pytest.raises(sb.InputError, match=message):
        read(tmp_path / name)


def test_flattened_maps_need_their_order_stated(tmp_path):
    maps, layout = np.random.default_rng(1).normal(size=(5, 3, 4, 6)), sb.Layout("image", (3, 4, 6))
    np.savetxt(tmp_path / "flat.csv", maps.transpose(0, 2, 3, 1).reshape(5, -1), delimiter=",")
    with pytest.raises(sb.InputError, match="--axes"):
        read(tmp_path / "flat.csv", layout)
    np.testing.assert_allclose(read(tmp_path / "flat.csv", layout, "NHWC"), maps)


def test_an_import_is_left_out_for_another_model_however_small_its_outputs(cli):
    def scored(weights):
        def model(inputs):
            return inputs @ np.array(weights) * 1e-7

        result = sb.evaluate(sb.task("table"), model, ["occlusion"], 5, target="value", out="out")
        return set(result.scores.explainer)

    scored([1, 2, 3])
    np.save("maps.npy", VALUES)
    cli("score", "out", "maps.npy", "--name", "made")
    assert "made" in scored([1, 2, 3])
    assert "made" not in scored([3, 2, 1])


@pytest.mark.slow
def test_answers_that_lie_in_another_seeds_export_are_refused(cli, no_gallery, monkeypatch):
    monkeypatch.setattr("saigbench.models.adapters.onnx.export", lambda *given: None)
    run = "run", "--task", "table", "--samples", 4, "--train-size", 200, "--explainer", "gradient"
    cli(*run, "--seeds", 2, "--out", "study")
    assert "one --seed" in cli("export", "study", "--seed", 0, "--seed", 1, "--to", "sent", code=2)
    cli("export", "study", "--seed", 1, "--to", "sent")
    score = "score", "study", "sent/inputs.npy", "--name", "x"
    assert "export of another model (table, mlp, seed 1)" in cli(*score, code=2)
    cli(*score, "--seed", 1)
    assert set(rows_of(sb.load("study"), "x").seed) == {1}
