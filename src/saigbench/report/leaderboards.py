"""Tables with a row per method."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.analysis.reasons import Reasons
from saigbench.analysis.tracks import covered
from saigbench.core.options import Options
from saigbench.metrics import METRICS
from saigbench.report import words
from saigbench.report.table import Cell, Column, Table, build, number
from saigbench.report.words import listed
from saigbench.scoring.controls import PART_OCCLUSION, RETEST

BASELINE, CLASS_AVERAGE = "model-free baseline", "class average"
"""Rows that show each column's best control of that kind."""
_BESIDE = "sign_agreement"
"""Shown beside the metric that ranks, which may be blind to a map's offset and so to its signs."""
_NAME: Column[str] = Column("explainer", str)
_GROUPS = "Methods that share a letter cannot be told apart (paired, Holm-corrected, 5%)."
_SUITE_GROUPS = (
    "Reference methods that share a letter cannot be told apart (paired, Holm-corrected, 5%). An "
    "added method shows how many of them it beats/is level with/is beaten by."
)
_MARKS = (
    "Bold: the best method that beats the model-free baselines. *: beats every model-free "
    "baseline. †: not significantly worse than the bold one. Tests are paired, at 5%, and those "
    "between methods are Holm-corrected."
)
_LEGEND = {
    BASELINE: "The model-free baseline is the best of the controls that never see the model.",
    CLASS_AVERAGE: "The class average is one fixed answer per class.",
    RETEST: f"{RETEST} is the ground truth measured again.",
    PART_OCCLUSION: f"{PART_OCCLUSION} hides each true part in turn.",
    "reference": "A reference computes the ground truth itself, and has no place.",
    words.ABSENT: f"{words.ABSENT}: the method was skipped, or the score does not apply.",
}


def _resolved(ranking: Ranking, row: str) -> str:
    best = {BASELINE: ranking.baselines, CLASS_AVERAGE: ranking.class_averages}.get(row)
    return best[0] if best else row


def _mean(ranking: Ranking, row: str) -> Cell:
    name = _resolved(ranking, row)
    mean = ranking.means.get(name, math.nan)
    return Cell(words.score(ranking, mean), mean, strong=name in ranking.best)


def _score(ranking: Ranking, row: str) -> Cell:
    return replace(_mean(ranking, row), detail=words.interval(ranking, _resolved(ranking, row)))


def _short(ranking: Ranking, row: str) -> Cell:
    """With its interval's half-width."""
    cell, name = _score(ranking, row), _resolved(ranking, row)
    if not cell.detail or ranking.is_rate:
        return cell
    # An interval is cut at the metric's bounds, so its longer side is its half-width.
    half = np.abs(np.subtract(ranking.interval(name), ranking.means[name])).max()
    return replace(cell, detail=f"±{words.figure(half)}")


def _marked(ranking: Ranking, row: str) -> Cell:
    cell, standing = _short(ranking, row), ranking.standings.get(row)
    if not standing or row not in ranking.means:
        return cell
    if standing.unranked:
        return replace(cell, detail=standing.unranked)
    marks = {"*": standing.above_baselines}
    marks["†"] = (
        any(best not in standing.beaten_by for best in ranking.best[:1]) and not cell.strong
    )
    return replace(cell, mark="".join(mark for mark, applies in marks.items() if applies))


def _group(ranking: Ranking, row: str) -> str:
    """Or why it has no place."""
    if not (standing := ranking.standings.get(row)):
        return ""
    if standing.unranked == "partial":
        return f"{covered(ranking, row)} of {len(ranking.tasks)} tasks"
    if standing.unranked or standing.group:
        return standing.unranked or standing.group
    relations = standing.beats, standing.level_with, standing.beaten_by
    return "/".join(str(len({*names} & {*ranking.lettered})) for names in relations)


def _groups(rankings: Sequence[Ranking]) -> str:
    """How to read the column of groups."""
    return _SUITE_GROUPS if any(each.against_references for each in rankings) else _GROUPS


