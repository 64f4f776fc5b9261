"""A unit's model, trained and checked, with its background rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from saigbench.core.arrays import spans
from saigbench.core.content import content_key
from saigbench.core.problem import Background
from saigbench.modalities import modality_of
from saigbench.models import checkup, training
from saigbench.models.job import Job
from saigbench.models.predictor import Model
from saigbench.run.plan.units import Unit

_BACKGROUND_ROWS, _MEAN_ROWS, _PROBE_ROWS = 100, 1000, 32


@dataclass(frozen=True)
class Ready:
    model: Model
    key: str
    """Of the model's weights, attributes and code."""
    background: Background
    plain: Model | None
    """The same model without removals in its training, so that the audit can tell their cost."""
    column: int | None
    """The column that the user asked to have explained."""


def background_of(unit: Unit) -> Background:
    task = unit.task
    count = min(_MEAN_ROWS, task.available("train") or _MEAN_ROWS)
    batches = (
        task.examples(span.start, span.stop - span.start, unit.seed, False).inputs
        for span in spans(count, unit.chunk)
    )
    rows = task.examples(0, min(count, _BACKGROUND_ROWS), unit.seed, False).inputs
    return Background(rows, modality_of(task.layout).mean(batches))


def _without_removals(unit: Unit, job: Job) -> object:
    subject = unit.subject
    if subject.untrained is not None and unit.task.removal.borrows:
        return training.train(subject.untrained, replace(job, removals=False), subject.options)
    if subject.untrained is not None and unit.task.training.pretrained:
        quiet = replace(job, progress=lambda done: None)
        return training.before_tuning(subject.untrained, quiet, subject.options)
    return None


def prepare(
    unit: Unit, how: checkup.Reading, progress: Callable[[float], None] = lambda done: None
) -> Ready:
    task, subject, background = unit.task, unit.subject, unit.background or background_of(unit)
    job = Job(task, unit.seed, device=how.device, progress=progress)
    probe = modality_of(task.layout).probe(background.rows[:_PROBE_ROWS], background.mean)
    trained, key = subject.trained, subject.key
    if trained is None:
        key = content_key(trained := training.train(subject.untrained, job, subject.options))
    model, plain = (
        None if each is None else checkup.checked(each, task.layout, probe, how, len(task.classes))
        for each in (trained, _without_removals(unit, job))
    )
    assert model is not None
    wanted = unit.target
    if wanted in task.classes and model.labels is None:
        wanted = str(task.classes.index(wanted))
    column = None if wanted is None else checkup.column_of(model, wanted)
    return Ready(model, key, background, plain, column)
