"""A model evaluation is counted however the net is called, or the cost is unknown."""

import copy
import io
import math

import numpy as np
import pytest
import torch
from torch import nn

from saigbench.core.layout import Layout
from saigbench.models.checking import Reading, checked

ROWS = np.random.default_rng(0).normal(size=(7, 5)).astype(np.float32)


def ready(net=None):
    shared = nn.Tanh()
    layers = nn.Linear(5, 8), shared, nn.Linear(8, 8), shared, nn.Linear(8, 3)
    net = nn.Sequential(*layers) if net is None else net
    return checked(net, Layout("table", (5,)), ROWS, Reading(returns="logit"))


def cost(model, use):
    with model.in_use(), model.separate_count():
        use(model.native, torch.tensor(ROWS, requires_grad=True))
        return model.rows / len(ROWS), model.evaluations / len(ROWS)


def layer_by_layer(net, x):
    for layer in net:
        x = layer.forward(x)


def head_thrice(net, x):
    features = net[:4](x)
    for _ in range(3):
        net[4](features)


def gradient_per_class(net, x):
    for column in net(x).T:
        torch.autograd.grad(column.sum(), x, retain_graph=True)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (lambda net, x: net(x), (1, 1)),
        (lambda net, x: (net(x), net.forward(x)), (2, 2)),
        (lambda net, x: net[2:](net[:2](x)), (1, 1)),
        (lambda net, x: (net(x), net[:2](x)), (2, 2)),
        (lambda net, x: (net(x), copy.deepcopy(net)(x)), (2, 2)),
        (lambda net, x: [net(row) for row in x], (1, 1)),
        (lambda net, x: net(x.expand(4, -1, -1)), (4, 4)),
        (lambda net, x: net(x).sum().backward(), (1, 2)),
        (lambda net, x: net[:1](x).sum().backward(), (1, 2)),
        (layer_by_layer, (1, 1)),
        (head_thrice, (3, 3)),
        (gradient_per_class, (1, 4)),
    ],
)
def test_passes_are_counted_however_the_net_is_called(use, expected):
    assert cost(ready(), use) == expected


def test_a_net_of_one_layer_is_counted_through_forward():
    assert cost(ready(nn.Linear(5, 3)), lambda net, x: (net(x), net.forward(x))) == (2, 2)


def saved_and_loaded(net, x):
    torch.save(net, file := io.BytesIO())
    file.seek(0)
    torch.testing.assert_close(torch.load(file, weights_only=False)(x), net(x))


@pytest.mark.parametrize(
    "use", [saved_and_loaded, lambda net, x: torch.func.vmap(torch.func.jacrev(net))(x)]
)
def test_what_cannot_be_seen_makes_that_cost_unknown_and_no_other(use):
    model = ready()
    assert all(map(math.isnan, cost(model, use)))
    assert cost(model, lambda net, x: net(x)) == (1, 1)


def test_a_copy_computes_with_its_own_weights_and_the_net_is_handed_back_clean():
    model = ready()
    with model.in_use(), model.in_use():
        other = copy.deepcopy(model.native)
        nn.init.zeros_(other[4].weight)
        assert other(torch.tensor(ROWS)).std(dim=0).max() == 0
        assert model.rows == len(ROWS)
    assert not any("forward" in vars(layer) for layer in model.native.modules())
