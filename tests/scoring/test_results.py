from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import assert_same_scores, finding, linear, means, small_net
from scipy.stats import spearmanr

import saigbench as sb
from saigbench.record import plain

TASK = sb.task("series", length=64)
MODEL = small_net(TASK)
NAMES = ["gradient", "deeplift", "occlusion"]


@pytest.fixture(scope="module")
def result():
    return sb.evaluate(TASK, MODEL, NAMES, samples=130)


def slopes(model, inputs, targets):
    rows = torch.tensor(inputs, requires_grad=True)
    return torch.autograd.grad(model(rows)[range(len(rows)), targets].sum(), rows)[0].numpy()


def test_frames_have_their_documented_columns(result):
    assert " ".join(result.scores) == "task model seed sample explainer metric value status"
    assert (
        " ".join(result.summary) == "task model explainer metric mean low high floor skill n failed"
    )
    assert (
        len(result.scores)
        == 130 * result.scores.explainer.nunique() * result.scores.metric.nunique()
    )


def test_scores_match_a_slow_computation_from_the_public_parts(result):
    batch = TASK.sample(130)
    truth = sb.ground_truth(MODEL, batch)
    maps = slopes(MODEL, batch.inputs, truth.targets)
    found = result.scores.pivot(index="sample", columns=["explainer", "metric"], values="value")
    for metric in ("sim", "kl", "auc", "emd"):
        np.testing.assert_allclose(
            found["gradient", metric], getattr(sb.metrics, metric)(maps, truth.maps), atol=1e-4
        )
    for row in range(0, 130, 9):
        seen = batch.masks[row].any(axis=(1, 2))
        parts, g = [maps[row][mask] for mask in batch.masks[row][seen]], truth.values[row, seen]
        sums, averages = np.array([[each.sum(), each.mean()] for each in parts]).T
        others = abs(np.delete(truth.values, row, axis=0)).mean(axis=0)[seen]
        expected = {
            ("gradient", "part_rank"): spearmanr(abs(sums), abs(g))[0],
            ("gradient", "part_rank_mean"): spearmanr(abs(averages), abs(g))[0],
            ("gradient", "top_part"): abs(sums).argmax() == abs(g).argmax(),
            ("gradient", "sign_agreement"): abs(g)[sums * g > 0].sum() / abs(g).sum(),
            ("average-truth", "part_rank"): spearmanr(others, abs(g))[0],
        }
        assert [found.loc[row, key] for key in expected] == pytest.approx(
            list(map(float, expected.values())), abs=1e-5
        )


@pytest.mark.parametrize(("metric", "best", "pick"), [("sim", 1, max), ("kl", 0, min)])
def test_the_floor_is_the_best_blind_control_and_skill_runs_from_it(result, metric, best, pick):
    rows = result.summary[result.summary.metric == metric].set_index("explainer")
    floor = pick(rows["mean"][["random", "uniform", "input", "edges", "contrast"]])
    np.testing.assert_allclose(rows.floor, floor)
    np.testing.assert_allclose(rows.skill, (rows["mean"] - floor) / (best - floor))
    assert ((rows.low <= rows["mean"]) & (rows["mean"] <= rows.high)).all()


def test_skill_is_empty_where_the_floor_is_already_the_best():
    summary = sb.evaluate(
        sb.task("table", step="zero"), linear([2, 2, 2]), ["lime"], samples=9
    ).summary
    assert summary[summary.metric == "sim"].skill.isna().all()


@pytest.mark.parametrize(
    "option", [{"sign": "positive"}, {"spread": "divide"}, {"kind": "shapley"}]
)
@pytest.mark.slow
def test_sensitivity_holds_what_a_run_under_that_convention_gives(result, option):
    other = sb.evaluate(TASK, MODEL, NAMES, samples=130, **option)
    variant = "{}={}".format(*next(iter(option.items())))
    stored = plain(result._findings.record.tables["variants"]).query(
        f"variant == '{variant}' and metric == 'sim'"
    )
    direct = other.scores.query("metric == 'sim'").dropna()
    # Only the truth that was asked for has a reference sample.
    pair = (
        each[~each.explainer.str.startswith("class-")].assign(status="")
        for each in (stored, direct)
    )
    assert_same_scores(*pair)
    row = result.sensitivity.query(f"variant == '{variant}' and metric == 'sim'").iloc[0]
    assert row.leader == means(other, "sim")[NAMES].idxmax()
    np.testing.assert_allclose(
        other.scores.query("explainer == 'oracle' and metric == 'sim'").value.dropna(), 1
    )


