import copy
import inspect

import numpy as np
import pytest
import torch
from captum import attr
from helpers import explained, torch_linear
from torch import nn

import saigbench as sb
from saigbench.core.errors import Inapplicable
from saigbench.explainers.explainer import Explainer

RNG = np.random.default_rng(0)
WEIGHTS = np.array([0.03, -0.02, 0.01, 0.04])
ROWS, BACKGROUND = RNG.normal(3, 1, (2, 4)), RNG.normal(3, 1, (9, 4))
SERIES = RNG.normal(size=(3, 2, 12))
FROM_A_BASELINE = [
    *("DeepLift", "DeepLiftShap", "FeatureAblation", "IntegratedGradients", "KernelShap", "Lime"),
    *("Occlusion", "ShapleyValueSampling", "ShapleyValues"),
]
OTHERS = [
    *("Deconvolution", "GradientShap", "GuidedBackprop", "GuidedGradCam", "InputXGradient", "LRP"),
    *("LayerGradCam", "Saliency"),
]


class Net(nn.Module):
    def __init__(self, activation=None, shortcut=False):
        super().__init__()
        torch.manual_seed(0)
        self.head, self.shortcut = nn.Linear(24, 2), shortcut
        self.head.weight.data += 0.1
        self.conv, self.norm = nn.Conv1d(2, 2, 3, padding=1), nn.BatchNorm1d(2)
        self.activation, self.flatten = activation or nn.ReLU(inplace=True), nn.Flatten()

    def forward(self, x):
        hidden = self.activation(self.norm(self.conv(x)))
        return self.head(self.flatten(hidden + x if self.shortcut else hidden))


def maps(method, model, rows, **options):
    found = explained(method, model, rows, **options)
    assert not any(found.errors), found.errors
    return found.attributions


def test_every_other_class_is_refused_with_a_cause():
    for name, kind in inspect.getmembers(attr, lambda each: hasattr(each, "attribute")):
        if name not in [*FROM_A_BASELINE, *OTHERS, "LayerIntegratedGradients"]:
            with pytest.raises(
                sb.InputError, match=r"wraps|neuron|layer|shuffles|base class|needs"
            ):
                Explainer.of(kind)


@pytest.mark.parametrize("name", FROM_A_BASELINE)
def test_a_class_starts_from_the_tasks_baseline_or_the_option(name):
    layout = sb.Layout("table", (4,), baseline="mean")
    net, given = torch_linear(WEIGHTS, 1.0), {"layout": layout, "background": BACKGROUND}
    from_the_mean = maps(getattr(attr, name), net, ROWS, **given)
    np.testing.assert_allclose(from_the_mean, WEIGHTS * (ROWS - BACKGROUND.mean(0)), atol=1e-5)
    from_zero = maps(getattr(attr, name), net, ROWS, **given, baseline="zeros")
    np.testing.assert_allclose(from_zero, WEIGHTS * ROWS, atol=1e-5)


@pytest.mark.parametrize("name", ["FeatureAblation", "KernelShap", "Occlusion", "ShapleyValues"])
def test_a_group_shares_its_value_among_its_members(name):
    layout = sb.Layout("table", (5,), groups=(0, 0, 0, 0, 1))
    found = maps(getattr(attr, name), torch_linear([1] * 5), [[0.5] * 4 + [3]], layout=layout)
    np.testing.assert_allclose(found, [[0.5] * 4 + [3]], atol=1e-4)


def test_kernel_shap_has_samples_and_digits_for_many_features():
    weights = np.arange(1.0, 65)
    found = maps(attr.KernelShap, torch_linear(weights), np.ones((1, 64)))
    np.testing.assert_allclose(found[0], weights, atol=1e-3)


@pytest.mark.parametrize("name", OTHERS)
def test_a_class_that_reaches_into_a_net_repeats_and_leaves_it_alone(name):
    net, given = Net().eval(), {"background": SERIES}
    weights = copy.deepcopy(net.state_dict())
    found = maps(getattr(attr, name), net, SERIES, **given)
    assert found.any()
    singly = maps(getattr(attr, name), net, SERIES, **given, wrap={"batch_size": 1})
    np.testing.assert_allclose(singly, found, atol=1e-6)
    torch.testing.assert_close(net.state_dict(), weights)
    assert not any(each._forward_hooks or hasattr(each, "rule") for each in net.modules())


