"""How a report opens: the answer and the doubts, for a reader who knows none of our words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from saigbench.analysis import review_text
from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.verdict import lead_changes, other_ways, remarks
from saigbench.analysis.wording import listed
from saigbench.report import review, tables
from saigbench.report.rankings import Ranking

GUESS = "a guess that never sees the model"


@dataclass(frozen=True)
class Doubt:
    where: str
    text: str
    check: str = ""
    """The audit's name for a warning. The other doubts are limits, not faults."""


def _are(names: list[str]) -> str:
    return f"{listed(names)} {'is' if len(names) == 1 else 'are'}"


def _score(ranking: Ranking, name: str) -> str:
    return ranking.score(ranking.contest.means[name]).text


def _of_focus(ranking: Ranking, name: str) -> str:
    contest = ranking.contest
    rivals = [each for each in contest.ranked if each != name]
    standings = {
        "is clearly behind": [each for each in rivals if (each, name) in contest.wins],
        "is clearly ahead of": [each for each in rivals if (name, each) in contest.wins],
    }
    told = [each for names in standings.values() for each in names]
    standings["cannot be told apart from"] = [each for each in rivals if each not in told]
    beats = "clearly beats" if name in contest.above_floor else "does not clearly beat"
    facts = [f"It {verb} {listed(names)}." for verb, names in standings.items() if names]
    return " ".join([f"{name} scores {_score(ranking, name)}, which {beats} {GUESS}.", *facts])


def _of_best(ranking: Ranking, alone: bool) -> str:
    contest, best = ranking.contest, ranking.best
    if not best:
        first, floor = contest.ranked[0], ranking.score(contest.floor).text
        text = f"{first} comes first, with {_score(ranking, first)}, but no method clearly beats "
        text += f"{GUESS}, which scores {floor}."
        if within := contest.on_each_model.above_floor:
            text += f" On each model here {listed(within)} did, but they are too few to be sure."
        return text
    text = f"{_are(best)} best, with {_score(ranking, best[0])}"
    if ranking.close:
        text += f", but {_are(ranking.close)} too close to call"
    elif len(contest.ranked) > len(best):
        text += ", and clearly ahead of the rest"
    weak = [name for name in contest.ranked if name not in contest.above_floor]
    verb = "does" if len(weak) == 1 else "do"
    rest = f" {len(weak)} of the {len(contest.ranked)} methods {verb} not clearly beat {GUESS}."
    return f"{text}.{rest * bool(weak and alone)}"


def _sentence(ranking: Ranking, alone: bool) -> str:
    contest = ranking.contest
    if not contest.ranked:
        return "No method has a score."
    name = str(contest.focus) if contest.focused else next(iter(ranking.best), "")
    text = _of_focus(ranking, name) if contest.focused else _of_best(ranking, alone)
    if name in contest.above_floor and contest.lookups and name not in contest.above_lookup:
        text += f" One fixed answer per class may do as well as {name}."
    return text


def _circular(findings: Findings, ranking: Ranking) -> str:
    """The headline must not crown a method that only repeats the test."""
    boards = (board for board in findings.boards if tables.title(board) == ranking.title)
    audit = (remark for board in boards for remark in findings.remarks(board))
    warned = " ".join(r.text for r in audit if r.warning and r.check == "circularity")
    names = [
        name
        for name in ranking.best
        if name in ranking.contest.at_ceiling
        or re.search(rf"(?<!\S){re.escape(name)}[,.]?(?!\S)", warned)
    ]
    return f" But {_are(names)} much like the test itself, so that proves little." * bool(names)


def sentences(findings: Findings, main: list[Ranking]) -> list[tuple[str, str]]:
    """What each is about, if there is more than one task, and the sentence."""
    if findings.reasons:
        return [("", each) for each in review_text.answers(findings.reasons)]
    alone = len(main) == 1
    return [("" if alone else r.title, _sentence(r, alone) + _circular(findings, r)) for r in main]


def _places(main: list[Ranking], name: str) -> str:
    found = {}
    for ranking in (each for each in main if name in each.contest.ranked):
        means, ranked = ranking.contest.means, ranking.contest.ranked
        first = next(n for n, each in enumerate(ranked, 1) if abs(means[each] - means[name]) < 1e-6)
        found[f"{first} of {len(ranked)}" + f" on {ranking.place}" * (len(main) > 1)] = first
    if len(found) > 2:
        span = " to ".join(map(str, dict.fromkeys([min(found.values()), max(found.values())])))
        return f"{name} is in place {span} in {len(found)} rankings"
    return f"{name} is in place {listed(list(found))}"


