"""A record's rankings, and the tables that derive from them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from saigbench.analysis import sanity, sensitivity, tracks
from saigbench.analysis.audit import Check, audit, limits
from saigbench.analysis.board import Board
from saigbench.analysis.ranking import Ranking
from saigbench.record import Record, Row, plain
from saigbench.stats.choice import HALVES


def _summary(board: Board) -> Iterator[Row]:
    for name in [*board.names, *board.controls]:
        for metric, ranking in board.rankings.items():
            low, high = ranking.t_interval(name)
            yield {
                "explainer": name,
                "metric": metric,
                "mean": ranking.means.get(name, np.nan),
                "low": low,
                "high": high,
                "floor": ranking.floor,
                "skill": ranking.skill(name),
                "n": ranking.count(name),
                "failed": board.failures[name, metric],
            }


def _comparisons(board: Board) -> Iterator[Row]:
    for metric, ranking in board.rankings.items():
        for row, within in zip(ranking.comparisons, ranking.on_each_model.comparisons, strict=True):
            yield row | {"metric": metric, "on_each_model": within["significant"]}


def _ranks(board: Board) -> Iterator[Row]:
    for metric, ranking in board.rankings.items():
        for name, rank in ranking.ranks.items():
            standing, within = ranking.standings[name], ranking.on_each_model.standings[name]
            yield {
                "metric": metric,
                "explainer": name,
                "rank": rank,
                "group": standing.group,
                "beats_floor": standing.above_baselines,
                "group_on_each_model": within.group,
                "beats_floor_on_each_model": within.above_baselines,
                "beats_lookup": standing.above_class_average,
                "pooling": board.pooling(name, metric),
                "reference": standing.unranked == "reference",
            }


def _pooling(board: Board) -> Iterator[Row]:
    for chosen in list(board.poolings.values())[:1]:
        yield from (dict(zip(chosen, row, strict=True)) for row in chosen.itertuples(index=False))


def _sweeps(board: Board) -> Iterator[Row]:
    for sweep in board.sweeps:
        for name, values in sweep.values.items():
            halves = [half for half, one in zip(HALVES, sweep.picked, strict=True) if one == name]
            low, high = board.main.interval(name)
            yield {
                "sweep": sweep.name,
                "explainer": name,
                "values": values,
                "mean": board.main.means.get(name, np.nan),
                "low": low,
                "high": high,
                "picked_for": " and ".join(halves),
                "best": name == sweep.best,
            }


def _costs(board: Board) -> Iterator[Row]:
    for name in board.explainers:
        costs = {what: board.cost(name, what) for what in ("rows", "evaluations", "seconds")}
        over = board.main.methods[name] == "over budget"
        yield {"explainer": name, "skipped": board.skipped(name), "over_budget": over} | costs


def _features(board: Board) -> Iterator[Row]:
    if not (reasons := board.reasons):
        return
    for name in board.answering:
        sizes = np.abs(reasons.sums(name)).mean(axis=0)
        shares = reasons.disagreements(name).mean(axis=0)
        for place, column in enumerate(reasons.unit.components):
            yield {
                "explainer": name,
                "column": column,
                "truth": reasons.importance[place],
                "attribution": np.nan if reasons.has_codes(name) else sizes[place],
                "disagree": shares[place],
                "unit": reasons.unit.truth_unit,
            }


_TABLES: dict[str, tuple[Callable[[Board], Iterable[Row]], str]] = {
    "summary": (_summary, "explainer metric mean low high floor skill n failed"),
    "comparisons": (
        _comparisons,
        "metric explainer other difference low high p p_holm significant on_each_model",
    ),
    "ranks": (
        _ranks,
        "metric explainer rank group beats_floor group_on_each_model beats_floor_on_each_model "
        "beats_lookup pooling reference",
    ),
    "pooling": (_pooling, "seed explainer even odd"),
    "sanity": (sanity.rows, "explainer check metric score rerun survives"),
    "sweeps": (_sweeps, "sweep explainer values mean low high picked_for best"),
    "costs": (_costs, "explainer rows seconds skipped evaluations over_budget"),
    "sensitivity": (
        lambda board: sensitivity.rows(board, board.rankings),
        "metric variant leader rank_correlation largest_move wins wins_kept",
    ),
    "faithfulness": (
        sensitivity.recovery,
        "metric against rank_correlation its_leader true_leader methods",
    ),
    "features": (_features, "explainer column truth attribution disagree unit"),
}
"""Each table's rows for one task and model, and its further columns."""


