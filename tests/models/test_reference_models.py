import numpy as np
import pytest
import torch
from helpers import assert_same_scores, explained, finding, means

import saigbench as sb
from saigbench.models import recipe
from saigbench.run.plan.presets import PRESETS

pytestmark = pytest.mark.slow

TASKS = ["binary", "series", "table", "colour", "bird-table"]


@pytest.mark.parametrize(
    "name", [n if n == "table" else pytest.param(n, marks=pytest.mark.thorough) for n in TASKS]
)
def test_accuracy_controls_and_audit(name):
    result = sb.evaluate(sb.task(name), None, ["gradient"], samples=60 if "table" in name else 20)
    assert finding(result, "accuracy").value >= 0.98
    assert finding(result, "in distribution").value >= 0.97
    assert not finding(result, "in distribution").warning
    oracle = result.scores.query("explainer == 'oracle' and status == 'ok'")
    assert oracle.metric.nunique() == (9 if "table" in name else 10)
    np.testing.assert_allclose(oracle.value, ~oracle.metric.isin(["kl", "emd"]), atol=1e-9)
    assert means(result, "auc")["random"] == pytest.approx(
        0.5, abs=0.1 if name == "table" else 0.04
    )


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize(("method", "share"), [("integrated-gradients", 0.01), ("deeplift", 1e-4)])
def test_attributions_sum_to_the_change_in_output(name, method, share):
    task = sb.task(name)
    model, batch = sb.train(task, scenes=2000), task.sample(5)
    with torch.no_grad():
        change = model(torch.tensor(batch.inputs)) - model(torch.zeros(1, *task.layout.shape))
    found = explained(method, model, batch.inputs, target=batch.labels)
    sums = found.attributions.reshape(5, -1).sum(axis=1)
    np.testing.assert_allclose(sums, change[range(5), batch.labels], rtol=share, atol=1e-3)


@pytest.mark.parametrize(
    "task",
    [
        pytest.param(sb.task("binary"), marks=pytest.mark.thorough),
        sb.task("series", length=64),
        sb.task("table"),
    ],
    ids=lambda task: task.name,
)
def test_scores_depend_on_neither_batch_size_nor_order(task):
    names = [*PRESETS["quick"]["explainers"], "gradient-shap", "smoothgrad"]
    model = sb.train(task, scenes=2000)
    first = sb.evaluate(task, model, names, samples=4)
    assert_same_scores(
        first.scores, sb.evaluate(task, model, names[::-1], samples=4, batch_size=7).scores
    )


def test_a_second_call_loads_the_weights_and_a_damaged_cache_is_trained_again(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("SAIGBENCH_CACHE", str(tmp_path))
    task, fits, fit = sb.task("series"), [], recipe.fit
    monkeypatch.setattr(recipe, "fit", lambda *given: fits.append(1) or fit(*given))
    first, second = (sb.train(task, scenes=200) for _ in range(2))
    assert (len(fits), second.training) == (1, False)
    (stored,) = tmp_path.glob("*.safetensors")
    stored.write_bytes(stored.read_bytes()[:500])
    for again in (second, sb.train(task, scenes=200)):
        assert torch.equal(first[0].weight, again[0].weight)
    sb.train(task, 1, scenes=200)
    sb.train(sb.task("series", rule="shortcut"), scenes=200)
    assert len(fits) == 4


@pytest.mark.parametrize(
    "task", [sb.task("series", length=128), sb.task("bird-table")], ids=lambda task: task.name
)
def test_a_model_trained_without_removals_is_flagged(task):
    result = sb.evaluate(task, sb.train(task, removals=False, scenes=15_000), [], samples=2)
    assert finding(result, "accuracy").value > 0.98
    assert finding(result, "in distribution").warning
