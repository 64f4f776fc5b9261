"""The report's tables, before they are HTML, LaTeX, Markdown or terminal text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from saigbench.analysis import conclusions
from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.analysis.findings import Findings
from saigbench.analysis.wording import listed
from saigbench.core.arrays import Floats
from saigbench.core.options import Options

ABSENT = "–"


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What a column of numbers is sorted by. NaN where the number is absent."""
    detail: str = ""
    strong: bool = False
    mark: str = ""
    """Of significance, in a table for a paper."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    rows: list[list[Cell]]
    caption: str
    controls: list[list[Cell]] = field(default_factory=list)
    over: list[str] = field(default_factory=list)
    """Per column, a heading that it shares with its neighbours. Only exports show these."""


def number(value: float, spec: str = ".2f", detail: str = "", strong: bool = False) -> Cell:
    if math.isnan(value):
        return Cell(ABSENT, math.nan)
    text = format(value, spec)
    return Cell(text.lstrip("-") if not text.strip("-0.") else text, float(value), detail, strong)


def title(board: Board) -> str:
    return f"{board.task} · {board.model}"


def arrow(board: Board, metric: str) -> str:
    return f"{metric} {'↑' if board.manifest.metrics[metric].direction > 0 else '↓'}"


def scored_metrics(board: Board) -> list[str]:
    """The metric that ranks comes first. Those that do not apply are left out."""
    others = [name for name, each in board.contests.items() if each.means and name != board.rank_by]
    return [board.rank_by, *others]


def scope(board: Board) -> str:
    unit, seeds = board.units[0], len(board.units)
    covered = (
        "With one model, the 95% intervals cover the choice of inputs only, not the training."
        if board.models == 1
        else f"The 95% intervals cover both the inputs and the {seeds} seeds."
    )
    settings = board.manifest.settings
    conventions = f"sign={settings['sign']}, spread={settings['spread']}"
    inputs = f"{unit.samples} inputs" + (" per seed" if seeds > 1 else "")
    return f"{inputs}; {settings['kind']} truth on the {unit.output}; {conventions}. {covered}"


def skipped(board: Board, names: Iterable[str] | None = None) -> list[str]:
    """One sentence per reason."""
    by_reason: dict[str, list[str]] = {}
    for name in filter(board.skipped, board.explainers if names is None else names):
        by_reason.setdefault(board.skipped(name), []).append(name)
    return [f"Skipped {', '.join(own)}: {reason}." for reason, own in by_reason.items()]


def score_cell(board: Board, name: str, metric: str) -> Cell:
    contest = board.contests[metric]
    low, high = (number(each).text for each in contest.interval(name))
    interval = "" if low == ABSENT else f"[{low}, {high}]"
    return number(contest.means.get(name, math.nan), ".3f", interval, name in contest.winners)


def row_order(board: Board) -> tuple[list[str], list[str]]:
    """The methods that were not skipped, best first, and the controls that apply."""
    main = board.main
    unranked = [n for n in board.names if n not in main.ranked and not board.skipped(n)]
    controls = [n for n in board.controls if any(n in c.means for c in board.contests.values())]
    return main.ranked + unranked, controls


def _against_focus(contest: Contest) -> dict[str, str]:
    found = dict.fromkeys(contest.ranked, "level") | {str(contest.focus): ""}
    for winner, loser in contest.wins:
        found |= {loser: "worse"} if winner == contest.focus else {winner: "better"}
    return found


def groupings(board: Board) -> dict[str, dict[str, str]]:
    """Each column that compares the methods, by its heading."""
    main = board.main
    found = {"vs focus" if main.focused else "group": main}
    if board.models > 1:
        found["per model"] = main.on_each_model
    return {
        name: _against_focus(each) if main.focused else each.groups for name, each in found.items()
    }


def standings(board: Board) -> dict[str, dict[str, str]]:
    """Each column of words about the metric that ranks, by its heading."""
    main, found = board.main, groupings(board)
    tests = {"beats floor": main.above_floor}
    if main.lookups:
        tests["beats lookup"] = main.above_lookup
    for heading, passed in tests.items():
        found[heading] = {name: "yes" if name in passed else "no" for name in main.ranked}
    if board.rank_by == "effect_rank":
        found["pooling"] = {name: board.pooling(name) for name in main.means}
    return found


def leaderboard(board: Board, metrics: Sequence[str] = ()) -> Table:
    """The metric that ranks, with `metrics` or else with all the others."""
    main, (first, *others), words = board.main, scored_metrics(board), standings(board)
    others = [name for name in metrics if name in others] if metrics else others

    def row(name: str) -> list[Cell]:
        return [
            Cell(name),
            score_cell(board, name, first),
            number(main.skill(name)),
            *(Cell(column.get(name, "")) for column in words.values()),
            *(score_cell(board, name, metric) for metric in others),
            number(board.failures.get((name, first), 0), ".0f"),
            number(board.cost(name, "rows"), ",.0f"),
            number(1000 * board.cost(name, "seconds"), ",.1f"),
        ]

    floors = [number(board.contests[metric].floor, ".3f") for metric in (first, *others)]
    gap, blank = [Cell("")] * (1 + len(words)), [Cell("")] * 3
    compared = (
        f"The focus is {main.focus}: a method that is level cannot be told apart from it"
        if main.focused
        else "Methods that share a letter cannot be told apart"
    )
    per_model = "Per model asks only that a difference hold on each of these trained models. "
    methods, controls = row_order(board)
    return Table(
        "leaderboard",
        ["explainer", arrow(board, first), "skill", *words]
        + [arrow(board, metric) for metric in others]
        + ["failed", "rows", "ms"],
        [row(name) for name in methods],
        f"{scope(board)} Skill and the columns of words refer to {first}. {compared} (paired, "
        f"Holm-corrected, 5%). {per_model * (board.models > 1)}The floor is the best of "
        f"{listed(sorted(main.floors), 9)}. Rows and ms are per explanation.",
        [[Cell("floor"), floors[0], *gap, *floors[1:], *blank], *map(row, controls)],
    )


def _from_frame(name: str, frame: pd.DataFrame, formats: dict[str, str], caption: str) -> Table:
    rows = [
        [number(row[key], spec) if spec else Cell(str(row[key])) for key, spec in formats.items()]
        for row in frame.to_dict("records")
    ]
    return Table(name, [key.replace("_", " ") for key in formats], rows, caption)


def _of(frame: pd.DataFrame, board: Board) -> pd.DataFrame:
    return frame[(frame["task"] == board.task) & (frame["model"] == board.model)]


def _lasting(contests: list[Contest]) -> str:
    lasting = conclusions.lasting_wins(*contests)
    wins = "; ".join(f"{a} beats {listed(b, 6)}" for a, b in lasting.items())
    return f"{wins or 'no difference stays significant'}."


def sensitivity(findings: Findings, board: Board) -> Table:
    # Only these metrics are tested: all pairs on all of them would take seconds.
    shown, others = (board.rank_by, "effect_rank", "part_rank", "sim"), findings.alternatives[board]
    rows = conclusions.sensitivity(board, {name: others[name] for name in others if name in shown})
    contests = [board.main, *others[board.rank_by].values()]
    holds = _lasting(contests)
    if board.models > 1:
        holds += f" On each of these models: {_lasting([c.on_each_model for c in contests])}"
    formats = {"metric": "", "variant": "", "leader": "", "rank_correlation": ".2f"}
    return _from_frame(
        "sensitivity",
        pd.DataFrame(rows),
        formats | {"largest_move": "g", "wins": "d", "wins_kept": "d"},
        "The stored attributions, scored again with one convention switched. A win is a "
        f"significant difference. On {board.rank_by}, under every convention: {holds}",
    )


def sanity(findings: Findings, board: Board) -> Table:
    frame = _of(findings.sanity, board)
    return _from_frame(
        "sanity",
        frame[frame["metric"].isin([board.rank_by, "sim"])],
        {"explainer": "", "check": "", "metric": "", "score": ".2f", "rerun": ".2f"}
        | {"survives": ".0%"},
        "Sanity checks: each method is run again on a re-initialised net, and for a wrong class, "
        "and scored against the same truth. Survives is the share of its lead over random noise "
        "that is left, and should be near 0 or below. It is empty where there was no clear lead.",
    )


def compared(board: Board) -> list[str]:
    """A sweep has no attributions of its own, so its picked values stand in."""
    picked = {sweep.name: sweep.picked for sweep in board.sweeps}
    return list(dict.fromkeys(n for name in board.main.ranked for n in picked.get(name, [name])))


def agreement_grids(findings: Findings, board: Board) -> dict[str, Floats]:
    """By metric: a row per method, and a column for the truth and then for each method."""
    names, pairs, grids = compared(board), _of(findings.agreement, board), {}
    for metric in ("effect_rank" if "effect_rank" in board.contests else "part_rank", "sim"):
        grid = grids[metric] = np.full((len(names), len(names) + 1), np.nan)
        grid[:, 0] = [board.contests[metric].means.get(name, np.nan) for name in names]
        for pair in pairs[pairs["metric"] == metric].to_dict("records"):
            if pair["explainer"] in names and pair["other"] in names:
                a, b = names.index(pair["explainer"]), names.index(pair["other"])
                grid[a, b + 1] = grid[b, a + 1] = pair["mean"]
    return grids


def agreement(findings: Findings, board: Board) -> list[Table]:
    names = dict(enumerate(compared(board), 1))
    return [
        Table(
            "agreement",
            ["explainer", "truth", *map(str, names)],
            [[Cell(f"{n}. {name}"), *map(number, grid[n - 1])] for n, name in names.items()],
            f"By {metric}.",
        )
        for metric, grid in agreement_grids(findings, board).items()
        if len(names) > 1
    ]


def truth_shares(board: Board) -> Table:
    names = enumerate(board.units[0].components)
    shares = [(name, board.figure(f"share_{index}") or 0.0) for index, name in names]
    rows = [
        [Cell(name), number(share, ".1%")]
        for name, share in sorted(shares, key=lambda each: -each[1])
    ]
    caption = "Each component's mean share of the truth's magnitude."
    return Table("truth", ["component", "share of the truth"], rows, caption)


def faithfulness(findings: Findings, board: Board) -> Table:
    return _from_frame(
        "faithfulness",
        _of(findings.faithfulness, board),
        {
            "metric": "",
            "against": "",
            "rank_correlation": ".2f",
            "its_leader": "",
            "true_leader": "",
        },
        "How well Quantus's metrics, which need no truth, recover the ranking by the truth.",
    )


def protocols(board: Board) -> Table:
    frame = board.tables["protocols"]
    means = frame.groupby(["explainer", "protocol"], sort=False)["value"].mean()
    of_model = frame["explainer"] == ""
    names = list(frame.loc[~of_model, "protocol"].unique())
    rows = [
        [Cell(explainer), *(number(means[explainer, name]) for name in names)]
        for explainer in frame.loc[~of_model, "explainer"].unique()
    ]
    model = [
        f"{name.replace('_', ' ')} {number(means['', name]).text}"
        for name in frame.loc[of_model, "protocol"].unique()
    ]
    header = ["explainer", *(f"{name.replace('_', ' ')} ↑" for name in names)]
    return Table(
        "protocols", header, rows, f"FunnyBirds' protocols. The model: {', '.join(model)}."
    )


def ranks_across(findings: Findings) -> Table:
    boards = findings.boards
    places = [conclusions.places(board.main) for board in boards]
    rows = []
    for name in dict.fromkeys(name for each in places for name in each):
        own = [each.get(name, math.nan) for each in places]
        # Tasks differ in how many methods apply, so places are averaged as shares of the field.
        shares = [
            (len(each) - each[name]) / (len(each) - 1)
            for each in places
            if name in each and len(each) > 1
        ]
        cells = [
            number(place, "g", strong=name in board.main.winners)
            for place, board in zip(own, boards, strict=True)
        ]
        rows.append(
            [Cell(name), number(sum(shares) / len(shares) if shares else math.nan, ".0%"), *cells]
        )
    rows.sort(key=lambda row: -(row[1].value or 0))
    return Table(
        "ranks",
        ["explainer", "ahead of", *map(title, boards)],
        rows,
        f"Place by {findings.record.manifest.settings['rank_by']} on each task. Ahead of: the mean "
        "share of the other methods that it outranks, over the tasks where it applies.",
    )


def of_board(findings: Findings, board: Board) -> dict[str, Table]:
    found = [leaderboard(board), truth_shares(board), sensitivity(findings, board)]
    found += [sanity(findings, board), faithfulness(findings, board), protocols(board)]
    return {table.name: table for table in found if table.rows or table.name == "leaderboard"}


def options_text(options: Options) -> str:
    return ", ".join(f"{key}={value}" for key, value in options.items() if value is not None)
