"""What an input looks like."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from saigbench.core.errors import InputError, unknown
from saigbench.core.series_form import SeriesForm

Baseline = Literal["zeros", "mean", "background", "line", "delete", "mask"]
AXES = {
    "image": {"C": "channels", "H": "height", "W": "width"},
    "series": {"C": "channels", "T": "time"},
    "table": {"F": "columns"},
    "text": {"P": "parts"},
}
"""Per modality, each axis of one input, by its letter."""
_BY_AXES = {1: "table", 2: "series"}


@dataclass(frozen=True)
class Layout:
    """This is all that an explainer may know of a task."""

    modality: str
    shape: tuple[int, ...]
    """Where inputs differ in length, that of the longest."""
    columns: tuple[str, ...] = ()
    """Tables: a name per column."""
    groups: tuple[int, ...] = ()
    """Tables: per column, a number that the columns of one group share, or -1 if it is fixed."""
    baseline: Baseline = "zeros"
    """The explainers' default. "background" averages their results over the background rows."""
    cells: Annotated[Any, Field(exclude=True)] = field(default=None, compare=False, repr=False)
    """A `Cells`, where the inputs stand for the cells of a user's table. It is not stored."""
    dtype: str = "float32"
    group_names: Annotated[tuple[str, ...], Field(exclude=True)] = field(
        default=(), compare=False, repr=False
    )
    """Tables: a name per group, in the order of their numbers, where the user knows them."""
    series: SeriesForm | None = None
    text: Annotated[Any, Field(exclude=True)] = field(default=None, compare=False, repr=False)
    """A `TextForm`, where the inputs are a user's texts. It is not stored."""

    def __post_init__(self) -> None:
        if self.modality not in AXES:
            raise unknown("modality", self.modality, AXES)
        if len(self.shape) != len(self.axes):
            axes = ", ".join(self.axes.values())
            raise InputError(f"The shape of {self.modality} inputs is ({axes}), not {self.shape}.")
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        numbered = [f"x{number + 1}" for number in range(self.size if "F" in self.axes else 0)]
        object.__setattr__(self, "columns", tuple(self.columns or numbered))
        object.__setattr__(self, "groups", tuple(self.groups or range(len(self.columns))))

    @classmethod
    def of_shape(cls, shape: tuple[int, ...]) -> "Layout":
        """What a bare array is taken for, by its number of axes."""
        return cls(_BY_AXES.get(len(shape), "image"), shape)

    def suits(self, modalities: Collection[str] | None) -> bool:
        """Whether a method, model or metric for these modalities applies. None means all."""
        return modalities is None or self.modality in modalities

    @property
    def axes(self) -> dict[str, str]:
        return AXES[self.modality]

    @property
    def fixed(self) -> list[int]:
        """Tables: the places of the columns that never change, and are in no part."""
        return [place for place, group in enumerate(self.groups) if group < 0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)
