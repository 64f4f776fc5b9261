"""Carrying out a study, unit by unit, with every step stored or reused."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

from saigbench.core.arrays import Arrays
from saigbench.core.content import content_key
from saigbench.core.errors import InputError, describe
from saigbench.core.seeds import digest
from saigbench.explainers import EXPLAINERS
from saigbench.explainers.explainer import Explainer
from saigbench.record import Manifest, MetricRecord, Record, UnitRecord
from saigbench.run.execute import ahead
from saigbench.run.execute.collect import Plan, collected
from saigbench.run.execute.unit_run import UnitRun
from saigbench.run.execute.versions import code_key, libraries
from saigbench.run.execute.workers import Workers
from saigbench.run.folder.store import Store
from saigbench.run.plan.study import Study, Unit

Progress = Callable[[Unit, str, float], None]
"""Told what a unit is doing, and how much of that is done."""


def _version(explainer: Explainer) -> str | None:
    """Of the optional library that a built-in method runs on."""
    extra = explainer.built_in and EXPLAINERS.entry(explainer.method).extra
    return libraries().get("lore-sa" if extra == "lore" else str(extra))


def outlined(unit: Unit, samples: int, notes: Sequence[str] = ()) -> UnitRecord:
    """What is known of a unit before any work."""
    task = unit.task
    return UnitRecord(
        task=task.name,
        model=unit.subject.name,
        seed=unit.seed,
        layout=task.layout,
        components=list(task.components),
        classes=list(task.classes),
        task_options=dict(task.options),
        model_options=dict(unit.subject.options),
        samples=samples,
        shared_inputs=task.available("test") is not None,
        donors=task.removal.borrows,
        fill=task.removal.paint,
        review=unit.review,
        notes=[*task.notes, *notes],
        warnings=list(task.warnings),
    )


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

    def __post_init__(self) -> None:
        self._numbers = count()
        # Taken now: an explainer that counts its own calls must not change its key by running.
        self.explainer_keys = {
            each.name: digest(each.method, each.source, content_key(each.function), _version(each))
            for each in self.study.explainers
        }

    def step(self, kind: str, content: Callable[[], object], work: Callable[[], Arrays]) -> str:
        """Do the work unless it is stored, and return its key. `content` is all that it reads."""
        lasting = self.store.lasting  # Otherwise nothing can be reused, and a number will do.
        key = f"{kind}-{digest(code_key(), content()) if lasting else next(self._numbers)}"
        found = self.store.find(key)
        # An error may have been a passing one, so a step that met one is tried again.
        if found is None or any(found.get("errors", ())):
            self.store.put(key, work())
            self.computed.append(key)
        else:
            self.reused.append(key)
        return key

    def run(self) -> Record:
        study = self.study
        if self.workers.local and study.reading.device == "cpu":
            ahead.fill_cache(study.units, self.progress)
        settings = study.settings.model_dump(mode="json", fallback=repr)
        manifest = Manifest(
            command=study.command,
            settings=settings | {"device": study.reading.device},
            libraries=libraries(),
            latex=study.latex,
            metrics={n: MetricRecord(best=m.best, worst=m.worst) for n, m in study.metrics.items()},
        )
        return collected(manifest, self.workers.each(self._unit, study.units), self.store)

    def _unit(self, unit: Unit) -> Plan:
        samples = self.study.samples(unit)
        few = [f"The test split holds {samples} inputs, and all were scored."]
        record = outlined(unit, samples, few * (samples < self.study.settings.samples))
        try:
            return UnitRun(self, unit, record).run()
        except Exception as error:
            if isinstance(error, InputError) or not self.keep_going:
                raise
            return Plan(record.but(error=describe(error)))
