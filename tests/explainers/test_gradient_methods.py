import copy

import numpy as np
import pytest
import torch
from helpers import attribution, explained, torch_linear
from torch import nn

from saigbench.core.errors import Inapplicable
from saigbench.models.recipe import fold_batch_norms
from saigbench.models.resnet import Block

RNG = np.random.default_rng(0)
WEIGHTS, X = np.array([2.0, -3.0, 0.5]), np.array([1.0, 2.0, -4.0])


class Calling(nn.Module):
    """Class 1 is function(self, x), and class 0 is nothing."""

    def __init__(self, function, **layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleDict(layers)
        self.last = torch_linear([1.0])

    def forward(self, x):
        return self.last(self.function(self.layers, x))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("gradient", WEIGHTS), ("smoothgrad", WEIGHTS)]
    + [
        (name, WEIGHTS * X)
        for name in ("input-x-gradient", "integrated-gradients", "deeplift", "gradient-shap", "lrp")
    ],
)
def test_closed_forms_on_a_linear_model(name, expected):
    np.testing.assert_allclose(
        attribution(name, torch_linear(WEIGHTS, 1.0), X), expected, rtol=1e-4
    )


def test_smoothgrad_scales_its_noise_to_the_input():
    model = Calling(lambda _, x: (x**3).sum(dim=(1, 2))[:, None])
    found = attribution("smoothgrad", model, [[0.0, 100.0]], samples=20_000)
    assert found[0, 0] == pytest.approx(3 * 15**2, rel=0.05)


def test_guided_backprop_drops_negative_paths():
    model = nn.Sequential(nn.ReLU(), torch_linear(WEIGHTS))
    np.testing.assert_allclose(attribution("guided-backprop", model, X), [2, 0, 0])


@pytest.mark.parametrize("name", ["integrated-gradients", "deeplift"])
def test_sums_hold_on_probabilities_too(name):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 5)).requires_grad_(False)
    model[2].weight *= 8
    p = model(torch.tensor(np.stack([X, 0 * X]), dtype=torch.float32)).softmax(dim=1).numpy()
    found = attribution(name, model, X, target=p[0].argmax(), wrap={"output": "probability"})
    assert found.sum() == pytest.approx(
        (p[0] - p[1])[p[0].argmax()], rel=0.01 if name != "deeplift" else 1e-4
    )


def test_a_method_that_misses_its_sum_is_skipped():
    with pytest.raises(Inapplicable, match="completeness check"):
        explained("integrated-gradients", Calling(lambda _, x: x + (x > 1)), [[2.0]])


def test_lrp_works_twice_on_series_layers_and_leaves_the_model_alone():
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv1d(1, 3, 3), nn.BatchNorm1d(3), nn.ReLU(), nn.Flatten(), nn.Linear(24, 2)
    )
    before, x = copy.deepcopy(model.state_dict()), RNG.normal(size=(1, 10))
    np.testing.assert_array_equal(attribution("lrp", model, x), attribution("lrp", model, x))
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())


def test_lrp_follows_the_gamma_rule_and_is_not_input_times_gradient():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(5, 9), nn.ReLU(), nn.Linear(9, 2))
    (w1, b1, w2, _), x = (each.detach().numpy() for each in model.parameters()), RNG.uniform(size=5)
    hidden = np.maximum(w1 @ x + b1, 0) * w2[1]
    favoured = w1 + 0.25 * np.maximum(w1, 0)
    found = attribution("lrp", model, x)
    np.testing.assert_allclose(found, x * (hidden / (favoured @ x + b1) @ favoured), atol=1e-6)
    assert not np.allclose(found, attribution("input-x-gradient", model, x), rtol=0.02)


def test_lrp_with_no_gamma_is_input_times_gradient_through_residual_blocks():
    torch.manual_seed(0)
    blocks = Block(4, 4, 1, False), Block(4, 2, 2, True)
    for block in blocks:
        nn.init.ones_(block.bn2.weight if block is blocks[0] else block.bn3.weight)
    front = nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    model = fold_batch_norms(
        nn.Sequential(*front, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 2))
    )
    x = RNG.normal(size=(1, 18, 18))
    np.testing.assert_allclose(
        attribution("lrp", model, x, gamma=0), attribution("input-x-gradient", model, x), atol=1e-6
    )


def test_grad_cam_is_rectified_and_stretched_on_a_series_and_skipped_on_a_table():
    conv = nn.Conv1d(1, 1, 4, 4, bias=False)
    nn.init.ones_(conv.weight)
    model = nn.Sequential(conv, torch_linear([1.0] * 4))
    found = attribution("grad-cam", model, np.repeat([[0.0, 1, 0, -1]], 4, axis=1))[0]
    np.testing.assert_allclose(found, np.interp(np.arange(16), [1.5, 5.5, 9.5, 13.5], [0, 4, 0, 0]))
    with pytest.raises(Inapplicable, match="images and series"):
        explained("grad-cam", torch_linear(WEIGHTS), [X])
