"""The leaderboard as text."""

import io
import math
from collections.abc import Iterator
from itertools import accumulate

from rich import box
from rich.console import Console, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from saigbench.analysis.audit import audit
from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.reasons import Reasons
from saigbench.report import benchmark, review, tables

_NARROW, _LONGEST_NAME = 104, 28


def _heading(board: Board, metric: str) -> str:
    short = tables.arrow(board, metric).replace("agreement", "agree")
    return short.replace(" ", "").replace("_", "\n")


def _leaderboard(board: Board, width: int) -> Table:
    """With as many of the other metrics as there is room for."""
    main, (first, *others) = board.main, tables.scored_metrics(board)
    methods, controls = tables.row_order(board)
    names = methods + controls

    def means(metric: str) -> list[str]:
        return [tables.number(board.contests[metric].means.get(n, math.nan)).text for n in names]

    columns = {
        _heading(board, first): means(first),
        "95%": [tables.score_cell(board, name, first).detail for name in names],
        "skill": [tables.number(main.skill(name)).text for name in names],
    }
    for heading, words in tables.standings(board).items():
        columns[heading.replace(" ", "\n")] = [words.get(name, "") for name in names]
    essential = len(columns)
    columns |= {_heading(board, metric): means(metric) for metric in others}
    room = width - min(max(map(len, ["explainer", *names])), _LONGEST_NAME)
    needed = accumulate(2 + max(map(len, [*h.split("\n"), *cells])) for h, cells in columns.items())
    shown = list(columns)[: max(essential, sum(each <= room for each in needed))]
    table = Table(
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        show_edge=False,
        collapse_padding=True,
        padding=(0, 0, 0, 1),
    )
    table.add_column("explainer", overflow="fold")
    for heading in shown:
        table.add_column(Text(heading), justify="right", no_wrap=True)
    for row, name in enumerate(names):
        cells = [name, *(columns[heading][row] for heading in shown)]
        style = "dim" if name in controls else "bold" if name in main.winners else ""
        table.add_row(*map(Text, cells), style=style, end_section=[name] == methods[-1:])
    return table


def _whole(source: tables.Table) -> Iterator[RenderableType]:
    if source.rows:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for heading, cell in zip(source.header, source.rows[0], strict=True):
            justify: JustifyMethod = "left" if cell.value is None else "right"
            # A task's options go under its name.
            table.add_column(Text(heading.replace(":", ":\n")), justify=justify, overflow="fold")
        for rows, style in ((source.rows, ""), (source.controls, "dim")):
            for row in rows:
                texts = (Text(f"{c.text} {c.detail}".strip(), "bold" * c.strong) for c in row)
                table.add_row(*texts, style=style, end_section=row is rows[-1])
        yield Text(source.caption)
        yield table


def _review(findings: Findings, reasons: Reasons) -> Iterator[RenderableType]:
    source, board = review.answer(reasons), reasons.board
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, heading in enumerate(source.header):
        numbers = 1 <= place <= 3
        table.add_column(
            heading,
            justify="right" if numbers else "left",
            overflow="fold",
            width=[None, 15, 15, 6][place] if numbers else None,
        )
    for row in source.rows + source.controls:
        cells = (
            Text(f"{cell.text} {cell.detail:>9}" if cell.detail else cell.text) for cell in row
        )
        table.add_row(*cells, style="dim" if row in source.controls else "")
    yield Text(f"\n{review.heading(reasons)}", style="bold")
    yield table
    yield Text(" ".join([source.caption, *tables.skipped(board)]), style="dim")
    yield Text(findings.verdict(board))
    for remark in findings.remarks(board):
        if remark.warning:
            yield Text(f"Warning ({remark.check}): {remark.text}", style="yellow")
        elif remark.check in ("background", "sampling error"):
            yield Text(remark.text, style="dim")


def lines(findings: Findings, width: int) -> Iterator[RenderableType]:
    if findings.reasons:
        yield from _review(findings, findings.reasons)
    for board in () if findings.reasons else findings.boards:
        found = audit(board)
        yield Text(f"\n{tables.title(board)}", style="bold")
        about_model = ("accuracy", "in distribution", "training cost")
        yield Text(" ".join(f.text for f in found if f.check in about_model and not f.warning))
        if not findings.tracks:  # A track's table holds its tasks' scores.
            yield _leaderboard(board, width)
        yield Text(" ".join([tables.scope(board), *tables.skipped(board)]), style="dim")
        yield from _whole(tables.protocols(board))
        yield from _whole(tables.sanity(findings, board))
        yield Text(findings.verdict(board))
        for note in dict.fromkeys(note for unit in board.units for note in unit.notes):
            yield Text(f"Note: {note}", style="dim")
        for remark in found:
            if remark.warning:
                yield Text(f"Warning ({remark.check}): {remark.text}", style="yellow")
    for part in benchmark.parts(findings):
        yield Text(f"\n{part.title}", style="bold")
        yield from _whole(part.table)
        yield from map(Text, part.verdicts)
    for unit in findings.record.manifest.units:
        if unit.error:
            yield Text(
                f"\n{unit.task} · {unit.model}, seed {unit.seed}, raised {unit.error}", style="red"
            )


def as_text(findings: Findings) -> str:
    text = io.StringIO()
    Console(file=text, width=_NARROW, force_jupyter=False, color_system=None).print(
        *lines(findings, _NARROW), sep="\n"
    )
    return "\n".join(line.rstrip() for line in text.getvalue().strip().splitlines())
