"""The model of a unit, from a name, a file or the model itself."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeGuard

from torch import nn

from saigbench.core.content import content_key
from saigbench.core.errors import InputError, describe
from saigbench.core.options import Options, labelled
from saigbench.core.task import Task
from saigbench.models import fitted, training
from saigbench.models.adapters.onnx import is_file, opened
from saigbench.run.plan import user_code
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.settings import Settings


@dataclass(frozen=True)
class Subject:
    """The model of a unit."""

    name: str
    trained: object = None
    """The model, if it is used as it is."""
    untrained: object = None
    """What to train, or what was trained: a catalogue name, a module or an estimator."""
    options: Options = field(default_factory=dict)
    source: str = ""
    """A key of the file that it came from."""
    key: str = ""
    """Of the trained model's content, taken before a call of it can change that."""
    ours: bool = False
    """Whether `saigbench.train` made it, on the task's inputs and not on the user's own data."""


def subject_of(
    model: object,
    task: Task,
    *,
    name: str | None = None,
    options: Options | None = None,
    train: bool = False,
    train_size: int | None = None,
    source: str = "",
) -> Subject:
    """`model` is None for the reference model, a name, an ONNX file, or the model itself."""
    options = dict(options or {})
    model = training.reference(task) if model is None else model
    if is_file(model):
        name, model = name or Path(str(model)).stem, opened(model)
    to_train = train if isinstance(model, nn.Module) else fitted.is_unfitted(model, task)
    if isinstance(model, str) or to_train:
        full = training.check(model, task, options | ({"scenes": train_size} if train_size else {}))
        default = training.name_of(model, full)
        return Subject(name or default, untrained=model, options=full, source=source)
    if options:
        raise InputError(f"A trained model takes no options, and was given {', '.join(options)}.")
    name = name or str(getattr(model, "__name__", type(model).__name__))
    return Subject(name, model, source=source, key=model_key(model))


def model_key(model: object) -> str:
    # A scripted net shows its weights only through its state_dict.
    return content_key(model, model.state_dict() if isinstance(model, nn.Module) else None)


def _is_factory(found: object) -> TypeGuard[Callable[..., object]]:
    if isinstance(found, nn.Module) or not (inspect.isclass(found) or inspect.isfunction(found)):
        return False
    parameters = inspect.signature(found).parameters.values()
    required = [
        p
        for p in parameters
        if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    return inspect.isclass(found) or all(each.name == "task" for each in required)


def loaded(spelled: str, task: Task | None, seed: int) -> tuple[object, str]:
    """The model that file.py:name holds or builds, and a key of its file."""
    model, source = user_code.load(spelled)
    if _is_factory(model):
        try:
            model = training.built(model, task, seed)
        except Exception as error:
            raise InputError(f"{spelled} raised {describe(error)}") from error
    return model, source


def subject_from(
    choice: Choice | None, task: Task, seed: int, settings: Settings, several: bool = False
) -> Subject:
    if choice is None:
        return subject_of(None, task, train_size=settings.train_size)
    model: object = choice.name
    name = choice.shown_as or (labelled(choice.name, choice.options) if several else None)
    source = ""
    if ":" in choice.name and not is_file(model):
        model, source = loaded(choice.name, task, seed)
        name = choice.shown_as or choice.short_name
    return subject_of(
        model,
        task,
        name=name,
        options=choice.options,
        train=settings.train,
        train_size=settings.train_size,
        source=source,
    )
