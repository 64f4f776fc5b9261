"""A suite in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Arrays
from saigbench.core.errors import InputError, unknown
from saigbench.core.model import Target
from saigbench.core.problem import Background, Problem
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.models import checkup
from saigbench.models.predictor import Model
from saigbench.record import Record, SuiteRecord, UnitRecord
from saigbench.run.execute.sources import Prepared, Source
from saigbench.run.execute.versions import machine
from saigbench.run.execute.work import Keyed
from saigbench.suite import nets


@dataclass(frozen=True, eq=False)
class Suite:
    record: Record
    """Of the reference methods and the controls."""
    arrays: dict[str, Arrays]
    """Per task: `layers` and `background/*`, which its models share, and with a first axis of
    seeds, `weights/*`, `problem/*` and `removed`: the first input without each component."""

    @property
    def about(self) -> SuiteRecord:
        assert self.record.manifest.suite
        return self.record.manifest.suite

    def tasks(self, wanted: Sequence[str] | None = None) -> list[str]:
        """In the suite's order. A task's bare name will do, where only one task has it."""
        offered = list(self.arrays)
        bare = [each.partition(":")[0] for each in offered]
        names = {b: each for b, each in zip(bare, offered, strict=True) if bare.count(b) == 1}
        names |= {each: each for each in offered}
        if wanted is None:
            return offered
        if not wanted:
            raise InputError(f"Name at least one task: {', '.join(offered)}.")
        for each in wanted:
            if not isinstance(each, str) or each not in names:
                raise unknown("task of this suite", each, offered)
        return [each for each in offered if each in map(names.get, wanted)]

    def units(self, task: str) -> list[UnitRecord]:
        return [unit for unit in self.record.manifest.units if unit.task == task]

    def _group(self, task: str, group: str, seed: int | slice = slice(None)) -> Arrays:
        named = ((name.partition("/"), array) for name, array in self.arrays[task].items())
        return {name: array[seed] for (first, _, name), array in named if first == group}

    def problem(self, unit: UnitRecord) -> Problem:
        background = Background(**self._group(unit.task, "background"))
        return Problem(unit.layout, background, **self._group(unit.task, "problem", unit.seed))

    def model(self, unit: UnitRecord, batch_size: int | None = None) -> Model:
        """A new copy each time."""
        layers, problem = str(self.arrays[unit.task]["layers"]), self.problem(unit)
        net = nets.built(layers, self._group(unit.task, "weights", unit.seed))
        how = checkup.Reading(returns="logit", batch_size=batch_size)
        model = checkup.checked(net, unit.layout, problem.inputs[:4], how, len(unit.classes))
        with model.in_use():
            outputs = Target(model, problem.targets)(problem.inputs)
        if not np.allclose(outputs, problem.outputs, rtol=1e-4, atol=1e-4):
            raise InputError(
                f"The net of '{unit.task}' does not give the outputs on which its truth was "
                "measured. Turn off autocast and any other loss of float32 precision."
            )
        return model

    def source(
        self, unit: UnitRecord, explainers: Sequence[Explainer], batch_size: int | None = None
    ) -> Source:
        def model() -> Keyed[Model]:
            # A step holds its time, so one that another machine made is not reused.
            return Keyed(self.model(unit, batch_size), digest(unit.model_key, machine()))

        prepared = Prepared(unit, lambda index: self.problem(unit), model)
        return Source(unit, explainers, lambda work, tell: prepared)
