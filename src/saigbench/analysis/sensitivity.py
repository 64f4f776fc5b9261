"""How far a ranking depends on conventions, and whether other metrics recover it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.ranking import Ranking
from saigbench.metrics.parts import spearman
from saigbench.record import Row, plain
from saigbench.scoring.sanity import PREFIX

WHOLE_MAPS = "sim"
"""The metric for a second opinion, where a record has it. It compares maps, and not parts."""
_ENOUGH_INPUTS = 50
_OTHER_POOLING = {
    "part_rank": ("pooling=mean", "part_rank_mean"),
    "part_rank_mean": ("pooling=sum", "part_rank"),
}


def _rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    return float(spearman(np.array([first]), np.array([second]))[0]) if len(first) > 1 else np.nan


def _inputs(ranking: Ranking) -> int:
    return max(map(ranking.count, ranking.scores), default=0)


def alternatives(board: Board, metric: str) -> dict[str, Ranking]:
    """The same ranking under each other convention."""
    # The audit's Shapley values may cover only a few inputs, and their ranking would be noise.
    enough = min(_ENOUGH_INPUTS, _inputs(board.rankings[metric]) // 2)
    found = {
        variant: rankings[metric]
        for variant, rankings in board.variants.items()
        if not variant.startswith(PREFIX)
        and rankings[metric].tested
        and _inputs(rankings[metric]) >= enough
    }
    variant, other = _OTHER_POOLING.get(metric, ("", ""))
    return found | ({variant: board.rankings[other]} if other in board.rankings else {})


def rows(board: Board, metrics: Iterable[str]) -> Iterator[Row]:
    for metric in metrics:
        main = board.rankings[metric]
        for variant, other in alternatives(board, metric).items():
            if not (common := [name for name in main.tested if name in other.tested]):
                continue
            before, after = ([each.ranks[name] for name in common] for each in (main, other))
            wins = main.wins(main.comparisons)
            yield {
                "metric": metric,
                "variant": variant,
                "leader": ", ".join(other.first_of(other.tested)),
                "rank_correlation": _rank_correlation(after, before),
                "largest_move": float(np.abs(np.subtract(before, after)).max()),
                "wins": len(wins),
                "wins_kept": len(wins & other.wins(other.comparisons)),
            }


def lasting_wins(main: Ranking, *others: Ranking) -> dict[str, list[str]]:
    """Whom each method beats in every one of these rankings."""
    found = {
        name: [
            loser
            for loser in standing.beats
            if all(loser in other.standings[name].beats for other in others)
        ]
        for name, standing in main.standings.items()
    }
    return {name: losers for name, losers in found.items() if losers}


def lead_changes(board: Board) -> dict[str, list[str]]:
    """Who else is best, and under which conventions or metric. An empty name means nobody."""
    others, changes = alternatives(board, board.rank_by), dict[str, list[str]]()
    if WHOLE_MAPS in board.metrics[1:]:
        others[f"the metric {WHOLE_MAPS}"] = board.rankings[WHOLE_MAPS]
    for leader in board.main.best[:1] if len(board.main.rivals) > 1 else ():
        for variant, other in others.items():
            if leader in other.rivals and leader not in other.best:
                changes.setdefault(next(iter(other.best), ""), []).append(variant)
    return changes


def recovery(board: Board) -> Iterator[Row]:
    """How well each metric that needs no ground truth recovers the ranking that has it."""
    for metric, frame in plain(board.tables["faithfulness"]).groupby("metric", sort=False):
        means = frame.groupby("explainer")["value"].mean().dropna()
        for against in (each for each in board.metrics if each in (board.rank_by, WHOLE_MAPS)):
            ranking = board.rankings[against]
            names = [name for name in ranking.tested if name in means]
            truth = [ranking.scale.direction * ranking.means[name] for name in names]
            yield {
                "metric": metric,
                "against": against,
                "rank_correlation": _rank_correlation([means[name] for name in names], truth),
                "its_leader": max(names, key=means.__getitem__, default=""),
                "true_leader": names[0] if names else "",
                "methods": len(names),
            }