def test_giving_up_on_hard_inputs_never_pays(result):
    hard = (
        result.scores.query("explainer == 'gradient' and metric == 'part_rank'").value.to_numpy()
        < 0.2
    )
    refused = set(map(bytes, TASK.sample(130).inputs[hard]))

    def quitter(fill):
        def explain(model, inputs, targets):
            gives_up = np.array([bytes(row) in refused for row in inputs])
            return np.where(gives_up[:, None, None], fill, slopes(model, inputs, targets))

        return explain

    found = sb.evaluate(
        TASK, MODEL, {"all": slopes, "zero": quitter(0), "nan": quitter(np.nan)}, samples=130
    )
    ranks = found.ranks.pivot(index="metric", columns="explainer", values="rank")
    assert (ranks["all"] == 1).all()
    assert (
        found.summary.query("explainer == 'nan' and metric == 'sim'").failed.item()
        == hard.sum()
        > 0
    )


def test_agreement_is_one_metric_applied_to_two_explainers():
    found = sb.evaluate(TASK, MODEL, ["gradient", slopes, "input-x-gradient"], samples=9).agreement
    batch = TASK.sample(9)
    maps = slopes(MODEL, batch.inputs, sb.ground_truth(MODEL, batch).targets)
    expected = sb.metrics.sim(maps, maps * batch.inputs).mean()
    assert found.query("metric == 'sim'")["mean"].tolist() == pytest.approx([1, expected, expected])


def test_a_budget_gives_sampling_methods_equal_rows():
    names = ["lime", "kernel-shap", "rise", "shapley-sampling", "gradient"]
    rows = sb.evaluate(TASK, MODEL, names, samples=2, budget=250).costs.rows
    assert rows.tolist() == [250, 250, 250, 250, 1]


def test_one_seed_says_what_its_interval_covers(result):
    assert "With one model, the intervals" in " ".join(repr(result).split())


def test_occlusion_is_circular_only_where_it_is_the_intervention():
    def circular(step):
        task = sb.task("table", step=step)
        audit = sb.evaluate(task, small_net(task), ["occlusion", "gradient"], samples=5).audit
        return audit.query("check == 'circularity' and warning").text.tolist()

    assert [text.split()[0] for text in circular("zero")] == ["occlusion"]
    assert not circular("level")


@pytest.mark.slow
def test_a_truth_whose_sign_follows_the_class_does_not_pass_for_local():
    def model(x):
        margin = (x + x**2 / 10 - 0.6) @ [1.6, 1.25, 1.0]  # the slopes vary, but never cross
        return np.stack([-margin, margin], axis=1)

    for seed in range(8):
        result = sb.evaluate(sb.task("table"), model, ["occlusion"], samples=12, seed=seed)
        assert means(result, "part_rank")["average-truth"] == pytest.approx(1)


def test_locality_is_what_the_average_truth_scores(result):
    assert finding(result, "locality").value == pytest.approx(
        means(result, "part_rank")["average-truth"]
    )


def test_quantus_metrics_recover_the_ranking_on_an_additive_model():
    weights = np.arange(1.0, 11)

    def blurred(amount):
        return lambda model, inputs, targets: (
            inputs * ((1 - amount) * weights + amount * weights[::-1])
        )

    explainers = {f"blur {amount}": blurred(amount) for amount in (0, 0.4, 0.7, 1)}
    task = sb.task("table", features=10, step="zero")
    found = sb.evaluate(
        task, linear(weights), explainers, samples=10, faithfulness=True
    ).faithfulness
    assert found.metric.nunique() == 3
    assert (found.rank_correlation == 1).all()


def test_the_conformance_check_catches_a_removal_that_strays_from_its_mask():
    class Leaky(type(sb.task("table"))):
        def draw(self, *given):
            batch = super().draw(*given)
            return replace(batch, masks=batch.masks[:, ::-1])

    with pytest.raises(AssertionError, match="outside the masks"):
        sb.testing.check_task(Leaky())
