"""Nets as people write them, and what the model checks make of each."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import assert_same_scores, small_net
from torch import nn
from torch.nn import functional

import saigbench as sb

TASK = sb.task("table", features=5)
BATCH, NET = TASK.sample(9), small_net(TASK)


class Around(nn.Module):
    def __init__(self, change, net=NET):
        super().__init__()
        self.change, self.net = change, net

    def forward(self, rows):
        return self.change(self.net(rows), rows)


def exported():
    rows = {0: torch.export.Dim.DYNAMIC}
    return torch.export.export(NET, (torch.zeros(4, 5),), dynamic_shapes=(rows,))


FORMS = {
    "features first": lambda: Around(lambda scores, rows: (rows, scores)),
    "list": lambda: Around(lambda scores, rows: [scores, None]),
    "dict": lambda: Around(lambda scores, rows: {"hidden": rows, "out": scores}),
    "object": lambda: Around(lambda scores, rows: SimpleNamespace(logits=scores)),
    "squeezed": lambda: Around(lambda scores, rows: scores.squeeze()),
    "extra axes": lambda: Around(lambda scores, rows: scores[:, :, None, None]),
    "scripted": lambda: torch.jit.script(NET),
    "made without gradients": torch.inference_mode()(lambda: copy.deepcopy(NET)),
    "exported for four rows": pytest.param(
        lambda: torch.export.export(NET, (torch.zeros(4, 5),)), marks=pytest.mark.slow
    ),
    "exported": pytest.param(exported, marks=pytest.mark.slow),
}


def scores_of(model):
    return sb.evaluate(TASK, model, ["gradient", "occlusion"], samples=9, batch_size=4).scores


@pytest.fixture(scope="module")
def plain_scores():
    return scores_of(NET)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.slow
def test_every_wrapping_of_one_net_has_its_scores(form, plain_scores):
    assert_same_scores(scores_of(form()), plain_scores)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.slow
def test_a_callers_grad_mode_makes_no_difference(mode, plain_scores):
    with mode():
        found = scores_of(NET)
    assert_same_scores(found, plain_scores, 0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_has_the_truth_of_the_same_weights(dtype):
    half = nn.Sequential(copy.deepcopy(NET), nn.Softmax(1)).to(dtype)
    found, expected = (sb.ground_truth(m, BATCH) for m in (half, copy.deepcopy(half).float()))
    assert (found.output, half[0][0].weight.dtype) == ("probability", dtype)
    np.testing.assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scores, rows: functional.dropout(scores), "dropout"),
        (lambda scores, rows: scores - scores.mean(dim=0), "other rows"),
        (
            lambda scores, rows: functional.batch_norm(scores, None, None, training=True),
            "statistics",
        ),
        (lambda scores, rows: scores.cumsum(dim=0), "batch_first"),
    ],
)
def test_a_net_with_no_truth_of_its_own_per_row_is_refused(change, message):
    with pytest.raises(sb.InputError, match=message):
        sb.ground_truth(Around(change), BATCH)


def test_a_sigmoid_per_class_gets_no_softmax():
    net = Around(lambda scores, rows: scores.sigmoid().view(len(rows), -1))
    truth = sb.ground_truth(net, BATCH, output="probability")
    expected = net(torch.tensor(BATCH.inputs)).detach().max(dim=1).values
    np.testing.assert_allclose(truth.outputs, expected, atol=1e-6)


def test_two_parts_that_could_be_the_scores_are_refused():
    with pytest.raises(sb.InputError, match="Several parts"):
        scores_of(Around(lambda scores, rows: (scores, -scores)))
