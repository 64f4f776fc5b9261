"""The steps of a run. Each is a function of its arguments alone, and can run on any worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from saigbench.core.arrays import Arrays, Floats, spans
from saigbench.core.content import content_key
from saigbench.core.errors import Inapplicable
from saigbench.core.model import Predictor, Target
from saigbench.core.problem import Background, Problem
from saigbench.core.task import Task
from saigbench.core.truth import Kind
from saigbench.explainers.explainer import Explainer
from saigbench.explainers.running import explain
from saigbench.metrics.metric import Metric
from saigbench.modalities import modality_of
from saigbench.models import checkup, training
from saigbench.models.job import Job
from saigbench.models.predictor import Model
from saigbench.models.randomised import randomised
from saigbench.run.plan.study import Unit
from saigbench.scoring import controls, evidence, sanity
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.protocols import checks, responses
from saigbench.scoring.score import Answer, Offer, score
from saigbench.truth.measure import Scenes, pose
from saigbench.truth.reference import Reference, reference

_BACKGROUND_ROWS, _MEAN_ROWS, _PROBE_ROWS = 100, 1000, 32
_SEEN = (
    "This model was fitted elsewhere, so it may have been fitted on the test rows, and its "
    "accuracy may flatter it. saigbench.review scores a fitted model on rows that you choose."
)
_LONE = (
    "The model's one output was taken for the score of two classes. If it is a predicted value, "
    "pass target='value'; if it is a margin, name the class 0 or 1."
)


@dataclass(frozen=True)
class Ready:
    """A unit's model, trained and checked."""

    model: Model
    key: str
    """Of the model's weights, attributes and code."""
    background: Background
    twin: Model | None
    """The same model without removals in its training, so that the audit can tell their cost."""
    column: int | None
    """The column that the user asked to have explained. By default it is each input's largest."""
    warnings: list[str]


def background_of(unit: Unit) -> Background:
    task = unit.task
    count = min(_MEAN_ROWS, task.available("train") or _MEAN_ROWS)
    batches = (
        task.examples(span.start, span.stop - span.start, unit.seed, False).inputs
        for span in spans(count, unit.chunk)
    )
    rows = task.examples(0, min(count, _BACKGROUND_ROWS), unit.seed, False).inputs
    return Background(rows, modality_of(task.layout).mean(batches))


def prepare(
    unit: Unit, how: checkup.Reading, progress: Callable[[float], None] = lambda done: None
) -> Ready:
    task, subject, background = unit.task, unit.subject, background_of(unit)
    job, rows = Job(task, unit.seed, device=how.device, progress=progress), background.rows
    probe = modality_of(task.layout).probe(rows[:_PROBE_ROWS], background.mean)

    def checked(model: object) -> Model:
        return checkup.checked(model, task.layout, probe, how, len(task.classes))

    model, key, twin = subject.trained, subject.key, None
    if model is None:
        key = content_key(model := training.train(subject.untrained, job, subject.options))
    if task.removal.borrows and subject.untrained is not None:
        plain = training.train(subject.untrained, replace(job, removals=False), subject.options)
        twin = checked(plain)
    elif task.training.pretrained and subject.untrained is not None:
        quiet = replace(job, progress=lambda done: None)
        before = training.before_tuning(subject.untrained, quiet, subject.options)
        twin = None if before is None else checked(before)
    ready, wanted = checked(model), unit.review and unit.review.target
    doubts = [_SEEN] if task.removal.borrows and subject.untrained is None else []
    lone = ready.inner is None and ready.lone
    doubts += [_LONE] if unit.review and lone and not (wanted or how.returns) else []
    column = checkup.column_of(ready, wanted) if wanted else None
    return Ready(ready, key, background, twin, column, doubts)


def behaviour(unit: Unit, ready: Ready) -> Arrays:
    found = evidence.behaviour(ready.model, unit.task, unit.seed, unit.chunk)
    if ready.twin and found:
        plain = evidence.behaviour(ready.twin, unit.task, unit.seed, unit.chunk, removals=False)
        found["accuracy_without_removals"] = plain["accuracy"]
    return {name: np.array(value) for name, value in found.items()}


