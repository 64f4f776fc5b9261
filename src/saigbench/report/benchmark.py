"""What a result on a suite shows beyond any other run: a leaderboard per track."""

import math
from dataclasses import dataclass, replace

from saigbench.analysis.conclusions import places
from saigbench.analysis.contest import Contest
from saigbench.analysis.findings import Findings
from saigbench.analysis.tracks import FLOOR, Track
from saigbench.analysis.wording import listed
from saigbench.record import SuiteRecord
from saigbench.report.tables import Cell, Table, number
from saigbench.scoring.controls import LOOKUP, LOOKUP_MAP
from saigbench.stats.families import LEVEL


@dataclass(frozen=True)
class Part:
    title: str
    """With the suite's hash."""
    table: Table
    verdicts: list[str]
    """One for each method that is not a reference method."""


def _overall(contest: Contest, name: str) -> Cell:
    if name not in contest.means:
        return number(math.nan)
    low, high = (number(each).text for each in contest.interval(name))
    return number(contest.means[name], ".2f", f"[{low}, {high}]")


def leaderboard(track: Track, suite: SuiteRecord) -> Table:
    overall, mains, total = track.overall, [board.main for board in track.boards], len(track.tasks)

    def mean(main: Contest, name: str) -> float:
        return main.means.get(name, main.means[LOOKUP] if name == LOOKUP_MAP else math.nan)

    def row(name: str) -> list[Cell]:
        covered = track.covered(name)
        mark = f"({covered} of {total} tasks)" * (covered < len(mains) and name != LOOKUP_MAP)
        return [
            Cell(name, detail=mark, strong=name in suite.entrants),
            _overall(overall, name),
            Cell(overall.groups.get(name, "")),
            *(number(mean(m, name), strong=name in m.winners) for m in mains),
        ]

    floor = [Cell(FLOOR), _overall(overall, FLOOR), Cell(""), *(number(m.floor) for m in mains)]
    unit, metric = track.boards[0].units[0], track.boards[0].rank_by
    caption = (
        f"Mean {metric} on {track.boards[0].models} trained models per task, with {unit.samples} "
        "inputs each. The 95% interval covers both. Methods that share a letter cannot be told "
        "apart (paired, Holm-corrected, 5%). Only a method with scores on all "
        f"{total} tasks has an overall figure. The floor is each task's best blind control. "
        f"{LOOKUP} and {LOOKUP_MAP} are lookup tables by class, and the same on tables."
    )
    if len({each.machine for each in suite.entrants.values()} - {""}) > 1:
        caption += " Times are left out, since the methods ran on different machines or threads."
    return Table(
        f"track-{track.name}",
        ["explainer", "overall", "group", *(board.task for board in track.boards)],
        [row(name) for name in track.methods],
        caption,
        [floor, row(LOOKUP), row(LOOKUP_MAP)],
    )


def _place(contest: Contest, name: str) -> str:
    own = (found := places(contest))[name]
    first = 1 + sum(place < own for place in found.values())
    return f"{'' if first == own else 'joint '}place {first} of {len(found)}"


def _standing(overall: Contest, name: str) -> str:
    """Each method is tested as if it were the focus."""
    cell, wins = _overall(overall, name), replace(overall, focus=name).wins
    said = [f"{name} scores {cell.text} {cell.detail} overall, in {_place(overall, name)}."]
    for controls, words in (([FLOOR], "the floor"), (overall.lookups, "a lookup table")):
        beats = overall.p_above(name, controls) < LEVEL
        said.append(f"It {'beats' if beats else 'does not beat'} {words}.")
    rivals = [each for each in overall.ranked if each != name]
    beaten = [each for each in rivals if (name, each) in wins]
    better = [each for each in rivals if (each, name) in wins]
    level = [each for each in rivals if each not in beaten + better]
    facts = {"is worse than": better, "cannot be told apart from": level, "beats": beaten}
    return " ".join(
        said + [f"It {verb} {listed(names)}." for verb, names in facts.items() if names]
    )


def _verdict(track: Track, name: str) -> str:
    if name in track.overall.means:
        return _standing(track.overall, name)
    fitting = [board for board in track.boards if name in board.main.means]
    if not fitting:
        return f"{name} has no score on this track."
    standings = listed([f"{_place(board.main, name)} on {board.task}" for board in fitting])
    covered = f"{len(fitting)} of the {len(track.tasks)} tasks"
    return f"{name} has scores on {covered}, and so no overall figure. It is in {standings}."


def parts(findings: Findings) -> list[Part]:
    """Empty unless the result is a benchmark's."""
    if not (suite := findings.record.manifest.suite):
        return []
    return [
        Part(
            f"Suite {suite.name} (hash {suite.hash}), {track.name} track",
            leaderboard(track, suite),
            [_verdict(track, name) for name in suite.entrants],
        )
        for track in findings.tracks
    ]
