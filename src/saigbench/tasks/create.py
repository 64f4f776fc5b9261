"""A task from its name and options."""

from collections.abc import Callable, Mapping
from typing import Any

from saigbench.core.errors import InputError
from saigbench.core.options import changed, labelled, resolve
from saigbench.core.task import Task


def create(name: str, factory: Callable[..., Task], given: Mapping[str, Any]) -> Task:
    options = resolve(f"Task '{name}'", factory, given)
    task = factory(**options)
    if not isinstance(task, Task):
        raise InputError(f"'{name}' gives a {type(task).__name__}. Subclass saigbench.Task.")
    # Tasks that read files describe themselves, since a path says nothing of its content.
    task.options = task.options or options
    task.name = task.name or labelled(name, changed(factory, options))
    return task
