"""Every table that derives from a record."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cached_property

import pandas as pd

from saigbench.analysis import conclusions, format_1, review_text, sanity
from saigbench.analysis.audit import Remark, audit
from saigbench.analysis.board import Board, boards
from saigbench.analysis.reasons import Reasons
from saigbench.analysis.tracks import Track, tracks
from saigbench.analysis.verdict import verdict
from saigbench.record import UNIT, Record, Row
from saigbench.scoring.controls import CONTROLS

Rows = Iterable[Row]


def _rows(frame: pd.DataFrame) -> Rows:
    return (dict(zip(frame.columns, row, strict=True)) for row in frame.itertuples(index=False))


class Findings:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.boards = boards(record)
        self.alternatives = {board: conclusions.alternatives(board) for board in self.boards}
        self.reasons = Reasons.of(self.boards[0]) if self.boards else None
        """Of a review, which has one board."""

    def _frame(self, columns: str, rows_of: Callable[[Board], Rows]) -> pd.DataFrame:
        rows = [
            {"task": board.task, "model": board.model} | row
            for board in self.boards
            for row in rows_of(board)
        ]
        return pd.DataFrame(rows, columns=["task", "model", *columns.split()])

    def verdict(self, board: Board) -> str:
        if self.reasons:
            return review_text.verdict(self.reasons)
        return (format_1.verdict if board.old else verdict)(board, self.alternatives[board])

    def remarks(self, board: Board) -> list[Remark]:
        return review_text.audit(self.reasons) if self.reasons else audit(board)

    @cached_property
    def features(self) -> pd.DataFrame:
        rows = self.reasons.features() if self.reasons else []
        return self._frame("explainer column truth attribution disagree", lambda board: rows)

    @cached_property
    def tracks(self) -> list[Track]:
        """A benchmark's tracks. Other runs have none."""
        return tracks(self.record, self.boards)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._frame("explainer metric mean low high floor skill n failed", Board.summary)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self._frame("verdict", lambda board: [{"verdict": self.verdict(board)}])

    @cached_property
    def audit(self) -> pd.DataFrame:
        return self._frame(
            "check value warning text", lambda board: map(asdict, self.remarks(board))
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self._frame(
            "metric explainer other difference low high p p_holm significant on_each_model",
            lambda board: (
                row | {"metric": metric, "on_each_model": within["significant"]}
                for metric, contest in board.contests.items()
                for row, within in zip(
                    contest.comparisons, contest.on_each_model.comparisons, strict=True
                )
            ),
        )

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return self._frame(
            "metric explainer rank group beats_floor group_on_each_model beats_floor_on_each_model "
            "beats_lookup pooling",
            lambda board: (
                {
                    "metric": metric,
                    "explainer": name,
                    "rank": place,
                    "group": contest.groups[name],
                    "beats_floor": name in contest.above_floor,
                    "group_on_each_model": contest.on_each_model.groups[name],
                    "beats_floor_on_each_model": name in contest.on_each_model.above_floor,
                    "beats_lookup": name in contest.above_lookup,
                    "pooling": board.pooling(name) if metric == "effect_rank" else "",
                }
                for metric, contest in board.contests.items()
                for name, place in conclusions.places(contest).items()
            ),
        )

    @cached_property
    def pooling(self) -> pd.DataFrame:
        return self._frame("seed explainer even odd", lambda board: _rows(board.poolings))

    @cached_property
    def sanity(self) -> pd.DataFrame:
        return self._frame("explainer check metric score rerun survives", sanity.rows)

    @cached_property
    def sweeps(self) -> pd.DataFrame:
        return self._frame("sweep explainer values mean low high picked_for", conclusions.swept)

    @cached_property
    def costs(self) -> pd.DataFrame:
        return self._frame(
            "explainer rows seconds skipped",
            lambda board: (
                {"explainer": name, "skipped": board.skipped(name)}
                | {what: board.cost(name, what) for what in ("rows", "seconds")}
                for name in board.explainers
            ),
        )

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        return self._frame(
            "metric variant leader rank_correlation largest_move wins wins_kept",
            lambda board: conclusions.sensitivity(board, self.alternatives[board]),
        )

    @cached_property
    def agreement(self) -> pd.DataFrame:
        keys = ["task", "model", "metric", "explainer", "other"]
        totals = self.record.tables["agreement"].groupby(keys, sort=False)[["total", "n"]].sum()
        return totals.assign(mean=totals["total"] / totals["n"])[["mean", "n"]].reset_index()

    @cached_property
    def faithfulness(self) -> pd.DataFrame:
        columns = "metric against rank_correlation its_leader true_leader methods"
        return self._frame(columns, conclusions.recovery)

    @property
    def protocols(self) -> pd.DataFrame:
        return self.record.tables["protocols"]

    @property
    def unranked(self) -> list[str]:
        """The methods that are ranked nowhere."""
        names = dict.fromkeys(name for board in self.boards for name in board.explainers)
        return [n for n in names if not any(n in board.main.ranked for board in self.boards)]

    @property
    def has_failures(self) -> bool:
        """Whether a step raised, or an explainer failed on every input."""
        scores = self.record.tables["scores"]
        scored = scores[scores["status"].isin(("ok", "failed"))]
        failed = (scored["status"] == "failed").groupby(
            [scored[key] for key in [*UNIT, "explainer"]]
        )
        return any(unit.error for unit in self.record.manifest.units) or any(
            always and key[-1] not in CONTROLS for key, always in failed.all().items()
        )