def _with_budgets(table: Table, rankings: Sequence[Ranking], boards: Sequence[Board]) -> Table:
    """With a last row of them, where each column is a track that has its own."""
    budgets = {board.title: board.budget for board in boards if board.is_track}
    if not rankings or not all(budgets.get(each.name) for each in rankings):
        return table
    row = [Cell("budget"), *(number(budgets[each.name] or 0, ",.0f") for each in rankings)]
    return replace(table, controls=[*table.controls, row])


def _passes(ranking: Ranking, test: str, row: str) -> str:
    if row not in ranking.tested:
        return ""
    return "yes" if getattr(ranking.standings[row], test) else "no"


def _cost(board: Board, what: str, row: str) -> Cell:
    cost = board.cost(row, what)
    return number(1000 * cost, ",.1f") if what == "seconds" else number(cost, ",.0f")


def _costs(board: Board, *kinds: str) -> list[Column[str]]:
    """Those that are known of any method."""
    headings = {"evaluations": "model evaluations", "rows": "forward passes", "seconds": "ms"}
    known = (k for k in kinds if any(math.isfinite(board.cost(n, k)) for n in board.explainers))
    return [Column(headings[what], partial(_cost, board, what)) for what in known]


def _mistakes(board: Board, reasons: Reasons) -> list[Column[str]]:
    def parts(row: str) -> str:
        shares = reasons.disagreements(row).mean(axis=0) if row in board.answering else np.empty(0)
        worst = (part for part in np.argsort(-shares, kind="stable")[:2] if shares[part])
        return ", ".join(f"{reasons.unit.components[part]} {shares[part]:.0%}" for part in worst)

    def rows(row: str) -> str:
        worst = reasons.worst_rows(row)[:3] if row in board.answering else ()
        return ", ".join(str(reasons.unit.index[each]) for each in worst)

    shared = [] if "about part" in reasons.arrays else [Column("most often wrong", parts)]
    return [*shared, Column("worst rows", rows)]


def order(rankings: Sequence[Ranking]) -> list[str]:
    """The methods with a score, by their mean position where they have one."""
    behind: dict[str, list[float]] = {}
    for ranking in rankings:
        for position, name in enumerate(ranking.scored):
            behind.setdefault(name, []).append(position / max(len(ranking.scored) - 1, 1))
    of_tasks = (name for ranking in rankings for task in ranking.tasks for name in task.scored)
    return list(dict.fromkeys([*sorted(behind, key=lambda n: np.mean(behind[n])), *of_tasks]))


def _controls(rankings: Sequence[Ranking]) -> list[str]:
    return [
        row
        for row in (BASELINE, CLASS_AVERAGE, RETEST, PART_OCCLUSION)
        if any(_resolved(r, row) in r.means and row not in r.methods for r in rankings)
    ]


def _conventions(settings: Options, metrics: Collection[str]) -> str:
    """Only those that may move one of these metrics: sign=abs would misdescribe a signed one."""
    known = [METRICS.load(name) if name in METRICS.built_in else None for name in metrics]
    matter = {
        "sign": any(not each or not each.signed for each in known),
        "spread": any(not each or each.form == "map" for each in known),
    }
    return ", ".join(f"{name}={settings[name]}" for name in matter if matter[name])


def scope(boards: Sequence[Board], metrics: Collection[str]) -> str:
    """The set-up, once if the tasks share it. A suite's tracks share one, with ranges."""
    tasks: dict[str, list[str]] = {}
    for board in boards:
        unit, settings = board.units[0], board.manifest.settings
        alike = boards if board.is_track else [board]
        inputs = f"{words.span(each.units[0].samples for each in alike)} inputs"
        if len(board.units) > 1:
            inputs = f"{len(board.units)} seeds of {inputs}"
        kind = "removal or Shapley" if board.reasons else board.kind
        text = f"{inputs}; {kind} ground truth, in {unit.truth_unit}"
        if conventions := _conventions(settings, metrics):
            text += f"; {conventions}"
        if budgets := [each.budget for each in alike if each.budget]:
            text += f"; a budget of {words.span(budgets)} model evaluations"
        covers = "inputs only" if board.models == 1 else "inputs and models"
        covers = (
            "inputs and the draw of background rows" if board.main.background_errors else covers
        )
        tasks.setdefault(f"{text}. The 95% intervals cover {covers}.", []).append(board.task)
    if len(tasks) == 1:
        each = f"Each {boards[0].main.about} has " if boards[1:] else ""
        return each + next(iter(tasks))
    return " ".join(f"{listed(own, 99)}: {text}" for text, own in tasks.items())


