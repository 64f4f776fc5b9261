"""Tables and figures as files for a paper."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.core.errors import unknown
from saigbench.report import drawing, figures, gallery, leaderboards, tables, verdict, words
from saigbench.report.exports import Exported, file_name, markdown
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


def _results(name: str, boards: list[Board], metrics: Sequence[str], *first: Ranking) -> Table:
    rankings = [each for b in boards for metric in metrics for each in b.questions(metric)]
    names = [each.name for each in rankings]
    rankings.sort(key=lambda each: names.index(each.name))
    return leaderboards.for_a_paper(name, [*first, *rankings], boards)


def _tables(
    findings: Findings, metrics: Sequence[str]
) -> Iterator[tuple[str, Table, str, list[Board]]]:
    """Each with its file's stem, its heading, and the tasks whose warnings apply."""
    subject, everything = verdict.subject(findings), findings.boards
    if everything:
        yield "ranks", leaderboards.places(findings), "Places across tasks", everything
    if everything and not findings.tracks:
        yield "results", _results("results", everything, metrics), subject, everything
    for overall, boards in findings.tracks.items():
        first = [overall] if overall.metric in metrics else []
        results = _results(f"results-{overall.name}", boards, metrics, *first)
        for table in (leaderboards.track(overall, boards), results):
            yield table.name, table, f"{subject}, {words.title(overall)}", boards
    for board, stem in _stems(findings).items():
        own = [leaderboards.leaderboard(board, metrics), *tables.on_request(board)]
        own += [tables.truth_shares(board), tables.conventions(board)]
        own += tables.agreement(findings, board)
        if board.reasons:
            own.append(tables.features(board, board.reasons))
        for table in (each for each in own if each.rows or each.controls):
            yield f"{stem}-{table.name}", table, board.title, [board]


def _figures(findings: Findings) -> Iterator[tuple[str, Figure | None]]:
    """Save each before taking the next."""
    if rankings := [each for each in findings.rankings if each.scored]:
        yield "results", figures.results(rankings)
    for board, stem in _stems(findings).items():
        for case, figure in gallery.pictures(board, gallery.examples(board)):
            yield f"{stem}-{case}", figure
        yield f"{stem}-cost", figures.quality_by_cost(board)
        yield f"{stem}-sweeps", figures.sweeps(board)


def for_a_paper(findings: Findings, chosen: Sequence[str] = ()) -> dict[str, str | bytes]:
    """The content of tables/*.tex and *.md, and of figures/*.pdf."""
    manifest = findings.manifest
    chosen = [each for each in dict.fromkeys(chosen) if each in _scored(findings)]
    contents: dict[str, str | bytes] = {CHOSEN: "\n".join(chosen)} if chosen else {}
    for stem, table, heading, boards in _tables(findings, chosen or [manifest.settings["rank_by"]]):
        doubts = verdict.doubts(findings, boards)
        warnings = [(each.where, each.text) for each in doubts if each.check.warning]
        exported = Exported(table, heading, warnings)
        contents[f"tables/{stem}.tex"] = latex(exported, stem, manifest.latex)
        contents[f"tables/{stem}.md"] = markdown(exported)
    for stem, figure in _figures(findings):
        if figure:
            contents[f"figures/{stem}.pdf"] = drawing.encoded(figure, "pdf", 300)
    return contents
