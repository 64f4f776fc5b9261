from pathlib import Path

import pytest

import saigbench as sb
from saigbench.models.adapters import onnx

RUN = ["run", "--task", "table", "--samples", 3, "--train-size", 200, "--explainer", "gradient"]
pytestmark = pytest.mark.usefixtures("no_gallery")


def planted(*names):
    for name in names:
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text("mine")
    return names


@pytest.mark.parametrize("name", ["steps/clean.py", "gallery.npz", "run.json", "variants.parquet"])
def test_a_clash_is_refused_before_anything_is_written(cli, name):
    planted(name)
    assert f"{name.partition('/')[0]} of something else" in cli(*RUN, "--out", "out", code=2)
    assert [path.read_text() for path in Path("out").rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.slow
def test_files_that_look_like_ours_are_neither_removed_nor_replaced(cli):
    names = planted("tables/ranks.tex", "figures/1-old-cost.pdf", "tables/.film.partial")
    cli(*RUN, "--out", "out")
    assert "tables/ranks.tex of something else" in cli("report", "out", code=2)
    assert [Path("out", name).read_text() for name in names] == ["mine"] * 3
    Path("out/tables/ranks.tex").unlink()
    cli("report", "out")
    assert [Path("out", name).read_text() for name in names[1:]] == ["mine"] * 2


@pytest.mark.slow
def test_without_a_folder_the_same_command_resumes_and_another_gets_another(cli):
    cli(*RUN)
    cli(*RUN, "--seed", 1)
    assert "0 steps computed" in cli(*RUN, "--seed", 1, "--batch-size", 2)
    assert "0 steps computed" in cli(*RUN)
    seeds = {path.name: sb.load(path).scores.seed[0] for path in Path().glob("saigbench-*")}
    assert seeds == {"saigbench-run": 0, "saigbench-run-2": 1}


@pytest.mark.slow
def test_an_export_replaces_its_own_files_alone(cli, monkeypatch):
    monkeypatch.setattr(onnx, "export", lambda *given: None)
    export = "export", "v1", "--task", "table", "--seed", 0, "--to", "out"
    planted("targets.csv")
    assert "targets.csv of something else" in cli(*export, code=2)
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]
    Path("out/targets.csv").unlink()
    for _ in range(2):
        cli(*export)


@pytest.mark.slow
def test_a_report_and_a_picture_replace_their_own_kind_alone(cli):
    result = sb.evaluate(sb.task("table"), lambda x: x[:, :2] * 3 - 4, ["occlusion"], 3)
    page, picture = (Path("out", name) for name in planted("page.html", "picture.pdf"))
    with pytest.raises(sb.InputError, match="did not make it"):
        result.report(page)
    assert "did not make it" in cli("show", "table", "--out", picture, code=2)
    assert page.read_text() == picture.read_text() == "mine"
    for _ in range(2):
        result.report("new.html")
        for kind in ("png", "pdf", "svg"):
            cli("show", "table", "--samples", 1, "--out", f"new.{kind}")
