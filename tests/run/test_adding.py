import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same_scores

import saigbench as sb

RUN = ["run", "--task", "table", "--samples", 6, "--train-size", 200, "--out", "saigbench-run"]
ADD = ["run", "--add", "--explainer"]
MINE = "def first(model, inputs, targets):\n    return inputs ** {}\n"
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_gallery")]


def scores(folder="saigbench-run"):
    return sb.load(folder).scores


@pytest.fixture
def finished(cli):
    Path("mine.py").write_text(MINE.format(2))
    cli(*RUN, "--explainer", "gradient", "--explainer", "mine.py:first", "--sign", "positive")
    return scores()


def test_an_added_method_scores_as_in_one_run_and_the_others_need_not_be_there(cli, finished):
    np.save("made.npy", np.random.default_rng(0).normal(size=(6, 3)))
    cli("score", "saigbench-run", "made.npy", "--name", "made")
    before = scores()
    Path("mine.py").rename("gone.py")
    assert "2 steps computed" in cli(*ADD, "lime", "--explainer", "gradient", "--samples", 6)
    assert_same_scores(scores().query("explainer != 'lime'"), before, 0)
    cli(*RUN, "--explainer", "lime", "--sign", "positive", "--out", "alone")
    assert_same_scores(*(s.query("explainer == 'lime'") for s in (scores(), scores("alone"))))
    result = sb.load("saigbench-run")
    assert "lime" in set(result.agreement.query("explainer == 'made'").other)
    assert [Path(each["name"]).name for each in result.settings["settings"]["explainers"]] == [
        "gradient",
        "mine.py:first",
        "lime",
    ]
    assert "'made' is imported" in cli(*ADD, "rise:as=made", code=2)


def test_an_edited_method_takes_the_place_of_its_old_scores(cli, finished):
    Path("mine.py").write_text(MINE.format("0 + [1, 0, 5]"))
    assert "replaces the scores of first" in cli(*ADD, "mine.py:first")
    old, new = (each.query("explainer == 'first'") for each in (finished, scores()))
    assert len(old) == len(new)
    assert old.value.sum() != new.value.sum()


def test_what_conflicts_is_refused_by_name_and_what_replaces_says_so(cli, finished):
    for words in (["--samples", 7], ["--task", "series"], ["--sign", "abs"], ["--preset", "quick"]):
        assert f"{words[0]} conflicts" in cli(*ADD, "lime", *words, code=2)
    assert "Name it with --explainer" in cli("run", "--add", code=2)
    assert "has no run.json" in cli(*ADD, "lime", "--out", "nowhere", code=2)
    assert_same_scores(scores(), finished, 0)
    said = cli(*RUN, "--explainer", "gradient").partition("steps computed")[0]
    assert "It drops first. It changes --sign from positive to abs." in said
    assert "replaces" not in cli(*RUN, "--explainer", "gradient", "--explainer", "occlusion")


def test_nothing_is_added_once_the_model_has_changed(cli):
    Path("net.py").write_text("def net(x):\n    return x[:, :2] * 3\n")
    cli(*RUN[:5], "--model", "net.py:net", "--explainer", "occlusion")
    Path("net.py").write_text("def net(x):\n    return x[:, :2] * 4\n")
    assert "has changed since this run" in cli(*ADD, "lime", code=2)


def test_a_folder_of_format_1_keeps_its_scores(cli):
    shutil.copytree(Path(__file__).parents[1] / "released" / "format-1", "saigbench-run")
    before = scores()
    cli(*ADD, "gradient:as=again", "--model", "released.models:net")
    assert_same_scores(scores().query("explainer != 'again'"), before, 0)
    rows = (scores().query(f"explainer == '{name}'") for name in ("gradient", "again"))
    assert_same_scores(*rows, keys=("task",))


def test_an_added_method_gets_the_protocols_that_the_others_have(cli):
    run = ["run", "--task", "series:length=64", "--model", "released.models:net", "--samples", 3]
    run += ["--protocols", "--explainer", "gradient", "--out", "saigbench-run"]
    cli(*run)
    cli(*ADD, "occlusion")
    added = sb.load("saigbench-run").protocols
    cli(*run, "--explainer", "occlusion")
    assert added.equals(sb.load("saigbench-run").protocols)


def test_a_sweep_is_added_and_replaced_whole_and_gets_the_sanity_checks(cli):
    cli(*RUN, "--sanity", "--explainer", "gradient")
    for values in ([2, 3], [3, 4]):
        Path("more.toml").write_text(
            f'explainers = [{{ name = "smoothgrad", sweep = {{ samples = {values} }} }}]'
        )
        cli("run", "more.toml", "--add", "--focus", "smoothgrad")
    result = sb.load("saigbench-run")
    methods = {"gradient", "smoothgrad:samples=3", "smoothgrad:samples=4"}
    assert {each for each in result.scores.explainer if "grad" in each} == methods
    assert set(result.sanity.explainer) >= {"gradient", "smoothgrad (best samples)"}
    assert result.settings["settings"]["focus"] == "smoothgrad (best samples)"
