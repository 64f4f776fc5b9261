"""The table that papers print: methods by tasks, with intervals and marks of significance."""

import math
from collections.abc import Sequence
from dataclasses import replace

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.tracks import Track
from saigbench.analysis.wording import listed
from saigbench.report import rankings, tables
from saigbench.report.rankings import Ranking
from saigbench.report.tables import Cell, Table, number
from saigbench.scoring.controls import LOOKUP, LOOKUP_MAP, RETEST

_CONTROLS = {
    LOOKUP: "one fixed answer per class",
    LOOKUP_MAP: "one fixed map per class",
    RETEST: "the truth measured again",
}
_MARKS = (
    "Bold: the best method that beats the floor. *: beats the floor, that is, every control that "
    "never sees the model. †: not significantly worse than the bold one. Tests are paired, at 5%, "
    "and those between methods are Holm-corrected over"
)


def _cell(ranking: Ranking, name: str) -> Cell:
    cell, contest = ranking.score(ranking.contest.means.get(name, math.nan)), ranking.contest
    if name not in contest.means:
        return cell
    (low, high), mean = ranking.interval(name), contest.means[name]
    if name in ranking.references:
        detail = "reference"
    elif ranking.rates:
        detail = f"[{100 * low:.0f}, {100 * high:.0f}]"
    else:  # An interval is cut at the metric's bounds, so its longer side is its half-width.
        detail = "" if math.isnan(low) else f"± {number(max(mean - low, high - mean)).text}"
    mark = "*" * (name in contest.above_floor) + "†" * (name in ranking.close)
    return replace(cell, detail=detail, strong=name in ranking.best, mark=mark)


def _set_up(boards: list[Board]) -> str:
    by_scope: dict[str, list[str]] = {}
    for board in boards:
        by_scope.setdefault(tables.scope(board), []).append(board.task)
    if len(by_scope) == 1:
        return f"{'Each task has ' * (len(boards) > 1)}{next(iter(by_scope))}"
    return " ".join(f"{listed(tasks, 99)}: {scope}" for scope, tasks in by_scope.items())


def _table(name: str, columns: list[Ranking], board: Board, about: str) -> Table:
    order = list(dict.fromkeys(each.title for each in columns))
    columns = sorted(columns, key=lambda each: order.index(each.title))
    metrics = list(dict.fromkeys(tables.arrow(board, each.metric) for each in columns))
    controls = [
        n for n in _CONTROLS if any(n in {*c.contest.means} - {*c.contest.methods} for c in columns)
    ]
    rows = [[Cell(n), *(_cell(each, n) for each in columns)] for n in rankings.order(columns)]
    legend = [f"{each} is {_CONTROLS[each]}." for each in controls]
    if any(each.references for each in columns):
        legend.append("A reference restates that truth, and does not compete.")
    if any(cell.text == tables.ABSENT for row in rows for cell in row):
        legend.append(f"{tables.ABSENT}: the method was skipped, or the score does not apply.")
    foci = {each.contest.focus in each.best[:1] for each in columns if each.best}
    pairs = "the pairs with the bold one" if foci == {True} else "all pairs of a column"
    marks = f"{_MARKS} {pairs}{', or those with the focus where it is bold' * (len(foci) > 1)}."
    titles, several = [each.title for each in columns], len(metrics) > 1
    return Table(
        name,
        ["explainer", *([tables.arrow(board, c.metric) for c in columns] if several else titles)],
        rows,
        " ".join([f"Mean {listed(metrics, 99)}, with its 95% interval.", about, marks, *legend]),
        [
            [Cell("floor"), *(each.score(each.contest.floor) for each in columns)],
            *([Cell(n), *(_cell(each, n) for each in columns)] for n in controls),
        ],
        over=["", *titles] * several,
    )


def _columns(boards: list[Board], metrics: Sequence[str]) -> list[Ranking]:
    found = (each for metric in metrics for each in rankings.of_boards(boards, metric))
    return [each for each in found if each.contest.means]


def results(findings: Findings, metrics: Sequence[str]) -> Table:
    board, boards = findings.boards[0], findings.boards
    if not (reasons := findings.reasons):
        return _table("results", _columns(boards, metrics), board, _set_up(boards))
    columns = [each for metric in metrics for each in rankings.of_review(reasons, metric)]
    about = f"top_set is how often the top {reasons.review.top} reasons are exactly right. "
    about *= "top_set" in metrics
    about += f"The truth answers either question about a column, on the {board.units[0].output}."
    return _table("results", columns, board, about)


def track_results(track: Track, metrics: Sequence[str]) -> Table:
    whole = rankings.overall(track, "overall")
    columns = [whole] * (whole.metric in metrics and bool(whole.contest.ranked))
    columns += _columns(track.boards, metrics)
    table = _table(f"results-{track.name}", columns, track.boards[0], _set_up(track.boards))
    places = {name: place for place, name in enumerate(track.methods)}
    return replace(
        table, rows=sorted(table.rows, key=lambda row: places.get(row[0].text, math.inf))
    )
