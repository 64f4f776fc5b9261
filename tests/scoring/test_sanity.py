import numpy as np
import pytest
import torch
from helpers import torch_linear
from torch import nn

import saigbench as sb
from saigbench.models.checking import Reading, checked
from saigbench.models.randomised import randomised

WEIGHTS = np.arange(1.0, 31)
TASK = sb.task("table", features=30)


def memorised(model, inputs, targets):
    return 0 * inputs + WEIGHTS


def test_a_score_survives_only_where_it_owes_nothing_to_the_weights_or_the_class(tmp_path):
    net = torch_linear(WEIGHTS / 2)
    net[1].weight.data[0] = -net[1].weight.data[1]
    before = net[1].weight.clone()
    sb.evaluate(TASK, net, ["gradient", memorised], 20, sanity=True).save(tmp_path / "run")
    result = sb.load(tmp_path / "run")
    found = result.sanity.query("metric == 'effect_rank'").set_index(["explainer", "check"])
    assert found.score.tolist() == pytest.approx([1] * 4)
    assert found.survives["memorised"].tolist() == [1, 1]
    assert found.rerun["gradient", "wrong class"] == pytest.approx(-1)
    assert abs(found.survives["gradient", "random weights"]) < 0.5
    assert (
        "With random weights, memorised keeps 100% of its score" in result.verdicts.verdict.item()
    )
    assert not result.sensitivity.variant.str.contains("sanity").any()
    assert torch.equal(net[1].weight, before)


def test_a_check_that_cannot_be_made_is_left_out_with_a_note():
    result = sb.evaluate(TASK, lambda rows: rows @ WEIGHTS, ["occlusion"], 8, sanity=True)
    assert set(result.sanity.check) == {"wrong class"}
    assert "'random weights' was left out" in repr(result)


def test_every_parameter_is_drawn_again_and_the_same_seed_draws_the_same():
    class Bare(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale, self.head = nn.Parameter(torch.ones(30)), nn.Linear(30, 2)

        def forward(self, rows):
            return self.head(rows * self.scale)

    rows = TASK.sample(8).inputs
    model = checked(Bare(), TASK.layout, rows, Reading())
    first, again, other = (randomised(model, seed) for seed in (0, 0, 1))
    for old, new in zip(model.network.parameters(), first.network.parameters(), strict=True):
        assert (old != new).all()
    np.testing.assert_array_equal(first(rows), again(rows))
    assert not np.allclose(first(rows), other(rows))
