"""A few inputs, each with its ground truth and every method's attribution."""

import math
from collections.abc import Iterator
from dataclasses import replace
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.core.arrays import Arrays, Floats, Ints
from saigbench.modalities import modality_of
from saigbench.modalities.modality import Panel
from saigbench.report import drawing, words
from saigbench.report.drawing import SIGNED, inches, lines, styled

_ACROSS = 6
_TITLE, _LABEL = 22, 40
"""Characters in a line."""


def examples(board: Board) -> dict[str, Arrays]:
    """By case. Where top reasons are scored, their worst rows are shown instead."""
    cases = () if board.reasons else ("typical", "best", "worst")
    return {case: arrays for case in cases if (arrays := board.arrays(case))}


def _columns(arrays: Arrays) -> Ints:
    """The features with the largest ground truth, for kinds of input that give each a line."""
    return np.sort(np.argsort(-np.abs(arrays["truth"].ravel()), kind="stable")[: drawing.MOST_BARS])


def worst(board: Board, name: str) -> dict[str, Arrays]:
    """By the row's own label, the inputs on which a method is worst, where they were kept."""
    assert board.reasons
    found = {}
    for row in board.reasons.worst_rows(name):
        if f"by {name}" in (arrays := board.arrays(f"row {row}")):
            own = {k: v for k, v in arrays.items() if k == f"by {name}" or k[:3] != "by "}
            found[str(board.units[0].index[row])] = own
    return found


def _panels(board: Board, arrays: Arrays) -> list[tuple[str, Floats]]:
    titles = {"input": "input", "truth": "ground truth"}
    panels = [(title, arrays[key]) for key, title in titles.items() if key in arrays]
    names = [name for name in board.main.scored if f"by {name}" in arrays]
    if own := [name for name in names if name in (board.main.entrants or ())]:
        # Drawing takes most of a report's time, so of a suite's own methods the best fill one row.
        best = [name for name in names if name not in own]
        names = (own + best)[: max(_ACROSS - len(panels), len(own))]
    for name in names:
        values = arrays[f"by {name}"]
        score = words.figure(board.main.scores[name][0, arrays["sample"]])
        scored = f"{fill(board.rank_by, _TITLE)} {score if values.any() else 'failed'}"
        panels.append((f"{fill(name, _TITLE)}\n{scored}", values))
    return panels


class _Gallery:
    """One figure that is reused for each case, since making axes takes longer than filling them.

    Its panels are placed here, since matplotlib's own layout would take longer still.
    """

    @styled()
    def __init__(self, board: Board, cases: dict[str, Arrays]) -> None:
        self.arrays = cases
        self.panels = {case: _panels(board, each) for case, each in self.arrays.items()}
        layout, columns = board.units[0].layout, [*map(_columns, self.arrays.values())]
        names = tuple(fill(each, _LABEL) for each in layout.columns)
        self.modality = modality_of(replace(layout, columns=names))
        shown = (
            {names[each] for each in np.concatenate(columns)}
            if names
            else {*self.modality.labels()}
        )
        titles = {title for panels in self.panels.values() for title, _ in panels}
        count = max(map(len, self.panels.values()))
        down = math.ceil(count / _ACROSS)
        self.across = math.ceil(count / down)
        # Inputs that run along one axis fill the page's width, and have a scale below them.
        room, foot = (7.5 / self.across, 0.12) if len(self.modality.grid) == 1 else (0, 0)
        left, width = 0.15 + inches(shown, 7), max(1.55, room, inches(titles, 8.5))
        height = self.modality.height(len(columns[0]) * lines(shown))
        step = np.array([width + 0.12, height + foot + 0.17 + 0.145 * lines(titles)])
        size = np.array([left + 0.75, 0.08 + foot]) + step * (self.across, down)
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

    @styled()
    def showing(self, case: str) -> Figure:
        arrays = self.arrays[case]
        x = arrays.get("input", np.zeros(self.modality.layout.shape))
        for place, (title, values) in enumerate(self.panels[case]):
            axes = self.axes[place]
            for old in (*axes.images, *axes.lines, *axes.collections, *axes.patches, *axes.texts):
                old.remove()
            named = place % self.across == 0
            panel = Panel(axes, _columns(arrays), named, cells=arrays.get("cells"))
            if values is x:
                self.modality.draw_input(panel, x)
            else:
                drawing.draw_signed(self.modality, panel, x, values)
            axes.set_title(title, y=1, weight="normal" if "\n" in title else "bold")
        return self.figure


def highlighted(board: Board, arrays: Arrays) -> dict[str, list[tuple[str, float]]]:
    """By title, the pieces of an input that is read and not drawn, with values from -1 to 1."""
    modality, found = modality_of(board.units[0].layout), {}
    x = arrays.get("input", modality.cast(np.zeros(modality.layout.shape)))
    for title, values in _panels(board, {k: v for k, v in arrays.items() if k != "input"}):
        if (pieces := modality.highlights(x, values)) is not None:
            peak = max((abs(value) for _, value in pieces), default=0) or 1
            found[title] = [(text, value / peak) for text, value in pieces]
    return found


def pictures(board: Board, cases: dict[str, Arrays]) -> Iterator[tuple[str, Figure]]:
    """Of the cases that are drawn. Save each before taking the next."""
    if cases := {case: each for case, each in cases.items() if not highlighted(board, each)}:
        gallery = _Gallery(board, cases)
        yield from ((case, gallery.showing(case)) for case in cases)
