"""The public functions."""

import inspect
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from saigbench.core.errors import InputError, SaigbenchWarning
from saigbench.core.layout import Layout
from saigbench.core.model import Output
from saigbench.core.task import Batch, Task
from saigbench.core.truth import Kind, Sign, Spread, Truth
from saigbench.models import checking, fitted, training
from saigbench.models.adapters.onnx import opened
from saigbench.models.devices import choose
from saigbench.models.job import Job
from saigbench.report import verdict
from saigbench.result import Result
from saigbench.run import progress, running
from saigbench.run.execute import engine
from saigbench.run.execute.study import Study, new_study
from saigbench.run.execute.work import Work
from saigbench.run.folder import ownership
from saigbench.run.folder.store import Store
from saigbench.run.plan.explainers import explainers_from
from saigbench.run.plan.presets import PRESETS
from saigbench.run.plan.settings import parsed, validated
from saigbench.run.plan.subjects import Subject, model_key, subject_of
from saigbench.run.plan.units import Unit
from saigbench.suite import DEFAULT, archive, entering, naming
from saigbench.tasks import TASKS
from saigbench.tasks.create import checked, create
from saigbench.truth.measure import measure

_origins: dict[int, Subject] = {}
"""What each living model from `train` was made of, by its id."""


def task(name: str, /, **options: object) -> Task:
    """A task by its name, with options by keyword: task("table", step="zero")."""
    return create(name, TASKS.load(name), options)


def _checked(given: Task) -> Task:
    task = checked(given)
    task.name = task.name or type(task).__name__
    return task


def train(
    task: Task,
    seed: int = 0,
    *,
    model: object = None,
    removals: bool = True,
    device: str = "cpu",
    **options: object,
) -> Any:
    """Train a model on the task's inputs, half of which have lost parts.

    `model` is a name from `saigbench list`, an untrained torch module or an unfitted estimator,
    which is copied. By default it is the task's reference net. Named nets are cached on disk.
    """
    task, seed = _checked(task), validated({"seed": seed}).seed
    model = training.reference(task) if model is None else model
    trained = training.train(model, Job(task, seed, removals, choose(device)), options)
    name = training.name_of(model, options)
    _origins[id(trained)] = Subject(name, None, model if removals else None, options, ours=True)
    weakref.finalize(trained, _origins.pop, id(trained), None)
    return trained


def ground_truth(
    model: object,
    batch: Batch,
    kind: Kind = "removal",
    output: Output | Literal["auto"] = "auto",
    *,
    spread: Spread = "copy",
    target: object = None,
    returns: Output | None = None,
    batch_size: int | None = None,
    device: str = "cpu",
) -> Truth:
    """What the output for `target`, or for the predicted class, does when each part is removed."""
    validated(
        {
            "output": output,
            "returns": returns,
            "batch_size": batch_size,
            "kind": kind,
            "spread": spread,
        }
    )
    if not isinstance(batch, Batch):
        raise InputError(f"Expected a batch from task.sample(...), not a {type(batch).__name__}.")
    layout = batch.layout or Layout.of_shape(batch.inputs.shape[1:])
    how = checking.Reading(
        output, returns, batch_size, choose(device), target=None if target is None else str(target)
    )
    asked, given = batch, batch.as_given
    if (
        given
        and id(model) not in _origins
        and fitted.wants_given(model, layout, lambda: given().layout or layout)
    ):
        asked = given()
    layout, classes = asked.layout or layout, batch.classes
    ready = checking.checked(opened(model), layout, asked.inputs[:64], how, len(classes))
    column = None if how.target is None else checking.column_of(ready, how.target, classes)
    truth = measure(ready, asked, kind, spread, column)
    return replace(truth, masks=batch.masks, shape=batch.inputs.shape[1:])


