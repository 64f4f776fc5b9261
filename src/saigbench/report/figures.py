"""Figures of the rankings."""

import math
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from saigbench.analysis.board import Board
from saigbench.analysis.ranking import Ranking
from saigbench.analysis.sweeps import Sweep
from saigbench.report import leaderboards, words
from saigbench.report.drawing import DISTINCT, inches, lines, styled
from saigbench.scoring.controls import PART_OCCLUSION

_BLUE, _GREY, _RED = DISTINCT[4], DISTINCT[5], DISTINCT[3]
_KEY = "Dashed: the best model-free baseline. Blue beats it. Hollow has no place."
_TITLE, _LABEL = 22, 40
"""Characters in a line."""
_COSTS = {"evaluations": "model evaluations", "rows": "forward passes", "seconds": "seconds"}


def _dot(axes: Axes, ranking: Ranking, name: str, x: float, y: float) -> str:
    """Draw a method, and return its colour."""
    colour = _BLUE if name in ranking.above_baselines else _GREY
    face = colour if name in ranking.rivals else "white"
    axes.plot(x, y, "o", color=colour, markerfacecolor=face, markersize=4, zorder=3)
    return colour


@styled()
def results(rankings: list[Ranking]) -> Figure:
    names = [n for n in leaderboards.order(rankings) if any(n in each.means for each in rankings)]
    labels = [fill(name, _LABEL) for name in names]
    titles = [fill(words.title(each), _TITLE) for each in rankings]
    down = math.ceil(len(rankings) / 4)
    across = math.ceil(len(rankings) / down)
    width = inches(labels, 8) + 0.3 + across * max(1.8, inches(titles, 8.5) + 0.2, 4.6 / across)
    height = len(labels) * (0.07 + 0.13 * lines(labels)) + 0.4 + 0.15 * lines(titles)
    figure = Figure((width, 0.45 + down * height), layout="constrained")
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat
    for axes, ranking, title in zip(grid[: len(rankings)], rankings, titles, strict=True):
        for name in ranking.scored:
            row = names.index(name)
            colour = _dot(axes, ranking, name, ranking.means[name], row)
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


@styled()
def quality_by_cost(board: Board) -> Figure | None:
    """In the first unit of cost that is known of the most methods. None where none is known."""
    main = board.main
    known = {what: [n for n in main.scored if board.cost(n, what) > 0] for what in _COSTS}
    counted = max(("evaluations", "rows"), key=lambda what: len(known[what]))
    what = counted if known[counted] else "seconds"
    if not (names := known[what]):
        return None
    unknown = [name for name in main.scored if name not in names]
    if PART_OCCLUSION in main.means and board.cost(PART_OCCLUSION, what) > 0:
        names.append(PART_OCCLUSION)
    names.sort(key=main.means.__getitem__)
    labels = [fill(name, _LABEL) for name in names]
    size = np.array([4.9 + inches(labels, 8), max(2.8, 1 + 0.15 * len(names) * lines(labels))])
    figure = Figure(tuple(size))
    axes = figure.add_axes(tuple(np.array([0.6, 0.75, 4, size[1] - 0.85]) / np.tile(size, 2)))
    # Methods of one cost often score alike, so the names stand in a column, in order of score.
    for row, (name, label) in enumerate(zip(names, labels, strict=True)):
        point = board.cost(name, what), main.means[name]
        colour = _dot(axes, main, name, *point)
        axes.plot([point[0]] * 2, main.interval(name), color=colour, linewidth=1)
        line = {"arrowstyle": "-", "color": "#cccccc", "linewidth": 0.5, "relpos": (0, 0.5)}
        at = 1.05, (row + 0.5) / len(names)
        axes.annotate(label, point, at, textcoords="axes fraction", va="center", arrowprops=line)
    axes.axhline(main.floor, color=_RED, linestyle="--", linewidth=1)
    unit = f"{_COSTS[what]} per explanation"
    if board.budget and what == "evaluations":
        axes.axvline(board.budget, color="black", linestyle=":", linewidth=1)
        unit += " (dotted: the budget)"
    costs = np.log10([board.cost(name, what) for name in names])
    span = 10 ** np.floor(costs.min()) / 1.5, 10 ** np.ceil(costs.max()) * 1.5
    axes.set(xscale="log", xlim=span, xlabel=unit, ylabel=words.arrow(main))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,g}"), minor_formatter=NullFormatter())
    left_out = f"\nOf unknown cost: {words.listed(unknown, 3)}." if unknown else ""
    figure.text(0.6 / size[0], 0.05 / size[1], _KEY + left_out, fontsize=7)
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
    figure = Figure((3.6 * across, 3 * down), layout="constrained")
    for place, sweep in enumerate(board.sweeps, 1):
        _sweep(figure.add_subplot(down, across, place), board.main, sweep)
    return figure
