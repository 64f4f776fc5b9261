"""The tests and the wording of run folders in format 1, which keep the verdicts that they had."""

from functools import cached_property
from typing import TYPE_CHECKING

from saigbench.analysis.contest import Contest
from saigbench.analysis.wording import listed
from saigbench.stats.families import LEVEL, holm

if TYPE_CHECKING:
    from saigbench.analysis.board import Board


class OldContest(Contest):
    @cached_property
    def above_floor(self) -> list[str]:
        adjusted = holm([self.p_above(name, self.floors) for name in self.ranked])
        return [name for name, p in zip(self.ranked, adjusted, strict=True) if p < LEVEL]

    @property
    def winners(self) -> list[str]:
        return self.leaders


def _beaten(contest: Contest, leader: str) -> str:
    names = [loser for winner, loser in contest.wins if winner == leader]
    if names and len(names) == len(contest.ranked) - 1:
        return "every other method"
    return listed(names) if len(names) <= 4 else f"{len(names)} of {len(contest.ranked) - 1} others"


def _standing(board: "Board") -> str:
    main, seeds = board.main, board.models
    leader, *tied = main.leaders
    scores = f"on {board.rank_by} ({main.means[leader]:.2f}; floor {main.floor:.2f})"
    lead = f"{listed(main.leaders)} tie for the lead" if tied else f"{leader} leads"
    beaten, across = _beaten(main, leader), " across seeds" * (seeds > 1)
    if len(main.ranked) == 1:
        text = f"{leader} is the only method scored {scores}"
    elif beaten:
        text = f"{lead} {scores}{f'; {leader}' if tied else ' and'} significantly beats {beaten}"
        text += across
    else:
        text = f"{lead} {scores}, with no significant win over another method{across}"
    if leader not in main.above_floor:
        text += "; it is not significantly above the floor"
    within = main.on_each_model
    more = [each for each in [_beaten(within, leader)] if each not in ("", beaten)]
    more += ["the floor"] * (leader in within.above_floor and leader not in main.above_floor)
    if more:
        text += f"; on each of these {seeds} models, though, it beats {', and '.join(more)}"
    return text


def verdict(board: "Board", others: dict[str, dict[str, Contest]]) -> str:
    main, metric = board.main, board.rank_by
    if not main.ranked:
        return f"No explainer has a score on {metric} here."
    if len(main.ranked) == 1:
        return f"{_standing(board)}."
    second_metric = "sim" if metric != "sim" else "part_rank"
    variants = others[metric] | {f"the metric {second_metric}": board.contests[second_metric]}
    passes: dict[str, list[str]] = {}
    for variant, contest in variants.items():
        if contest.ranked and main.leaders[0] not in contest.leaders:
            passes.setdefault(contest.leaders[0], []).append(variant)
    if changes := [f"to {name} under {' or '.join(under)}" for name, under in passes.items()]:
        return f"{_standing(board)}. The lead passes {listed(changes, 5)}."
    return f"{_standing(board)}. It also leads under {listed(list(variants), 5)}."
