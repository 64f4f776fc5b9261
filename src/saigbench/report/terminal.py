"""A result as text: the answer, its table and the doubts."""

import io
from collections.abc import Iterator

from rich import box, table
from rich.console import Console, RenderableType
from rich.text import Text

from saigbench.analysis.findings import Findings
from saigbench.report import doubts, leaderboards, tables, verdict, words
from saigbench.report.table import Cell, Table

WIDTH = 120
"""Where there is no terminal to ask."""
_OF_MODEL = ("accuracy", "training cost", "in distribution")
_ANSWER_LINES, _MOST_DOUBTS = 4, 6


def _texts(cells: list[Cell]) -> list[str]:
    """Figures end in one place, and their details start there."""
    width = max(len(cell.text) for cell in cells) if any(cell.detail for cell in cells) else 0
    return [f"{cell.text:>{width}} {cell.detail}".rstrip() for cell in cells]


def _table(source: Table, room: int, heading: str = "") -> Iterator[RenderableType]:
    """It narrows its headings and its words, and never a figure or a short name."""
    if not source.rows:
        return
    cells = [source.cells(place) for place in range(len(source.header))]
    texts, widths = list(map(_texts, cells)), list[int]()
    fixed = [not place or source.is_numeric(place) for place in range(len(cells))]
    for name, own, whole in zip(source.headings, texts, fixed, strict=True):
        unbroken = [*name.split(), *(own if whole else " ".join(own).split())]
        widths.append(min(max(map(len, unbroken), default=1), 28))
    yield Text(f"\n{heading}" if heading else "", "bold")
    for places in source.pieces([width + 2 for width in widths], room + 2):
        drawn = table.Table(
            box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
        )
        for n in places:
            right = source.is_numeric(n) and not any(cell.detail for cell in cells[n])
            drawn.add_column(
                Text(source.headings[n]),
                justify="right" if right else "left",
                overflow="fold",
                width=widths[n] if fixed[n] else None,
            )
        for row in range(len(cells[0])):
            own_row = (Text(texts[n][row], "bold" if cells[n][row].strong else "") for n in places)
            drawn.add_row(*own_row, style="dim" if row >= len(source.rows) else "")
        yield drawn
    yield Text(source.caption, "dim")


def _answer(findings: Findings) -> list[Text]:
    """The doubts come within its first five lines."""
    lines = []
    for title, (first, *rest) in verdict.answers(findings).items():
        lines += [Text.assemble((f"{title}: ", "bold"), first), *(Text(f"  {n}") for n in rest)]
    gist = Text(doubts.gist(findings))
    if len(lines) <= _ANSWER_LINES and not findings.by_track:
        return [*lines, gist]
    return [Text(verdict.headline(findings), "bold"), gist, *lines]


def _doubts(findings: Findings, details: bool) -> Iterator[Text]:
    every = doubts.of(findings)
    # The lines on the tracks already say what matters in their notes.
    ours = [d for d in every if not d.theirs and (d.check.warning or not findings.by_track)]
    shown = every if details else ours[:_MOST_DOUBTS]
    for each in shown:
        where = f" on {each.where}" if each.where and len(findings.boards) != 1 else ""
        yield Text(f"{each.label}{where}: {each.text}", "yellow" if each.check.warning else "dim")
    if more := len(every) - len(shown):
        rest = "more of these" if shown else "notes" if more > 1 else "note"
        yield Text(f"The report has {more} {rest}.", "dim")


def _details(findings: Findings, room: int) -> Iterator[RenderableType]:
    for overall, boards in findings.tracks.items():
        if overall.tasks:
            yield from _table(leaderboards.track(overall, boards), room, words.title(overall))
        yield from _table(tables.paired_tests(overall), room, words.title(overall))
    for board in findings.boards:
        yield from _table(leaderboards.leaderboard(board, [board.rank_by]), room, board.title)
        yield from _table(leaderboards.other_metrics(board), room)
        yield from map(Text, verdict.of_board(findings, board))
        yield from (Text(f"{r['check']}: {r['text']}") for r in doubts.audit_rows(findings, board))


def _lines(findings: Findings, room: int, details: bool) -> Iterator[RenderableType]:
    yield from _answer(findings)
    yield from _table(leaderboards.overview(findings, brief=True), room, verdict.subject(findings))
    for board in findings.boards if len(findings.boards) == 1 else ():
        audit = doubts.audit_rows(findings, board)
        if sound := [r["text"] for r in audit if r["check"] in _OF_MODEL and not r["warning"]]:
            yield Text(" ".join(sound), "dim")
        if cost := verdict.cost(board):
            yield Text(f"Cost: {cost}.", "dim")
    yield from _doubts(findings, details)
    if findings.by_track:
        yield from _table(tables.sanity_by_track(findings.boards), room, "What survives")
    for board in () if findings.by_track else findings.boards:
        for each in tables.on_request(board):
            yield from _table(each, room, board.title)
    if details:
        yield from _details(findings, room)


def show(console: Console, findings: Findings, details: bool = False) -> None:
    for line in _lines(findings, console.width, details):
        console.print(line, soft_wrap=isinstance(line, Text))


def as_text(findings: Findings) -> str:
    text = io.StringIO()
    show(Console(file=text, width=WIDTH, force_jupyter=False, color_system=None), findings)
    return "\n".join(line.rstrip() for line in text.getvalue().strip().splitlines())
