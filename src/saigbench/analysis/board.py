"""The part of a record that belongs to one task and model, across its seeds."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from saigbench.analysis.ranking import Ranking, Unranked
from saigbench.analysis.reasons import Reasons
from saigbench.analysis.sweeps import Sweep, sweeps
from saigbench.core.arrays import Arrays, Floats
from saigbench.core.truth import KINDS, Kind
from saigbench.modalities import modality_of
from saigbench.record import ExplainerRecord, Record, exceeds, joined
from saigbench.scoring import pooling
from saigbench.scoring.controls import CONTROLS, PART_OCCLUSION
from saigbench.stats.choice import HALVES


def _mean_of_rows(grid: Floats) -> Floats:
    counts = np.isfinite(grid).sum(axis=0, keepdims=True)
    return np.asarray(np.nansum(grid, axis=0) / np.where(counts, counts, np.nan))


def _rows_of(frame: pd.DataFrame, task: str, model: str) -> pd.DataFrame:
    own = (frame["task"] == task) & (frame["model"] == model)
    return frame if own.all() else frame[own]


class Board:
    def __init__(self, record: Record, task: str, model: str) -> None:
        self.task, self.model, self.manifest = task, model, record.manifest
        suite = self.manifest.suite
        self.is_track = bool(suite and suite.tracks.get(task) == [task])
        self.title = task if self.is_track else f"{task} · {model}"
        self.curves = [each for each in (suite.curves if suite else ()) if each.task == task]
        self.units = [
            unit
            for unit in record.manifest.units
            if (unit.task, unit.model) == (task, model) and not unit.error
        ]
        self.tables = {name: _rows_of(each, task, model) for name, each in record.tables.items()}
        self._arrays = record.arrays(self.units[0])
        self.rank_by: str = self.manifest.settings["rank_by"]
        self.kind: Kind = self.manifest.settings["kind"]
        self.budget: int | None = self.units[0].budget or self.manifest.settings.get("budget")
        self.models = len({unit.model_key or unit.seed for unit in self.units})
        """Several seeds on one fixed model are more inputs, not more models."""
        self.explainers: dict[str, list[ExplainerRecord]] = {}
        """Each method's record in each seed."""
        for explainer in (each for unit in self.units for each in unit.explainers):
            self.explainers.setdefault(explainer.name, []).append(explainer)
        scored = [each[0] for name, each in self.explainers.items() if not self.skipped(name)]
        direction = self.manifest.metrics[self.rank_by].direction
        self.sweeps: list[Sweep] = []  # To pick them needs `cost`, which reads this.
        self.sweeps = list(sweeps(scored, self.tables, self.rank_by, direction, self._over_budget))
        self.names = [*self.explainers, *(sweep.name for sweep in self.sweeps)]
        """Of all methods, and of each sweep at its picked values."""
        for table in ("scores", "variants", "faithfulness") if self.sweeps else ():
            frame = self.tables[table]
            self.tables[table] = joined(table, [frame, *(each.rows(frame) for each in self.sweeps)])

    def arrays(self, group: str) -> Arrays:
        """One group of `Record.arrays`, of the first seed."""
        named = ((key.partition("/"), array) for key, array in self._arrays.items())
        return {what: array for (first, _, what), array in named if first == group}

    def figure(self, name: str) -> float | None:
        """What the audit measured, averaged over seeds."""
        values = [unit.figures[name] for unit in self.units if name in unit.figures]
        return float(np.mean(values)) if values else None

    def skipped(self, name: str) -> str:
        """The cause, if any. Failing its check on one of the models is enough."""
        return next((each.skipped for each in self.explainers.get(name, []) if each.skipped), "")

    def cost(self, name: str, what: str) -> float:
        """Mean "evaluations", "rows" or "seconds" per explanation. NaN where it is unknown."""
        if name == PART_OCCLUSION and what != "seconds":
            # Otherwise it hides each part once per background row, and their number is not stored.
            once = self.units[0].layout.baseline != "background"
            return len(self.units[0].components) + 1 if once else np.nan
        picked = next((sweep.picked for sweep in self.sweeps if sweep.name == name), (name,))
        values = [getattr(each, what) for one in picked for each in self.explainers.get(one, [])]
        return float(np.mean(values)) if values and None not in values else np.nan

    @property
    def cost_unit(self) -> str:
        """Of "evaluations" and "rows", the one that is known of more methods."""
        return max(
            ("evaluations", "rows"),
            key=lambda unit: sum(self.cost(name, unit) > 0 for name in self.explainers),
        )

    def _over_budget(self, name: str) -> bool:
        return bool(self.budget and exceeds(self.cost(name, "evaluations"), self.budget))

    @cached_property
    def failures(self) -> Counter[tuple[str, str]]:
        """How many scores failed, per (explainer, metric)."""
        scores = self.tables["scores"]
        failed = scores[scores["status"] == "failed"]
        return Counter(zip(failed["explainer"], failed["metric"], strict=True))

    @cached_property
    def _seeds_with(self) -> dict[str, dict[str, set[int]]]:
        """By status and explainer, the seeds in which it has such a score."""
        found: dict[str, dict[str, set[int]]] = {"ok": {}, "failed": {}}
        distinct = self.tables["scores"][["status", "explainer", "seed"]].drop_duplicates()
        for status, name, seed in distinct.itertuples(index=False):
            found.setdefault(status, {}).setdefault(name, set()).add(seed)
        return found

    @property
    def _answerless(self) -> set[str]:
        return self._seeds_with["failed"].keys() - self._seeds_with["ok"].keys()

    @property
    def failed_on_a_seed(self) -> bool:
        """Whether a method failed on every input of one seed."""
        ok, failed = self._seeds_with["ok"], self._seeds_with["failed"]
        return any(failed.get(name, set()) - ok.get(name, set()) for name in self.explainers)

    @cached_property
    def reasons(self) -> Reasons | None:
        """Where the record scores top reasons."""
        if not (top := self.manifest.top) or not (arrays := self.arrays("parts")):
            return None
        best, main = self.manifest.metrics[self.rank_by].best, self._scores.get(self.rank_by, {})
        shortfalls = {name: np.abs(each[0] - best) for name, each in main.items()}
        right = self._scores.get("top_set", {})
        return Reasons(self.units[0], arrays, top, self.kind, right, shortfalls)

    @cached_property
    def masking(self) -> dict[str, object]:
        """The built-in methods that hide segments of the input, and the baseline of each."""
        return {
            name: explainer.options.get("baseline")
            for name, (explainer, *_) in self.explainers.items()
            if explainer.built_in and "segments" in explainer.options
        }

    @property
    def removes_with_zeros(self) -> bool:
        return bool(self.units[0].layout.columns) and self.figure("zero_filled") == 1

    def _computes_truth(self, name: str, kind: Kind) -> bool:
        if self.reasons:
            return self.reasons.is_truth(name, kind)
        unit = self.units[0]
        segments_are_parts = len(set(unit.layout.groups)) == len(unit.components)
        if not (
            self.removes_with_zeros and segments_are_parts and self.masking.get(name) == "zeros"
        ):
            return False
        method = self.explainers[name][0].method
        return method == "occlusion" if kind == "removal" else "shap" in method

    def _unranked(self, name: str, kind: Kind) -> Unranked:
        if self.skipped(name):
            return "skipped"
        if name in self._answerless:
            return "failed"
        if self._over_budget(name):
            return "over budget"
        # The best of a sweep's values would be picked on its own scores.
        swept = any(name in sweep.values for sweep in self.sweeps)
        if swept and name != self.manifest.settings.get("focus"):
            return "swept"
        return "reference" if self._computes_truth(name, kind) else ""

    def _grids(self, frame: pd.DataFrame) -> dict[str, dict[str, Floats]]:
        """By metric and explainer, (models, inputs)."""
        seeds = pd.Index([unit.seed for unit in self.units]).get_indexer(frame["seed"])
        samples, values = frame["sample"].to_numpy(), frame["value"].to_numpy()
        shape = len(self.units), max(unit.samples for unit in self.units)
        grids: dict[str, dict[str, Floats]] = {}
        for (metric, name), rows in frame.groupby(
            ["metric", "explainer"], observed=True
        ).indices.items():
            grid = np.full(shape, np.nan)
            if not self.skipped(name):
                grid[seeds[rows], samples[rows]] = values[rows]
            if self.models == 1:
                grid = _mean_of_rows(grid) if self.units[0].shared_inputs else grid.reshape(1, -1)
            grids.setdefault(metric, {})[name] = grid
        return grids

    @cached_property
    def _scores(self) -> dict[str, dict[str, Floats]]:
        return self._grids(self.tables["scores"])

    def _rankings(self, grids: dict[str, dict[str, Floats]], kind: Kind) -> dict[str, Ranking]:
        methods, suite = {n: self._unranked(n, kind) for n in self.names}, self.manifest.suite
        return {
            metric: Ranking(
                grids.get(metric, {}),
                metric,
                scale,
                methods,
                self.title,
                "track" if self.is_track else "task",
                entrants=tuple(suite.entrants) if suite else None,
                modality=self.units[0].layout.modality,
                shared_inputs=self.units[0].shared_inputs,
                focus=self.manifest.settings.get("focus"),
                background_errors={
                    k[3:]: v for k, v in self.arrays(f"luck {kind} {metric}").items()
                },
            )
            for metric, scale in self.manifest.metrics.items()
        }

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        """By metric."""
        return self._rankings(self._scores, self.kind)

    @property
    def main(self) -> Ranking:
        return self.rankings[self.rank_by]

    @cached_property
    def variants(self) -> dict[str, dict[str, Ranking]]:
        """By variant and metric: the rankings under another convention, or of a sanity check."""
        kinds = {f"kind={kind}": kind for kind in KINDS}
        rows = self.tables["variants"]
        grids = {
            name: self._grids(rows[rows["variant"] == name]) for name in rows["variant"].unique()
        }
        return {
            name: self._rankings(each, kinds.get(name, self.kind)) for name, each in grids.items()
        }

    def questions(self, metric: str) -> list[Ranking]:
        """What a result is about. A review has its modality's questions, or else one for each
        kind of ground truth."""
        if not self.reasons:
            return [self.rankings[metric]]
        if metric == "effect_fit" and (asked := modality_of(self.units[0].layout).questions()):
            own = {n: self.rankings.get(f"{metric}_{n}", self.rankings[metric]) for n in asked}
            return [replace(each, name=name, about="question") for name, each in own.items()]
        found = {self.kind: self.rankings[metric]}
        for kind in KINDS if self.manifest.settings.get("second_question", True) else ():
            if other := self.variants.get(f"kind={kind}"):
                found[kind] = other[metric]
        return [replace(each, name=kind, about="question") for kind, each in found.items()]

    @property
    def metrics(self) -> list[str]:
        """The one that ranks, and the others that apply."""
        scored = (name for name, ranking in self.rankings.items() if ranking.means)
        return list(dict.fromkeys([self.rank_by, *scored]))

    @property
    def answered(self) -> list[str]:
        """The methods with attributions of their own, best first."""
        usable = (n for n in self.main.standings if not (self.skipped(n) or n in self._answerless))
        return [name for name in usable if name in self.explainers]

    @property
    def answering(self) -> list[str]:
        """Those of them that could be scored."""
        return [name for name in self.answered if name in self.main.means]

    @property
    def controls(self) -> list[str]:
        return [name for name in CONTROLS if name in self.main.scores and name not in self.names]

    @cached_property
    def poolings(self) -> dict[str, pd.DataFrame]:
        """For each metric with two poolings, which one scored the even and the odd inputs."""
        variants = self.tables["variants"]
        variants = variants[variants["variant"].isin(pooling.VARIANTS)]
        left_out = [*filter(self.skipped, self.explainers), *(each.name for each in self.sweeps)]
        kept = variants[~variants["explainer"].isin(left_out)]
        return {
            metric: pooling.choices(kept, metric, self.manifest.metrics[metric].direction)
            for metric in self.metrics
            if (variants["metric"] == metric).any()
        }

    def pooling(self, name: str, metric: str) -> str:
        """Either sum or mean, or both where halves or seeds chose differently."""
        if (chosen := self.poolings.get(metric)) is None:
            return ""
        ways = np.unique(chosen.loc[chosen["explainer"] == name, list(HALVES)])
        return "both" if len(ways) > 1 else "".join(ways)
