"""One task and model across its seeds: the leaderboard and its comparisons."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from saigbench.analysis.contest import Contest
from saigbench.analysis.format_1 import OldContest
from saigbench.analysis.sweeps import sweeps
from saigbench.core.arrays import Floats
from saigbench.record import ExplainerRecord, Record, Row, UnitRecord
from saigbench.scoring import pooling
from saigbench.scoring.controls import CONTROLS
from saigbench.stats.choice import HALVES


def _mean_of_rows(grid: Floats) -> Floats:
    counts = np.isfinite(grid).sum(axis=0, keepdims=True)
    return np.asarray(np.nansum(grid, axis=0) / np.where(counts, counts, np.nan))


class Board:
    def __init__(self, record: Record, task: str, model: str) -> None:
        self.task, self.model, self.manifest = task, model, record.manifest
        self.units: list[UnitRecord] = [
            unit
            for unit in record.manifest.units
            if (unit.task, unit.model) == (task, model) and not unit.error
        ]
        self.tables = {
            name: frame[(frame["task"] == task) & (frame["model"] == model)]
            for name, frame in record.tables.items()
        }
        self.gallery = record.gallery
        self.rank_by: str = self.manifest.settings["rank_by"]
        self.focus: str | None = self.manifest.settings.get("focus")
        self.old = self.manifest.format == 1
        self.models = len({unit.model_key or unit.seed for unit in self.units})
        """Several seeds on one fixed model are more inputs, not more models."""
        scored = [each[0] for name, each in self.explainers.items() if not self.skipped(name)]
        direction = self.manifest.metrics[self.rank_by].direction
        self.sweeps = list(sweeps(scored, self.tables, self.rank_by, direction))
        self.names = [*self.explainers, *(sweep.name for sweep in self.sweeps)]
        """Of all methods, and of each sweep at its picked values."""
        for table in ("scores", "variants", "faithfulness") if self.sweeps else ():
            frame = self.tables[table]
            self.tables[table] = pd.concat([frame, *(sweep.rows(frame) for sweep in self.sweeps)])
        self.contests = self.contests_in(self.tables["scores"])

    def contests_in(self, frame: pd.DataFrame) -> dict[str, Contest]:
        seeds = pd.Index([unit.seed for unit in self.units]).get_indexer(frame["seed"])
        samples, values = frame["sample"].to_numpy(), frame["value"].to_numpy()
        shape = len(self.units), max(unit.samples for unit in self.units)
        shared = self.units[0].shared_inputs
        grids: dict[str, dict[str, Floats]] = {}
        groups = frame.groupby(["metric", "explainer"], sort=False).indices
        for (metric, explainer), rows in groups.items():
            grid = grids.setdefault(metric, {})[explainer] = np.full(shape, np.nan)
            if not self.skipped(explainer):
                grid[seeds[rows], samples[rows]] = values[rows]
            if self.models == 1:
                grids[metric][explainer] = _mean_of_rows(grid) if shared else grid.reshape(1, -1)
        order, kind = [*self.names, *CONTROLS], OldContest if self.old else Contest
        return {
            name: kind(
                {each: grids[name][each] for each in order if each in grids[name]},
                metric,
                self.methods,
                shared,
                self.focus,
            )
            for name, metric in self.manifest.metrics.items()
            if name in grids
        }

    @cached_property
    def answerless(self) -> list[str]:
        """The methods that failed on every input. To beat them shows nothing."""
        scores = self.tables["scores"]
        ok, failed = (set(scores.loc[scores["status"] == s, "explainer"]) for s in ("ok", "failed"))
        return [name for name in self.names if name in failed - ok and not self.skipped(name)]

    @cached_property
    def methods(self) -> tuple[str, ...]:
        """Those that compete. The best of a sweep's rows would be picked on its own scores."""
        swept = {name for sweep in self.sweeps for name in sweep.values} - {self.focus}
        benched = set() if self.old else swept | set(self.answerless)
        return tuple(name for name in self.names if name not in benched)

    @cached_property
    def controls(self) -> list[str]:
        return [
            name for name in CONTROLS if name in self.main.scores and name not in self.explainers
        ]

    @cached_property
    def poolings(self) -> pd.DataFrame:
        """How effect_rank read the even and the odd inputs, per seed and explainer."""
        found = pooling.choices(self.tables["variants"], "effect_rank", 1)
        left_out = [*filter(self.skipped, self.explainers), *(each.name for each in self.sweeps)]
        return found[~found["explainer"].isin(left_out)]

    def pooling(self, name: str) -> str:
        """Either sum or mean, or both where halves or seeds chose differently."""
        ways = np.unique(self.poolings.loc[self.poolings["explainer"] == name, list(HALVES)])
        return "both" if len(ways) > 1 else "".join(ways)

    @cached_property
    def explainers(self) -> dict[str, list[ExplainerRecord]]:
        """Each real method's record in each seed."""
        found: dict[str, list[ExplainerRecord]] = {}
        for unit in self.units:
            for explainer in unit.explainers:
                found.setdefault(explainer.name, []).append(explainer)
        return found

    def skipped(self, name: str) -> str:
        """Why a method is not ranked. Failing its check on one of the models is enough."""
        return next((each.skipped for each in self.explainers.get(name, []) if each.skipped), "")

    @property
    def main(self) -> Contest:
        return self.contests[self.rank_by]

    def figure(self, name: str) -> float | None:
        """An audit figure, averaged over seeds."""
        values = [unit.figures[name] for unit in self.units if name in unit.figures]
        return float(np.mean(values)) if values else None

    def cost(self, name: str, what: str) -> float:
        """Mean "rows" or "seconds" per explanation."""
        picked = next((sweep.picked for sweep in self.sweeps if sweep.name == name), (name,))
        values = [getattr(each, what) for one in picked for each in self.explainers.get(one, [])]
        return float(np.mean(values)) if values and None not in values else np.nan

    @cached_property
    def failures(self) -> dict[tuple[str, str], int]:
        """How many scores failed, per (explainer, metric)."""
        scores = self.tables["scores"]
        failed = scores[scores["status"] == "failed"]
        return dict(Counter(zip(failed["explainer"], failed["metric"], strict=True)))

    def summary(self) -> list[Row]:
        rows = []
        for explainer in [*self.names, *self.controls]:
            for metric, contest in self.contests.items():
                low, high = contest.interval(explainer)
                rows.append(
                    {
                        "explainer": explainer,
                        "metric": metric,
                        "mean": contest.means.get(explainer, np.nan),
                        "low": low,
                        "high": high,
                        "floor": contest.floor,
                        "skill": contest.skill(explainer),
                        "n": int(np.isfinite(contest.scores[explainer]).sum()),
                        "failed": self.failures.get((explainer, metric), 0),
                    }
                )
        return rows


def boards(record: Record) -> list[Board]:
    pairs = dict.fromkeys((u.task, u.model) for u in record.manifest.units if not u.error)
    return [Board(record, *pair) for pair in pairs]
