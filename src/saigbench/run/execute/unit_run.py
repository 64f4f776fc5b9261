"""The steps of one unit, in order, and the content that keys each of them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from saigbench.core.arrays import Arrays, Floats, spans
from saigbench.core.attributions import Explained
from saigbench.core.content import content_key
from saigbench.core.problem import Problem
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.metrics import METRICS
from saigbench.models.randomised import has_weights
from saigbench.record import ExplainerRecord, UnitRecord
from saigbench.run.execute import steps
from saigbench.run.execute.collect import Plan
from saigbench.run.execute.versions import libraries
from saigbench.run.execute.workers import WorkerLost
from saigbench.run.folder.imported import with_imports
from saigbench.run.plan.study import Unit
from saigbench.scoring import sanity
from saigbench.scoring.controls import CONTROLS, FLOORS, RunTruth
from saigbench.scoring.protocols.responses import Responses
from saigbench.truth.measure import Scenes
from saigbench.truth.reference import Reference

if TYPE_CHECKING:
    from saigbench.run.execute.runner import Runner


class UnitRun:
    """Prepare, explain, score."""

    def __init__(self, runner: "Runner", unit: Unit, record: UnitRecord) -> None:
        self.runner, self.study, self.store, self.unit = runner, runner.study, runner.store, unit
        self.settings, self.each = runner.study.settings, runner.workers.each
        runner.progress(unit, "training", 0)
        watch = [partial(runner.progress, unit, "training")] if runner.workers.local else []
        self.ready = runner.workers.call(steps.prepare, unit, self.study.reading, *watch)
        self.model = model = self.ready.model
        how = model.output, model.returns, model.device, unit.subject.source, unit.seed
        self.record = record.but(
            key=digest(
                self.ready.key,
                model.signature,
                how,
                unit.task.layout.cells and unit.task.layout.cells.key,
            ),
            model_key=self.ready.key,
            output=model.output,
            columns=model.columns,
            warnings=[*record.warnings, *model.warnings, *self.ready.warnings],
            background=self.store.put_background(self.ready.background),
        )

    def _step(self, kind: str, content: Callable[[], object], *call: object) -> str:
        """A step that asks the model, or its task."""
        work = partial(self.runner.workers.call, *call)  # type: ignore[arg-type]
        return self.runner.step(kind, lambda: [self.record.key, content()], work)

    @cached_property
    def _task_key(self) -> str:
        return self.unit.task.fingerprint()

    def _problem(self, index: int) -> Problem:
        return self.store.problem(self.record, index, self.ready.background)

    def run(self) -> Plan:
        unit, ready, tell = self.unit, self.ready, partial(self.runner.progress, self.unit)
        tell("truth", 0)
        # A review scores the very rows that it is given, and uses all of its donors.
        self.reference = None if unit.review else self._reference()
        problems = self.each(self._pose, spans(self.record.samples, unit.chunk))
        self.record, chunks = self.record.but(steps=problems), range(len(problems))
        tell("audit", 0)
        twin = ready.twin and ready.twin.signature
        audit = self._step(
            "audit",
            lambda: [self._task_key, self._problem(0).key, twin],
            steps.behaviour,
            unit,
            ready,
        )
        self.truth = RunTruth.of(map(self._problem, chunks))
        explainers = self.explained()
        figures = {name: float(value) for name, value in self.store.get(audit).items()}
        self.record = with_imports(
            self.store, self.record.but(explainers=explainers, figures=figures)
        )
        taken = [each.name for each in self.record.explainers if each.name in CONTROLS]
        notes = [f"Your '{name}' stands in place of the control of that name." for name in taken]
        self.record = self.record.but(notes=[*self.record.notes, *notes])
        return self.scored([*self.record.explainers, *(c for c in CONTROLS if c not in taken)])

    def scored(self, everyone: Sequence[ExplainerRecord | str]) -> Plan:
        unit, tell = self.unit, partial(self.runner.progress, self.unit)
        checks, chunks = self._sanity_checks(), range(len(self.record.steps))
        self.plan = Plan(self.record)
        for check in checks:
            tell(check, 1)
            work = product(self.study.explainers, chunks)
            self.plan.sanity[check] = dict(self.each(partial(self._rerun, check), work))
        tell("scoring", 1)
        if self.settings.protocols and unit.task.class_parts is not None:
            self.plan.responses.extend(self.each(self._responses, chunks))
        self.each(self._score, product(everyone, chunks))
        tell("done", 1)
        return self.plan

    def _reference(self) -> str:
        unit, kind = self.unit, self.settings.kind
        # An endless task draws its reference sample apart, however many scenes are scored.
        scored = self.record.samples if unit.task.available("test") else 0
        some = Scenes(unit.task, unit.seed, 0, min(8, self.record.samples))
        return self._step(
            "reference",
            lambda: [self._task_key, some.key(), scored, kind],
            steps.reference_sample,
            *(self.model, unit, scored, kind),
        )

    def _pose(self, span: slice) -> str:
        scenes = Scenes(self.unit.task, self.unit.seed, span.start, span.stop - span.start)
        # A review answers both questions, unless shares of the score would cost too many images.
        both = self.unit.review and self.record.layout.baseline == "background"
        kind = "shapley" if both else self.settings.kind
        sample = None if self.reference is None else Reference(**self.store.get(self.reference))
        given = self.model, scenes, self.ready.background, kind, self.ready.column, sample
        content = [self.record.background, kind, self.ready.column, self.reference]
        return self._step(
            "problem", lambda: [*content, self._task_key, scenes.key()], steps.problem, *given
        )

    def explained(self) -> list[ExplainerRecord]:
        chunks = range(len(self.record.steps))
        # Users' explainers go first: they are the ones that can still turn out to be bad input.
        work = list(product(sorted(self.study.explainers, key=lambda e: e.built_in), chunks))

        def explain(number: int) -> tuple[tuple[str, int], str]:
            explainer, index = work[number]
            self.runner.progress(self.unit, explainer.name, number / len(work))
            return (explainer.name, index), self._explain(explainer, self._problem(index))

        keys = dict(self.each(explain, range(len(work))))
        return [
            self._described(each, [keys[each.name, index] for index in chunks])
            for each in self.study.explainers
        ]

    def _explain(self, explainer: Explainer, problem: Problem, check: str = "") -> str:
        """The kind of truth and the other conventions are no part of its key."""
        runner, budget = self.runner, self.settings.budget
        given = explainer, self.model, problem, self.unit.seed, budget
        step = partial(steps.rerun, check) if check else steps.attributions

        def content() -> object:
            options = content_key(explainer.settings(problem.layout, budget))
            who = (
                runner.explainer_keys[explainer.name],
                options,
                explainer.built_in or explainer.name,
            )
            return [self.record.key, who, problem.question_key, check]

        def work() -> Arrays:
            try:
                return runner.workers.call(step, *given)
            except WorkerLost as error:
                return vars(Explained.given(0 * problem.inputs, str(error)))

        return runner.step("attributions", content, work)

    def _described(self, explainer: Explainer, keys: list[str]) -> ExplainerRecord:
        """A method that fails its own check on any input is skipped on all of them."""
        reasons = (self.store.get(key).get("skipped") for key in keys)
        return ExplainerRecord(
            name=explainer.name,
            method=explainer.method,
            options=dict(explainer.settings(self.record.layout, self.settings.budget)),
            built_in=explainer.built_in,
            sweep=explainer.sweep,
            swept=dict(explainer.swept),
            skipped=next((str(each) for each in reasons if each is not None), ""),
            steps=keys,
        )

    def _sanity_checks(self) -> list[str]:
        """Those that were asked for and can be made. The others get a note."""
        obstacles = {
            sanity.WEIGHTS: "" if has_weights(self.model) else "it needs a torch module",
            sanity.CLASS: "" if self.model.columns > 1 else "a regressor has no classes",
        }
        asked = obstacles if self.settings.sanity else {}
        notes = [f"The sanity check '{c}' was left out: {why}." for c, why in asked.items() if why]
        self.record = self.record.but(notes=[*self.record.notes, *notes])
        return [check for check, why in asked.items() if not why]

    def _rerun(self, check: str, item: tuple[Explainer, int]) -> tuple[tuple[str, int], str]:
        (explainer, index), offered = item, None
        problem = self._problem(index)
        if not any(e.skipped for e in self.record.explainers if e.name == explainer.name):
            offered = self.store.get(self._explain(explainer, problem, check)).get("attributions")
        return (explainer.name, index), self._scored(offered, problem)

    def _responses(self, index: int) -> str:
        given = self.model, self.unit.task, self._problem(index), self.unit.seed
        return self._step(
            "responses", lambda: self.record.steps[index], steps.protocol_responses, *given
        )

    def _score(self, item: tuple[ExplainerRecord | str, int]) -> None:
        who, index = item
        problem, run = self._problem(index), None
        offered: Floats | str | None = None
        if isinstance(who, str):
            name, offered, run = who, who, None if who in FLOORS else self.truth
        elif (name := who.name) and not who.skipped:
            offered = self.store.get(who.steps[index])["attributions"]
            self._extras(name, index, problem, offered)
        self.plan.scores[name, index] = self._scored(offered, problem, run)

    def _scored(
        self, offered: Floats | str | None, problem: Problem, run: RunTruth | None = None
    ) -> str:
        study = self.study
        given = offered, problem, study.metrics, study.conventions, self.unit.seed, run
        how = (
            self.unit.seed,
            asdict(study.conventions),
            METRICS.entries,
            self.unit.review and self.unit.review.top,
            run and run.key,
        )
        return self.runner.step(
            "scores",
            lambda: digest(problem.key, offered, how),
            partial(self.runner.workers.call, steps.scores, *given),
        )

    def _extras(self, name: str, index: int, problem: Problem, maps: Floats) -> None:
        def content() -> object:
            return digest(self.record.steps[index], np.asarray(maps), libraries().get("quantus"))

        if self.settings.faithfulness:
            self.plan.faithfulness[name, index] = self._step(
                "faithfulness",
                content,
                steps.faithfulness,
                self.model,
                problem,
                maps,
                self.unit.seed,
            )
        for explainer in self.study.explainers if self.plan.responses else ():
            if explainer.name == name:
                answered = Responses(**self.store.get(self.plan.responses[index]))
                given = self.model, problem, answered, explainer, maps, self.settings.budget
                self.plan.protocols[name, index] = self._step(
                    "protocols", content, steps.protocol_scores, self.unit, *given
                )
