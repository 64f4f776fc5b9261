"""Explaining and scoring on a suite. Reference methods and users' methods take the same path."""

import platform
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

import numpy as np
import torch

from saigbench.core.arrays import Arrays, Floats
from saigbench.core.content import content_key
from saigbench.core.errors import InputError
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.record import ExplainerRecord, Record, UnitRecord
from saigbench.run.execute import steps
from saigbench.run.execute.collect import Plan, collected
from saigbench.run.execute.runner import Runner
from saigbench.run.plan.settings import validated
from saigbench.run.plan.study import Study
from saigbench.suite.frozen import SuiteStore
from saigbench.suite.joining import cases

Progress = Callable[[str, str, float], None]
"""Told the task, what is being done, and how much of that is done."""
Answers = list[list[ExplainerRecord]]
"""For each of a task's models, each explainer with its stored attributions."""


def quiet(task: str, doing: str, done: float) -> None:
    """The Progress that shows nothing."""


def machine() -> str:
    """The same only where times are comparable. It does not give the host's name away."""
    host = digest(platform.node(), platform.processor())[:8]
    return f"{platform.machine()} {host}, {torch.get_num_threads()} threads"


class Scorer:
    def __init__(
        self, store: SuiteStore, explainers: Sequence[Explainer] = (), batch_size: int | None = None
    ) -> None:
        self.store, self.suite, manifest = store, store.suite, store.suite.record.manifest
        settings = validated(manifest.settings | {"batch_size": batch_size})
        self.study = Study(settings, [], list(explainers))
        self.runner = Runner(self.study, store)
        self.metrics = {name: self.study.metrics[name] for name in manifest.metrics}

    def _explain(self, unit: UnitRecord, explainer: Explainer) -> ExplainerRecord:
        problem, options = self.suite.problem(unit), dict(explainer.settings(unit.layout))

        def content() -> object:
            who = self.runner.explainer_keys[explainer.name], content_key(options), explainer.name
            # A step holds its time, so one that another machine made is not reused.
            return [unit.key, problem.question_key, who, machine()]

        def work() -> Arrays:
            model = self.suite.model(unit, self.study.settings.batch_size)
            try:
                return steps.attributions(explainer, model, problem, unit.seed, None)
            except InputError as error:  # Such as a shape that suits images and not tables.
                return {"skipped": np.array(str(error).rstrip("."))}

        key = self.runner.step("attributions", content, work)
        return ExplainerRecord(
            name=explainer.name,
            method=explainer.method,
            options=options,
            built_in=explainer.built_in,
            steps=[key],
        )

    def _fitting(self, records: list[ExplainerRecord]) -> list[ExplainerRecord]:
        """A method does not fit a task if it fails its own check, or raises on every input."""
        found = [self.store.get(each.steps[0]) for each in records]
        reason = next((str(each["skipped"]) for each in found if "skipped" in each), "")
        if not reason and all((each["errors"] != "").all() for each in found):
            reason = f"it raised on every input ({found[0]['errors'][0]})"
        return [each.but(skipped=reason) for each in records]

    def explained(self, task: str, progress: Progress) -> Answers:
        units, explainers = self.suite.units(task), self.study.explainers
        answers: Answers = [[] for _ in units]
        for done, explainer in enumerate(explainers):
            records: list[ExplainerRecord] = []
            for unit in units:
                progress(task, explainer.name, (done + len(records) / len(units)) / len(explainers))
                records.append(self._explain(unit, explainer))
            for own, record in zip(answers, self._fitting(records), strict=True):
                own.append(record)
        return answers

    def _score(self, unit: UnitRecord, who: ExplainerRecord | str) -> str:
        problem, conventions = self.suite.problem(unit), self.study.conventions
        offered: Floats | str | None
        if isinstance(who, str):
            offered = who
        else:
            offered = None if who.skipped else self.store.get(who.steps[0])["attributions"]
        return self.runner.step(
            "scores",
            lambda: digest(unit.steps, offered, list(self.metrics), asdict(conventions)),
            lambda: steps.scores(offered, problem, self.metrics, conventions, unit.seed),
        )

    def plans(self, task: str, answers: Answers, controls: Sequence[str] = ()) -> list[Plan]:
        plans = []
        for unit, explainers in zip(self.suite.units(task), answers, strict=True):
            scores = {(each.name, 0): self._score(unit, each) for each in explainers}
            scores |= {(name, 0): self._score(unit, name) for name in controls}
            plans.append(
                Plan(unit.but(explainers=explainers), scores, cases=cases(self.suite, unit))
            )
        return plans

    def record(self, plans: Iterable[Plan]) -> Record:
        return collected(self.suite.record.manifest, plans, self.store)
