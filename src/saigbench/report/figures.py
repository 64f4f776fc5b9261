"""The report's figures."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.core.arrays import Arrays, Floats, Ints
from saigbench.modalities import modality_of
from saigbench.modalities.modality import Panel
from saigbench.report import drawing, rankings, sweeps, tables
from saigbench.report.drawing import DISTINCT, SIGNED, styled
from saigbench.report.lettering import Lettering, inches, lines
from saigbench.report.rankings import Ranking

CASES = ("typical", "best", "worst")
_ACROSS = 6
_TITLE, _LABEL = 22, 40
"""Characters in a line."""


def exhibit(findings: Findings, board: Board, case: str) -> Arrays:
    """The stored arrays of one case."""
    units = findings.record.manifest.units
    prefix = f"{next(i for i, unit in enumerate(units) if unit is board.units[0])}/{case}/"
    stored = findings.record.gallery.items()
    return {key.removeprefix(prefix): array for key, array in stored if key.startswith(prefix)}


def _columns(arrays: Arrays) -> Ints:
    """The features with the largest truth, for kinds of input that give each a line."""
    return np.sort(np.argsort(-np.abs(arrays["truth"].ravel()), kind="stable")[: drawing.MOST_BARS])


def lettering(findings: Findings) -> Lettering:
    """For every name that this result's figures show."""
    names = [each.title for each in rankings.main(findings)]
    for board in findings.boards:
        names += [board.rank_by, *tables.row_order(board)[0], *sweeps.names(board)]
        if not findings.reasons and (columns := board.units[0].layout.columns):
            names += (columns[i] for c in CASES for i in _columns(exhibit(findings, board, c)))
    return Lettering(names)


def _panels(board: Board, arrays: Arrays, letters: Lettering) -> list[tuple[str, Floats]]:
    numbers = {each.name: str(number) for number, each in enumerate(board.units[0].explainers)}
    panels = [("input", arrays["input"]), ("truth", arrays["truth"])]
    for name in tables.row_order(board)[0]:
        if numbers.get(name) in arrays:
            values = arrays[numbers[name]]
            score = tables.number(board.main.scores[name][0, arrays["sample"]]).text
            scored = f"{letters(board.rank_by, _TITLE)} {score if values.any() else 'failed'}"
            panels.append((f"{letters(name, _TITLE)}\n{scored}", values))
    return panels


class Gallery:
    """One figure, drawn over for each case: to make axes takes longer than to fill them.

    It is laid out here, since matplotlib's own layout would take longer still.
    """

    @styled
    def __init__(self, findings: Findings, board: Board, letters: Lettering) -> None:
        self.arrays = {case: exhibit(findings, board, case) for case in CASES}
        self.panels = {case: _panels(board, each, letters) for case, each in self.arrays.items()}
        layout, columns = board.units[0].layout, [*map(_columns, self.arrays.values())]
        names = tuple(letters(each, _LABEL) for each in layout.columns)
        self.modality = modality_of(replace(layout, columns=names))
        shown = {names[each] for each in np.concatenate(columns)} if names else set()
        titles = {title for panels in self.panels.values() for title, _ in panels}
        count = len(self.panels[CASES[0]])
        down = math.ceil(count / _ACROSS)
        self.across = math.ceil(count / down)
        left, width = 0.15 + inches(shown, 7), max(1.55, inches(titles, 8.5))
        height = self.modality.height(len(columns[0]) * lines(shown))
        step = np.array([width + 0.12, height + 0.17 + 0.145 * lines(titles)])
        size = np.array([left + 0.75, 0.08]) + step * (self.across, down)
        self.figure = Figure(tuple(size))

        def axes_at(*box: float) -> Axes:
            return self.figure.add_axes(tuple(np.array(box) / np.tile(size, 2)))

        self.axes = [
            axes_at(left + column * step[0], size[1] - (row + 1) * step[1], width, height)
            for row, column in (divmod(place, self.across) for place in range(count))
        ]
        scale = axes_at(size[0] - 0.72, size[1] - step[1], 0.09, height)
        bar = self.figure.colorbar(ScalarMappable(Normalize(-1, 1), SIGNED), scale)
        bar.set_ticks([-1, 0, 1], labels=["against", "0", "for"])

    @styled
    def showing(self, case: str) -> Figure:
        """Save it before asking for the next case."""
        arrays = self.arrays[case]
        for place, (title, values) in enumerate(self.panels[case]):
            axes = self.axes[place]
            for old in (*axes.images, *axes.lines, *axes.collections, *axes.patches, *axes.texts):
                old.remove()
            named = place % self.across == 0
            panel = Panel(axes, _columns(arrays), named, cells=arrays.get("cells"))
            if place:
                drawing.draw_signed(self.modality, panel, arrays["input"], values)
            else:
                self.modality.draw_input(panel, values)
            axes.set_title(title, y=1, weight="normal" if place > 1 else "bold")
        return self.figure