@pytest.mark.parametrize(
    ("theirs", "ours", "options"),
    [
        ("LRP", "input-x-gradient", {}),
        ("GuidedBackprop", "guided-backprop", {}),
        ("LayerGradCam", "grad-cam", {}),
        ("LayerGradCam", "grad-cam", {"layer": "conv"}),
    ],
)
def test_a_class_equals_the_built_in_method(theirs, ours, options):
    found, expected = (
        maps(each, Net(), SERIES, background=SERIES, **options)
        for each in (getattr(attr, theirs), ours)
    )
    assert expected.any()
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "net", "cause"),
    [
        ("DeepLift", Net(nn.GELU()), "completeness check"),
        ("DeepLiftShap", Net(torch.relu), "completeness check"),
        ("IntegratedGradients", Net(torch.sign), "completeness check"),
        ("LRP", Net(shortcut=True), "completeness check"),
        ("LRP", Net(nn.GELU()), "GELU"),
        ("GuidedBackprop", Net(torch.relu), "only nn.ReLU"),
        ("Deconvolution", Net(nn.Tanh()), "needs a ReLU"),
        ("LayerGradCam", torch_linear(np.ones(24)), "convolutional"),
        ("ShapleyValues", Net(), "too many"),
    ],
)
def test_a_class_that_does_not_fit_the_net_is_skipped(name, net, cause):
    with pytest.raises(Inapplicable, match=cause):
        explained(getattr(attr, name), net, SERIES, background=SERIES[::-1] / 2)


def test_deeplift_sums_through_max_pooling_from_a_baseline_that_is_not_zero():
    torch.manual_seed(0)
    net = nn.Sequential(
        nn.Conv1d(2, 3, 3), nn.ReLU(), nn.MaxPool1d(2), nn.Flatten(), nn.Linear(15, 2)
    )
    found = maps(attr.DeepLift, net, SERIES[:2], background=SERIES[2:], baseline="mean")
    outputs = net(torch.tensor(SERIES, dtype=torch.float32)).detach()[:, 1]
    np.testing.assert_allclose(found.sum(axis=(1, 2)), outputs[:2] - outputs[2], atol=1e-5)


def test_options_reach_the_constructor_or_the_call():
    net = torch_linear(WEIGHTS)
    slopes = maps(attr.IntegratedGradients, net, ROWS, multiply_by_inputs=False, n_steps=4)
    np.testing.assert_allclose(slopes, [WEIGHTS] * 2, atol=1e-6)
    shifted = maps(attr.DeepLift, net, ROWS, baselines=1.0)
    np.testing.assert_allclose(shifted, WEIGHTS * (ROWS - 1), atol=1e-6)
    with pytest.raises(sb.InputError, match="Did you mean 'n_steps'"):
        Explainer.of(attr.IntegratedGradients, {"steps": 4})
    with pytest.raises(sb.InputError, match="'zeros'"):
        Explainer.of(attr.DeepLift, {"baseline": "blur"})


def of_time_interpret(name, attribute):
    """A stand-in, since that package is no dependency."""
    return type(
        name, (attr.GradientAttribution,), {"attribute": attribute, "__module__": "tint.attr"}
    )


def test_a_class_that_reads_time_first_gets_series_that_way_round():
    def attribute(self, inputs, baselines=None, target=None):
        assert inputs.shape[1:] == baselines.shape[1:] == (12, 2)
        return attr.InputXGradient(self.forward_func).attribute(inputs, target)

    weights, kind = (
        RNG.normal(size=(2, 12)),
        of_time_interpret("TemporalIntegratedGradients", attribute),
    )
    np.testing.assert_allclose(maps(kind, torch_linear(weights), SERIES), weights * SERIES, 1e-5)


def test_a_class_of_time_interpret_that_cannot_be_scored_is_skipped():
    with pytest.raises(Inapplicable, match="takes no target"):
        explained(of_time_interpret("Fit", lambda self, inputs: inputs), Net(), SERIES)


@pytest.mark.parametrize("name", ["FeatureAblation", "KernelShap", "ShapleyValueSampling"])
def test_a_function_of_a_table_gets_its_numbers_unrounded(name):
    rows = np.column_stack([1.7e9 + RNG.integers(60, size=9), RNG.normal(size=9)])

    def model(inputs):
        return inputs[:, 0] - 1.7e9 + inputs[:, 1]

    given = {"target": "value", "top": 1, "kind": "removal"}
    result = sb.review(model, rows[:6], rows[6:], {"it": getattr(attr, name)}, **given)
    scores = result.scores.query("explainer == 'it' and metric == 'sim'")
    np.testing.assert_allclose(scores.value, 1, atol=1e-4)