def reference_sample(model: Predictor, unit: Unit, scored: int, kind: Kind) -> Arrays:
    return vars(reference(model, unit.task, unit.seed, scored, kind, unit.chunk))


def problem(
    model: Predictor,
    scenes: Scenes,
    background: Background,
    kind: Kind,
    column: int | None,
    sample: Reference | None,
) -> Arrays:
    columns = None if column is None else np.full(scenes.count, column)
    return pose(model, scenes, background, kind, columns, sample).arrays()


def attributions(
    explainer: Explainer, model: Predictor, problem: Problem, seed: int, budget: int | None
) -> Arrays:
    given = Target(model, problem.targets), problem.inputs, problem.layout, problem.background
    try:
        return vars(explain(explainer, *given, seed=seed, samples=problem.samples, budget=budget))
    except Inapplicable as reason:
        return {"skipped": np.array(str(reason))}


def rerun(
    check: str, explainer: Explainer, model: Model, problem: Problem, seed: int, budget: int | None
) -> Arrays:
    """The attributions under one of the sanity checks."""
    if check == sanity.WEIGHTS:
        model = randomised(model, seed)
    else:
        problem = replace(problem, targets=sanity.wrong_targets(problem, model.columns, seed))
    return attributions(explainer, model, problem, seed, budget)


def scores(
    offered: Floats | str | None,
    problem: Problem,
    metrics: Mapping[str, Metric],
    conventions: Conventions,
    seed: int = 0,
    run: controls.RunTruth | None = None,
) -> Arrays:
    """For attributions or a control's name: (conventions, metrics, N), the run's own first.

    A metric that reads either way has its sums in "values", and its means in "averaged".
    """
    answers: Mapping[Kind, Offer]
    if isinstance(offered, str):
        answers = controls.answers(offered, problem, seed, run)
    else:
        answer = None if offered is None else Answer(offered, problem)
        answers = {"removal": answer, "shapley": answer}
    found, averaged = [], []
    for each in (conventions, *conventions.variants().values()):
        wanted = {
            name: metric if each is conventions or each.changes(conventions, metric) else None
            for name, metric in metrics.items()
        }
        found.append(score(answers[each.kind], problem, wanted, each))
        by_mean = {
            name: replace(metric, form="mean") if metric and metric.form == "either" else None
            for name, metric in wanted.items()
        }
        averaged.append(score(answers[each.kind], problem, by_mean, each)[0])
    values, statuses = zip(*found, strict=True)
    return {
        "values": np.stack(values),
        "statuses": np.stack(statuses),
        "averaged": np.stack(averaged),
    }


def faithfulness(model: Predictor, problem: Problem, attributions: Floats, seed: int) -> Arrays:
    from saigbench.scoring.faithfulness import faithfulness

    return {"values": faithfulness(model, problem, attributions, seed)}


def protocol_responses(model: Predictor, task: Task, problem: Problem, seed: int) -> Arrays:
    batch = task.draw(int(problem.samples[0]), len(problem), seed, "test")
    return vars(responses.respond(model, task, batch))


def protocol_scores(
    unit: Unit,
    model: Predictor,
    problem: Problem,
    answered: responses.Responses,
    explainer: Explainer,
    explained: Floats,
    budget: int | None,
) -> Arrays:
    """The explanations for the predicted class are reused. Each other target is explained once."""
    batch = unit.task.draw(int(problem.samples[0]), len(problem), unit.seed, "test")
    assert batch.scenery is not None
    assert unit.task.class_parts is not None
    maps = dict(zip(enumerate(problem.targets.tolist()), explained, strict=True))
    needed = checks.targets_needed(answered)
    if missing := [pair for pair in needed if pair not in maps]:
        rows, targets = np.array(missing).T
        asked = replace(
            problem, samples=problem.samples[rows], inputs=problem.inputs[rows], targets=targets
        )
        more = attributions(explainer, model, asked, unit.seed, budget)
        maps.update(zip(missing, more.get("attributions", 0 * asked.inputs), strict=True))
    importances = {
        pair: checks.Importances.of(maps[pair], batch.scenery(pair[0])) for pair in needed
    }
    return {"values": checks.per_image(answered, unit.task.class_parts, importances)}
