from pathlib import Path

import numpy as np
import pytest

import saigbench as sb
from saigbench.report import figures
from saigbench.run.execute.study import new_study
from saigbench.run.plan.settings import validated
from saigbench.run.plan.units import units_of

CODE = """
import numpy as np

WEIGHTS = np.arange(1.0, 9)

def model(rows):
    return rows @ WEIGHTS

def noisy(model, inputs, targets, sigma=0, draw=0):
    noise = [np.random.default_rng([draw, *(9 * row).round().astype(int)]) for row in inputs]
    return np.array([WEIGHTS + sigma * each.normal(size=8) for each in noise])
"""
CONFIG = """
samples = 30
focus = "noisy"
tasks = ["table:features=8"]
models = ["mine.py:model"]
explainers = [
  { name = "mine.py:noisy", sweep = { sigma = [32, 1, 8] } },
  { name = "mine.py:noisy", sigma = 9, as = "luck", sweep = { draw = [1, 2, 3, 4, 5, 6] } },
]
"""


@pytest.mark.slow
def test_a_sweep_has_a_row_per_value_and_competes_at_a_value_picked_on_other_inputs(cli):
    Path("mine.py").write_text(CODE)
    Path("study.toml").write_text(CONFIG)
    cli("run", "study.toml", "--out", "run")
    result = sb.load("run")
    rows = result.sweeps.set_index("explainer")
    assert rows.index[:4].tolist() == [*(f"noisy:sigma={n}" for n in (32, 1, 8)), "luck:draw=1"]
    assert rows.picked_for[:3].tolist() == ["", "even and odd", ""]
    scores = result.scores.query("metric == 'effect_fit' and explainer.str.startswith('luck')")
    grid = scores.pivot(index="explainer", columns="sample", values="value").to_numpy()
    crossed = [grid[grid[:, 1 - half :: 2].sum(axis=1).argmax(), half::2] for half in (0, 1)]
    found = result.summary.query("metric == 'effect_fit'").set_index("explainer")["mean"]
    assert found["luck (best draw)"] == pytest.approx(np.mean(crossed))
    assert found["luck (best draw)"] < grid.mean(axis=1).max()
    assert set(result.ranks.explainer) == {"noisy (best sigma)", "luck (best draw)"}
    assert result._findings.rankings[0].best == ["noisy (best sigma)"]
    axes = figures.sweeps(result._findings.boards[0]).axes[0]
    expected = [[sigma, found[f"noisy:sigma={sigma}"]] for sigma in (1, 8, 32)]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), expected)
    assert "score against the value of its option" in Path("run/report.html").read_text()


def explainers(**choice):
    settings = validated({"tasks": ["table"], "explainers": [{"name": "rise"} | choice]})
    return list(new_study(settings, units_of(settings)[0]).explainers)


def test_two_options_are_swept_as_a_grid():
    found = explainers(sweep={"rows": [10, 20], "baseline": ["zeros", "mean"]})
    assert found == [f"rise:rows={n},baseline={b}" for n in (10, 20) for b in ("zeros", "mean")]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"sweep": [1, 2]}, "a list of values"),
        ({"sweep": {"rows": []}}, "a list of values"),
        ({"sweep": {"rows": 5}}, "a list of values"),
        ({"sweep": {"row": [5]}}, "Did you mean 'rows'"),
        ({"sweep": {"rows": [5, 1]}}, "rows cannot be 1"),
        ({"sweep": {"rows": [5, 5]}}, "Two explainers are named"),
        ({"sweep": {"rows": [5]}, "rows": 6}, "both sets and sweeps rows"),
        ({"sweep": {"rows": list(range(2, 99))}}, "The most is 64"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(choice, message):
    with pytest.raises(sb.InputError, match=message):
        explainers(**choice)
