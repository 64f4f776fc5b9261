"""What a user's table and series share as tasks. A removal takes values from a training row."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats, Ints
from saigbench.core.seeds import digest, generator, uniform_rows
from saigbench.core.task import Batch, Examples, Removal, Split, Task, Training, training_keep
from saigbench.tasks.epochs import shuffled
from saigbench.tasks.own.split import rows_for_testing

MEANING = (
    "On your own data, a part's ground truth is how far this model's output falls when the part "
    "takes its values from other rows. It describes the model, not the world: it is no causal "
    "effect. A swap can join values that never occur together, and parts that repeat each other "
    "can each get a small effect."
)


@dataclass(frozen=True)
class Setup:
    """The rows' classes, and the options that apply to tables and series alike."""

    name: str
    labels: Ints
    classes: tuple[str, ...]
    owners: pd.Series | None
    """Rows with the same value stay on one side of the split."""
    split_seed: int
    standardise: bool
    draws: int
    """How many training rows a removal is averaged over."""


class OwnData(Task):
    removal, training = Removal(borrows=True), Training(noisy=True)

    def __init__(self, setup: Setup, features: pd.DataFrame | Floats) -> None:
        """Splits the rows. A subclass then encodes them, and calls `_keep`."""
        self._setup, self.name, self.classes = setup, setup.name, setup.classes
        test = rows_for_testing(features, setup.labels, setup.owners, setup.split_seed)
        order = generator("order", setup.split_seed).permutation(len(test))
        self._train, self._rows = ~test, {"train": order[~test[order]], "test": order[test[order]]}

    def _scaled(self, inputs: Floats) -> Floats:
        """With each column or channel standardised, if the user asks for that."""
        if not self._setup.standardise:
            return inputs
        train, across = inputs[self._train], (0, *range(2, inputs.ndim))
        mean, spread = train.mean(across, keepdims=True), train.std(across, keepdims=True)
        return np.asarray((inputs - mean) / np.where(spread, spread, 1))

    def _keep(self, inputs: Floats, parts: object) -> None:
        """Set the inputs, and the options that identify them. `parts` says how they are cut."""
        setup, self._inputs = self._setup, np.asarray(inputs, np.float32, order="C")
        content = digest(self._inputs, setup.labels, parts, self.layout.columns, self.classes)
        self.options = {
            "content": content if setup.owners is None else digest(content, ~self._train),
            "donors": setup.draws,
            "split_seed": setup.split_seed,
            "standardise": setup.standardise,
        }

    @abstractmethod
    def _batch(self, rows: Ints, others: Ints) -> Batch:
        """`others`, (N, draws), are the rows whose values fill each one's removed parts."""

    @property
    @abstractmethod
    def _as_given(self) -> "OwnData": ...

    def as_given(self) -> Task:
        # A standardised task is asked for other values than the user's.
        task = self if self._setup.standardise else self._as_given
        task.name = self.name
        return task

    def available(self, split: Split) -> int:
        return len(self._rows[split])

    def _others(self, start: int, count: int, draws: int, *names: object) -> Ints:
        train, uniforms = self._rows["train"], uniform_rows(start, count, draws, "donors", *names)
        return np.asarray(train[(uniforms * len(train)).astype(int)])

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        others = self._others(start, count, self._setup.draws, split, seed)
        return self._batch(self._rows[split][start : start + count], others)

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        rows = self._rows["train"][shuffled(self.available("train"), start, count, seed)]
        batch = self._batch(rows, self._others(start, count, 1, "examples", seed))
        keep = training_keep(start, count, len(self.components), seed, removals)
        targets = np.eye(len(self.classes), dtype=np.float32)[batch.labels]
        return Examples(batch.render(keep), targets)
