"""A source gives the engine a model and its Problems: from a task, a stored run or a suite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from saigbench.core.arrays import spans
from saigbench.core.errors import InputError
from saigbench.core.problem import Problem
from saigbench.core.task import Task
from saigbench.explainers.explainer import Explainer
from saigbench.models.checking import Reading
from saigbench.models.devices import choose
from saigbench.models.predictor import Model
from saigbench.record import UnitRecord
from saigbench.run.execute import steps
from saigbench.run.execute.preparing import Ready, prepare
from saigbench.run.execute.work import Keyed, Work, key_of
from saigbench.run.plan.settings import Settings
from saigbench.run.plan.units import Unit
from saigbench.scoring import evidence
from saigbench.truth.measure import Scenes
from saigbench.truth.reference import Reference

Tell = Callable[[str, float], None]
"""Told what a unit is doing, and how much of that is done."""


@dataclass(frozen=True)
class Prepared:
    record: UnitRecord
    """Its `steps` name the Problems."""
    problem: Callable[[int], Problem]
    model: Callable[[], Keyed[Model]] | None = None
    """None where only stored attributions are scored."""
    task: Keyed[Task] | None = None

    @property
    def problems(self) -> range:
        return range(len(self.record.steps))


@dataclass(frozen=True)
class Source:
    record: UnitRecord
    """What is known before any work."""
    explainers: Sequence[Explainer]
    prepare: Callable[[Work, Tell], Prepared]
    unit: Unit | None = None
    """Where a model has to be trained or checked first."""


def reading(unit: Unit, settings: Settings) -> Reading:
    device = choose(settings.device)
    return Reading(settings.output, settings.returns, settings.batch_size, device, unit.target)


def made_ready(unit: Unit, settings: Settings, work: Work, tell: Tell) -> Ready:
    tell("training", 0)
    watch = {"progress": partial(tell, "training")} if work.workers.local else {}
    return work.call(prepare, unit=unit, how=reading(unit, settings), **watch)


def _keyed(unit: Unit, settings: Settings, ready: Ready) -> Keyed[Model]:
    known = {"content": ready.key, "outputs": ready.model.signature, "file": unit.subject.source}
    return Keyed(ready.model, key_of(known | {"reading": reading(unit, settings)}))


def of_task(unit: Unit, settings: Settings) -> Source:
    """A task, generated or made of the user's rows. Its Problems are measured on the model."""
    task = unit.task
    samples = min(settings.samples, task.available("test") or settings.samples)
    notes = list(task.notes)
    if samples < settings.samples:
        notes.append(f"The test split holds {samples} inputs, and all were scored.")
    warnings = list(task.warnings)
    if task.removal.borrows and unit.subject.untrained is None:
        warnings.append(
            "This model was fitted elsewhere, so it may have been fitted on the test rows, and its "
            "accuracy may be too high. saigbench.review scores a fitted model on your own rows."
        )
    record = UnitRecord(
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
        notes=notes,
        warnings=warnings,
        **unit.about,
    )
    return Source(record, unit.explainers, partial(_measured, unit, settings, record), unit)


def _measured(
    unit: Unit, settings: Settings, record: UnitRecord, work: Work, tell: Tell
) -> Prepared:
    task, ready = unit.task, made_ready(unit, settings, work, tell)
    model, background = _keyed(unit, settings, ready), ready.background
    if settings.max_evaluations is not None:
        ready.model.meter.cap = settings.max_evaluations - (record.evaluations or 0)
    record = record.but(background=work.store.put_background(background))
    first = Scenes(task, unit.seed, 0, min(8, record.samples))
    tell("ground truth", 0)
    sample = None
    if not settings.top:  # Top reasons are compared with no controls that cost evaluations.
        found = work.step(
            steps.reference_sample,
            model=model,
            first=first,
            # An endless task draws its reference sample apart, however many inputs are scored.
            scored=record.samples if record.shared_inputs else 0,
            kind=settings.kind,
            column=ready.column,
            chunk=unit.chunk,
        )
        sample = Reference(**found.arrays)
    shared = {"model": model, "background": background, "kind": settings.kind, "sample": sample}
    shared |= {"column": ready.column, "only_correct": settings.only_correct, "effort": unit.effort}
    pieces = [
        Scenes(task, unit.seed, span.start, span.stop - span.start)
        for span in spans(record.samples, min(unit.chunk, unit.step or unit.chunk))
    ]
    work.discard_stale(
        steps.problem, steps.problem_holds, len(pieces), lambda n: shared | {"scenes": pieces[n]}
    )

    def posed(scenes: Scenes) -> str:
        tell("ground truth", scenes.start / record.samples)
        return work.step(steps.problem, scenes=scenes, **shared).key

    record = record.but(steps=work.workers.each(posed, pieces))
    problem = partial(work.store.problem, record, background=background)
    tell("audit", 0)
    plain = ready.plain and Keyed(ready.plain, key_of(ready.plain.signature))
    audit = work.step(steps.behaviour, model=model, plain=plain, first=first, chunk=unit.chunk)
    problems = map(problem, range(len(record.steps)))
    figures = {name: float(value) for name, value in audit.arrays.items()}
    figures |= evidence.of_truth(problems, settings.kind, record.donors)
    notes = (
        ["Only the inputs that the model gets right are scored."] if settings.only_correct else []
    )
    record = record.but(
        model_key=ready.key,
        output=ready.model.output,
        margin=ready.model.scale == 2,
        columns=ready.model.columns,
        notes=[*record.notes, *notes],
        figures=figures,
    )
    return Prepared(record, problem, lambda: model, Keyed(task, first.key))


def of_folder(
    record: UnitRecord, unit: Unit | None = None, settings: Settings | None = None
) -> Source:
    """A unit of a finished run, whose Problems are stored. To explain them, give the unit again.

    Steps are read by the names that the run recorded, so saigbench may have been upgraded since.
    """

    def reopened(work: Work, tell: Tell) -> Prepared:
        if not (unit and settings):
            return Prepared(record, partial(work.store.problem, record))
        ready = made_ready(unit, settings, work, tell)
        problem = partial(
            work.store.problem, record.but(layout=unit.task.layout), background=ready.background
        )
        same = record.background in ("", work.store.put_background(ready.background))
        if not (
            same and work.call(steps.is_unchanged, unit=unit, model=ready.model, first=problem(0))
        ):
            raise InputError("The task or the model has changed since this run. Repeat the run.")
        model = _keyed(unit, settings, ready)
        return Prepared(record, problem, lambda: model, Keyed(unit.task, unit.task.fingerprint()))

    return Source(record, unit.explainers if unit else (), reopened, unit)