def evaluate(
    task: Task,
    model: object = None,
    explainers: Sequence[object] | Mapping[str, object] | None = None,
    samples: int = 100,
    seed: int = 0,
    batch_size: int | None = None,
    *,
    seeds: int = 1,
    kind: Kind = "removal",
    output: Output | Literal["auto"] = "auto",
    returns: Output | None = None,
    sign: Sign = "abs",
    spread: Spread = "copy",
    rank_by: str = "effect_fit",
    metrics: Sequence[str] = (),
    target: object = None,
    only_correct: bool = False,
    focus: str | None = None,
    budget: int | None = None,
    protocols: bool = False,
    faithfulness: bool = False,
    sanity: bool = False,
    device: str = "cpu",
    show_inputs: bool | None = None,
    out: str | PathLike[str] | None = None,
) -> Result:
    """Score explainers, and the controls, on the inputs of `task.sample(samples, seed=seed)`.

    A trained model is used as it is. A model's name, an unfitted estimator, or None for the
    reference net, is trained first, once per seed. An explainer is a name such as "lime" or
    "lime:rows=500", a function of (model, inputs, targets), or a Captum class. A mapping gives
    explainers names of your choosing. `focus` names the one that the verdict is about. With
    `out`, the run is stored in that folder, and the same call resumes it.
    """
    settings = validated(
        {"samples": samples, "seed": seed, "seeds": seeds, "batch_size": batch_size}
        | {"kind": kind, "output": output, "returns": returns, "sign": sign, "spread": spread}
        | {"rank_by": rank_by, "budget": budget, "protocols": protocols}
        | {"focus": focus, "sanity": sanity, "faithfulness": faithfulness, "device": device}
        | {"metrics": _listed(metrics), "target": target}
        | {"only_correct": only_correct, "show_inputs": show_inputs}
    )
    task = _checked(task)
    if explainers is None:
        preset = PRESETS["photos" if task.removal.paint else "quick"]
        settings = settings.model_copy(update={"budget": budget or preset.get("budget")})
        explainers = preset["explainers"]
    chosen = explainers_from(explainers)
    if id(model) in _origins:
        subject = replace(_origins[id(model)], trained=model, key=model_key(model))
    else:
        subject = subject_of(model, task)
    # A trained model is one model, so its task stays as it is for every seed.
    tasks = [
        task if subject.trained is not None else task.for_model(n) for n in range(settings.seeds)
    ]
    units = [
        Unit(each, subject, settings.seed + n, chosen, settings.target)
        for n, each in enumerate(tasks)
    ]
    return _carried_out(new_study(settings, units), out)


def review(
    model: object,
    rows: object,
    background: object = None,
    explainers: Sequence[object] | Mapping[str, object] | None = None,
    *,
    target: object = None,
    top: int | None = None,
    kind: Kind = "removal",
    samples: int | None = None,
    seed: int = 0,
    background_rows: int | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    fixed: Sequence[str] = (),
    parts: str | Callable[..., Any] | None = None,
    windows: int | None = None,
    fill: str | None = None,
    text: str | Sequence[str] | None = None,
    preprocess: Callable[..., Any] | None = None,
    drop: Sequence[str] = (),
    index: str | None = None,
    output: Output | Literal["auto"] = "auto",
    returns: Output | None = None,
    budget: int | None = None,
    second_question: bool = True,
    max_evaluations: int | None = None,
    batch_size: int | None = None,
    device: str = "cpu",
    show_inputs: bool | None = None,
    out: str | PathLike[str] | None = None,
) -> Result:
    """Whose top reasons are right, for a fitted model on rows of your own?

    `rows` and `background` are DataFrames, arrays or files. `target` is a class, None for the
    predicted class, or "value" for a regressor or a function. `top` is how many reasons count, 3
    by default. Without `explainers`, those that fit the model are run. Stored attributions or
    reason codes stand where an explainer can: a DataFrame, an array or a path.
    """
    command = _spelled(review, locals())
    from saigbench.reviewing.rows import Given, RowOptions
    from saigbench.reviewing.study import study_of
    from saigbench.tasks.own.dialect import Dialect

    settings = validated(
        {"kind": kind, "seed": seed, "output": output, "returns": returns}
        | {"budget": budget, "batch_size": batch_size, "device": device}
        | {"target": target, "top": top, "show_inputs": show_inputs}
        | {"second_question": second_question, "max_evaluations": max_evaluations}
    )
    options = parsed(
        RowOptions,
        {"samples": samples, "background_rows": background_rows, "groups": groups or {}}
        | {"parts": parts, "windows": windows, "fill": fill, "text": text, "index": index}
        | {"fixed": _listed(fixed), "drop": _listed(drop), "preprocess": preprocess},
    )
    given = Given(model, rows, background, options, settings.seed, Dialect())
    study = study_of(given, explainers, settings, command, resumable=out is not None)
    print(study.estimate, file=sys.stderr)
    return _carried_out(study, out)


