"""What every kind of a review's rows shares. A new kind is one subclass, listed in study.py."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from saigbench.core.arrays import Inputs, Ints
from saigbench.core.errors import InputError
from saigbench.core.limits import MOST_REVIEWED, mapped_array
from saigbench.core.seeds import generator
from saigbench.core.task import Examples, Split, Task
from saigbench.models.adapters import estimator
from saigbench.tasks.own.dialect import Dialect
from saigbench.tasks.own.series.parts import Windows
from saigbench.tasks.own.series.reading import Reading

_BACKGROUND_ROWS = 100
_TREES = ("shap-tree", "shap-tree:mode=path")
_NETS = ("deeplift", "integrated-gradients", "gradient-shap", "gradient")
_ANY = ("kernel-shap", "lime", "occlusion")


class RowOptions(Reading):
    """Which of the user's rows are scored, and what their parts are."""

    samples: int | None = Field(None, ge=1, le=MOST_REVIEWED)
    background_rows: int | None = Field(None, ge=1, le=2000)
    groups: Mapping[str, Sequence[str | int]] = {}
    fixed: list[str | int] = Field([])
    parts: str | Callable[..., Any] | None = None
    windows: Windows | None = None
    fill: str | None = None
    text: str | list[str] | None = None
    preprocess: Callable[..., Any] | None = None
    drop: Sequence[str] = ()
    index: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Given:
    """A review's arguments, as the user gave them."""

    model: object
    rows: object
    background: object
    """None if there is none."""
    options: RowOptions
    seed: int
    dialect: Dialect

    @cached_property
    def axes(self) -> int:
        """How many the rows have, as an array or an .npy file. Otherwise 0."""
        rows: Any = self.rows
        with suppress(ValueError):
            if isinstance(rows, str | PathLike):
                return mapped_array(Path(rows)).ndim
            if isinstance(rows, list | tuple) and rows:
                return 1 + int(np.ndim(rows[0]))
        return int(getattr(rows, "ndim", 0))

    def some(self, count: int, most: int, *purpose: str) -> Ints:
        """The places of up to `most` of `count` rows, drawn once, in their own order."""
        return np.sort(generator("review", *purpose, self.seed).permutation(count)[:most])


class Rows(Task):
    """The user's rows as a task. A subclass's `__init__` loads them, and sets `layout`,
    `components`, `inputs`, `background`, `rows_key` and `options["content"]`."""

    classes = ()
    name = "rows"
    plural: ClassVar[str]
    takes: ClassVar[tuple[str, ...]]
    """The `RowOptions` that apply, besides `samples`. Any other is refused."""
    rank_by = "top_set"
    small_steps = False
    """Whether it takes a few rows at a time without a folder too, so that progress shows."""
    second_question = True
    """Whether Shapley values are scored too, where they do not rank."""
    metrics: Sequence[str] = ()
    """Beyond the usual ones."""
    budget: int | None = None
    """That of its default explainers."""
    inputs: Inputs
    background: Inputs
    rows_key: str
    """Of the rows' values, so that a gate can tell that two results are of the same rows."""
    correlated: Sequence[tuple[str, str, float]] = ()

    @classmethod
    @abstractmethod
    def fits(cls, given: Given) -> bool:
        """Whether the rows are of this kind."""

    def __init__(self, given: Given) -> None:
        self.model, self.whole_background = given.model, 0

    def choose_rows(self, given: Given, labels: Sequence[object] | pd.Index) -> Ints:
        """The places of the rows to score. `labels` has the user's own for each of their rows."""
        if len(labels) > MOST_REVIEWED and not given.options.samples:
            raise InputError(
                f"There are {len(labels):,} rows, and the limit is {MOST_REVIEWED:,}. Set samples=."
            )
        self.all_labels = pd.Index(labels)
        self.places = given.some(len(labels), given.options.samples or MOST_REVIEWED, "rows")
        return self.places

    def choose_background(self, given: Given, count: int) -> Ints:
        """The places of the background rows to use, out of `count`."""
        self.whole_background = count
        return given.some(count, given.options.background_rows or _BACKGROUND_ROWS)

    @property
    def labels(self) -> pd.Index:
        return self.all_labels[self.places]

    def explainers(self) -> Sequence[str]:
        """The defaults. One that turns out not to fit is skipped, with the reason."""
        trees = _TREES if estimator.is_estimator(self.model) and find_spec("shap") else ()
        nets = _NETS if hasattr(self.model, "parameters") else ()
        return [*trees, *nets, *_ANY]

    def truth_cost(self) -> int:
        """In model evaluations, for the single removals of all rows."""
        return len(self.inputs) * (1 + len(self.components) * self.sample(1).draws)

    def available(self, split: Split) -> int:
        return len(self.inputs if split == "test" else self.background)

    def taken(self, start: int, count: int, split: Split) -> tuple[Inputs, Ints]:
        """The inputs of a `Batch`, and its labels, which say that the class is unknown."""
        rows = (self.inputs if split == "test" else self.background)[start : start + count]
        return rows, np.full(len(rows), -1)

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        rows = self.background.take(range(start, start + count), axis=0, mode="wrap")
        return Examples(rows, np.empty((count, 0), np.float32))
