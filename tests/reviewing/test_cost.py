"""What a review costs, and what happens when its model fails."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import means
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import saigbench as sb
from saigbench.models import calling

DATA = np.random.default_rng(3).normal(size=(44, 7))
ROWS, BACKGROUND = DATA[:32], DATA[32:]
CALLS = []


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(calling, "_WAITS", (0,) * 5)
    CALLS.clear()


class Service:
    """Its state is on the class, as a server's is out of the client's sight."""

    fails = staticmethod(lambda: False)

    def ask(self, rows):
        if self.fails():
            raise ConnectionError("503")
        CALLS.append(len(rows))
        return rows @ np.arange(1.0, 8) + 3 * rows[:, 0] * rows[:, 1]


def swap(model, inputs, targets, background):
    others = [np.where(np.arange(7) == n, background[0], inputs) for n in range(7)]
    return np.column_stack([model(inputs) - model(each) for each in others])


def review(explainers=("occlusion", swap), **options):
    return sb.review(Service().ask, ROWS, BACKGROUND, explainers, target="value", **options)


@pytest.mark.parametrize("options", [{}, {"kind": "shapley"}, {"second_question": False}])
def test_the_estimate_is_close_and_the_total_exact(options, capsys):
    result = review(**options)
    assert result.evaluations == sum(CALLS)
    expected = result.settings["units"][0]["expected_evaluations"]
    assert expected == pytest.approx(sum(CALLS), rel=0.05)
    assert f"{expected:,}" in capsys.readouterr().err
    assert f"{sum(CALLS):,}" in repr(result)


class Counted(LogisticRegression):
    def decision_function(self, rows):
        CALLS.append(len(rows))
        return super().decision_function(rows)


def test_the_total_is_exact_for_a_pipeline_and_for_a_net():
    pipe = make_pipeline(StandardScaler(), Counted()).fit(DATA, DATA[:, 0] > 0)
    assert sb.review(pipe, ROWS[:5], BACKGROUND, ["occlusion"]).evaluations == sum(CALLS)
    CALLS.clear()
    net = torch.nn.Linear(7, 2)
    net.register_forward_hook(lambda layer, given, output: CALLS.append(len(output)))
    result = sb.review(net, ROWS[:5], BACKGROUND, ["occlusion", "gradient"])
    assert result.evaluations == sum(CALLS) + 5  # One backward pass a row.


def test_the_second_question_costs_no_more_than_the_rest_and_moves_no_other_score():
    one = review(second_question=False)
    both = review()
    assert one.evaluations < both.evaluations <= 2 * one.evaluations
    pd.testing.assert_frame_equal(one.scores, both.scores)
    assert [len(each._findings.rankings) for each in (one, both)] == [1, 2]
    some, every = (r._findings.boards[0].arrays("parts") for r in (both, review(kind="shapley")))
    measured = np.isfinite(some["shapley"]).all(axis=1)
    assert 0 < measured.sum() < 32
    np.testing.assert_allclose(some["shapley"][measured], every["shapley"][measured])


def test_a_cap_refuses_before_the_start_and_stops_what_the_estimate_missed():
    with pytest.raises(sb.InputError, match=r"Estimate: .* more than max_evaluations, 1,000"):
        review(max_evaluations=1000)
    assert not CALLS

    def greedy(model, inputs, targets):
        for _ in range(len(inputs) ** 2):
            model(inputs)
        return inputs

    with pytest.raises(sb.InputError, match="reached max_evaluations"):
        review([greedy], max_evaluations=10_000)
    assert sum(CALLS) <= 10_000


def test_a_model_that_fails_now_and_then_gives_the_same_scores(monkeypatch):
    steady, rng = review(), np.random.default_rng(0)
    monkeypatch.setattr(Service, "fails", staticmethod(lambda: rng.random() < 0.1))
    flaky = review()
    pd.testing.assert_frame_equal(flaky.scores, steady.scores)
    assert flaky.evaluations == steady.evaluations


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.3, 0.75])
def test_an_unfinished_review_resumes_from_its_last_batch(monkeypatch, tmp_path, share):
    whole = review()
    total = whole.evaluations
    CALLS.clear()
    with monkeypatch.context() as patch:
        patch.setattr(Service, "fails", staticmethod(lambda: sum(CALLS) > share * total))
        with pytest.raises(sb.InputError, match="failed 6 times in a row"):
            review(out=tmp_path)
    resumed = review(out=tmp_path)
    assert sum(CALLS) < 1.1 * total
    pd.testing.assert_series_equal(means(resumed, "top_set"), means(whole, "top_set"))
    pd.testing.assert_frame_equal(resumed.reasons, whole.reasons)


def test_the_estimate_counts_the_steps_that_integrated_gradients_adds():
    class Wavy(torch.nn.Module):
        def forward(self, rows):
            return torch.sin(300 * rows[:, :1]) + rows.sum(dim=1, keepdim=True)

    rows, asked = np.ones((6, 4), np.float32), {"target": "value", "second_question": False}
    result = sb.review(Wavy(), rows, 0 * rows[:2], ["integrated-gradients"], **asked)
    assert result.costs.evaluations.item() > 2 * 2 * 64
    expected = result.settings["units"][0]["expected_evaluations"]
    assert expected == pytest.approx(result.evaluations, rel=0.1)
