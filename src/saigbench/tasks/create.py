"""A task from its name and options, and the check of a user's own."""

from collections.abc import Callable, Mapping

import numpy as np

from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.options import changed, labelled, resolve
from saigbench.core.task import Removal, Task, Training


def _texts(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and all(isinstance(v, str) for v in value)


_RESERVED: dict[str, tuple[str, Callable[[object], bool]]] = {
    "layout": ("a saigbench.Layout", lambda value: isinstance(value, Layout)),
    "name": ("text", lambda value: isinstance(value, str)),
    "options": ("a mapping", lambda value: isinstance(value, Mapping)),
    "class_parts": ("an array (classes, 5)", lambda v: v is None or np.shape(v)[1:] == (5,)),  # type: ignore[call-overload]
    **dict.fromkeys(("components", "classes", "notes", "warnings"), ("a tuple of texts", _texts)),
    "removal": ("a Removal", lambda value: isinstance(value, Removal)),
    "training": ("a Training", lambda value: isinstance(value, Training)),
    **dict.fromkeys(
        ("available", "sample", "examples", "fingerprint", "as_given", "for_model"),
        ("a method", callable),
    ),
}


def checked(task: object) -> Task:
    """The task, once every attribute that saigbench reads holds what saigbench means by it."""
    if not isinstance(task, Task):
        raise InputError(
            f"Expected a task, such as saigbench.task('binary') or an instance of a subclass of "
            f"saigbench.Task, not {task!r:.80}."
        )
    for name, (meaning, fits) in _RESERVED.items():
        if not fits(value := getattr(task, name, None)):
            raise InputError(
                f"{type(task).__name__}.{name} is {value!r:.40}, but saigbench reads a task's "
                f"`{name}` and needs {meaning}. Set it so, or give your attribute another name."
            )
    return task


def create(name: str, factory: Callable[..., Task], given: Mapping[str, object]) -> Task:
    options = resolve(f"Task '{name}'", factory, given)
    task = checked(factory(**options))
    # Tasks that read files describe themselves, since a path says nothing of its content.
    task.options = task.options or options
    task.name = task.name or labelled(name, changed(factory, options))
    return task
