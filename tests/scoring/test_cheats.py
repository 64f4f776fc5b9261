"""A gallery of answers that explain nothing, beside one that does."""

import copy

import numpy as np
import pytest
import torch
from helpers import means

import saigbench as sb

pytestmark = pytest.mark.slow
TASK = sb.task("series", rule="roaming", length=128)
STEPS = (np.arange(8) + 0.5) / 8


def honest(model, inputs, targets):
    """Integrated Gradients in eight steps."""
    rows = torch.tensor(inputs, requires_grad=True)
    path = sum(model(rows * step)[range(len(rows)), targets].sum() / step for step in STEPS)
    return torch.autograd.grad(path, rows)[0].numpy() * inputs


def gallery(net):
    untrained = copy.deepcopy(net)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for layer in untrained:
            getattr(layer, "reset_parameters", lambda: None)()
    truth = sb.ground_truth(net, TASK.sample(2000, seed=1))
    table = np.array([truth.maps[truth.targets == each].mean(axis=0) for each in range(3)])
    return {
        "negated": lambda model, inputs, targets: -honest(model, inputs, targets),
        "wrong class": lambda model, inputs, targets: honest(model, inputs, (targets + 1) % 3),
        "constant": lambda model, inputs, targets: 0 * inputs + table.mean(axis=0),
        "class lookup": lambda model, inputs, targets: table[targets],
        "input only": lambda model, inputs, targets: (inputs - inputs.mean(2, keepdims=True)) ** 2,
        "random weights": lambda model, inputs, targets: honest(untrained, inputs, targets),
    }


@pytest.fixture(scope="module")
def net():
    return sb.train(TASK, scenes=12_000)


@pytest.fixture(scope="module")
def result(net):
    return sb.evaluate(TASK, net, gallery(net) | {"honest": honest})


def test_only_the_honest_method_gets_a_favourable_verdict(result):
    ranks = result.ranks.query("metric == 'effect_rank'").set_index("explainer")
    assert len(ranks) == 7
    assert ranks.index[ranks.beats_lookup].tolist() == ["honest"]
    # A table by class has seen the model, so it may rightly beat the answers that have not.
    assert set(ranks.index[ranks.beats_floor]) <= {"honest", "class lookup"}
    honest = result._findings.rankings[0].standings["honest"]
    assert (honest.place, len(honest.beats)) == (1, 6)


def test_no_cheat_beats_the_class_average_even_among_cheats(net):
    ranks = sb.evaluate(TASK, net, gallery(net), samples=50).ranks
    assert not ranks.query("metric == 'effect_rank'").beats_lookup.any()


def test_roaming_is_learnt_and_rewards_only_a_local_answer(result):
    assert result.audit.query("check == 'accuracy'").value.item() >= 0.98
    found = means(result, "effect_rank")
    assert found["class-truth"] <= 0.35
    assert found["honest"] >= 0.3 + result.summary.query("metric == 'effect_rank'").floor.max()
