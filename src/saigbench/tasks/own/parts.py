"""The parts of a user's series: channels, windows of time, or each window of each channel."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Ints
from saigbench.core.errors import InputError

Parts = Literal["channels", "windows", "both"]
Windows = Annotated[int, Field(ge=2, le=256)]
UNSCORED = (
    "Each part is a window across all {} channels, so an explainer that blames the wrong "
    "channel loses nothing. The option parts=both scores channels too."
)


def of_series(shape: tuple[int, ...], parts: Parts, windows: int) -> tuple[Ints, tuple[str, ...]]:
    """Each feature's part, in a shape that broadcasts to (channels, time), and their names."""
    channels, length = shape
    lanes = [f"channel {number + 1}" for number in range(channels)]
    if parts == "channels":
        if channels < 2:
            raise InputError(
                "These series have one channel, so there are none to rank. Use parts=windows."
            )
        return np.arange(channels)[:, None], tuple(lanes)
    if windows > length:
        raise InputError(
            f"A series of {length} points cannot have {windows} windows. Set windows=."
        )
    owner = (np.arange(length) * windows // length)[None]
    times = [np.flatnonzero(owner == each) for each in range(windows)]
    names = tuple(f"t {each[0]}-{each[-1]}" for each in times)
    if parts == "windows" or channels == 1:
        return owner, names
    both = tuple(f"{lane}, {name}" for lane in lanes for name in names)
    return np.arange(channels)[:, None] * windows + owner, both