def _shown(value: object) -> str:
    """An argument as it was typed. Data and models are named by their kind, and never shown."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_shown(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, str | int | float | PathLike):
        return repr(str(value) if isinstance(value, PathLike) else value)
    return str(getattr(value, "__name__", f"<{type(value).__name__}>"))


def _spelled(function: Callable[..., object], arguments: Mapping[str, Any]) -> str:
    words = []
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        if name == "explainers" and isinstance(value, Mapping):
            value = {key: "stored" if isinstance(v, list) else v for key, v in value.items()}
        if name in ("rows", "background") and isinstance(value, list | tuple):
            words.append(f"{name}=<list>")
        elif type(value) is not type(parameter.default) or value != parameter.default:
            words.append(f"{name}={_shown(value)}")
    return f"saigbench.{function.__name__}({', '.join(words)})"


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _carried_out(
    study: Study,
    out: str | PathLike[str] | None,
    with_imports: Callable[[Store], Study] | None = None,
) -> Result:
    def warn(text: str, level: int = 5) -> None:
        warnings.warn(text, SaigbenchWarning, stacklevel=level)

    with progress.shown(progress.stderr(), brief=True) as show:
        if out is None:
            with tempfile.TemporaryDirectory(prefix="saigbench-") as scratch:
                store = Store(Path(scratch), lasting=False)
                result = Result(engine.run(study, Work(store, progress=show)))
        else:
            with ownership.opened(Path(out)) as folder:
                study = with_imports(folder.store) if with_imports else study
                work = Work(folder.store, progress=show)
                result = Result(running.run_in(folder, study, work, warn).record, folder.path)
    for text in verdict.warnings(result._findings):
        warn(text, 4)
    return result


def benchmark(
    explainers: Sequence[object] | Mapping[str, object] = (),
    suite: str | PathLike[str] = DEFAULT,
    tasks: Sequence[str] | None = None,
    *,
    tracks: Sequence[str] | None = None,
    split: Literal["test", "tune"] = "test",
    budget: int | None = None,
    sanity: bool = False,
    focus: str | None = None,
    device: str = "cpu",
    batch_size: int | None = None,
    out: str | PathLike[str] | None = None,
) -> Result:
    """Place explainers among the reference methods of a frozen suite. The first is the focus.

    They are given as to `evaluate`, and they alone are run: nothing is trained. Each gets a figure
    on every track that it fits. `tracks`, or `tasks`, names some; by default, all that need no
    download. Choose options on `split="tune"`. `budget` takes the place of each track's own. With
    `out`, the result is stored in that folder, and the same call resumes it.
    """
    named = [_listed(each) for each in (tracks, tasks) if each is not None]
    wanted = [str(name) for each in named for name in each] if named else None
    frozen = archive.opened(suite, split)
    entry = entering.Entry(
        frozen,
        dict.fromkeys(naming.meant(frozen.about, wanted), explainers_from(explainers)),
        {"budget": budget, "sanity": sanity, "focus": focus}
        | {"device": device, "batch_size": batch_size},
    )
    study = partial(entering.study_of, entry)
    return _carried_out(study(), out, with_imports=study)
