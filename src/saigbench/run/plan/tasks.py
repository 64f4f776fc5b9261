"""A task from its name or file. This needs no torch, so `saigbench show` starts quickly."""

from saigbench.core.options import declared
from saigbench.core.task import Task
from saigbench.run.plan import user_code
from saigbench.run.plan.choices import Choice
from saigbench.tasks import TASKS
from saigbench.tasks.create import create


def task_of(choice: Choice, image_size: int | None = None) -> Task:
    factory = user_code.load(choice.name)[0] if choice.is_code else TASKS.load(choice.name)
    resized = {"size": image_size} if image_size and "size" in declared(factory) else {}
    task = create(choice.short_name, factory, choice.options | resized)
    task.name = choice.shown_as or task.name
    return task