def headline(findings: Findings, main: list[Ranking]) -> str:
    if not any(each.shown for each in main):
        return "No method has a score"
    if findings.reasons:
        if not (main := [each for each in main if each.contest.ranked]):
            return "Every explainer here restates the truth, so there is none to compare"
        # The two questions can crown different methods, and neither is the right one.
        bests = dict.fromkeys(name for each in main for name in each.best)
        if len({tuple(each.best) for each in main}) > 1:
            return "Whose reasons are right depends on what you ask"
        nobody = f"No rival's reasons clearly beat {GUESS}"
        return f"{_are(list(bests))} right most often" if bests else nobody
    if focused := [each for each in main if each.contest.focused]:
        return _places(main, str(focused[0].contest.focus))
    if not (wins := Counter(name for each in main for name in each.best)):
        return f"No method clearly beats {GUESS}"
    most = max(wins.values())
    best = [name for name, count in wins.items() if count == most]
    what = "rankings" if findings.tracks else "tasks"
    if len({board.task for board in findings.boards}) < len(findings.boards):
        what = "pairs of task and model"
    if len(main) == 1:
        return f"{listed(best)} {'scores' if len(best) == 1 else 'score'} best"
    if most < len(main) and len(best) > 1:
        return f"No one method is best on all {len(main)} {what}"
    return f"{_are(best)} best on {most} of {len(main)} {what}"


def how_scored(findings: Findings) -> str:
    manifest = findings.record.manifest
    if not findings.boards:
        return "None of the work finished."
    if findings.reasons:
        return (
            f"{review.heading(findings.reasons)}. Each explainer's reasons were checked against "
            "what the model really does when a row's values are swapped for typical ones."
        )
    metric = manifest.settings["rank_by"]
    how = "one at a time" if manifest.settings["kind"] == "removal" else "in combination"
    inputs = sum(unit.samples for unit in manifest.units if not unit.error)
    text = (
        f"Parts of {inputs:,} inputs were removed {how}, to see what the model really relies on. "
        f"The score, {metric}, is how well a method's explanation matches that: "
        f"{manifest.metrics[metric].best:g} is perfect."
    )
    if manifest.suite:
        text += f" This is suite {manifest.suite.name} (hash {manifest.suite.hash})."
    return text


def warnings(findings: Findings, boards: list[Board]) -> list[Doubt]:
    """The audit's warnings on these boards, and the work that did not finish."""
    pairs = {(board.task, board.model) for board in boards}
    everything = len(boards) == len(findings.boards)
    return [
        Doubt(f"{u.task} · {u.model}", f"Seed {u.seed} did not finish: {u.error}", "error")
        for u in findings.record.manifest.units
        if u.error and (everything or (u.task, u.model) in pairs)
    ] + [
        Doubt(tables.title(board), remark.text, remark.check)
        for board in boards
        for remark in findings.remarks(board)
        if remark.warning
    ]


def _limits(findings: Findings, board: Board) -> Iterator[str]:
    yield from dict.fromkeys(note for unit in board.units for note in unit.notes)
    if findings.reasons:
        doubtful = ("background", "sampling error")
        yield from (
            r.text for r in findings.remarks(board) if r.check in doubtful and not r.warning
        )
    elif board.main.winners and len(board.main.ranked) > 1:
        variants = other_ways(board, findings.alternatives[board][board.rank_by])
        changes = lead_changes(board.main.winners[0], variants)
        for name, ways in changes.items():
            outcome = f"{name} is best" if name else f"no method clearly beats {GUESS}"
            yield f"Scored in another fair way ({' or '.join(ways)}), {outcome}."
    yield from () if findings.reasons else remarks(board)
    suite = board.manifest.suite  # That a reference method does not fit a task is no doubt.
    yield from tables.skipped(board, suite.entrants if suite else None)


def doubts(findings: Findings) -> dict[str, list[Doubt]]:
    """By what they are about. Those that hold everywhere come first, under no name."""
    found, boards = warnings(findings, findings.boards), findings.boards
    found += [Doubt(tables.title(b), text) for b in boards for text in _limits(findings, b)]
    if findings.reasons:
        found.append(Doubt("", "The truth here describes the model, not the world."))
    elif any(board.models == 1 for board in boards):
        found.append(Doubt("", "With one trained model, the order may not hold for another."))
    counts, grouped = Counter(each.text for each in found), {"": dict[str, Doubt]()}
    for doubt in found:
        general = counts[doubt.text] == len(boards) and doubt.check != "error"
        grouped.setdefault("" if general else doubt.where, {})[doubt.text] = doubt
    return {where: list(own.values()) for where, own in grouped.items() if own}