def _labels(names: Iterable[str], letters: Lettering) -> tuple[list[str], float, float]:
    """For an axis with a method per row; then the inches that they take across, and down."""
    labels = [letters(name, _LABEL) for name in names]
    return labels, inches(labels, 8), len(labels) * (0.07 + 0.13 * lines(labels))


def _draw_scores(axes: Axes, ranking: Ranking, names: list[str]) -> None:
    contest = ranking.contest
    for row, name in enumerate(names):
        if name in ranking.shown:
            colour = DISTINCT[4 if name in contest.above_floor else 5]
            axes.plot(ranking.interval(name), [row, row], color=colour, linewidth=1.2)
            marker = "D" if name in ranking.references else "o"
            axes.plot(contest.means[name], row, marker, color=colour, markersize=4)
    axes.axvline(contest.floor, color=DISTINCT[3], linestyle="--", linewidth=1)
    axes.set(ylim=(len(names) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="y", color="#eeeeee")


@styled
def results(main: list[Ranking], letters: Lettering) -> Figure:
    names = rankings.order(main)
    labels, left, height = _labels(names, letters)
    titles = [letters(each.title, _TITLE) for each in main]
    down = math.ceil(len(main) / 4)
    across = math.ceil(len(main) / down)
    width = left + 0.3 + across * max(1.8, inches(titles, 8.5) + 0.2, 4.2 / across)
    figure = Figure(
        (width, 0.3 + down * (height + 0.4 + 0.15 * lines(titles))), layout="constrained"
    )
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat
    for axes, ranking, title in zip(grid[: len(main)], main, titles, strict=True):
        _draw_scores(axes, ranking, names)
        axes.set_title(title)
        axes.tick_params(labelbottom=True)
    grid[0].set_yticks(range(len(names)), labels)
    for unused in grid[len(main) :]:
        unused.set_axis_off()
    key = "dashed: floor; blue: beats it" + "; ◆ reference" * any(r.references for r in main)
    better = "higher" if main[0].contest.metric.direction > 0 else "lower"
    figure.supxlabel(f"{letters(main[0].metric, _LABEL)}, {better} is better ({key})", fontsize=8)
    return figure


@styled
def cost(board: Board, letters: Lettering) -> Figure:
    """One row per method, so that no label hides another."""
    names = board.main.ranked
    labels, width, height = _labels(names, letters)
    figure = Figure((width + 5, height + 0.7), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    _draw_scores(left, Ranking("", board.rank_by, board.main), names)
    left.set_yticks(range(len(names)), labels)
    left.set_xlabel(f"{tables.arrow(board, board.rank_by)} (dashed: floor)")
    costs = np.array([1000 * board.cost(name, "seconds") for name in names])
    right.barh(range(len(names)), costs, color=DISTINCT[5], height=0.6)
    if np.isfinite(costs).any():
        right.set(xscale="log", xlim=(10 ** np.floor(np.log10(np.nanmin(costs) / 1.5)), None))
        right.xaxis.set(
            major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter()
        )
    right.set(xlabel="ms per explanation", axisbelow=True)
    right.grid(axis="y", color="#eeeeee")
    return figure


@styled
def agreement(findings: Findings, board: Board, letters: Lettering) -> Figure:
    """Columns go by the rows' numbers, since slanted names would not fit."""
    numbers = [str(number) for number, _ in enumerate(tables.compared(board), 1)]
    labels, width, height = _labels(tables.compared(board), letters)
    labels = [f"{label} ({number})" for label, number in zip(labels, numbers, strict=True)]
    size = width + 1 + 0.62 * (len(labels) + 2), max(height, 0.25 * len(labels)) + 0.6
    figure, grids = Figure(size, layout="constrained"), tables.agreement_grids(findings, board)
    for axes, (metric, grid) in zip(figure.subplots(1, 2, sharey=True), grids.items(), strict=True):
        axes.imshow(grid, cmap=SIGNED, vmin=-1.1, vmax=1.1, aspect="auto")
        for (row, column), value in np.ndenumerate(grid):
            if np.isfinite(value):
                colour = "white" if abs(value) > 0.65 else "black"
                text = tables.number(value).text.replace("0.", ".").replace("1.00", "1")
                style = {"ha": "center", "va": "center", "size": 6, "color": colour}
                axes.text(column, row, text, style, in_layout=False)
        axes.axvline(0.5, color="black", linewidth=1)
        axes.set_xticks(range(len(labels) + 1), ["truth", *numbers])
        axes.set_yticks(range(len(labels)), labels)
        axes.set_title(f"by {metric}")
    return figure


def of_board(findings: Findings, board: Board, letters: Lettering) -> Iterator[tuple[str, Figure]]:
    """Save each before taking the next."""
    gallery = Gallery(findings, board, letters)
    yield from ((case, gallery.showing(case)) for case in CASES)
    if board.main.ranked:
        yield "cost", cost(board, letters)
    if board.sweeps:
        yield "sweeps", sweeps.figure(board, letters)
    if len(tables.compared(board)) > 1:
        yield "agreement", agreement(findings, board, letters)
