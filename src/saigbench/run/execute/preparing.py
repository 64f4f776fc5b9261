"""A unit's model, trained and checked, with its background rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from saigbench.core.arrays import spans
from saigbench.core.content import content_key
from saigbench.core.problem import Background
from saigbench.modalities import modality_of
from saigbench.models import calling, checking, training
from saigbench.models.adapters import estimator
from saigbench.models.job import Job
from saigbench.models.predictor import Model
from saigbench.run.plan.units import Unit

_MEAN_ROWS, _PROBE_ROWS, _CHECKED_ROWS = 1000, 32, 100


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
    count = min(max(_MEAN_ROWS, unit.background_rows), task.available("train") or _MEAN_ROWS)
    batches = (
        task.examples(span.start, span.stop - span.start, unit.seed, False).inputs
        for span in spans(count, unit.chunk)
    )
    rows = task.examples(0, min(count, unit.background_rows), unit.seed, False).inputs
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
    unit: Unit, how: checking.Reading, progress: Callable[[float], None] = lambda done: None
) -> Ready:
    task, subject, background = unit.task, unit.subject, unit.background or background_of(unit)
    job = Job(task, unit.seed, device=how.device, progress=progress)
    probe = modality_of(task.layout).probe(background.rows[:_PROBE_ROWS], background.mean)
    trained, key = subject.trained, subject.key
    if trained is None:
        key = content_key(trained := training.train(subject.untrained, job, subject.options))
    rows = None
    if subject.untrained is None and estimator.is_estimator(trained):
        count = min(_CHECKED_ROWS, task.available("test") or _CHECKED_ROWS)
        rows = task.draw(0, count, unit.seed, "test").inputs
    given = task.layout, probe, how, len(task.classes), rows
    with calling.tally() as calls:
        model = checking.checked(trained, *given)
    model.meter.earlier, other = sum(calls), _without_removals(unit, job)
    plain = None if other is None else checking.checked(other, *given)
    column = None if unit.target is None else checking.column_of(model, unit.target, task.classes)
    return Ready(model, key, background, plain, column)
