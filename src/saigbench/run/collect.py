"""From stored steps to a run's record, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Array, Floats
from saigbench.core.attributions import Explained
from saigbench.core.truth import Kind, paint
from saigbench.metrics.metric import unit_peak
from saigbench.run.store import Store
from saigbench.scoring import figures
from saigbench.scoring.agreement import pair_totals
from saigbench.scoring.controls import CONTROLS
from saigbench.scoring.protocols import checks
from saigbench.scoring.protocols.responses import Responses
from saigbench.scoring.record import COLUMNS, Manifest, Record, UnitRecord
from saigbench.scoring.scenes import Conventions, Scenes
from saigbench.scoring.score import STATUSES, Answer

_ALL_ZERO, _NOT_FINITE = "the attribution is all zero", "the attribution is not finite"


@dataclass
class Plan:
    """A unit's record, and the keys of its other steps by (explainer, chunk)."""

    record: UnitRecord
    scores: dict[tuple[str, int], str] = field(default_factory=dict)
    faithfulness: dict[tuple[str, int], str] = field(default_factory=dict)
    protocols: dict[tuple[str, int], str] = field(default_factory=dict)
    responses: list[str] = field(default_factory=list)


def _long(values: Floats, metrics: list[str], first_sample: int) -> dict[str, Array]:
    """(metrics, N) as columns, with a row per sample and metric."""
    samples = first_sample + np.arange(values.shape[1])
    columns = {"sample": samples.repeat(len(metrics)), "metric": np.tile(metrics, len(samples))}
    return columns | {"value": values.T.ravel()}


