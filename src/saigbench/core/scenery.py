"""What FunnyBirds' protocols need of a task, beyond its parts."""

from collections.abc import Callable
from dataclasses import dataclass

from saigbench.core.arrays import Bools, Floats


@dataclass(frozen=True)
class Scenery:
    """Of one input. `Batch.scenery` gives it."""

    parts: list[list[Bools]]
    """Per part, its regions. The two feet are two regions, grown and summed separately."""
    objects: list[Bools]
    """A mask per background object."""
    without_object: Callable[[int], Floats]
