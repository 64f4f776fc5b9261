"""A result that is passed around gives nothing away, runs no code, and shows any damage."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import saigbench as sb
from saigbench.core.privacy import shareable

CODE = """
open("ran", "w").close()

def net(x):
    return x[:, :2] * 3 - 4

def remote(model, inputs, targets, authToken, weights):
    raise OSError(f"{authToken} was refused for {weights}")
"""
RUN = ["run", "--task", "table", "--samples", 5, "--explainer", "occlusion", "--out", "out"]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("/home/ann/a client/net.py:net", "net.py:net"),
        ("run --data /srv/bank/loans.csv --out a/b", "run --data loans.csv --out a/b"),
        (r"No file C:\Users\ann\w.json", "No file w.json"),
        ("https://ann:pw@example.org/v1/score", "https://***@example.org/v1/score"),
        (
            {"API_KEY": "abc", "keys": "ab", "max_tokens": 5},
            {"API_KEY": "***", "keys": "ab", "max_tokens": 5},
        ),
        ("timm/resnet18, 1/2 or rule=secret", "timm/resnet18, 1/2 or rule=secret"),
    ],
)
def test_full_paths_and_secrets_are_taken_out(given, shown):
    assert shareable(given) == shown


@pytest.mark.slow
def test_no_file_of_a_run_holds_a_secret_or_a_full_path(cli, tmp_path):
    Path("code.py").write_text(CODE)
    remote = f"{tmp_path}/code.py:remote:authToken=hunter22,weights=/home/ann/w.json"
    printed = cli(*RUN, "--model", tmp_path / "code.py:net", "--explainer", remote, code=1)
    stored = [path for path in Path("out").glob("*") if path.is_file()]
    texts = [
        pd.read_parquet(p).to_csv() if p.suffix == ".parquet" else p.read_text("latin-1")
        for p in stored
    ]
    for private in ("hunter22", "/home/ann", str(tmp_path)):
        assert private not in "".join(texts) + printed.partition("steps computed")[2]
    assert "remote:authToken=***,weights=w.json" in set(sb.load("out").scores.explainer)


@pytest.mark.parametrize("secret", ["q7z", "q7z'q7z", "q,z", "918273"])
def test_a_short_quoted_or_numeric_secret_is_hidden(cli, secret):
    Path("code.py").write_text(CODE)
    remote = f"code.py:remote:authToken={secret},weights=w"
    cli(*RUN, "--model", "code.py:net", "--explainer", remote, code=1)
    stored = json.loads(Path("out/run.json").read_text())
    assert "code.py:remote:authToken=***,weights=w" in stored["command"]
    assert stored["units"][0]["explainers"][1]["options"] == {"authToken": "***", "weights": "w"}


@pytest.mark.slow
def test_a_folder_from_someone_else_runs_only_code_that_is_named_again(cli, tmp_path, monkeypatch):
    Path("code.py").write_text(CODE)
    cli(*RUN, "--model", "code.py:net")
    cli("run", "--add", "--explainer", "lime", "--out", "out")
    (theirs := tmp_path / "received").mkdir()
    shutil.copytree("out", theirs / "out")
    shutil.copy("code.py", theirs)
    monkeypatch.chdir(theirs)
    monkeypatch.setenv("SAIGBENCH_CACHE", str(theirs / "cache"))
    add = "run", "--add", "--explainer", "rise", "--out", "out"
    assert "code.py:net" in cli(*add, code=2)
    assert "--run-code" in cli("export", "out", "--to", "sent")
    assert len(np.load("sent/train_inputs.npy")) == 10_000
    assert not Path("ran").exists()
    cli(*add, "--model", "code.py:net")
    assert {"lime", "rise"} < set(sb.load("out").scores.explainer)


@pytest.mark.parametrize("asked", [None, True])
def test_cells_of_a_table_are_kept_only_on_request(tmp_path, asked):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(7000, 8000, (30, 3)), columns=list("abc"))
    model = Ridge().fit(frame, frame @ [1, 2, -3])
    wrong = {"wrong": lambda model, inputs, targets: np.tile([3.0, 2, 1], (len(inputs), 1))}
    sb.review(model, frame[:10], frame[10:], wrong, top=1, show_inputs=asked, out=tmp_path)
    arrays = [a for path in tmp_path.rglob("*.npz") for a in np.load(path).values()]
    held = any(a.dtype.kind == "U" or (a > 7000).any() for a in arrays)
    assert held == bool(asked)


def test_images_can_be_left_out(tmp_path):
    def net(images):
        return images.reshape(len(images), -1)[:, 500:600].cumsum(axis=1)[:, -50:]

    task = sb.task("binary", size=32)
    for asked in (None, False):
        sb.evaluate(task, net, [], 2, returns="logit", show_inputs=asked).save(tmp_path)
        assert ("0/best/input" in np.load(tmp_path / "gallery.npz")) == (asked is None)


@pytest.fixture
def saved(tmp_path):
    sb.evaluate(sb.task("table"), lambda x: x[:, :2] * 3 - 4, ["occlusion"], 5).save(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["variants.parquet", "gallery.npz"])
def test_a_changed_bit_is_noticed(saved, name):
    content = bytearray((saved / name).read_bytes())
    content[len(content) // 3] ^= 1
    (saved / name).write_bytes(content)
    with pytest.raises(sb.InputError, match=name):
        sb.load(saved)


def test_an_edited_manifest_is_noticed(saved):
    stored = json.loads((saved / "run.json").read_text())
    stored["units"][0]["figures"]["accuracy"] = 0.999
    (saved / "run.json").write_text(json.dumps(stored))
    with pytest.raises(sb.InputError, match=r"run\.json"):
        sb.load(saved)


def test_a_gallery_far_larger_than_its_run_is_not_unpacked(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released" / "format-2" / "run", tmp_path / "run")
    with zipfile.ZipFile(tmp_path / "run" / "gallery.npz", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("0/best/more.npy", bytes(20_000_000))
    with pytest.raises(sb.InputError, match=r"gallery\.npz.*limit"):
        sb.load(tmp_path / "run")
