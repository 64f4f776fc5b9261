"""A suite in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from saigbench.core.arrays import Arrays
from saigbench.core.errors import InputError, unknown
from saigbench.core.model import Target
from saigbench.core.problem import Background, Problem
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.models import checking
from saigbench.models.predictor import Model
from saigbench.record import Record, SuiteRecord, UnitRecord
from saigbench.run.execute.sources import Prepared, Source
from saigbench.run.execute.versions import machine
from saigbench.run.execute.work import Keyed
from saigbench.suite import nets
from saigbench.suite.rounding import restored

SPLITS = ("test", "tune")


@dataclass(frozen=True, eq=False)
class Suite:
    record: Record
    """Of the reference methods and the controls."""
    arrays: Callable[[str], Arrays]
    """Of a task: `architecture` and `background/*`, which its models share, and with a first axis
    of seeds, `weights/*` and `problem/*`."""

    @property
    def about(self) -> SuiteRecord:
        assert self.record.manifest.suite
        return self.record.manifest.suite

    def split(self, name: str) -> "Suite":
        if name not in SPLITS:
            raise unknown("split", name, SPLITS)
        tuning = self.about.tuning_seeds
        if name == "tune" and not tuning:
            raise InputError(f"The suite {self.about.name} has no tuning split. v2 has one.")
        seeds = {unit.seed for unit in self.record.manifest.units} - set(tuning)
        record = self.record.on("seed", tuning if name == "tune" else seeds)
        return replace(self, record=record.but(suite=self.about.but(split=name)))

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(unit.task for unit in self.record.manifest.units))

    def units(self, task: str) -> list[UnitRecord]:
        return [unit for unit in self.record.manifest.units if unit.task == task]

    def _group(self, task: str, group: str, seed: int | slice = slice(None)) -> Arrays:
        named = ((name.partition("/"), array) for name, array in self.arrays(task).items())
        return {name: array[seed] for (first, _, name), array in named if first == group}

    def problem(self, unit: UnitRecord) -> Problem:
        shared = self._group(unit.task, "background")
        own = self._group(unit.task, "problem", unit.seed)
        background = Background(restored(shared["rows"]), shared["mean"])
        return Problem(unit.layout, background, **own | {"inputs": restored(own["inputs"])})

    def model(self, unit: UnitRecord, batch_size: int | None = None, device: str = "cpu") -> Model:
        """A new copy each time."""
        architecture, problem = str(self.arrays(unit.task)["architecture"]), self.problem(unit)
        net = nets.built(architecture, self._group(unit.task, "weights", unit.seed))
        how = checking.Reading(returns="logit", batch_size=batch_size, device=device)
        first = problem.question[:4]
        model = checking.checked(net, unit.layout, first.inputs, how, len(unit.classes))
        with model.in_use():
            outputs = Target(model, first.targets)(first.inputs)
        if not np.allclose(outputs, first.outputs, rtol=1e-4, atol=1e-4):
            raise InputError(
                f"The net of '{unit.task}' does not give the outputs on which its truth was "
                "measured. Turn off autocast and any other loss of float32 precision."
            )
        return model

    def source(
        self,
        unit: UnitRecord,
        explainers: Sequence[Explainer],
        batch_size: int | None = None,
        device: str = "cpu",
    ) -> Source:
        def model() -> Keyed[Model]:
            # A step holds its time, so one that another machine made is not reused.
            key = digest(unit.model_key, machine(), device)
            return Keyed(self.model(unit, batch_size, device), key)

        def prepare(work: object, tell: object) -> Prepared:
            problem = self.problem(unit)
            trusted = all(each.built_in for each in explainers)  # They leave a net as it is.
            return Prepared(unit, lambda index: problem, cache(model) if trusted else model)

        return Source(unit, explainers, prepare)
