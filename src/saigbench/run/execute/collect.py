"""From stored steps to a run's record, a Problem at a time."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from saigbench.analysis import reasons
from saigbench.core.arrays import Array, Arrays, Bools, Floats
from saigbench.core.problem import Problem
from saigbench.core.seeds import digest
from saigbench.core.truth import Kind, paint
from saigbench.metrics.metric import unit_peak
from saigbench.record import COLUMNS, UNIT, ExplainerRecord, Manifest, Record, UnitRecord
from saigbench.run.folder.store import Store
from saigbench.scoring import evidence, pooling, sanity
from saigbench.scoring.agreement import pair_totals
from saigbench.scoring.controls import CONTROLS, OCCASIONAL
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.protocols import checks
from saigbench.scoring.protocols.responses import Responses
from saigbench.scoring.score import OK, STATUSES, Answer
from saigbench.stats.choice import HALVES

_ALL_ZERO, _NOT_FINITE = "the attribution is all zero", "the attribution is not finite"
Keys = dict[tuple[str, int], str]
"""Steps by explainer and Problem."""


@dataclass(frozen=True)
class Plan:
    """A unit's record, and the keys of its other steps."""

    record: UnitRecord
    scores: Keys = field(default_factory=dict)
    faithfulness: Keys = field(default_factory=dict)
    protocols: Keys = field(default_factory=dict)
    sanity: dict[str, Keys] = field(default_factory=dict)
    """The scores of each check's reruns."""
    responses: list[str] = field(default_factory=list)
    cases: dict[str, int] = field(default_factory=dict)
    """The inputs for the gallery, where they are not to be chosen by their scores."""


def _long(grids: list[Floats], metrics: list[str], **labels: Sequence[str]) -> pd.DataFrame:
    """A row per grid, sample and metric. Each grid is (metrics, N), and has one of each label."""
    values = np.transpose(grids, (0, 2, 1))
    grid, sample, metric = np.indices(values.shape).reshape(3, -1)
    named = {column: pd.Series(each).array.take(grid) for column, each in labels.items()}
    found = {"sample": sample, "metric": pd.Series(metrics).array.take(metric)}
    return pd.DataFrame(found | {"value": values.ravel()} | named)


def _of_unit(frame: pd.DataFrame, unit: UnitRecord) -> pd.Series:
    return (frame[UNIT] == (unit.task, unit.model, unit.seed)).all(axis=1)