class Collector:
    def __init__(self, manifest: Manifest, store: Store) -> None:
        self.manifest, self.store = manifest, store
        self.conventions = Conventions(*(manifest.settings[k] for k in ("kind", "sign", "spread")))
        self.frames: dict[str, list[pd.DataFrame]] = {name: [] for name in COLUMNS}
        self.gallery: dict[str, Array] = {}

    @classmethod
    def continuing(
        cls, record: Record, store: Store, unit: UnitRecord, explainer: str
    ) -> "Collector":
        """From a finished record, less what adding this explainer to this unit replaces."""
        collector = cls(record.manifest, store)
        collector.gallery = record.gallery
        for name, frame in record.tables.items():
            stale = _of_unit(frame, unit) & (
                (frame["explainer"] == explainer) | (name == "agreement")
            )
            collector.frames[name] = [frame[~stale]] if not stale.all() else []
        return collector

    def record(self) -> Record:
        tables = {
            name: pd.concat(self.frames[name] or [pd.DataFrame()], ignore_index=True).reindex(
                columns=columns
            )
            for name, columns in COLUMNS.items()
        }
        return Record(self.manifest, tables, self.gallery)

    def _append(self, table: str, unit: UnitRecord, rows: Any, **same: str) -> None:
        frame = pd.DataFrame(rows)
        if len(frame):
            self.frames[table].append(
                frame.assign(task=unit.task, model=unit.model, seed=unit.seed, **same)
            )

    def _chunks(self, unit: UnitRecord) -> Iterator[Scenes]:
        return (Scenes(**self.store.get(key)) for key in unit.steps)

    def add(self, plan: Plan) -> None:
        unit = plan.record
        self.manifest.units.append(unit)
        if unit.error:
            return
        for name in [*(each.name for each in unit.explainers), *CONTROLS]:
            self.add_scores(
                unit, name, [plan.scores[name, index] for index in range(len(unit.steps))]
            )
        unit.figures |= figures.of_truth(self._chunks(unit), self.conventions.kind, unit.donors)
        self._extras(plan)
        self.describe(unit)

    def add_scores(self, unit: UnitRecord, explainer: str, keys: list[str]) -> None:
        found = [self.store.get(key) for key in keys]
        values, statuses = (
            np.concatenate([each[what] for each in found], axis=2)
            for what in ("values", "statuses")
        )
        metrics = list(self.manifest.metrics)
        status = np.array(STATUSES)[statuses[0].T.ravel()]
        self._append(
            "scores", unit, _long(values[0], metrics, 0) | {"status": status}, explainer=explainer
        )
        for variant, rescored in zip(self.conventions.variants(), values[1:], strict=True):
            rows = pd.DataFrame(_long(rescored, metrics, 0)).dropna()
            self._append("variants", unit, rows, explainer=explainer, variant=variant)

    def _extras(self, plan: Plan) -> None:
        unit = plan.record
        if plan.responses:
            answered = [Responses(**self.store.get(key)) for key in plan.responses]
            self._append("protocols", unit, checks.of_model(answered), explainer="")
        for name in (each.name for each in unit.explainers):
            if (values := self._joined(plan.protocols, name)) is not None:
                self._append("protocols", unit, checks.of_explainer(values), explainer=name)
            if (values := self._joined(plan.faithfulness, name)) is not None:
                from saigbench.scoring.faithfulness import NAMES

                self._append("faithfulness", unit, _long(values, list(NAMES), 0), explainer=name)

    def _joined(self, keys: dict[tuple[str, int], str], explainer: str) -> Floats | None:
        found = [
            self.store.get(keys[each])["values"] for each in sorted(keys) if each[0] == explainer
        ]
        return np.concatenate(found, axis=1) if found else None

    def describe(self, unit: UnitRecord) -> None:
        """Fill in what needs the attributions themselves: faults, costs, agreement, the gallery."""
        seen: dict[str, list[tuple[Array, ...]]] = {each.name: [] for each in unit.explainers}
        shown = self._cases(unit)
        for index, chunk in enumerate(self._chunks(unit)):
            answers = {}
            for explainer in unit.explainers:
                found = self.store.get(explainer.steps[index])
                if "skipped" in found:
                    explainer.skipped = str(found["skipped"])
                    continue
                explained = Explained(**found)
                answers[explainer.name] = Answer(explained.attributions, chunk)
                facts = _per_input(explained, answers[explainer.name], chunk, self.conventions.kind)
                seen[explainer.name].append(facts)
            self._append(
                "agreement", unit, list(pair_totals(answers, chunk, self.conventions.sign))
            )
            for case, sample in shown.items():
                if chunk.samples[0] <= sample <= chunk.samples[-1]:
                    self._exhibit(unit, case, chunk, sample - chunk.samples[0], answers)
        for explainer in unit.explainers:
            if seen[explainer.name]:
                errors, flags, rows, seconds, exact = map(
                    np.concatenate, zip(*seen[explainer.name], strict=True)
                )
                explainer.errors = dict(Counter(filter(None, errors.tolist())))
                explainer.flags = dict(Counter(filter(None, flags.tolist())))
                explainer.rows, explainer.seconds = _known_mean(rows), _known_mean(seconds)
                explainer.exact = _known_mean(exact) or 0

    def _cases(self, unit: UnitRecord) -> dict[str, int]:
        """Of a board's first seed: the inputs on which the methods do typically, best and worst."""
        peers = [
            u
            for u in self.manifest.units
            if (u.task, u.model) == (unit.task, unit.model) and not u.error
        ]
        if peers[0] is not unit:
            return {}
        scores, metric = pd.concat(self.frames["scores"]), self.manifest.settings["rank_by"]
        own = _of_unit(scores, unit)
        real = scores[own & (scores["metric"] == metric) & ~scores["explainer"].isin(CONTROLS)]
        means = (
            real.groupby("sample")["value"].mean().dropna()
            * self.manifest.metrics[metric].direction
        )
        order = means.round(4).sort_values(kind="stable").index.tolist() or [0]
        return {"typical": order[len(order) // 2], "best": order[-1], "worst": order[0]}

    def _exhibit(
        self, unit: UnitRecord, case: str, chunk: Scenes, row: int, answers: dict[str, Answer]
    ) -> None:
        truth = chunk.truth(self.conventions.kind)[[row]]
        arrays = {
            "sample": chunk.samples[row],
            "input": chunk.inputs[row],
            "truth": paint(truth, chunk.masks[[row]], self.conventions.spread)[0].astype(
                np.float32
            ),
        }
        for number, explainer in enumerate(unit.explainers):
            if explainer.name in answers:
                arrays[str(number)] = answers[explainer.name].maps[row].astype(np.float32)
        place = next(index for index, each in enumerate(self.manifest.units) if each is unit)
        self.gallery |= {
            f"{place}/{case}/{what}": np.array(array) for what, array in arrays.items()
        }


def _of_unit(frame: pd.DataFrame, unit: UnitRecord) -> pd.Series:
    return (
        (frame["task"] == unit.task) & (frame["model"] == unit.model) & (frame["seed"] == unit.seed)
    )


def _known_mean(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None


def _per_input(
    explained: Explained, answer: Answer, chunk: Scenes, kind: Kind
) -> tuple[Array, ...]:
    flat = explained.attributions.reshape(len(chunk.inputs), -1)
    unusable = np.where(np.isfinite(flat).all(axis=1), _ALL_ZERO, _NOT_FINITE)
    errors = np.where(
        answer.usable, "", np.where(explained.errors != "", explained.errors, unusable)
    )
    # Where nothing moves the output, zeros are the right answer, and no score is given anyway.
    errors[(errors == _ALL_ZERO) & ~chunk.defined(kind)] = ""
    gaps = np.abs(unit_peak(answer.sums) - unit_peak(chunk.removal)).max(axis=1)
    exact = np.where(chunk.defined("removal"), gaps < 1e-4, np.nan)
    return errors, explained.flags, explained.rows, explained.seconds, exact
