"""A result as text: the answer, its table and the doubts."""

import io
from collections.abc import Iterator

from rich import box, table
from rich.console import Console, RenderableType
from rich.text import Text

from saigbench.analysis.findings import Findings
from saigbench.report import leaderboards, tables, verdict, words
from saigbench.report.table import Table

WIDTH = 120
"""Where there is no terminal to ask."""
_OF_MODEL = ("accuracy", "training cost", "in distribution")
_ANSWER_LINES, _MOST_DOUBTS = 4, 6


def _table(source: Table, heading: str = "") -> Iterator[RenderableType]:
    if not source.rows:
        return
    drawn = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    cells = source.rows + source.controls
    details = [max(len(cell.detail) for cell in column) for column in zip(*cells, strict=True)]
    for place, name in enumerate(source.headings):
        drawn.add_column(Text(name), justify="right" if source.is_numeric(place) else "left")
        drawn.columns[-1].overflow = "fold"
        # The table narrows its headings and its words, and never a figure or a short name.
        if source.is_numeric(place) or not place:
            longest = max(len(row[place].text) for row in cells) + details[place] + 1
            drawn.columns[-1].width = min(max(longest, *map(len, name.split())), 28)
    for number, row in enumerate(cells):
        texts = (
            Text(
                f"{cell.text} {cell.detail:>{width}}" if width else cell.text,
                "bold" if cell.strong else "",
            )
            for cell, width in zip(row, details, strict=True)
        )
        drawn.add_row(*texts, style="dim" if number >= len(source.rows) else "")
    yield from (Text(f"\n{heading}" if heading else "", "bold"), drawn, Text(source.caption, "dim"))


def _answer(findings: Findings) -> list[Text]:
    """The doubts come within its first five lines."""
    lines = []
    for title, (first, *rest) in verdict.answers(findings).items():
        lines += [Text.assemble((f"{title}: ", "bold"), first), *(Text(f"  {n}") for n in rest)]
    gist = Text(verdict.gist(findings))
    if len(lines) <= _ANSWER_LINES:
        return [*lines, gist]
    return [Text(verdict.headline(findings), "bold"), gist, *lines]


def _doubts(findings: Findings, details: bool) -> Iterator[Text]:
    doubts = verdict.doubts(findings)
    shown = doubts if details else [each for each in doubts if not each.theirs][:_MOST_DOUBTS]
    for each in shown:
        where = f" on {each.where}" if each.where and len(findings.boards) != 1 else ""
        yield Text(f"{each.label}{where}: {each.text}", "yellow" if each.check.warning else "dim")
    if more := len(doubts) - len(shown):
        yield Text(f"The report has {more} more of these.", "dim")


def _details(findings: Findings) -> Iterator[RenderableType]:
    for overall, boards in findings.tracks.items():
        yield from _table(leaderboards.track(overall, boards), words.title(overall))
    for board in findings.boards:
        yield from _table(leaderboards.leaderboard(board, [board.rank_by]), board.title)
        yield from _table(leaderboards.other_metrics(board))
        yield from map(Text, verdict.of_board(findings, board))
        yield from (Text(f"{r['check']}: {r['text']}") for r in verdict.audit_rows(findings, board))


def lines(findings: Findings, details: bool = False) -> Iterator[RenderableType]:
    yield from _answer(findings)
    yield from _table(leaderboards.overview(findings), verdict.subject(findings))
    for board in findings.boards if len(findings.boards) == 1 else ():
        audit = verdict.audit_rows(findings, board)
        if sound := [r["text"] for r in audit if r["check"] in _OF_MODEL and not r["warning"]]:
            yield Text(" ".join(sound), "dim")
        if cost := verdict.cost(board):
            yield Text(f"Cost: {cost}.", "dim")
    yield from _doubts(findings, details)
    for board in findings.boards:
        for each in tables.on_request(board):
            yield from _table(each, board.title)
    if details:
        yield from _details(findings)


def show(console: Console, findings: Findings, details: bool = False) -> None:
    for line in lines(findings, details):
        console.print(line, soft_wrap=isinstance(line, Text))


def as_text(findings: Findings) -> str:
    text = io.StringIO()
    show(Console(file=text, width=WIDTH, force_jupyter=False, color_system=None), findings)
    return "\n".join(line.rstrip() for line in text.getvalue().strip().splitlines())