class _Collector:
    def __init__(self, manifest: Manifest, store: Store) -> None:
        self.manifest, self.store, self.conventions = (
            manifest,
            store,
            Conventions.of(manifest.settings),
        )
        self.frames: dict[str, dict[Hashable, list[pd.DataFrame]]] = {name: {} for name in COLUMNS}
        """By table and unit."""
        self.gallery: Arrays = {}

    def record(self, units: list[UnitRecord]) -> Record:
        listed = (list(chain(*by_unit.values())) for by_unit in self.frames.values())
        joined = (pd.concat(frames or [pd.DataFrame()], ignore_index=True) for frames in listed)
        tables = {n: f.reindex(columns=COLUMNS[n]) for n, f in zip(COLUMNS, joined, strict=True)}
        return Record(self.manifest.but(units=units), tables, self.gallery)

    def _append(self, table: str, unit: UnitRecord, rows: object, **same: object) -> None:
        if len(frame := pd.DataFrame(rows)):
            where = {"task": unit.task, "model": unit.model, "seed": unit.seed}
            own = self.frames[table].setdefault(tuple(where.values()), [])
            own.append(frame.assign(**where, **same))

    def _by_explainer(self, plan: Plan, keys: Keys) -> Iterator[tuple[str, Arrays]]:
        """Each explainer's steps, joined along their axis of inputs."""
        problems = range(len(plan.record.steps))
        for name in dict.fromkeys([*(each.name for each in plan.record.explainers), *CONTROLS]):
            if (name, 0) in keys:
                found = [self.store.get(keys[name, index]) for index in problems]
                axis = 2 if "statuses" in found[0] else 1
                yield name, {k: np.concatenate([f[k] for f in found], axis) for k in found[0]}

    def _add_scores(self, plan: Plan) -> None:
        """All of a unit's explainers go into one frame, since a frame each would be slow."""
        unit, metrics = plan.record, list(self.manifest.metrics)
        directions = np.array([each.direction for each in self.manifest.metrics.values()])
        names = [*self.conventions.variants(), *pooling.VARIANTS]
        scores, statuses = {}, []
        variants: dict[tuple[str, str], Floats] = {}
        for name, found in self._by_explainer(plan, plan.scores):
            summed, averaged = found["values"], found["averaged"]
            if name in OCCASIONAL and np.isnan(summed[0]).all():
                continue
            pairs = zip(summed, averaged, strict=True)
            scores[name], *others = (pooling.chosen(*both, directions) for both in pairs)
            others += [np.where(np.isnan(averaged[0]), np.nan, summed[0]), averaged[0]]
            variants |= {(name, variant): each for variant, each in zip(names, others, strict=True)}
            statuses.append(found["statuses"][0].T)
        for check, keys in plan.sanity.items():
            for name, found in self._by_explainer(plan, keys):
                own = pooling.chosen(found["values"][0], found["averaged"][0], directions)
                # A rerun that fails shows nothing, and must not pass for a score that is gone.
                answered = np.where(found["statuses"][0] == OK, own, np.nan)
                variants[name, sanity.PREFIX + check] = answered
        if scores:
            rows = _long(list(scores.values()), metrics, explainer=list(scores))
            self._append(
                "scores", unit, rows, status=np.array(STATUSES, object)[np.ravel(statuses)]
            )
            who, how = zip(*variants, strict=True)
            rows = _long(list(variants.values()), metrics, explainer=who, variant=how)
            self._append("variants", unit, rows[rows["value"].notna()])

    def add_tables(self, plan: Plan) -> None:
        unit = plan.record
        self._add_scores(plan)
        if answered := [Responses(**self.store.get(key)) for key in plan.responses]:
            self._append("protocols", unit, checks.of_model(answered), explainer="")
        for name, found in self._by_explainer(plan, plan.protocols):
            self._append("protocols", unit, checks.of_explainer(found["values"]), explainer=name)
        for name, found in self._by_explainer(plan, plan.faithfulness):
            from saigbench.scoring.faithfulness import NAMES

            self._append(
                "faithfulness", unit, _long([found["values"]], list(NAMES)), explainer=name
            )

    def described(self, units: list[UnitRecord], place: int, cases: dict[str, int]) -> UnitRecord:
        """With what needs the attributions themselves: faults and costs, agreement, the gallery."""
        unit, kind = units[place], self.conventions.kind
        scored = [each for each in unit.explainers if not each.skipped]
        seen: dict[str, list[tuple[Array, ...]]] = {each.name: [] for each in scored}
        peers = [u for u in units if (u.task, u.model, u.error) == (unit.task, unit.model, "")]
        shown = (cases or self._cases(unit)) if peers[0] is unit else {}
        inputs, averaged = [], self._averaged(unit)
        for index, problem in enumerate(self.store.problems(unit)):
            answers = {}
            inputs.append(digest(problem.inputs))
            for explainer in scored:
                found = self.store.get(explainer.steps[index])
                answers[explainer.name] = answer = Answer(found["attributions"], problem)
                seen[explainer.name].append(_per_input(found, answer, problem, kind))
            pairs = pair_totals(answers, problem, self.conventions.sign, averaged)
            self._append("agreement", unit, list(pairs))
            for case, sample in shown.items():
                for row in np.flatnonzero(problem.samples == sample):
                    exhibit = self._exhibit(unit, problem, row, answers).items()
                    self.gallery |= {f"{place}/{case}/{k}": np.array(v) for k, v in exhibit}
        if unit.review:
            maps = (
                (problem, {e.name: self.store.get(e.steps[index])["attributions"] for e in scored})
                for index, problem in enumerate(self.store.problems(unit))
            )
            self.gallery |= reasons.gathered(unit, kind, maps)
        return unit.but(
            inputs_key=digest(inputs),
            explainers=[_summed(each, seen.get(each.name)) for each in unit.explainers],
        )

    def _rows_of(self, table: str, unit: UnitRecord) -> pd.DataFrame:
        where = unit.task, unit.model, unit.seed
        return pd.concat(self.frames[table].get(where) or [pd.DataFrame(columns=COLUMNS[table])])

    def _averaged(self, unit: UnitRecord) -> dict[str, Bools]:
        ways = pooling.choices(self._rows_of("variants", unit), "effect_rank", 1)
        return dict(zip(ways["explainer"], (ways[list(HALVES)] == "mean").to_numpy(), strict=True))

    def _cases(self, unit: UnitRecord) -> dict[str, int]:
        """The inputs on which the methods do typically, best and worst."""
        scores, metric = self._rows_of("scores", unit), self.manifest.settings["rank_by"]
        scores = scores[(scores["metric"] == metric) & ~scores["explainer"].isin(CONTROLS)]
        means = scores.groupby("sample")["value"].mean().dropna()
        merits = (means * self.manifest.metrics[metric].direction).round(4)
        order = merits.sort_values(kind="stable").index.tolist() or [0]
        return {"typical": order[len(order) // 2], "best": order[-1], "worst": order[0]}

    def _exhibit(
        self, unit: UnitRecord, problem: Problem, row: int, answers: dict[str, Answer]
    ) -> Arrays:
        truth = problem.truth(self.conventions.kind)[[row]]
        maps = {"truth": paint(truth, problem.masks[[row]], self.conventions.spread)[0]}
        for number, explainer in enumerate(unit.explainers):
            if explainer.name in answers:
                maps[str(number)] = answers[explainer.name].maps[row]
        known = {"sample": problem.samples[row], "input": problem.inputs[row]}
        if unit.fill:
            known["cells"] = problem.masks[row, :, 0].argmax(axis=0).astype(np.uint8)
        return known | {name: values.astype(np.float32) for name, values in maps.items()}


def _per_input(found: Arrays, answer: Answer, problem: Problem, kind: Kind) -> tuple[Array, ...]:
    finite = np.isfinite(found["attributions"].reshape(len(problem), -1)).all(axis=1)
    unusable = np.where(finite, _ALL_ZERO, _NOT_FINITE)
    errors = np.where(answer.usable, "", np.where(found["errors"] != "", found["errors"], unusable))
    # Where nothing moves the output, zeros are the right answer, and no score is given anyway.
    errors[(errors == _ALL_ZERO) & ~problem.defined(kind)] = ""
    gaps = np.abs(unit_peak(answer.sums) - unit_peak(problem.removal)).max(axis=1)
    exact = np.where(problem.defined("removal"), gaps < 1e-4, np.nan)
    return errors, found["rows"], found["seconds"], exact


def _summed(explainer: ExplainerRecord, seen: list[tuple[Array, ...]] | None) -> ExplainerRecord:
    if not seen:
        return explainer
    errors, *measured = map(np.concatenate, zip(*seen, strict=True))
    known = (values[np.isfinite(values)] for values in measured)
    rows, seconds, exact = (float(each.mean()) if len(each) else None for each in known)
    reasons = dict(Counter(filter(None, errors.tolist())))
    return explainer.but(errors=reasons, rows=rows, seconds=seconds, exact=exact or 0)


def collected(manifest: Manifest, plans: Iterable[Plan], store: Store) -> Record:
    collector, units = _Collector(manifest, store), []
    for plan in plans:
        units.append(unit := plan.record)
        if not unit.error:
            collector.add_tables(plan)
            found = evidence.of_truth(store.problems(unit), collector.conventions.kind, unit.donors)
            units[-1] = unit.but(figures=unit.figures | found)
            units[-1] = collector.described(units, len(units) - 1, plan.cases)
    return collector.record(units)


def extended(record: Record, place: int, plan: Plan, store: Store) -> Record:
    """A finished record, with the plan's scores in place of any of the same names in that unit."""
    collector, units = _Collector(record.manifest, store), list(record.manifest.units)
    collector.gallery = {k: v for k, v in record.gallery.items() if not k.startswith(f"{place}/")}
    units[place], names = plan.record, {name for name, _ in plan.scores}
    for table, frame in record.tables.items():
        replaced = frame["explainer"].isin(names) | (table == "agreement")
        kept = frame[~(_of_unit(frame, plan.record) & replaced)]
        collector.frames[table] = {key: [rows] for key, rows in kept.groupby(UNIT, sort=False)}
    collector.add_tables(plan)
    units[place] = collector.described(units, place, plan.cases)
    return collector.record(units)
