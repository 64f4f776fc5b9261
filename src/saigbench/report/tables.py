"""One task's tables beside its leaderboard. Each is empty where the record lacks its data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np

from saigbench.analysis import sanity, sensitivity
from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.analysis.reasons import Reasons
from saigbench.analysis.sensitivity import WHOLE_MAPS
from saigbench.core.arrays import Floats
from saigbench.core.truth import KINDS
from saigbench.record import Row
from saigbench.report.reported import beside_the_paper
from saigbench.report.table import Cell, Column, Table, build, number
from saigbench.report.words import ABSENT, figure, listed, question

_MOST_PARTS = 30
_SANITY = (
    "Sanity checks: each method is run again on a re-initialised net, and for a wrong class. "
    "Survives is the share of its lead over random noise that is left, and should be near 0 "
    "or below. It is empty where there was no clear lead."
)


def _of_rows(name: str, caption: str, rows: Iterable[Row], formats: Mapping[str, str]) -> Table:
    """An empty format stands for text."""

    def cell(key: str, row: Row) -> Cell | str:
        return number(row[key], formats[key]) if formats[key] else str(row[key])

    return build(
        name, caption, [Column(k.replace("_", " "), partial(cell, k)) for k in formats], rows
    )


def _lasting(rankings: list[Ranking]) -> str:
    lasting = sensitivity.lasting_wins(*rankings).items()
    wins = "; ".join(f"{winner} beats {listed(losers, 6)}" for winner, losers in lasting)
    return wins or "no difference stays significant"


def conventions(board: Board) -> Table:
    rankings = [board.main, *sensitivity.alternatives(board, board.rank_by).values()]
    caption = (
        "The stored attributions, scored again with one convention switched. A win is a "
        f"significant difference. On {board.rank_by}, under every convention: {_lasting(rankings)}."
    )
    if board.models > 1 and not sensitivity.lasting_wins(*rankings):
        caption += f" On each of these models: {_lasting([r.on_each_model for r in rankings])}."
    # To test all pairs on every metric would take seconds.
    shown = (metric for metric in board.metrics if metric in (board.rank_by, WHOLE_MAPS))
    formats = {"metric": "", "variant": "", "leader": "", "rank_correlation": ".2f"}
    formats |= {"largest_move": "g", "wins": "d", "wins_kept": "d"}
    return _of_rows("sensitivity", caption, sensitivity.rows(board, shown), formats)


def sanity_checks(board: Board) -> Table:
    rows = (row for row in sanity.rows(board) if row["metric"] in (board.rank_by, WHOLE_MAPS))
    formats = {"explainer": "", "check": "", "metric": "", "score": ".2f", "rerun": ".2f"}
    return _of_rows("sanity", _SANITY, rows, formats | {"survives": ".0%"})


def sanity_by_track(boards: list[Board]) -> Table:
    """What survives of the score that ranks, with a column per track."""
    empty = {board.title: np.nan for board in boards}
    rows: dict[tuple[str, str], Row] = {}
    for board in boards:
        for row in (each for each in sanity.rows(board) if each["metric"] == board.rank_by):
            own = rows.setdefault((row["explainer"], row["check"]), row | empty)
            own[board.title] = row["survives"]
    formats = {"explainer": "", "check": ""} | dict.fromkeys(empty, ".0%")
    return _of_rows("sanity", _SANITY, rows.values(), formats)


def paired_tests(track: Ranking) -> Table:
    """Each method that was added to a suite, against each reference method."""

    def gap(row: Row) -> Cell:
        ends = (figure(row[end], ".3f") for end in ("low", "high"))
        return replace(number(row["difference"], ".3f"), detail=f"[{', '.join(ends)}]")

    def p(key: str, row: Row) -> Cell:
        return Cell("<0.001", row[key]) if row[key] < 0.001 else number(row[key], ".3f")

    def outcome(row: Row) -> str:
        ahead = row["difference"] * track.scale.direction > 0
        return ("beats it" if ahead else "is beaten") if row["significant"] else "level"

    columns: list[Column[Row]] = [
        Column("explainer", itemgetter("explainer")),
        Column("reference method", itemgetter("other")),
        Column("difference", gap),
        Column("p", partial(p, "p")),
        Column("Holm's p", partial(p, "p_holm")),
        Column("outcome", outcome),
    ]
    caption = (
        f"Differences in {track.metric}, paired by input, with their 95% intervals. Each model is "
        "one observation. Holm's correction covers one added method's tests on this track. Level "
        "means not significant at 5%, which is no proof of equality."
    )
    return build(f"comparisons-{track.name}", caption, columns, track.against_references)


def faithfulness(board: Board) -> Table:
    caption = "How well Quantus's metrics, which need no ground truth, recover the true ranking."
    formats = {"metric": "", "against": "", "rank_correlation": ".2f"}
    formats |= {"its_leader": "", "true_leader": ""}
    return _of_rows("faithfulness", caption, sensitivity.recovery(board), formats)


def protocols(board: Board) -> Table:
    means = (
        board.tables["protocols"]
        .groupby(["explainer", "protocol"], sort=False, observed=True)["value"]
        .mean()
    )
    rows: dict[str, Row] = {}
    for (name, protocol), mean in means.to_dict().items():
        rows.setdefault(name, {})[protocol] = mean
    of_model = ", ".join(f"{k.replace('_', ' ')} {v:.2f}" for k, v in rows.pop("", {}).items())
    formats = {"explainer": ""} | {key: ".2f" for row in rows.values() for key in row}
    caption = f"FunnyBirds' protocols; higher is better. The model: {of_model}."
    return _of_rows("protocols", caption, ({"explainer": n} | r for n, r in rows.items()), formats)


def truth_shares(board: Board) -> Table:
    rows: list[Row] = [
        {"part": name, "share": board.figure(f"share_{index}") or 0.0}
        for index, name in enumerate(board.units[0].components)
    ]
    rows.sort(key=lambda row: row["share"], reverse=True)
    caption = "Each part's mean share of the ground truth's magnitude."
    return _of_rows("truth", caption, rows, {"part": "", "share": ".1%"})


def agreement(findings: Findings, board: Board) -> list[Table]:
    """Per metric. Columns go by the rows' numbers, since the names would not fit."""
    picked = {sweep.name: sweep.picked for sweep in board.sweeps}
    names = list(dict.fromkeys(n for name in board.main.tested for n in picked.get(name, [name])))
    pairs = findings.agreement
    pairs = pairs[(pairs["task"] == board.task) & (pairs["model"] == board.model)]
    found = []
    for metric in (each for each in board.metrics if each in set(pairs["metric"])):
        own = pairs[pairs["metric"] == metric]
        means = dict(
            zip(map(frozenset, own[["explainer", "other"]].values), own["mean"], strict=True)
        )
        rows = [
            {
                "explainer": f"{place}. {name}",
                "ground_truth": board.rankings[metric].means.get(name, np.nan),
            }
            | {
                str(n): means.get(frozenset((name, other)), np.nan)
                for n, other in enumerate(names, 1)
            }
            for place, name in enumerate(names, 1)
        ]
        if len(rows) > 1:
            formats = dict.fromkeys(rows[0], ".2f") | {"explainer": ""}
            found.append(_of_rows(f"agreement-{metric}", f"Agreement by {metric}.", rows, formats))
    return found


