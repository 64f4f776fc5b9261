"""What is known of series besides their values. `modalities/series.py` reads it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

Axes = Literal["NCT", "NTC", "NT"]


@dataclass(frozen=True)
class SeriesForm:
    channels: tuple[str, ...] = ()
    """Their names, where they have some."""
    start: float = 0
    step: float = 1
    unit: Literal["", "s", "series"] = ""
    """Of `start` and `step`: unknown, seconds, or the whole series once it has been resampled."""
    # How the user holds them, and so how their model and explainers get them.
    axes: Axes = "NCT"
    dtype: str = "float32"
    unequal: bool = False
    gaps: bool = False
    # The parts that the user asks about.
    parts: Literal["", "channels", "windows", "both", "bands", "function"] = ""
    windows: int = 1
    groups: tuple[str, ...] = ()
    """Per channel, the name of its group, or else its own."""
    labels: tuple[int, ...] = ()
    function: Annotated[Any, Field(exclude=True)] = field(default=None, compare=False, repr=False)
    """From (channels, time) to one of `labels` per step. It is not stored."""
    as_segments: bool = False
    """Whether the masking methods take these parts as their segments."""
