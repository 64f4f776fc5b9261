"""Tables and figures as files for a paper."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.core.errors import unknown
from saigbench.report import (
    citing,
    costs,
    doubts,
    drawing,
    figures,
    gallery,
    leaderboards,
    tables,
    verdict,
    words,
)
from saigbench.report.exports import Exported, file_name, markdown, safe_csv
from saigbench.report.latex import latex
from saigbench.report.table import Table

CHOSEN = "tables/metrics.txt"
"""The metrics that were asked for, so that a later `score` or `--add` keeps the columns."""


def _scored(findings: Findings) -> list[str]:
    return list(dict.fromkeys(metric for board in findings.boards for metric in board.metrics))


def check(findings: Findings, metrics: Sequence[str]) -> None:
    for metric in metrics:
        if metric not in _scored(findings):
            raise unknown("metric in this result:", metric, _scored(findings))


def _stems(findings: Findings) -> dict[Board, str]:
    # The number keeps apart two names that differ only in what a file name cannot hold.
    return {board: f"{n}-{file_name(board.title)}" for n, board in enumerate(findings.boards, 1)}


def _tables(
    findings: Findings, metrics: Sequence[str]
) -> Iterator[tuple[str, Table, str, list[Board]]]:
    """Each with its file's stem, its heading, and the tasks whose warnings apply."""
    subject, everything = verdict.subject(findings), findings.boards
    if everything:
        yield "ranks", leaderboards.places(findings), "Places across tasks", everything
        rankings = [each for metric in metrics for each in findings.rankings_by(metric)]
        results = leaderboards.for_a_paper("results", rankings, everything)
        yield "results", results, subject, everything
    for overall, boards in findings.tracks.items():
        own = [tables.paired_tests(overall)]
        if overall.tasks:
            first = [overall] if overall.metric in metrics else []
            rankings = [*first, *(board.rankings[each] for board in boards for each in metrics)]
            own.append(leaderboards.for_a_paper(f"results-{overall.name}", rankings, boards))
            own.append(leaderboards.track(overall, boards))
        for table in own:
            yield file_name(table.name), table, f"{subject}, {words.title(overall)}", boards
    for board, stem in _stems(findings).items():
        own = [leaderboards.leaderboard(board, metrics), *tables.on_request(board)]
        own += [tables.truth_shares(board), tables.conventions(board)]
        own += tables.agreement(findings, board)
        if board.reasons:
            own.append(tables.features(board, board.reasons))
        for table in own:
            yield f"{stem}-{table.name}", table, board.title, [board]


def _figures(findings: Findings) -> Iterator[tuple[str, Figure | None]]:
    """Save each before taking the next."""
    yield "results", figures.results(findings)
    yield "cost", costs.quality_by_cost(findings)
    for board, stem in _stems(findings).items():
        for case, figure in gallery.pictures(board, gallery.examples(board)):
            yield f"{stem}-{case}", figure
        yield f"{stem}-sweeps", figures.sweeps(board)


def for_a_paper(findings: Findings, chosen: Sequence[str] = ()) -> dict[str, str | bytes]:
    """The content of tables/ and figures/."""
    manifest = findings.manifest
    chosen = [each for each in dict.fromkeys(chosen) if each in _scored(findings)]
    contents: dict[str, str | bytes] = {CHOSEN: "\n".join(chosen)} if chosen else {}
    for stem, table, heading, boards in _tables(findings, chosen or [findings.rank_by]):
        if not (table.rows or table.controls):
            continue
        shown = {cell.text for row in table.rows for cell in row}
        warnings = [
            (each.where, each.text)
            for each in doubts.of(findings, boards)
            if each.check.warning and (not each.theirs or shown & {*each.check.methods})
        ]
        exported = Exported(table, heading, warnings)
        contents[f"tables/{stem}.tex"] = latex(exported, stem, manifest.latex)
        contents[f"tables/{stem}.md"] = markdown(exported)
    if manifest.suite and findings.boards:
        contents["tables/setup.tex"] = citing.set_up(findings, "latex")
        contents["tables/setup.md"] = citing.set_up(findings, "markdown")
        contents["tables/saigbench.bib"] = citing.bibtex(manifest)
        contents["tables/comparisons.csv"] = safe_csv(findings.track_comparisons)
    for stem, figure in _figures(findings):
        if figure:
            contents[f"figures/{stem}.pdf"] = drawing.encoded(figure, "pdf", 300)
    return contents
