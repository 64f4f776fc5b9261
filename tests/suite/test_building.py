from dataclasses import replace

import numpy as np
import pytest
import torch

import saigbench as sb
from saigbench.suite import archive, building, nets

pytestmark = pytest.mark.slow
SMALL = replace(
    building.V1,
    tracks={"small": ["table"]},
    methods=["gradient", "lime", "grad-cam"],
    seeds=2,
    samples=6,
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return building.build(folder := tmp_path_factory.mktemp("suite"), SMALL), folder


def test_reference_scores_are_those_of_a_run_on_the_rounded_weights(built):
    task, (suite, _) = sb.task("table"), built
    run = sb.evaluate(task, sb.train(task, 1).half().float(), SMALL.methods, samples=6, seed=1)
    # The suite's models share the first one's background, which only `contrast` reads here.
    shipped = suite.record.tables["scores"].query("seed == 1 and explainer != 'contrast'")
    both = shipped.merge(run.scores, on=["sample", "explainer", "metric"])
    assert len(both) == len(shipped) == 11 * 8 * 6
    np.testing.assert_allclose(both.value_x, both.value_y, atol=1e-5)
    assert (both.status_x == both.status_y).all()


def test_an_interrupted_build_resumes_and_ends_with_the_same_hash(built, tmp_path):
    def interrupt(task, doing, done):
        if doing.endswith("lime"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        building.build(tmp_path, SMALL, interrupt)
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("steps/*.npz")}
    assert building.build(tmp_path, SMALL).about.hash == built[0].about.hash
    assert finished
    assert all(path.stat().st_mtime_ns == when for path, when in finished.items())


def test_a_folder_that_holds_something_else_is_left_alone(cli, tmp_path):
    (tmp_path / "scores.parquet").write_text("mine")
    assert "holds something else" in cli("build-suite", tmp_path, code=2)
    assert [each.name for each in tmp_path.iterdir()] == ["scores.parquet"]


def test_results_on_a_rebuilt_suite_are_not_mixed_with_those_on_v1(built, cli):
    suite, folder = built
    sb.benchmark({"mine": "occlusion"}, folder, out="rebuilt")
    sb.benchmark(tasks=["table"], out="official")
    assert sb.load("rebuilt").settings["suite"]["name"] == f"./{folder.name}"
    refusal = cli("compare", "rebuilt", "official", code=2)
    assert suite.about.hash in refusal
    assert archive.opened("v1").about.hash in refusal
    assert "holds results on the suite" in cli("benchmark", "--out", "rebuilt", code=2)


def test_a_net_that_the_description_would_change_is_refused():
    with pytest.raises(ValueError, match="cannot be described"):
        nets.described(torch.nn.Sequential(torch.nn.Conv1d(1, 1, 3, dilation=2)))
