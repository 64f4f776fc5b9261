import warnings

import pytest
import torch
from captum.attr import DeepLift
from nets import Net, column, random_net, step, with_head
from torch import nn

from saigbench.core.errors import Inapplicable
from saigbench.explainers.rules.rescale import deeplift


def sums(attributions):
    return attributions.flatten(1).sum(dim=1)


def by_captum(net, row, baseline):
    try:
        with warnings.catch_warnings(action="ignore"):
            return DeepLift(net).attribute(row, baseline, 1)
    except RuntimeError:  # Its hooks refuse layers that are reused or work in place.
        return row * torch.nan


def test_random_nets_sum_and_equal_captum_wherever_captum_sums():
    compared = missed = 0
    for seed in range(40):
        net, rows = random_net(seed)
        f, baseline = column(net), torch.randn_like(rows[:1])
        found, change = deeplift(f, rows, baseline), (f(rows) - f(baseline)).detach()
        torch.testing.assert_close(sums(found), change, atol=1e-10, rtol=0, msg=f"seed {seed}")
        theirs = by_captum(net, rows[:1], baseline)
        if abs(theirs.sum() - change[0]) < 1e-12:
            compared += 1
            torch.testing.assert_close(found[:1], theirs, atol=1e-9, rtol=0, msg=f"seed {seed}")
        else:
            missed += 1
    assert min(compared, missed) >= 10


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: torch.relu(x.sum(dim=1) - 1), [1.6, 2.4]),
        (lambda x: x[:, 0] * x[:, 1], [3, 3]),
        (lambda x: x[:, 0] / (1 + x[:, 1]), [1.25, -0.75]),
        (lambda x: x.amax(dim=1), [0, 3]),
        (lambda x: torch.minimum(-x[:, 0], -x[:, 1]), [0, -3]),
        (lambda x: (5 - x * torch.tensor([2, 3])).amax(dim=1), [-2, -2]),
        # The sum is the same as at the baseline, so the gradient stands in for the slope.
        (lambda x: torch.tanh(3 * x[:, 0] - 2 * x[:, 1]), [6, -6]),
    ],
)
def test_closed_forms_at_2_and_3(f, expected):
    found = deeplift(f, torch.tensor([[2.0, 3.0]]), torch.zeros(1, 2))
    assert found[0].tolist() == pytest.approx(expected)


def test_a_softmax_gets_its_mean_gradient_on_the_line_between_the_logits():
    logits = torch.tensor([[40.0, 55.0, -30.0]], dtype=torch.float64)
    p = (torch.arange(0.5, 100_000)[:, None] / 100_000 * logits).softmax(dim=1)
    slopes = (p[:, 1:2] * (torch.eye(3)[1] - p)).mean(dim=0)
    found = deeplift(lambda x: x.softmax(dim=1)[:, 1], logits, 0 * logits)
    torch.testing.assert_close(found, slopes * logits, atol=1e-6, rtol=0)


def test_a_recurrent_net_that_keeps_its_batch_on_the_second_axis_sums():
    torch.manual_seed(0)
    net, rows = (
        Net(lambda m, x: m.gru(x.permute(2, 0, 1))[1][0], gru=nn.GRU(2, 3)),
        torch.randn(4, 2, 5),
    )
    f = column(net)
    torch.testing.assert_close(sums(deeplift(f, rows, rows[0])), f(rows) - f(rows[:1]))


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (nn.LayerNorm(8), "layer_norm, in LayerNorm"),
        (nn.InstanceNorm1d(2), "own statistics"),
        (Net(lambda m, x: m.lstm(x)[0], lstm=nn.LSTM(8, 3, batch_first=True)), "LSTM"),
        (step(lambda x: x @ x.mT), "product of two values"),
        (step(lambda x: x * (x > 0.5)), r"completeness.*decides on its own values \(gt\)"),
        (step(lambda x: x + torch.tensor(x.detach().numpy() ** 2)), "outside torch"),
        (step(lambda x: x.tanh() if x.sum() else x.relu()), "other operations on the baseline"),
    ],
)
def test_what_has_no_rule_is_skipped_with_its_cause(layer, cause):
    torch.manual_seed(0)
    rows = torch.randn(3, 2, 8)
    with pytest.raises(Inapplicable, match=cause):
        deeplift(
            column(with_head([layer], rows)), rows, torch.ones_like(rows) * 0.75 * ("gt" in cause)
        )


def test_an_operation_off_the_way_to_the_output_needs_no_rule():
    def f(x):
        return [3 * x[:, 0], nn.functional.layer_norm(x, (2,))][0]

    assert deeplift(f, torch.ones(1, 2), torch.zeros(1, 2)).tolist() == [[3, 0]]
