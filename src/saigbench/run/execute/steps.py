"""The steps of a run. Each is a function of its arguments alone, and can run on any worker."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from saigbench.core.arrays import Arrays, Floats, agree
from saigbench.core.attributions import Explained
from saigbench.core.errors import Inapplicable, InputError
from saigbench.core.model import Predictor, Target
from saigbench.core.problem import Background, Problem, Question
from saigbench.core.task import Task
from saigbench.core.truth import Kind
from saigbench.explainers.explainer import Explainer, Stored
from saigbench.explainers.running import explain
from saigbench.metrics.metric import Metric
from saigbench.models.predictor import Model
from saigbench.models.randomised import randomised
from saigbench.run.plan.units import Unit
from saigbench.scoring import controls, evidence, sanity
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.protocols import checks, responses
from saigbench.scoring.score import Answer, Offer, score
from saigbench.truth.measure import Scenes, pose
from saigbench.truth.reference import Reference, reference
from saigbench.truth.shapley import Effort

_WATCHED_ROWS = 32


class ModelChanged(InputError):
    """An explainer changed the model."""


def behaviour(model: Predictor, plain: Predictor | None, first: Scenes, chunk: int) -> Arrays:
    found = evidence.behaviour(model, first.task, first.seed, chunk)
    if plain and found:
        before = evidence.behaviour(plain, first.task, first.seed, chunk, removals=False)
        found["accuracy_without_removals"] = before["accuracy"]
    return {name: np.array(value) for name, value in found.items()}


def reference_sample(
    model: Predictor, first: Scenes, scored: int, kind: Kind, column: int | None, chunk: int
) -> Arrays:
    return vars(reference(model, first.task, first.seed, scored, kind, chunk, column))


def problem(
    model: Predictor,
    scenes: Scenes,
    background: Background,
    kind: Kind,
    column: int | None,
    sample: Reference | None,
    only_correct: bool,
    effort: Effort | None,
) -> Arrays:
    columns = None if column is None else np.full(scenes.count, column)
    posed = pose(model, scenes, background, kind, columns, sample, effort)
    if only_correct:
        predicted = evidence.predicted_classes(model, scenes.task, posed.inputs)
        posed = replace(posed, left_out=predicted != posed.labels)
    return posed.arrays()


def problem_holds(stored: Arrays, model: Predictor, **others: object) -> bool:
    with model.in_use():
        return agree(Target(model, stored["targets"])(stored["inputs"].copy()), stored["outputs"])


def is_unchanged(unit: Unit, model: Predictor, first: Problem) -> bool:
    """Whether a unit that was made again gives the inputs and outputs of its first Problem."""
    inputs = unit.task.draw(0, len(first), unit.seed, "test").inputs
    return agree(inputs, first.inputs) and problem_holds(first.arrays(), model)


def attributions(
    explainer: Explainer,
    model: Model,
    question: Question,
    seed: int,
    budget: int | None,
    check: str = "",
) -> Arrays:
    """`check` names the sanity check, if this is one."""
    if isinstance(stored := explainer.function, Stored):
        asked = question.inputs, question.samples, question.targets, question.layout
        return vars(Explained.given(stored(*asked, model.columns)))
    if check == sanity.WEIGHTS:
        model = randomised(model, seed)
    elif check == sanity.CLASS:
        question = replace(question, targets=sanity.wrong_targets(question, model.columns, seed))

    def watched() -> Floats:
        with model.in_use():
            return (
                np.empty(0)
                if explainer.built_in
                else model.afresh(question.inputs[:_WATCHED_ROWS].copy())
            )

    before, target = watched(), Target(model, question.targets)
    given = explainer, target, question.inputs, question.layout, question.background
    try:
        found = vars(explain(*given, seed=seed, samples=question.samples, budget=budget))
    except Inapplicable as reason:
        found = {"skipped": np.array(str(reason))}
    if not agree(watched(), before):
        raise ModelChanged(
            f"The explainer '{explainer.name}' changed the model, so no score would be of the "
            "model that was given. Let it work on a copy.deepcopy(model), and load the model again."
        )
    return found


def attributions_hold(stored: Arrays, question: Question, **others: object) -> bool:
    """Whether the explainer still gives the stored answers for the first and the last input."""
    rows = np.unique([0, len(question.samples) - 1])
    try:
        again = attributions(question=question[rows], **others)  # type: ignore[arg-type]
    except ModelChanged:
        raise
    except InputError:  # It may need all rows at once. Any other fault recurs in the full step.
        return False
    answered = "attributions" in stored and "attributions" in again
    return answered and agree(again["attributions"], stored["attributions"][rows])


def scores(
    offered: Floats | str | None,
    problem: Problem,
    metrics: Mapping[str, Metric],
    conventions: Conventions,
    seed: int = 0,
    run: controls.RunTruth | None = None,
    only: Collection[str] | None = None,
) -> Arrays:
    """For attributions or a control's name: (conventions, metrics, N), the run's own first.

    A metric that reads either way has its sums in "values", and its means in "averaged". With
    `only`, the other metrics are skipped.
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
        wanted |= {name: None for name in metrics if only and name not in only}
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


def protocols(
    explainer: Explainer,
    model: Model,
    task: Task,
    question: Question,
    answered: responses.Responses,
    explained: Floats,
    seed: int,
    budget: int | None,
) -> Arrays:
    """The explanations for the predicted class are reused. Each other target is explained once."""
    batch = task.draw(int(question.samples[0]), len(question.samples), seed, "test")
    assert batch.scenery is not None
    assert task.class_parts is not None
    maps = dict(zip(enumerate(question.targets.tolist()), explained, strict=True))
    needed = checks.targets_needed(answered)
    if missing := [pair for pair in needed if pair not in maps]:
        rows, targets = np.array(missing).T
        asked = replace(question[rows], targets=targets)
        more = attributions(explainer, model, asked, seed, budget)
        maps.update(zip(missing, more.get("attributions", 0 * asked.inputs), strict=True))
    importances = {
        pair: checks.Importances.of(maps[pair], batch.scenery(pair[0])) for pair in needed
    }
    return {"values": checks.per_image(answered, task.class_parts, importances)}


def never_holds(**arguments: object) -> bool:
    """For a step that runs a user's code in a way that a few rows cannot check."""
    return False