def by_importance(reasons: Reasons) -> list[int]:
    return list(np.argsort(-reasons.importance, kind="stable")[:_MOST_PARTS])


def features(board: Board, reasons: Reasons) -> Table:
    def share(shares: Floats, part: int) -> Cell:
        return number(float(shares[part]), ".0%")

    columns = [
        Column("column", reasons.unit.components.__getitem__),
        Column("ground truth", lambda part: number(float(reasons.importance[part]), ".3g")),
        *(
            Column(n, partial(share, reasons.disagreements(n).mean(axis=0)))
            for n in board.answering
        ),
    ]
    caption = (
        "The most important columns: the mean size of their ground truth, in "
        f"{reasons.unit.truth_unit}, and how often each is a "
        "top reason for only one of explainer and ground truth. The question is "
        f"{question(reasons.kind, reasons.unit.layout.modality)}."
    )
    return build("features", caption, columns, by_importance(reasons))


def worst_rows(reasons: Reasons, name: str) -> Table:
    def told(key: str, row: int) -> str:
        return "; ".join(reasons.reasons(key, row)) or ABSENT

    columns: list[Column[int]] = [Column("row", lambda row: str(reasons.unit.index[row]))]
    columns.append(Column(f"{name} says", partial(told, f"by {name}")))
    for kind in KINDS:
        if np.isfinite(reasons.arrays[kind][reasons.worst_rows(name)]).any():
            asked = question(kind, reasons.unit.layout.modality)
            columns.append(Column(asked, partial(told, kind), "ground truth"))
    return build("reasons", "", columns, reasons.worst_rows(name))


def on_request(board: Board) -> list[Table]:
    """Those whose data a run has only if it was asked for."""
    made = (make(board) for make in (beside_the_paper, sanity_checks, protocols, faithfulness))
    return [each for each in made if each.rows]