class Findings:
    def __init__(self, record: Record) -> None:
        self.record, self.manifest = record, record.manifest
        self.rank_by: str = self.manifest.settings["rank_by"]
        pairs = dict.fromkeys((u.task, u.model) for u in self.manifest.units if not u.error)
        self.boards = [Board(record, *pair) for pair in pairs]
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def by_track(self) -> bool:
        """Whether this is a benchmark in which each track is one task."""
        return bool(self.boards) and all(board.is_track for board in self.boards)

    @property
    def tuning(self) -> bool:
        """Whether this is of a suite's tuning split, whose figures are not to be cited."""
        return bool(self.manifest.suite and self.manifest.suite.split == "tune")

    def _tracks(self, metric: str) -> dict[Ranking, list[Board]]:
        found = {}
        for name, tasks in (self.manifest.suite.tracks if self.manifest.suite else {}).items():
            if boards := [board for board in self.boards if board.task in tasks]:
                found[tracks.overall(name, boards, len(boards) == len(tasks), metric)] = boards
        return found

    @cached_property
    def tracks(self) -> dict[Ranking, list[Board]]:
        """Each track's overall ranking, with those of its tasks that were run."""
        return self._tracks(self.rank_by)

    def rankings_by(self, metric: str) -> list[Ranking]:
        """Those that give the answer. A whole track stands for its tasks."""
        every = self.tracks if metric == self.rank_by else self._tracks(metric)
        whole = {track: boards for track, boards in every.items() if track.means}
        rest = (board for board in self.boards if all(board not in own for own in whole.values()))
        asked = (
            replace(each, model=board.model) if self.boards[1:] and board.reasons else each
            for board in rest
            for each in board.questions(metric)
        )
        return [*whole, *asked]

    @cached_property
    def rankings(self) -> list[Ranking]:
        return self.rankings_by(self.rank_by)

    @cached_property
    def own(self) -> list[str]:
        """The methods that the user asked about: the focus, and those that joined a suite's.

        A sweep stands for its values.
        """
        entrants = self.manifest.suite.entrants if self.manifest.suite else ()
        sweeps = {name: each.sweep for name, each in self.manifest.explainers.items()}
        names = [self.manifest.settings.get("focus"), *(sweeps.get(n) or n for n in entrants)]
        return list(dict.fromkeys(filter(None, names)))

    @cached_property
    def audit(self) -> dict[Board, list[Check]]:
        return {board: audit(board) for board in self.boards}

    @cached_property
    def limits(self) -> dict[Board, list[Check]]:
        found = {board: list(limits(board)) for board in self.boards}
        # A track's mean can hide a task on which a method shows nothing.
        for track, boards in self.tracks.items():
            for board in boards:
                weak = {*board.main.rivals} & {*track.above_baselines} - {
                    *board.main.above_baselines
                }
                found[board] += (Check("weak task", methods=(n,)) for n in self.own if n in weak)
        return found

    def _frame(self, rows: list[Row], columns: str) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=columns.split())
        return frame.assign(split="tune") if self.tuning else frame

    def frame(self, rows_of: Callable[[Board], Iterable[Row]], columns: str) -> pd.DataFrame:
        rows = [
            {"task": board.task, "model": board.model} | row
            for board in self.boards
            for row in rows_of(board)
        ]
        return self._frame(rows, f"task model {columns}")

    def table(self, name: str) -> pd.DataFrame:
        """One of the tables of a `Result`."""
        if name not in self._tables:
            self._tables[name] = self.frame(*_TABLES[name])
        return self._tables[name]

    @property
    def summary(self) -> pd.DataFrame:
        return self.table("summary")

    @cached_property
    def reasons(self) -> pd.DataFrame:
        """With a column `model` where several reviews were joined."""
        found = {b.model: b.reasons.table(b.answered) for b in self.boards if b.reasons}
        if len(found) > 1:
            return pd.concat(found, names=["model"]).reset_index("model").reset_index(drop=True)
        columns = ["sample", "explainer", "part", "attribution", "truth", "unit"]
        return next(iter(found.values()), pd.DataFrame(columns=columns))

    @property
    def overall(self) -> pd.DataFrame:
        """Per track, the methods that gave an answer on any of its tasks."""
        rows = [
            {"track": track.name, "explainer": name, "mean": each.mean, "group": each.group}
            | dict(zip(("low", "high"), each.interval, strict=True))
            | {"tasks": tasks, "partial": name not in track.means}
            for track in self.tracks
            for name, each in track.standings.items()
            if (tasks := tracks.covered(track, name)) and each.unranked != "failed"
        ]
        return self._frame(rows, "track explainer mean low high group tasks partial")

    @property
    def track_comparisons(self) -> pd.DataFrame:
        rows = [{"track": t.name} | row for t in self.tracks for row in t.against_references]
        return self._frame(rows, "track explainer other difference low high p p_holm significant")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        keys = ["task", "model", "metric", "explainer", "other"]
        totals = (
            plain(self.record.tables["agreement"]).groupby(keys, sort=False)[["total", "n"]].sum()
        )
        return totals.assign(mean=totals["total"] / totals["n"])[["mean", "n"]].reset_index()

    @property
    def unranked(self) -> list[str]:
        """The methods that gave no usable answer anywhere: skipped, or failed on every input."""
        names = dict.fromkeys(name for board in self.boards for name in board.explainers)
        return [name for name in names if all(name not in b.answering for b in self.boards)]

    @property
    def has_failures(self) -> bool:
        """Whether a step raised, or an explainer failed on every input."""
        units = self.manifest.units
        return any(unit.error for unit in units) or any(
            each.failed_on_a_seed for each in self.boards
        )
