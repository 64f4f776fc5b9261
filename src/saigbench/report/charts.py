"""Pictures that the browser draws from positions. They cost nothing, and fit any width and name."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from saigbench.analysis.board import Board
from saigbench.analysis.reasons import Reasons
from saigbench.core.arrays import Bools, Floats
from saigbench.report import tables
from saigbench.report.rankings import Ranking

_MOST_DOTS = 2000


@dataclass(frozen=True)
class Line:
    """One method. Positions are in percent of the axis."""

    name: str
    text: str
    style: str
    at: float
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[Line]
    ticks: dict[str, float]
    guess: tuple[float, float] | None = None
    """The stretch that is no better than the floor."""
    floor: float = 0


def _percent(value: float, start: float, stop: float) -> float:
    return round(100 * (value - start) / (stop - start), 1)


def _ticks(rankings: list[Ranking]) -> list[float]:
    """One axis for all, from the best possible score to the worst that is shown."""
    values = [0.0, *(each.contest.metric.best for each in rankings)]
    for each in rankings:
        values += [each.contest.floor, *(each.contest.means[name] for name in each.shown)]
        values += [bound for name in each.shown for bound in each.interval(name)]
    known = [value for value in values if math.isfinite(value)]
    low, high = min(known), max(known) if max(known) > min(known) else min(known) + 1
    return list(MaxNLocator(4, steps=[1, 2.5, 5, 10]).tick_values(low, high))


def scores(rankings: list[Ranking], marked: Collection[str] = ()) -> list[Chart]:
    ticks, charts = _ticks(rankings), []
    span = ticks[0], ticks[-1]
    for ranking in (each for each in rankings if each.shown):
        contest, lines = ranking.contest, []
        for name in ranking.shown:
            style = "good" if name in contest.above_floor else "weak"
            style = "reference" if name in ranking.references else style
            mean = contest.means[name]
            ends = (each if math.isfinite(each) else mean for each in ranking.interval(name))
            places = (_percent(each, *span) for each in (mean, *ends))
            strong = " strong" * (name in (marked or ranking.best))
            lines.append(Line(name, ranking.score(mean).text, style + strong, *places))
        floor = _percent(contest.floor, *span)
        guess = (0.0, floor) if contest.metric.direction > 0 else (floor, 100.0)
        labels = {format(t, ".0%" if ranking.rates else "g"): _percent(t, *span) for t in ticks}
        charts.append(Chart(ranking.title, lines, labels, guess if contest.floors else None, floor))
    return charts


def cost(board: Board) -> Chart | None:
    """Milliseconds per explanation on a logarithmic axis, best method first."""
    times = {name: 1000 * board.cost(name, "seconds") for name in board.main.ranked}
    if not (logs := {name: math.log10(ms) for name, ms in times.items() if ms > 0}):
        return None
    span = math.floor(min(logs.values())), math.floor(max(logs.values())) + 1
    lines = []
    for name, log in logs.items():
        text, at = tables.number(times[name], ",.1f").text, _percent(log, *span)
        lines.append(
            Line(name, text, "good" if name in board.main.above_floor else "weak", at, 0, at)
        )
    powers = range(span[0], span[1] + 1, 1 + (span[1] - span[0]) // 5)
    return Chart(tables.title(board), lines, {f"{10.0**p:g}": _percent(p, *span) for p in powers})


@dataclass(frozen=True)
class Scatter:
    """Attribution against truth, on a square of 100 by 100."""

    name: str
    right: str
    wrong: str
    """Dots, as SVG paths."""
    zero: tuple[int, int]
    ranges: str


def _placed(values: Floats) -> Floats:
    """With the place of zero last."""
    values = np.append(values, 0)
    return np.asarray(np.round(3 + 94 * (values - values.min()) / (np.ptp(values) or 1)))


def _range(values: Floats) -> str:
    return f"{values.min():.2g} to {values.max():.2g}"


def _dots(x: Floats, y: Floats, chosen: Bools) -> str:
    places = dict.fromkeys(zip(x[:-1][chosen].tolist(), y[:-1][chosen].tolist(), strict=True))
    return "".join(f"M{across:.0f} {up:.0f}h0" for across, up in places)


def column(reasons: Reasons, place: int, wrong: dict[str, Bools]) -> list[Scatter]:
    """Each explainer's value for one column against the truth, a dot per row."""
    truth, found = reasons.arrays[reasons.kind][:, place], []
    rows = np.flatnonzero(np.isfinite(truth))[:_MOST_DOTS]
    for name in wrong if len(rows) else ():
        said, missed = reasons.sums(name)[rows, place], wrong[name][rows, place]
        x, y = _placed(truth[rows]), 100 - _placed(said)
        ranges = f"→ {_range(truth[rows])}\n↑ {_range(said)}"
        zero = int(x[-1]), int(y[-1])
        found.append(Scatter(name, _dots(x, y, ~missed), _dots(x, y, missed), zero, ranges))
    return found