def _name(findings: Findings) -> Column[str]:
    return Column("explainer", lambda name: Cell(name, strong=name in findings.own))


def _by_track(findings: Findings, *, groups: bool) -> Table:
    """Methods by tracks. Without the groups, six tracks fit a terminal of 80 columns."""

    def cell(ranking: Ranking, row: str) -> Cell:
        mean = _mean(ranking, row)
        if row not in ranking.means:
            return mean
        if groups:
            return replace(mean, detail=_group(ranking, row))
        return replace(mean, text=f"({mean.text})") if ranking.methods.get(row) else mean

    rankings = [board.main for board in findings.boards]
    columns = [_name(findings), *(Column(each.name, partial(cell, each)) for each in rankings)]
    caption = f"Mean {words.arrow(rankings[0])}."
    if groups:
        caption += f" {_groups(rankings)}"
    elif any(each.methods[name] for each in rankings for name in each.scored):
        caption += " A figure in brackets has no place."
    table = build("tracks", caption, columns, order(rankings), _controls(rankings))
    return _with_budgets(table, rankings, findings.boards)


def overview(findings: Findings, *, brief: bool = False) -> Table:
    """The rankings that give the answer, side by side."""
    if findings.by_track:
        return _by_track(findings, groups=not brief)
    rankings, columns = findings.rankings, [_name(findings)]
    for each in rankings:
        heading = words.title(each) if len(rankings) > 1 else words.arrow(each)
        columns.append(Column(heading, partial(_score if len(rankings) <= 3 else _mean, each)))
        columns.append(Column("group", partial(_group, each)))
    metrics = listed(list(dict.fromkeys(each.metric for each in rankings)))
    caption = f"Mean {metrics}, with its 95% interval. {_groups(rankings)}" if rankings else ""
    for board in findings.boards if len(findings.boards) == 1 else ():
        if board.reasons:
            if rankings[0].name == board.kind:
                caption += " The further columns go by the first question."
            if board.rank_by == "top_set" and (ordered := board.rankings.get("top_order")):
                columns.append(Column("also in order", partial(_mean, ordered)))
            columns += [*_costs(board, "seconds"), *_mistakes(board, board.reasons)]
            continue
        if _BESIDE in board.metrics[1:]:
            beside = board.rankings[_BESIDE]
            columns.append(Column(words.arrow(beside), partial(_mean, beside)))
        columns += _costs(board, "evaluations", "seconds")
    return build("overview", caption, columns, order(rankings), _controls(rankings))


def track(overall: Ranking, boards: list[Board]) -> Table:
    columns = [_NAME, Column("overall", partial(_score, overall))]
    columns.append(Column("group", partial(_group, overall)))
    columns += (Column(task.name, partial(_mean, task)) for task in overall.tasks)
    caption = (
        f"Mean {words.arrow(overall)}. {scope(boards, [overall.metric])} {_groups([overall])} "
        "Only a method with scores on all of the track's tasks has an overall figure."
    )
    controls = _controls(overall.tasks)
    return build(f"track-{overall.name}", caption, columns, order([overall]), controls)


