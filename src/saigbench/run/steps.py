"""The steps of a run. Each is a function of its arguments alone, and can run on any worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saigbench.core.arrays import Array, Floats, spans
from saigbench.core.attributions import Explained
from saigbench.core.errors import Inapplicable
from saigbench.core.truth import Kind
from saigbench.explainers.case import BACKGROUND_ROWS, Setting
from saigbench.explainers.explainer import Explainer
from saigbench.explainers.running import explain
from saigbench.metrics.metric import Metric
from saigbench.models import training
from saigbench.models.job import Job
from saigbench.models.predictor import Wrapped
from saigbench.run.settings import Settings
from saigbench.run.study import Unit
from saigbench.scoring import controls, figures, scenes
from saigbench.scoring.protocols import checks, responses
from saigbench.scoring.scenes import Conventions, Scenes
from saigbench.scoring.score import Answer, score

Arrays = dict[str, Array]
_MEAN_ROWS, _PROBE_ROWS = 1000, 32


@dataclass(frozen=True)
class Prepared:
    setting: Setting
    fingerprint: str
    twin: Wrapped | None
    """The same model trained without removals, where the audit wants to know what they cost."""


def training_rows(unit: Unit) -> tuple[Floats, Floats]:
    """The background rows and the mean input."""
    task = unit.task
    count = min(_MEAN_ROWS, task.available("train") or _MEAN_ROWS)
    background, total = [], np.zeros(task.layout.shape)
    for span in spans(count, unit.chunk):
        inputs = task.examples(span.start, span.stop - span.start, unit.seed, False).inputs
        background.append(inputs[: max(0, BACKGROUND_ROWS - span.start)].copy())
        total += inputs.sum(axis=0, dtype=np.float64)
    return np.concatenate(background), (total / count).astype(np.float32)


def prepare(
    unit: Unit,
    settings: Settings,
    device: str,
    progress: Callable[[float], None] = lambda done: None,
) -> Prepared:
    task, subject = unit.task, unit.subject
    job = Job(task, unit.seed, device=device, progress=progress)
    model = subject.trained
    if model is None:
        model = training.train(subject.untrained, job, subject.options)
    background, mean = training_rows(unit)
    # Blends stand for the inputs that explainers make, on which two forests rarely agree.
    probe = np.concatenate([background[:_PROBE_ROWS], (background[:_PROBE_ROWS] + mean) / 2])
    how: dict[str, Any] = {"output": settings.output, "returns": settings.returns}
    how |= {"batch_size": settings.batch_size, "device": device}
    wrapped, twin = Wrapped(model, task.layout, probe, **how), None
    if task.donors and subject.untrained is not None:
        plain = training.train(subject.untrained, replace(job, removals=False), subject.options)
        twin = Wrapped(plain, task.layout, probe, **how)
    return Prepared(Setting(wrapped, task.layout, background, mean), wrapped.fingerprint(), twin)


def behaviour(unit: Unit, prepared: Prepared) -> Arrays:
    found = figures.behaviour(prepared.setting.model, unit.task, unit.seed, unit.chunk)
    if prepared.twin and found:
        plain = figures.behaviour(prepared.twin, unit.task, unit.seed, unit.chunk)
        found["accuracy_without_removals"] = plain["accuracy"]
    return {name: np.array(value) for name, value in found.items()}


def truth(unit: Unit, setting: Setting, span: slice, kind: Kind) -> Arrays:
    batch = unit.task.draw(span.start, span.stop - span.start, unit.seed, "test")
    return vars(scenes.measure(setting.model, batch, span.start, kind))


def attributions(
    explainer: Explainer, setting: Setting, chunk: Scenes, seed: int, budget: int | None
) -> Arrays:
    try:
        found = explain(
            explainer,
            setting,
            chunk.inputs,
            chunk.targets,
            seed=seed,
            samples=chunk.samples,
            budget=budget,
        )
    except Inapplicable as reason:
        return {"skipped": np.array(str(reason))}
    return vars(found)


def scores(
    offered: Floats | str | None,
    chunk: Scenes,
    metrics: Mapping[str, Metric | None],
    conventions: Conventions,
    seed: int,
    totals: controls.TruthTotals | None,
) -> Arrays:
    """For attributions or a control's name: (conventions, metrics, N), the run's own first."""
    answers: Mapping[Kind, Any]
    if isinstance(offered, str):
        answers = controls.answers(offered, chunk, seed, totals)
    else:
        answer = None if offered is None else Answer(offered, chunk)
        answers = {"removal": answer, "shapley": answer}
    found = [score(answers[conventions.kind], chunk, metrics, conventions)]
    for variant in conventions.variants().values():
        affected = {
            name: metric if metric and variant.changes(conventions, metric) else None
            for name, metric in metrics.items()
        }
        found.append(score(answers[variant.kind], chunk, affected, variant))
    values, statuses = zip(*((each.values, each.statuses) for each in found), strict=True)
    return {"values": np.stack(values), "statuses": np.stack(statuses)}


def faithfulness(setting: Setting, chunk: Scenes, explained: Explained, seed: int) -> Arrays:
    from saigbench.scoring.faithfulness import faithfulness

    return {"values": faithfulness(setting.model, chunk, explained.attributions, seed)}


def protocol_responses(unit: Unit, setting: Setting, chunk: Scenes) -> Arrays:
    batch = unit.task.draw(int(chunk.samples[0]), len(chunk.samples), unit.seed, "test")
    return vars(responses.respond(setting.model, unit.task, batch))


def protocol_scores(
    unit: Unit,
    setting: Setting,
    chunk: Scenes,
    answered: responses.Responses,
    explainer: Explainer,
    explained: Explained,
    budget: int | None,
) -> Arrays:
    """The explanations for the predicted class are reused. Each other target is explained once."""
    batch = unit.task.draw(int(chunk.samples[0]), len(chunk.samples), unit.seed, "test")
    assert batch.scenery is not None
    assert unit.task.class_parts is not None
    maps = dict(zip(enumerate(chunk.targets.tolist()), explained.attributions, strict=True))
    needed = checks.targets_needed(answered)
    if missing := [pair for pair in needed if pair not in maps]:
        rows, targets = np.array(missing).T
        more = explain(
            explainer,
            setting,
            chunk.inputs[rows],
            targets,
            seed=unit.seed,
            samples=chunk.samples[rows],
            budget=budget,
        )
        maps.update(zip(missing, more.attributions, strict=True))
    importances = {
        pair: checks.Importances.of(maps[pair], batch.scenery(pair[0])) for pair in needed
    }
    return {"values": checks.per_image(answered, unit.task.class_parts, importances)}
