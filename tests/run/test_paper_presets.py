import re
from pathlib import Path

import pytest

import saigbench as sb
from saigbench.report.reported import REPORTED
from saigbench.run.plan.settings import combine

STUDIES = {"image": "paper-images", "series": "paper-series", "table": "paper-table"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        each if each == "table" else pytest.param(each, marks=pytest.mark.thorough)
        for each in STUDIES
    ],
)
def test_a_preset_runs_each_reported_method_and_prints_it_beside_the_papers_figure(cli, kind):
    model = "mlp" if kind == "table" else "cnn"
    Path("small.toml").write_text(f'model = "{model}:scenes=1000"\nonly_correct = false')
    printed = cli("run", "small.toml", "--preset", STUDIES[kind], "--samples", 2, "--out", "run")
    scores = sb.load("run").scores.query("metric == 'sim_minmax'")
    for name, figures in REPORTED[kind].items():
        own = scores[scores.explainer == name]
        assert own.status.tolist() == ["ok", "ok"]
        beside = rf"{figures['sim_minmax']:.3f}\W+{own.value.mean():.3f}"
        assert re.search(rf"{name}\W+{beside}", printed)
    assert "second-hand" in Path("run/report.html").read_text()


def test_the_full_size_preset_has_the_conventions_of_the_small_ones():
    full = combine({}, {"preset": "paper"})
    for task, preset in zip(full.tasks, STUDIES.values(), strict=True):
        small = combine({}, {"preset": preset})
        assert (task.explainers, task.target) == (small.explainers, small.target)
        assert small.tasks[0].options.items() <= task.options.items()
        assert (full.rank_by, full.only_correct) == (small.rank_by, small.only_correct)
