"""A suite's inputs are rounded before their ground truth is measured, so that they take less room.

Images keep 8 bits, and other numbers half precision.
"""

from dataclasses import replace

import numpy as np

from saigbench.core.arrays import Inputs
from saigbench.core.layout import Layout
from saigbench.core.task import Batch, Split, Task
from saigbench.modalities import modality_of


def stored(inputs: Inputs, layout: Layout) -> Inputs:
    if modality_of(layout).eight_bit:
        return np.asarray(np.rint(255 * inputs), np.uint8)
    return inputs.astype(np.float16) if inputs.dtype.kind == "f" else inputs


def restored(inputs: Inputs) -> Inputs:
    if inputs.dtype == np.uint8:
        return np.asarray(inputs / np.float32(255))
    return inputs.astype(np.float32) if inputs.dtype == np.float16 else inputs


class Rounded(Task):
    def __init__(self, task: Task) -> None:
        self._task, self.name, self.options = task, task.name, task.options
        self.layout, self.components, self.classes = task.layout, task.components, task.classes

    def _rounded(self, inputs: Inputs) -> Inputs:
        return restored(stored(inputs, self.layout))

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        batch = self._task.draw(start, count, seed, split)
        return replace(
            batch,
            inputs=self._rounded(batch.inputs),
            renderer=lambda keep, draw: self._rounded(batch.renderer(keep, draw)),
        )
