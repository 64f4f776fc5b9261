"""What every way of training is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from saigbench.core.task import Examples, Task
from saigbench.modalities import modality_of

Scenes = Annotated[int, Field(ge=100, le=100_000_000)]


@dataclass(frozen=True)
class Job:
    task: Task
    seed: int
    removals: bool = True
    device: str = "cpu"
    progress: Callable[[float], None] = lambda done: None
    cache: bool = True
    head_only: bool = False
    """Leave a pretrained net's own weights as they are: the audit measures fine-tuning by it."""

    def examples(self, start: int, count: int) -> Examples:
        found = self.task.examples(start, count, self.seed, self.removals)
        return replace(found, inputs=modality_of(self.task.layout).in_training(found.inputs))

    def scenes(self, endless: int, epochs: int, least: int = 0) -> int:
        """How many inputs to train on: `endless` of a generated task, `epochs` of a finite one."""
        held = self.task.available("train")
        return endless if held is None else min(max(epochs * held, least), max(endless, 3 * held))
