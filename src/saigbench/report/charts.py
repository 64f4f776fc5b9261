"""Pictures that the browser draws from positions. They cost nothing, and fit any width and name."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from saigbench.analysis.ranking import Ranking
from saigbench.analysis.reasons import Reasons
from saigbench.core.arrays import Bools, Floats
from saigbench.report import words

_MOST_DOTS = 2000


@dataclass(frozen=True)
class Line:
    """One method. Positions are in percent of the axis."""

    name: str
    unranked: str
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
    weak: tuple[float, float] | None
    """The stretch that is no better than the best model-free baseline."""
    floor: float


def _percent(value: float, start: float, stop: float) -> float:
    return round(100 * (value - start) / (stop - start), 1)


def _ticks(rankings: list[Ranking]) -> list[float]:
    """One axis for all, from the best possible score to the worst that is shown."""
    values = [0.0, *(each.scale.best for each in rankings), *(each.floor for each in rankings)]
    for each in rankings:
        values += (end for name in each.scored for end in (each.means[name], *each.interval(name)))
    known = [value for value in values if math.isfinite(value)]
    low, high = min(known), max(known) if max(known) > min(known) else min(known) + 1
    return list(MaxNLocator(4, steps=[1, 2.5, 5, 10]).tick_values(low, high))


def scores(rankings: list[Ranking], own: Collection[str]) -> list[Chart]:
    ticks, charts = _ticks(rankings), []
    span = ticks[0], ticks[-1]
    for ranking in (each for each in rankings if each.scored):
        lines = []
        for each in (ranking.standings[name] for name in ranking.scored):
            style = "unranked" if each.unranked else "good" if each.above_baselines else "weak"
            if each.name in (own or ranking.best):
                style += " strong"
            ends = (end if math.isfinite(end) else each.mean for end in each.interval)
            places = (_percent(value, *span) for value in (each.mean, *ends))
            text = words.score(ranking, each.mean)
            lines.append(Line(each.name, each.unranked, text, style, *places))
        floor = _percent(ranking.floor, *span)
        weak = (0.0, floor) if ranking.scale.direction > 0 else (floor, 100.0)
        labels = {format(t, ".0%" if ranking.is_rate else "g"): _percent(t, *span) for t in ticks}
        title = words.title(ranking)
        charts.append(Chart(title, lines, labels, weak if ranking.baselines else None, floor))
    return charts


@dataclass(frozen=True)
class Scatter:
    """Attribution against ground truth, on a square of 100 by 100."""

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
    """Each explainer's value for one column against the ground truth, a dot per row."""
    truth, found = reasons.truth[:, place], []
    rows = np.flatnonzero(np.isfinite(truth))[:_MOST_DOTS]
    for name in wrong if len(rows) else ():
        said, missed = reasons.sums(name)[rows, place], wrong[name][rows, place]
        x, y = _placed(truth[rows]), 100 - _placed(said)
        ranges = f"→ {_range(truth[rows])}\n↑ {_range(said)}"
        zero = int(x[-1]), int(y[-1])
        found.append(Scatter(name, _dots(x, y, ~missed), _dots(x, y, missed), zero, ranges))
    return found
