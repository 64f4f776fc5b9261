"""Figures of the rankings."""

import math
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.analysis.sweeps import Sweep
from saigbench.report import leaderboards, words
from saigbench.report.drawing import DISTINCT, blank, inches, lines, styled

_BLUE, _GREY, _RED = DISTINCT[4], DISTINCT[5], DISTINCT[3]
_KEY = "Dashed: the best model-free baseline. Blue beats it. Hollow has no place."
_TITLE, _LABEL = 22, 40
"""Characters in a line."""


@styled()
def results(findings: Findings) -> Figure | None:
    if not (rankings := [each for each in findings.rankings if each.scored]):
        return None
    names = [n for n in leaderboards.order(rankings) if any(n in each.means for each in rankings)]
    labels = [fill(name, _LABEL) for name in names]
    titles = [fill(words.title(each), _TITLE) for each in rankings]
    down = math.ceil(len(rankings) / 4)
    across = math.ceil(len(rankings) / down)
    width = inches(labels, 8) + 0.3 + across * max(1.8, inches(titles, 8.5) + 0.2, 4.6 / across)
    height = len(labels) * (0.07 + 0.13 * lines(labels)) + 0.4 + 0.15 * lines(titles)
    figure = blank((width, 0.45 + down * height), findings.manifest)
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat
    for axes, ranking, title in zip(grid[: len(rankings)], rankings, titles, strict=True):
        for name in ranking.scored:
            row = names.index(name)
            colour = _BLUE if name in ranking.above_baselines else _GREY
            face = colour if name in ranking.rivals else "white"
            axes.plot(ranking.means[name], row, "o", color=colour, mfc=face, markersize=4, zorder=3)
            axes.plot(ranking.interval(name), [row, row], color=colour, linewidth=1.2)
        axes.axvline(ranking.floor, color=_RED, linestyle="--", linewidth=1)
        axes.set(ylim=(len(names) - 0.5, -0.5), axisbelow=True, title=title)
        axes.grid(axis="y", color="#eeeeee")
        axes.tick_params(labelbottom=True)
    grid[0].set_yticks(range(len(names)), labels)
    for unused in grid[len(rankings) :]:
        unused.set_axis_off()
    figure.supxlabel(f"{words.arrow(rankings[0])}\n{_KEY}", fontsize=8)
    return figure


def _positions(axes: Axes, values: Sequence[object]) -> dict[str, float]:
    """Numbers go where they belong, and anything else in the order given."""
    numbers = [float(each) for each in values if type(each) in (int, float)]  # type: ignore[arg-type]
    labels = list(map(str, values))
    if len(numbers) == len(values) and np.isfinite(numbers).all():
        positions = dict(zip(labels, numbers, strict=True))
        axes.set_xscale("log" if 0 < 8 * min(numbers) <= max(numbers) else "linear")
    else:
        positions = {label: float(place) for place, label in enumerate(dict.fromkeys(labels))}
    axes.set_xticks(list(positions.values()), [fill(label, 12) for label in positions])
    axes.minorticks_off()
    return positions


def _sweep(axes: Axes, main: Ranking, sweep: Sweep) -> None:
    """The first option runs along the axis. Each setting of any others gets a line."""
    option, *others = next(iter(sweep.values.values()))
    positions = _positions(axes, [each[option] for each in sweep.values.values()])
    curves: dict[str, list[tuple[float, ...]]] = {}
    for name, own in sweep.values.items():
        point = positions[str(own[option])], main.means.get(name, np.nan), *main.interval(name)
        curves.setdefault(words.options_text({key: own[key] for key in others}), []).append(point)
    for number, (label, points) in enumerate(curves.items()):
        x, mean, low, high = np.transpose(sorted(points))
        colour = DISTINCT[(4 + number) % len(DISTINCT)]
        axes.plot(x, mean, "o-", color=colour, markersize=4, label=fill(label, 24))
        axes.vlines(x, low, high, color=colour, linewidth=1)
    picked = main.means.get(sweep.name, np.nan)
    axes.axhline(picked, color="black", linestyle=":", linewidth=1, label="picked on other inputs")
    axes.axhline(main.floor, color=_RED, linestyle="--", linewidth=1, label=leaderboards.BASELINE)
    axes.set(title=fill(sweep.name, _LABEL), xlabel=option, ylabel=words.arrow(main))
    axes.legend(fontsize=7, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.22))


@styled()
def sweeps(board: Board) -> Figure | None:
    """Each sweep's score against the value of its option."""
    if not (across := min(len(board.sweeps), 3)):
        return None
    down = math.ceil(len(board.sweeps) / across)
    figure = blank((3.6 * across, 3 * down), board.manifest)
    for place, sweep in enumerate(board.sweeps, 1):
        _sweep(figure.add_subplot(down, across, place), board.main, sweep)
    return figure
