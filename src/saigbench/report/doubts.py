"""The warnings and notes of a result, and its audit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from saigbench.analysis.audit import Check, larger_budget
from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.record import Row
from saigbench.report import checks, words
from saigbench.report.checks import WORDINGS
from saigbench.report.words import listed

_NOTED = ("background", "sampling error", "second question")


@dataclass(frozen=True)
class Doubt:
    check: Check
    where: str = ""
    """Empty if it is about the whole result."""
    theirs: bool = False
    """Whether it is only about a suite's own methods, which the user cannot change."""

    @property
    def text(self) -> str:
        return checks.text(self.check)

    @property
    def label(self) -> str:
        return f"Warning ({WORDINGS[self.check.kind].name})" if self.check.warning else "Note"


def of(findings: Findings, boards: Sequence[Board] | None = None) -> list[Doubt]:
    """The warnings, and then the notes."""
    boards = findings.boards if boards is None else boards
    found = [Doubt(Check("tuning", warning=True))] if findings.tuning else []
    found += map(Doubt, larger_budget(boards))
    found += [
        Doubt(
            Check("unfinished", warning=True, facts={"seed": unit.seed, "error": unit.error}),
            f"{unit.task} · {unit.model}",
        )
        for unit in findings.manifest.units
        if unit.error
    ]
    suite = findings.manifest.suite
    theirs = set(findings.manifest.explainers) - {*suite.entrants, *findings.own} if suite else ()
    for board in boards:
        audit = findings.audit[board]
        noted = [c for c in audit if c.warning or c.kind in _NOTED]
        for check in noted + findings.limits[board]:
            own = tuple(name for name in check.methods if name not in theirs)
            if own or not check.methods:
                found.append(Doubt(replace(check, methods=own), board.title))
            elif check.kind != "skipped":
                found.append(Doubt(check, board.title, theirs=True))
    if suite and len({each.machine for each in suite.entrants.values()} - {""}) > 1:
        found.append(Doubt(Check("machines")))
    # A review is about the one model that it was given.
    if not findings.manifest.top and any(board.models == 1 for board in findings.boards):
        found.append(Doubt(Check("one model")))
    return sorted(found, key=lambda doubt: (doubt.theirs, not doubt.check.warning))


def gist(findings: Findings) -> str:
    """All doubts in one line."""
    by_kind: dict[str, list[Doubt]] = {}
    for doubt in of(findings):
        about_answer = doubt.check.warning or not WORDINGS[doubt.check.kind].name
        if about_answer and not doubt.theirs and (template := WORDINGS[doubt.check.kind].gist):
            by_kind.setdefault(template, []).append(doubt)
    said = []
    for template, own in by_kind.items():
        methods = list(dict.fromkeys(name for doubt in own for name in doubt.check.methods))
        tasks, total = len({doubt.where for doubt in own} - {""}), len(findings.boards)
        where = f" (on {tasks} of {total} {words.tasks(findings)})" if 0 < tasks < total else ""
        said.append(template.format(methods=listed(methods)) + where)
    return f"Doubts: {'; '.join(said)}." if said else "Doubts: no check raised a warning."


def audit_rows(findings: Findings, board: Board) -> Iterator[Row]:
    for each in findings.audit[board]:
        row = {"check": WORDINGS[each.kind].name, "value": each.value, "warning": each.warning}
        yield row | {"text": checks.text(each)}


def audit(findings: Findings) -> pd.DataFrame:
    return findings.frame(lambda board: audit_rows(findings, board), "check value warning text")
