"""Carrying out a study: which steps there are, and under which keys they are stored."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import add
from typing import Any

from saigbench.core.arrays import spans
from saigbench.core.attributions import Explained
from saigbench.core.errors import InputError, describe
from saigbench.core.seeds import digest
from saigbench.explainers import EXPLAINERS
from saigbench.explainers.explainer import Explainer
from saigbench.metrics import METRICS
from saigbench.run import ahead, steps
from saigbench.run.collect import Collector, Plan
from saigbench.run.imported import imported_into
from saigbench.run.store import Store
from saigbench.run.study import Study, Unit
from saigbench.run.versions import code_key, libraries
from saigbench.run.workers import Workers
from saigbench.scoring.controls import CONTROLS, FLOORS, TruthTotals
from saigbench.scoring.protocols.responses import Responses
from saigbench.scoring.record import ExplainerRecord, Manifest, MetricRecord, Record, UnitRecord
from saigbench.scoring.scenes import Scenes

Progress = Callable[[Unit, str, float], None]
"""Told what a unit is doing, and how much of that is done."""


@dataclass
class Runner:
    study: Study
    store: Store
    workers: Workers = field(default_factory=Workers)
    progress: Progress = lambda unit, doing, done: None
    keep_going: bool = False
    """Whether a unit that raises is recorded, and the others finished."""
    computed: list[str] = field(default_factory=list)
    reused: list[str] = field(default_factory=list)

    def step(
        self, key: str, function: Callable[..., steps.Arrays], *arguments: Any
    ) -> steps.Arrays:
        found = self.store.find(key)
        # An error may have been a passing one, so a step that met one is tried again.
        if found is not None and not ("errors" in found and any(found["errors"])):
            self.reused.append(key)
            return found
        found = self.workers.call(function, *arguments)
        self.store.put(key, found)
        self.computed.append(key)
        return found

    def run(self) -> Record:
        if self.workers.local and self.study.device == "cpu":
            ahead.fill_cache(self.study.units, self.progress)
        plans = self.workers.each(self._unit, self.study.units)
        manifest = Manifest(
            command=self.study.command,
            settings=self.study.settings.model_dump(mode="json", fallback=repr)
            | {"device": self.study.device},
            libraries=libraries(),
            metrics={
                name: MetricRecord(best=m.best, worst=m.worst)
                for name, m in self.study.metrics.items()
            },
            units=[],
        )
        collector = Collector(manifest, self.store)
        for plan in plans:
            collector.add(plan)
        return collector.record()

    def _unit(self, unit: Unit) -> Plan:
        task = unit.task
        record = UnitRecord(
            task=task.name,
            model=unit.subject.name,
            seed=unit.seed,
            layout=task.layout,
            components=list(task.components),
            classes=list(task.classes),
            task_options=dict(task.options),
            model_options=dict(unit.subject.options),
            samples=self.study.samples(unit),
            shared_inputs=task.available("test") is not None,
            donors=task.donors,
            notes=list(task.notes),
            warnings=list(task.warnings),
        )
        if record.samples < self.study.settings.samples:
            record.notes.append(
                f"The test split holds {record.samples} inputs, and all were scored."
            )
        try:
            return _UnitRun(self, unit, record).run()
        except Exception as error:
            if isinstance(error, InputError) or not self.keep_going:
                raise
            return Plan(record.model_copy(update={"error": describe(error), "explainers": []}))


def unit_key(unit: Unit, prepared: steps.Prepared) -> str:
    """Of the scenes and the model. It leaves out our code, so that imports outlive an upgrade."""
    return digest(unit.task.fingerprint(), unit.seed, prepared.fingerprint, unit.subject.source)


class _UnitRun:
    def __init__(self, runner: Runner, unit: Unit, record: UnitRecord) -> None:
        self.runner, self.study, self.unit, self.record = runner, runner.study, unit, record
        self.plan = Plan(record)
        self.settings = self.study.settings
        runner.progress(unit, "training", 0)
        watch = (
            [lambda done: runner.progress(unit, "training", done)] if runner.workers.local else []
        )
        self.prepared = runner.workers.call(
            steps.prepare, unit, self.settings, self.study.device, *watch
        )
        self.setting = self.prepared.setting
        record.key, record.output = unit_key(unit, self.prepared), self.setting.model.output
        record.columns = self.setting.model.columns
        record.warnings += self.setting.model.warnings
        modality = unit.task.layout.modality
        self.metrics = {
            n: m if modality in m.modalities else None for n, m in self.study.metrics.items()
        }
        self.protocols = self.settings.protocols and unit.task.class_parts is not None

    def _key(self, kind: str, *parts: object) -> str:
        return f"{kind}-{digest(code_key(), self.record.key, *parts)}"

    def run(self) -> Plan:
        runner, record, layout = self.runner, self.record, self.unit.task.layout
        runner.progress(self.unit, "truth", 0)
        key = self._key("audit", self.prepared.twin and self.prepared.twin.fingerprint())
        audited = runner.step(key, steps.behaviour, self.unit, self.prepared)
        record.figures = {name: float(value) for name, value in audited.items()}
        chunks = runner.workers.each(self._truth, spans(record.samples, self.unit.chunk))
        record.steps = [key for key, _ in chunks]
        self.totals = reduce(add, (totals for _, totals in chunks))
        if self.protocols:
            self.plan.responses = runner.workers.each(self._responses, record.steps)
        for explainer in self.study.explainers:
            options = explainer.settings(layout, self.settings.budget)
            record.explainers.append(
                ExplainerRecord(
                    name=explainer.name,
                    method=explainer.method,
                    options=options,
                    built_in=explainer.built_in,
                    steps=[""] * len(chunks),
                )
            )
        record.explainers += imported_into(runner.store, record)
        # Users' explainers go first: they are the ones that can still turn out to be bad input.
        order = sorted(record.explainers, key=lambda each: each.built_in)
        everyone: list[ExplainerRecord | str] = [*order, *CONTROLS]
        work = [(who, index) for who in everyone for index in range(len(chunks))]
        self.left, self.total = list(work), len(work)
        runner.workers.each(self._work, work)
        runner.progress(self.unit, "done", 1)
        return self.plan

    def _truth(self, span: slice) -> tuple[str, TruthTotals]:
        key = self._key("truth", span.start, span.stop, self.settings.kind)
        found = self.runner.step(
            key, steps.truth, self.unit, self.setting, span, self.settings.kind
        )
        return key, TruthTotals.of(Scenes(**found))

    def _responses(self, truth_key: str) -> str:
        key, chunk = self._key("responses", truth_key), Scenes(**self.runner.store.get(truth_key))
        self.runner.step(key, steps.protocol_responses, self.unit, self.setting, chunk)
        return key

    def _work(self, item: tuple[ExplainerRecord | str, int]) -> None:
        who, index = item
        name = who if isinstance(who, str) else who.name
        self.runner.progress(self.unit, name, 1 - len(self.left) / self.total)
        chunk = Scenes(**self.runner.store.get(self.record.steps[index]))
        if isinstance(who, str):
            totals = None if who in FLOORS else self.totals
            self._score(name, index, chunk, who, [who, totals and asdict(totals)], totals)
        else:
            self._explainer(who, index, chunk)
        self.left.pop()

    def _score(
        self,
        name: str,
        index: int,
        chunk: Scenes,
        offered: Any,
        identity: object,
        totals: TruthTotals | None = None,
    ) -> None:
        conventions = self.study.conventions
        metrics = [(name, entry.package) for name, entry in METRICS.entries.items()]
        key = self._key("scores", self.record.steps[index], identity, asdict(conventions), metrics)
        self.runner.step(
            key, steps.scores, offered, chunk, self.metrics, conventions, self.unit.seed, totals
        )
        self.plan.scores[name, index] = key

    def _explainer(self, record: ExplainerRecord, index: int, chunk: Scenes) -> None:
        runner, seed, budget = self.runner, self.unit.seed, self.settings.budget
        explainer = next((each for each in self.study.explainers if each.name == record.name), None)
        if explainer is None:
            found = runner.store.get(record.steps[index])
        else:
            record.steps[index] = self._attributions_key(explainer, record, chunk)
            found = runner.step(
                record.steps[index],
                steps.attributions,
                explainer,
                self.setting,
                chunk,
                seed,
                budget,
            )
        if "skipped" in found:
            self._score(record.name, index, chunk, None, None)
            return
        explained = Explained(**found)
        identity = digest(explained.attributions)
        self._score(record.name, index, chunk, explained.attributions, identity)
        if self.settings.faithfulness:
            key = self._key(
                "faithfulness", self.record.steps[index], identity, libraries()["quantus"]
            )
            runner.step(key, steps.faithfulness, self.setting, chunk, explained, seed)
            self.plan.faithfulness[record.name, index] = key
        if self.protocols and explainer:
            key = self._key("protocols", record.steps[index], identity)
            answered = Responses(**runner.store.get(self.plan.responses[index]))
            runner.step(
                key,
                steps.protocol_scores,
                self.unit,
                self.setting,
                chunk,
                answered,
                explainer,
                explained,
                budget,
            )
            self.plan.protocols[record.name, index] = key

    def _attributions_key(
        self, explainer: Explainer, record: ExplainerRecord, chunk: Scenes
    ) -> str:
        """The kind of truth and the other conventions are no part of it: they do not re-explain."""
        extra = explainer.built_in and EXPLAINERS.entry(explainer.method).extra
        library = libraries().get("lore-sa" if extra == "lore" else str(extra))
        # Two functions handed over from Python can share a __name__, but never a name in results.
        who = explainer.method if explainer.built_in else [explainer.method, explainer.name]
        identity = [who, explainer.source, record.options, library]
        return self._key("attributions", identity, chunk.samples, chunk.targets, chunk.inputs)
