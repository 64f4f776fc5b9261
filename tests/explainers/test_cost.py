import numpy as np
import pytest
import torch
from captum import attr
from helpers import explained, linear, torch_linear
from torch import nn

from saigbench import Layout
from saigbench.core.errors import Inapplicable
from saigbench.explainers.explainer import Explainer

RNG = np.random.default_rng(0)
SAMPLING = [
    *("lime", "kernel-shap", "shapley-sampling", "rise", "smoothgrad", "gradient-shap"),
    *("integrated-gradients", "captum-lime", "captum-kernel-shap", "shap-kernel", "lime-reference"),
    *(attr.Lime, attr.KernelShap, attr.GradientShap, attr.IntegratedGradients),
]


def spending(method, shape, baseline, budget, **options):
    """The evaluations that were counted, and those that were expected."""
    torch.manual_seed(0)
    layout = Layout(Layout.of_shape(shape).modality, shape, baseline=baseline)
    net = nn.Sequential(nn.Flatten(), nn.Linear(layout.size, 8), nn.ReLU(), nn.Linear(8, 2))
    rows = np.random.default_rng(1).normal(size=(101, *shape))
    given = {"layout": layout, "background": rows[1:], "budget": budget}
    found = explained(method, net, rows[:1], **given, **options)
    assert not any(found.errors), found.errors
    return found.evaluations.item(), Explainer.of(method, options).expected_evaluations(
        layout, budget
    )


@pytest.mark.parametrize("method", SAMPLING)
@pytest.mark.parametrize(
    ("shape", "baseline", "budget"),
    [((40,), "zeros", 150), ((12,), "background", 500), ((1, 16, 16), "mean", 60)],
)
def test_a_sampling_method_spends_the_budget(method, shape, baseline, budget):
    spent, expected = spending(method, shape, baseline, budget)
    assert 0.9 * budget <= spent <= budget
    assert spent == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    "method",
    [
        "occlusion",
        "tshap-window",
        "tshap-roi",
        "deeplift",
        attr.ShapleyValueSampling,
        attr.FeatureAblation,
        attr.Occlusion,
        attr.DeepLift,
    ],
)
def test_a_budget_holds_against_a_background_of_100_rows(method):
    spent, expected = spending(method, (3, 96), "background", 280)
    assert 0.9 * 280 <= spent <= 1.1 * 280
    assert spent == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("method", "shape", "budget", "cost"),
    [
        ("gradient", (5,), 100, 2),
        ("deeplift", (5,), None, 3),
        ("lrp", (5,), None, 2),
        ("smoothgrad", (5,), None, 100),
        ("kernel-shap", (5,), 100, 2**5),
        ("occlusion", (1, 16, 16), 100, 8 * 8 + 1),
        ("occlusion", (1, 16, 16), 30, 5 * 5 + 1),
        ("lime-tabular", (5,), 70, 70),
    ],
)
def test_a_method_spends_what_it_needs(method, shape, budget, cost):
    assert spending(method, shape, "zeros", budget) == (cost, cost)


def test_an_option_that_the_user_set_wins():
    assert spending("lime", (12,), "background", 500, rows=30) == (3000, 3000)
    assert spending("occlusion", (1, 16, 16), "zeros", 30, segments=8) == (65, 65)


def test_a_function_gets_the_budget_only_if_it_declares_one():
    def declaring(model, inputs, targets, budget=7):
        return inputs * budget

    def open_ended(model, inputs, targets, **others):
        return inputs * others.get("budget", 1)

    def answer(function, **given):
        return explained(function, linear([1, 1]), [[1, 1]], **given).attributions[0, 0]

    assert (answer(declaring), answer(declaring, budget=50)) == (7, 50)
    assert answer(open_ended, budget=50) == 1
    assert Explainer.of(declaring, {"budget": 9}).settings(Layout("table", (2,)), 50) == {
        "budget": 9
    }


def test_a_cost_that_cannot_be_counted_is_unknown():
    found = explained(lambda model, inputs, targets: inputs, linear([1, 1]), [[1, 1]])
    assert np.isnan([found.rows, found.evaluations]).all()


def test_the_few_background_rows_stand_for_all_even_if_those_are_sorted():
    background = np.sort(RNG.normal(size=(100, 3)), axis=0)
    options = {"background": background, "baseline": "background", "budget": 20}
    found = explained("occlusion", linear([1, 1, 1]), [[0, 0, 0]], **options)
    assert found.evaluations == 20
    np.testing.assert_allclose(found.attributions[0], -background.mean(axis=0), atol=0.1)


def test_a_part_of_an_order_keeps_the_shapley_values_of_a_linear_model():
    weights = RNG.normal(size=30)
    found = explained("shapley-sampling", linear(weights), [np.ones(30)], budget=50)
    assert found.evaluations == 50
    np.testing.assert_allclose(found.attributions[0], weights, atol=1e-6)


@pytest.mark.parametrize("method", ["integrated-gradients", attr.IntegratedGradients])
def test_a_small_budget_gives_a_coarse_sum_but_excuses_no_jump(method):
    class Step(nn.Module):
        def forward(self, x):
            return x + (x > 1)

    steep = nn.Sequential(nn.Tanh(), torch_linear([1.0]))
    found = explained(method, steep, [[9.0]], budget=4)
    assert found.evaluations == 4
    assert 0 < found.attributions.item() < 0.9
    with pytest.raises(Inapplicable, match="completeness"):
        explained(method, nn.Sequential(Step(), torch_linear([1.0])), [[2.0]], budget=4)


def test_a_net_keeps_no_mode_hook_or_gradient_from_an_explainer():
    def untidy(model, inputs, targets):
        model.train()
        model[1].register_forward_hook(lambda layer, given, output: 2 * output)
        model(torch.tensor(inputs)).sum().backward()
        model.requires_grad_(False)
        return inputs

    net = torch_linear([1.0, 2.0]).eval()
    net[1].bias.grad = torch.ones(2)
    assert not any(explained(untidy, net, [[1, 1]]).errors)
    assert not net.training
    assert net(torch.ones(1, 2))[0, 1] == 3
    assert (net[1].weight.requires_grad, net[1].weight.grad) == (True, None)
    assert net[1].bias.grad.tolist() == [1, 1]