def leaderboard(board: Board, metrics: Sequence[str] = ()) -> Table:
    """One task in full. With `metrics` it is kept to a page's width: of the other metrics it has
    only those, and it has fewer columns of detail."""
    main, (_, *others) = board.main, board.metrics
    others = [name for name in metrics if name in others] if metrics else others
    score = _short if metrics else _score
    columns = [_NAME, Column(words.arrow(main), partial(score, main))]
    caption = scope([board], [main.metric, *others])
    caption += f" The columns of words refer to {main.metric}. {_groups([main])}"
    if not metrics:
        columns.append(Column("skill", lambda row: number(main.skill(_resolved(main, row)))))
        caption += " Skill is 0 at the best model-free baseline, and 1 at a perfect score."
    columns.append(Column("group", partial(_group, main)))
    if board.models > 1:
        columns.append(Column("per model", partial(_group, main.on_each_model)))
        caption += " Per model asks only that a difference hold on each of these models."
    columns.append(Column("beats baselines", partial(_passes, main, "above_baselines")))
    if main.class_averages:
        columns.append(Column("beats class average", partial(_passes, main, "above_class_average")))
    if main.metric in board.poolings and not metrics:
        columns.append(Column("pooling", lambda row: board.pooling(row, main.metric)))
    for ranking in (board.rankings[name] for name in others):
        columns.append(Column(words.arrow(ranking), partial(score, ranking)))
    if board.failures or not metrics:
        columns.append(Column("failed", lambda n: number(board.failures[n, main.metric], ".0f")))
    counts = [board.cost_unit] if metrics else ["evaluations", "rows"]
    columns += _costs(board, *counts, "seconds")
    methods = [name for name in main.standings if not board.skipped(name)]
    controls = [n for n in board.controls if any(n in r.means for r in board.rankings.values())]
    caption += " Costs are per explanation."
    return build("leaderboard", caption, columns, methods, [BASELINE, *controls])


def for_a_paper(name: str, rankings: Sequence[Ranking], boards: Sequence[Board]) -> Table:
    """With marks of significance. Several metrics of one task share its heading."""
    names = [each.name for each in rankings]
    rankings = sorted((each for each in rankings if each.means), key=lambda r: names.index(r.name))
    metrics = list(dict.fromkeys(map(words.arrow, rankings)))
    columns = [_NAME]
    for each in rankings:
        title, cell = words.title(each), partial(_marked, each)
        columns.append(
            Column(words.arrow(each), cell, title) if metrics[1:] else Column(title, cell)
        )
    whole = [each for each in rankings if each.tasks]
    ordered = dict.fromkeys([*order(whole), *order(rankings)])
    # In a suite, a sweep stands for its values, of which there may be too many for a page.
    values = {n for b in boards if b.manifest.suite for each in b.sweeps for n in each.values}
    hidden = values - {name for each in rankings for name in each.rivals}
    methods = [n for n in ordered if n not in hidden and any(n in r.means for r in rankings)]
    table = _with_budgets(build(name, "", columns, methods, _controls(rankings)), rankings, boards)
    shown = {
        text for row in table.rows + table.controls for c in row for text in (c.text, c.detail)
    }
    legend = (text for key, text in _LEGEND.items() if key in shown)
    caption = [
        f"Mean {listed(metrics, 99)}, with its 95% interval.",
        scope(boards, {each.metric for each in rankings}),
        _MARKS,
        *legend,
    ]
    return replace(table, caption=" ".join(caption))


def places(findings: Findings) -> Table:
    def place(ranking: Ranking, row: str) -> Cell:
        found = ranking.standings[row].place if row in ranking.rivals else None
        return replace(number(found or math.nan, "g"), strong=row in ranking.best)

    mains = [board.main for board in findings.boards]
    columns = [_NAME, *(Column(each.name, partial(place, each)) for each in mains)]
    caption = f"Place by {mains[0].metric} on each task, in the order of the mean place."
    return build("ranks", caption, columns, order(mains))


def other_metrics(board: Board) -> Table:
    """Without intervals, for a terminal."""
    rankings = [board.rankings[name] for name in board.metrics[1:]]
    columns = [
        Column(words.arrow(each).replace("_", " "), partial(_mean, each)) for each in rankings
    ]
    return build("metrics", "", [_NAME, *columns], board.main.scored, _controls(rankings))
