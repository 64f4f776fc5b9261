"""The measurements behind the audit of the truth."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.special import softmax

from saigbench.core.arrays import Bools, Floats, Inputs, Ints, spans
from saigbench.core.errors import InputError
from saigbench.core.model import Predictor, label_text
from saigbench.core.problem import Problem
from saigbench.core.seeds import uniform_rows
from saigbench.core.task import Task, lose_some
from saigbench.core.truth import Kind
from saigbench.metrics.fit import EFFECT_FIT
from saigbench.metrics.maps import shared_mass
from saigbench.metrics.metric import distribution
from saigbench.metrics.parts import PART_RANK
from saigbench.scoring.score import score_parts

HELD_OUT = 1000
_PHOTO_ROWS = 300
"""Fewer removals are tried on photographs, whose nets are a hundred times as expensive."""


def classes_of_columns(
    labels: tuple[object, ...] | None, columns: int, classes: tuple[str, ...]
) -> Ints | None:
    """The task's class for each of the model's columns, or None if they cannot be matched."""
    if labels is not None:
        names = list(map(label_text, labels))
        for spelled in (str, str.casefold):
            known = {spelled(name): index for index, name in enumerate(classes)}
            if all(spelled(name) in known for name in names):
                return np.array([known[spelled(name)] for name in names])
        if all(name.isdigit() and int(name) < len(classes) for name in names):
            return np.array([int(name) for name in names])
    return np.arange(columns) if columns == len(classes) else None


def _matched(model: Predictor, task: Task) -> Ints | None:
    """A model that knows its classes only as numbers may count them as LabelEncoder does, with
    capitals first. Where that differs from the task's order, the training rows decide."""
    ours = classes_of_columns(model.labels, model.columns, task.classes)
    named = {label_text(each).casefold() for each in model.labels or ()}
    if ours is None or not task.removal.borrows or named & set(map(str.casefold, task.classes)):
        return ours
    examples = task.examples(0, 200, 0, removals=False)
    chosen, labels = model(examples.inputs).argmax(axis=1), examples.targets.argmax(axis=1)
    orders = [ours, np.argsort(task.classes)[ours]]
    return max(orders, key=lambda order: (order[chosen] == labels).sum())


def predicted_classes(model: Predictor, task: Task, inputs: Inputs) -> Ints:
    with model.in_use():
        if model.output == "value" or (classes := _matched(model, task)) is None:
            raise InputError("only_correct needs a model whose classes are the task's.")
        return np.asarray(classes[model.predicted(inputs, model(inputs.copy()))])


def behaviour(
    model: Predictor, task: Task, seed: int, chunk: int, removals: bool = True
) -> dict[str, float]:
    """How the model does on test inputs, whole and with a random set of parts gone."""
    count, parts = min(HELD_OUT, task.available("test") or HELD_OUT), len(task.components)
    # A small test set is used several times over, with other removals.
    repeats = min(32, max(1, (_PHOTO_ROWS if task.removal.paint else HELD_OUT) // count)) * removals
    seen: dict[str, list[Floats]] = {}
    with model.in_use():
        if (
            model.output == "value"
            or not task.classes
            or (classes := _matched(model, task)) is None
        ):
            return {}
        for span in spans(count, chunk):
            batch = task.draw(span.start, span.stop - span.start, seed, "test")
            rows, whole = np.arange(len(batch)), model(batch.inputs.copy())
            predicted = classes[model.predicted(batch.inputs, whole)]
            seen.setdefault("accuracy", []).append(predicted == batch.labels)
            seen.setdefault("confidence", []).append(_confidence(model, whole))
            for repeat in range(repeats):
                uniforms = uniform_rows(span.start, len(batch), parts + 1, "audit", seed, repeat)
                keep = lose_some(uniforms, max(1, parts - 1))
                scores = model(removed := batch.render(keep, repeat % batch.draws))
                predicted = classes[model.predicted(removed, scores)]
                seen.setdefault("removed_accuracy", []).append(predicted == batch.labels)
                seen.setdefault("removed_confidence", []).append(_confidence(model, scores))
                if task.removal.paint:
                    scores = model(batch.render(lose_some(uniforms, 1)))
                    right = classes[scores.argmax(axis=1)] == batch.labels
                    seen.setdefault("one_removed_accuracy", []).append(right)
                if batch.posterior:
                    allowed = _allowed(batch.posterior, keep)[rows, predicted]
                    seen.setdefault("allowed", []).append(allowed)
    return {name: float(np.concatenate(values).mean()) for name, values in seen.items()}


def _allowed(posterior: Callable[[Bools], Floats], keep: Bools) -> Bools:
    """The classes that the kept parts allow. -> (N, C).

    A rule that never excludes a class allows those at least half as likely as the likeliest.
    """
    odds = posterior(keep)
    if posterior(np.ones_like(keep)).all():
        return np.asarray(odds >= odds.max(axis=1, keepdims=True) / 2)
    return np.asarray(odds > 0)


def _confidence(model: Predictor, scores: Floats) -> Floats:
    chances = softmax(scores / model.scale, axis=1) if model.output == "logit" else scores
    return np.asarray(chances.max(axis=1))


def _likeness(first: Floats, second: Floats, problem: Problem) -> tuple[Floats, Floats]:
    """Rank correlation and shared mass of two truths, per input."""
    ranks = score_parts(PART_RANK, first, second, problem.visible, "abs")
    (a, has_a), (b, has_b) = distribution(np.abs(first)), distribution(np.abs(second))
    return ranks, np.where(has_a | has_b, shared_mass(a, b) * (has_a & has_b), np.nan)


def of_truth(chunks: Iterable[Problem], kind: Kind, borrows: bool) -> dict[str, float]:
    """Means over the run's inputs of what the ground truth alone shows. `borrows` says that a
    removal takes its values from background rows."""
    seen: dict[str, list[Floats]] = {}
    for problem in chunks:
        undefined = np.delete(~problem.defined(kind), np.flatnonzero(problem.left_out))
        found = {"undefined": undefined, "zero_filled": problem.zero_filled}
        removal = np.where(problem.defined("removal")[:, None], problem.removal, 0)
        if (audited := np.isfinite(problem.shapley).all(axis=1)).any():
            shapley = np.where(problem.defined("shapley")[:, None], problem.shapley, 0)
            likeness = _likeness(removal, shapley, problem)
            found["shapley_rank"], found["shapley_mass"] = (each[audited] for each in likeness)
            size = np.abs(shapley).sum(axis=1)
            found["shapley_error"] = problem.shapley_errors.sum(axis=1) / np.where(
                size, size, np.nan
            )
        if problem.background_shift.size:
            found["background_shift"] = problem.background_shift
            found["part_effect"] = np.abs(problem.removal[problem.visible])
        if count := len(problem.other_removal):
            both = problem.other_removal, removal[:count], problem.visible[:count]
            found["other_fill"] = score_parts(EFFECT_FIT, *both, "abs", np.empty((count, 0)))
        if borrows:
            first, second = problem.halves
            found["donor_rank"], found["donor_mass"] = _likeness(first, second, problem)
        shares, usable = distribution(np.abs(np.nan_to_num(problem.truth(kind))))
        for index, share in enumerate(shares[usable & problem.defined(kind)].T):
            found[f"share_{index}"] = share
        for name, values in found.items():
            seen.setdefault(name, []).append(values[np.isfinite(values)])
    joined = {name: np.concatenate(values) for name, values in seen.items()}
    return {name: float(values.mean()) for name, values in joined.items() if len(values)}
