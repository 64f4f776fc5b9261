"""What follows from a board: its places, and how far they depend on conventions."""

from collections.abc import Iterator, Sequence

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.metrics.parts import spearman
from saigbench.metrics.ties import ranks
from saigbench.record import Row
from saigbench.scoring.sanity import PREFIX
from saigbench.stats.choice import HALVES

_ENOUGH = 50
_POOLING = {
    "part_rank": ("pooling=mean", "part_rank_mean"),
    "part_rank_mean": ("pooling=sum", "part_rank"),
}


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    return float(spearman(np.array([first]), np.array([second]))[0]) if len(first) > 1 else np.nan


def places(contest: Contest) -> dict[str, float]:
    """1 for the best method. Ties share their places."""
    means = [-contest.metric.direction * round(contest.means[name], 6) for name in contest.ranked]
    return dict(zip(contest.ranked, ranks(np.array([means]))[0], strict=True)) if means else {}


def alternatives(board: Board) -> dict[str, dict[str, Contest]]:
    """Per metric, the same contest under each other convention."""
    found: dict[str, dict[str, Contest]] = {metric: {} for metric in board.contests}
    for variant, frame in board.tables["variants"].groupby("variant", sort=False):
        if str(variant).startswith(PREFIX):
            continue
        for metric, contest in board.contests_in(frame).items():
            # The audit has a budget, and a ranking on a few of the inputs would be mostly noise.
            if contest.ranked and contest.inputs >= min(
                _ENOUGH, board.contests[metric].inputs // 2
            ):
                found[metric][str(variant)] = contest
    for metric, (variant, other) in _POOLING.items():
        found[metric][variant] = board.contests[other]
    return found


def sensitivity(board: Board, others: dict[str, dict[str, Contest]]) -> list[Row]:
    rows = []
    for metric, variants in others.items():
        main = board.contests[metric]
        for variant, contest in variants.items():
            before, after = places(main), places(contest)
            common = [name for name in before if name in after]
            if not common:
                continue
            a, b = ([each[name] for name in common] for each in (before, after))
            rows.append(
                {
                    "metric": metric,
                    "variant": variant,
                    "leader": ", ".join(contest.leaders),
                    "rank_correlation": rank_correlation(b, a),
                    "largest_move": float(np.abs(np.subtract(a, b)).max()),
                    "wins": len(main.wins),
                    "wins_kept": len(set(main.wins) & set(contest.wins)),
                }
            )
    return rows


def lasting_wins(main: Contest, *variants: Contest) -> dict[str, list[str]]:
    """Whom each method beats significantly under every convention."""
    lasting: dict[str, list[str]] = {}
    for winner, loser in main.wins:
        if all((winner, loser) in contest.wins for contest in variants):
            lasting.setdefault(winner, []).append(loser)
    return lasting


def swept(board: Board) -> Iterator[Row]:
    for sweep in board.sweeps:
        for name, values in sweep.values.items():
            halves = [half for half, one in zip(HALVES, sweep.picked, strict=True) if one == name]
            low, high = board.main.interval(name)
            yield {
                "sweep": sweep.name,
                "explainer": name,
                "values": values,
                "mean": board.main.means.get(name, np.nan),
                "low": low,
                "high": high,
                "picked_for": " and ".join(halves),
            }


def recovery(board: Board) -> list[Row]:
    """How well each metric that needs no truth recovers the ranking by the truth."""
    rows = []
    for metric, frame in board.tables["faithfulness"].groupby("metric", sort=False):
        means = frame.groupby("explainer")["value"].mean().dropna()
        for against in dict.fromkeys([board.rank_by, "sim"]):
            contest = board.contests[against]
            names = [name for name in contest.ranked if name in means]
            truth = [contest.metric.direction * contest.means[name] for name in names]
            rows.append(
                {
                    "metric": metric,
                    "against": against,
                    "rank_correlation": rank_correlation([means[name] for name in names], truth),
                    "its_leader": max(names, key=means.__getitem__, default=""),
                    "true_leader": names[0] if names else "",
                    "methods": len(names),
                }
            )
    return rows
