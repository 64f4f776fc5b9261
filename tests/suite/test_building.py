from dataclasses import replace

import numpy as np
import pytest

import saigbench as sb
from saigbench.core.layout import Layout
from saigbench.suite import archive, building, posing, rounding
from saigbench.suite.design import V2, Track

pytestmark = pytest.mark.slow
TRACK = Track("bird-table:rule=secret", "mlp", 6, (8, 64), {"scenes": 4000})
SMALL = replace(
    V2,
    name="small",
    tracks={"rows": TRACK},
    methods=["gradient", "smoothgrad", "lime", "grad-cam"],
    models=2,
    tuning_models=2,
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return building.build(folder := tmp_path_factory.mktemp("suite"), SMALL), folder


def test_the_ground_truth_is_that_of_the_rounded_net_on_the_rounded_inputs(built):
    suite, _ = built
    unit, task = suite.units("rows")[1], rounding.Rounded(posing.task_for(SMALL, "rows", 1))
    net, batch = suite.model(unit).network, task.sample(6, posing.input_seed(SMALL, "rows", 1))
    assert all((each == each.half().float()).all() for each in net.parameters())
    np.testing.assert_array_equal(suite.problem(unit).inputs, batch.inputs)
    truth = sb.ground_truth(net, batch).values
    np.testing.assert_allclose(suite.problem(unit).removal, truth, atol=1e-5)


def test_a_reference_method_has_the_options_that_did_best_on_the_tuning_split(built):
    tried = {noise: f"smoothgrad:noise={noise}" for noise in (0.05, 0.15, 0.3, 0.6)}
    result = sb.benchmark(list(tried.values()), built[1], split="tune")
    means = result.summary.query("metric == 'effect_fit'").set_index("explainer")["mean"]
    chosen = built[0].record.manifest.explainers["smoothgrad"].options["noise"]
    assert means[list(tried.values())].nunique() == 4
    assert means[list(tried.values())].idxmax() == tried[chosen]
    assert means["smoothgrad"] == pytest.approx(means[tried[chosen]], abs=1e-6)


def test_a_smaller_budget_brings_the_methods_that_were_tuned_for_it(built):
    costs = sb.benchmark(suite=built[1], budget=20).costs.set_index("explainer")
    assert costs.evaluations.to_dict() == {"gradient": 2, "smoothgrad": 8, "lime": 64}
    # LIME needs a sample per column, so it has no form that is cheap enough.
    assert list(costs.index[costs.over_budget]) == ["lime"]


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


def test_another_seed_draws_other_rules_and_inputs():
    designs = [building.asked(seed, ["tables"]) for seed in (None, 0, 1)]
    assert [list(each.tracks) for each in designs] == [["tables"]] * 3
    assert designs[0].seed("any") == V2.seed("any")
    assert len({posing.task_for(each, "tables", 0).options["rule_seed"] for each in designs}) == 3
    assert len({posing.input_seed(each, "tables", 0) for each in designs}) == 3
    assert "pretrained-cnn" not in building.asked(None, []).tracks


def test_a_folder_that_holds_something_else_is_left_alone(built, cli, tmp_path):
    (tmp_path / "scores.parquet").write_text("mine")
    assert "holds something else" in cli("build-suite", tmp_path, code=2)
    assert [each.name for each in tmp_path.iterdir()] == ["scores.parquet"]
    assert "another seed or other tracks" in cli("build-suite", built[1], "--seed", 1, code=2)
    assert "Did you mean 'tables'" in cli("build-suite", "new", "--track", "table", code=2)


def test_results_on_a_rebuilt_suite_are_not_mixed_with_those_on_v2(built, cli):
    suite, folder = built
    sb.benchmark({"mine": "occlusion"}, folder, out="rebuilt")
    sb.benchmark(tracks=["tables"], out="official")
    assert sb.load("rebuilt").settings["suite"]["name"] == f"./{folder.name}"
    refusal = cli("compare", "rebuilt", "official", code=2)
    assert suite.about.hash in refusal
    assert archive.opened("v2").about.hash in refusal
    words = "benchmark", "--track", "tables", "--out", "rebuilt"
    assert "holds results on the suite" in cli(*words, code=2)


def test_images_come_back_from_their_file_as_they_were_rounded(tmp_path):
    images = np.random.default_rng(0).random((2, 3, 5, 4), np.float32)
    stored = rounding.stored(images, Layout("image", (3, 5, 4)))
    (tmp_path / "a.npz").write_bytes(archive._packed({"inputs": stored}))
    back = rounding.restored(archive._unpacked(tmp_path / "a.npz")["inputs"])
    np.testing.assert_allclose(back, np.round(images * 255) / 255, atol=1e-7)
    assert back.dtype == np.float32
