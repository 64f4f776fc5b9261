"""Tables and figures as files for a paper."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.core.errors import unknown
from saigbench.report import answer, benchmark, drawing, figures, paper, rankings, review, tables
from saigbench.report.exports import Exported, file_name, markdown
from saigbench.report.latex import latex
from saigbench.report.lettering import Lettering
from saigbench.report.tables import Table

CHOSEN = "tables/metrics.txt"
"""The metrics that were asked for, so that a later `score` or `--add` keeps the columns."""


def scored(findings: Findings) -> list[str]:
    return list(dict.fromkeys(m for board in findings.boards for m in tables.scored_metrics(board)))


def check(findings: Findings, metrics: Sequence[str]) -> None:
    for metric in metrics:
        if metric not in scored(findings):
            raise unknown("metric in this result:", metric, scored(findings))


def _stems(findings: Findings) -> dict[Board, str]:
    # The number keeps apart two names that differ only in what a file name cannot hold.
    return {b: f"{n}-{file_name(tables.title(b))}" for n, b in enumerate(findings.boards, 1)}


def _tables(
    findings: Findings, metrics: Sequence[str]
) -> Iterator[tuple[str, Table, str, list[Board]]]:
    """Each with its file's stem, its heading, and the boards whose warnings apply."""
    everything = findings.boards
    if reasons := findings.reasons:
        heading = review.heading(reasons)
        yield "results", paper.results(findings, metrics), heading, everything
        yield "leaderboard", review.answer(reasons), heading, everything
        yield "features", review.features(reasons), heading, everything
        return
    yield "ranks", tables.ranks_across(findings), "Ranks across tasks", everything
    if everything and not findings.tracks:
        yield "results", paper.results(findings, metrics), "Methods by tasks", everything
    for track, part in zip(findings.tracks, benchmark.parts(findings), strict=True):
        for table in (part.table, paper.track_results(track, metrics)):
            yield table.name, table, part.title, track.boards
    for board, stem in _stems(findings).items():
        own = tables.of_board(findings, board) | {"leaderboard": tables.leaderboard(board, metrics)}
        for name, table in own.items():
            yield f"{stem}-{name}", table, tables.title(board), [board]


def _figures(findings: Findings, letters: Lettering) -> Iterator[tuple[str, Figure]]:
    if main := [each for each in rankings.main(findings) if each.shown]:
        yield "results", figures.results(main, letters)
    for board, stem in () if findings.reasons else _stems(findings).items():
        for name, figure in figures.of_board(findings, board, letters):
            yield f"{stem}-{name}", figure


def for_a_paper(findings: Findings, chosen: Sequence[str] = ()) -> dict[str, str | bytes]:
    """The content of tables/*.tex and *.md, and of figures/*.pdf."""
    manifest, letters = findings.record.manifest, figures.lettering(findings)
    chosen = [each for each in dict.fromkeys(chosen) if each in scored(findings)]
    contents: dict[str, str | bytes] = {CHOSEN: "\n".join(chosen)} if chosen else {}
    for stem, table, heading, boards in _tables(findings, chosen or [manifest.settings["rank_by"]]):
        warnings = [(each.where, each.text) for each in answer.warnings(findings, boards)]
        exported = Exported(table, heading, warnings)
        contents[f"tables/{stem}.tex"] = latex(exported, stem, manifest.latex)
        contents[f"tables/{stem}.md"] = markdown(exported)
    with letters.fonts():
        for stem, figure in _figures(findings, letters):
            contents[f"figures/{stem}.pdf"] = drawing.encoded(figure, "pdf", 300)
    return contents
