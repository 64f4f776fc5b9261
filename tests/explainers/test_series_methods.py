import numpy as np
import pytest
import torch
from helpers import attribution, explained, linear, torch_linear
from torch import nn

from saigbench.core.errors import Inapplicable
from saigbench.explainers import dynamask

RNG = np.random.default_rng(0)


class Squares(nn.Module):
    def forward(self, x):
        return x**2 / 2


@pytest.mark.parametrize("units", [1e-4, 1e4])
@pytest.mark.parametrize("options", [{}, {"width": 3}, {"perturbation": "blur"}])
def test_dynamask_keeps_exactly_the_points_that_the_output_needs(options, units):
    needed = np.zeros((3, 40))
    needed[0, [5, 15, 25]] = needed[2, [10, 20, 30]] = 1
    x = RNG.uniform(-0.3, 0.3, needed.shape) + 2 * needed
    found = attribution("dynamask", torch_linear(units * needed), x, area=0.05, **options)
    np.testing.assert_allclose(found, needed, atol=0.05)


def test_dynamask_spends_a_small_area_on_the_largest_effects():
    x, weights = np.tile([1.0, -1.0], (1, 10)), np.zeros((1, 20))
    weights[0, [2, 6, 10, 14]] = 1, 8, 2, 9
    found = attribution("dynamask", torch_linear(weights), x, area=0.1)
    assert np.flatnonzero(found > 0.5).tolist() == [6, 14]


def test_dynamasks_smoothness_fills_a_gap():
    x, weights = np.zeros((2, 1, 40))
    x[0, 10:21], weights[0, 10:21], weights[0, 15] = 1, 1, 0
    plain, smooth = (
        attribution("dynamask", torch_linear(weights), x, area=11 / 40, smoothness=each)[0, 15]
        for each in (0, 0.01)
    )
    assert plain < 0.1
    assert smooth > 0.9


def test_dynamasks_perturbations_are_those_of_the_paper():
    x, mask, times = RNG.normal(size=30), RNG.uniform(size=30), np.arange(30)
    apart, given = times[:, None] - times, [torch.tensor(each[None, None]) for each in (x, mask)]
    kernel = np.exp(-(apart**2) / (2 * (3 * (1 - mask[:, None])) ** 2))
    np.testing.assert_allclose(
        dynamask.blurred(*given, 3)[0, 0], kernel @ x / kernel.sum(1), atol=5e-3
    )
    near = np.abs(apart) <= 3
    expected = mask * x + (1 - mask) * (near @ x / near.sum(1))
    np.testing.assert_allclose(dynamask.faded(*given, 3)[0, 0], expected)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("method", "power"), [("gradient", 1), ("input-x-gradient", 2), ("integrated-gradients", 2)]
)
def test_tsr_on_a_sum_of_squares(method, power, channels):
    x, weights = RNG.normal(size=(2, channels, 21))
    saliency = np.abs(weights * x**power) / (2 if method == "integrated-gradients" else 1)
    by_time = saliency.sum(axis=0)
    expected = saliency * by_time * (by_time >= np.median(by_time))
    net = nn.Sequential(Squares(), torch_linear(weights))
    found = attribution("tsr", net, x, method=method, quantile=0.5)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("name", "budget"), [("dynamask", 41), ("tsr", 200), ("tsr", 2000)])
def test_they_keep_to_a_budget(name, budget):
    net = nn.Sequential(Squares(), torch_linear(RNG.normal(size=(3, 100))))
    spent = explained(name, net, RNG.normal(size=(2, 3, 100)), budget=budget).evaluations
    needed = min(budget, 2 * (1 + 100 + 3 * 45))
    assert ((0.8 * needed <= spent) & (spent <= needed)).all()


@pytest.mark.parametrize("name", ["dynamask", "tsr"])
def test_they_need_a_series_and_gradients(name):
    with pytest.raises(Inapplicable, match="only to series"):
        explained(name, torch_linear([1.0, 1.0]), [[1, 1]])
    with pytest.raises(Inapplicable, match="gradients"):
        explained(name, linear([1, 1]), [[[1, 2]]])
