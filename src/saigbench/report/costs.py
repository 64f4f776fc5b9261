"""The figure of quality against cost, at the width of a two-column page."""

import math
from statistics import mode
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.report import leaderboards, words
from saigbench.report.drawing import DISTINCT, blank, inches, lines, styled
from saigbench.scoring.controls import PART_OCCLUSION

Style = dict[str, Any]
Points = list[tuple[float, float, float, float]]
"""Each one's cost, its mean score and the ends of its interval."""
_WIDTH, _FONT = 6.5, 7
_UNITS = {"evaluations": "model evaluations", "rows": "forward passes", "seconds": "seconds"}
_COLOURS = [DISTINCT[n] for n in (4, 3, 2, 0, 6, 1, 8, 5)]
_MARKERS = "osD^vP<X>"
"""One more than the colours, so that 72 methods differ in one or the other."""
_OWN_MARKERS = "*DsoP^vX"
_LINES: dict[str, Style] = {
    "budget": {"color": "black", "linestyle": ":", "linewidth": 0.8},
    leaderboards.BASELINE: {"color": "#666666", "linestyle": "--", "linewidth": 0.8},
    leaderboards.CLASS_AVERAGE: {"color": "#666666", "linestyle": "-.", "linewidth": 0.8},
}


def _points(board: Board, unit: str) -> dict[str, Points]:
    """By method, cheapest first. A sweep has a point per value, a reference method its curve."""
    main, found = board.main, dict[str, Points]()
    sweeps = {name: sweep.name for sweep in board.sweeps for name in sweep.values}
    for name in dict.fromkeys([*board.answering, PART_OCCLUSION]):
        if name in main.means and (cost := board.cost(name, unit)) > 0:
            point = cost, main.means[name], *main.interval(name)
            found.setdefault(sweeps.get(name, name), []).append(point)
    curves: dict[str, Points] = {}
    for each in board.curves if unit == "evaluations" else ():
        curves.setdefault(each.explainer, []).append(
            (each.evaluations, each.mean, each.low, each.high)
        )
    return {name: sorted(points) for name, points in (found | curves).items()}


def _styles(own: list[str], panels: list[dict[str, Points]]) -> dict[str, Style]:
    """The user's methods are black. Of the rest, curves come first, and get a colour each."""
    names = {name for panel in panels for name in panel}
    curves = {name for panel in panels for name, points in panel.items() if points[1:]}
    styles: dict[str, Style] = {}
    for n, name in enumerate(name for name in own if name in names):
        marker = _OWN_MARKERS[n % len(_OWN_MARKERS)]
        styles[name] = {"color": "black", "marker": marker, "ms": 5 if n else 9, "zorder": 4}
    rest = names - {*own, PART_OCCLUSION}
    for n, name in enumerate(sorted(rest, key=lambda name: (name not in curves, name))):
        styles[name] = {"color": _COLOURS[n % len(_COLOURS)], "ms": 3.2, "zorder": 3}
        styles[name]["marker"] = _MARKERS[n % len(_MARKERS)]
    if PART_OCCLUSION in names:
        styles[PART_OCCLUSION] = {"color": "#666666", "marker": "x", "ms": 4}
    return {name: style | {"mew": 0.7, "linewidth": 0.8} for name, style in styles.items()}


def _span(boards: list[Board], panels: list[dict[str, Points]]) -> tuple[float, float]:
    """Of all costs and these boards' budgets, and of two powers of ten, so that a scale shows."""
    costs = [cost for panel in panels for points in panel.values() for cost, *_ in points]
    costs += (board.budget for board in boards if board.budget)
    low, high = math.log10(min(costs)), math.log10(max(costs))
    if math.floor(high) <= math.ceil(low):
        low, high = math.floor(low), math.floor(high) + 1
    return 10**low / 1.6, 10**high * 1.6


def _panel(
    axes: Axes, board: Board, unit: str, points: dict[str, Points], styles: dict[str, Style]
) -> None:
    main, sweeps = board.main, [sweep.name for sweep in board.sweeps]
    for name, own in points.items():
        cost, mean, low, high = np.transpose(own)
        # A sweep's values may differ in anything, so they make no curve.
        line = "" if name in sweeps else "-"
        axes.plot(cost, mean, linestyle=line, label=name, **styles[name])
        axes.vlines(cost, low, high, color=styles[name]["color"], linewidth=0.5)
    budget, baseline, average = _LINES
    if board.budget and unit == "evaluations":
        axes.axvline(board.budget, label=budget, **_LINES[budget])
    for label, names in ((baseline, main.baselines), (average, main.class_averages)):
        if names:
            axes.axhline(main.means[names[0]], label=label, **_LINES[label])
    axes.tick_params(labelsize=_FONT, length=2, pad=1.5, labelbottom=True)
    axes.grid(axis="y", color="#eeeeee", linewidth=0.5)


@styled()
def quality_by_cost(findings: Findings) -> Figure | None:
    """A panel per task, in the unit that is known of the most methods. None where none is."""
    boards = findings.boards
    if not boards:
        return None
    for unit in (mode(board.cost_unit for board in boards), "seconds"):
        panels = [_points(board, unit) for board in boards]
        if any(panel.keys() - {PART_OCCLUSION} for panel in panels):
            break
    else:
        return None
    styles = _styles(findings.own, panels)
    labels = [fill(name, 40) for name in (*styles, *_LINES)]
    columns = max(1, int(_WIDTH / (inches(labels, _FONT) + 0.3)))
    legend = 0.14 * math.ceil(len(labels) / columns) * lines(labels)
    down = math.ceil(len(boards) / 4)
    across = math.ceil(len(boards) / down)
    figure = blank((_WIDTH, down * (1.75 if across > 2 else 2.6) + legend + 0.3), findings.manifest)
    figure.set_dpi(150)  # Its letters are small on a screen.
    heights = figure.get_figheight() - legend, legend
    above, below = figure.subfigures(2, squeeze=False, height_ratios=heights).flat
    grid = list(above.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)
    grid[0].set(xscale="log", xlim=_span(boards if unit == "evaluations" else [], panels))
    for axes, board, points in zip(grid, boards, panels, strict=False):
        _panel(axes, board, unit, points, styles)
        axes.set_title(fill(board.title, 100 // across), fontsize=_FONT + 0.5, pad=3)
    grid[0].xaxis.set(major_locator=LogLocator(numticks=6), minor_locator=NullLocator())
    grid[0].xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    for unused in grid[len(boards) :]:
        unused.set_axis_off()
    unknown = {
        name: None for board in boards for name in board.answering if not board.cost(name, unit) > 0
    }
    left_out = f" (unknown or zero for {words.listed(list(unknown), 3)})" if unknown else ""
    above.supxlabel(fill(f"{_UNITS[unit]} per explanation{left_out}", 110), fontsize=_FONT + 0.5)
    above.supylabel(words.arrow(boards[0].main), fontsize=_FONT + 0.5)
    drawn = {line.get_label() for axes in grid for line in axes.lines}
    keys: dict[str, Style] = {n: s | {"linestyle": ""} for n, s in styles.items()}
    keys |= {name: style for name, style in _LINES.items() if name in drawn}
    below.legend(
        [Line2D([], [], **style) for style in keys.values()],
        [fill(name, 40) for name in keys],
        loc="center",
        ncols=columns,
        fontsize=_FONT,
        frameon=False,
        columnspacing=1,
        handletextpad=0.4,
        labelspacing=0.3,
    )
    return figure
