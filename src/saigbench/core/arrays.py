"""Names and helpers for the arrays that pass between packages. Each use gives its shapes."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = Array
Ints: TypeAlias = Array
Bools: TypeAlias = Array
Inputs: TypeAlias = Array
"""A batch of inputs, (N, ...). Its dtype and its padding are its `Modality`'s business."""
Arrays: TypeAlias = dict[str, Array]


def spans(total: int, size: int) -> Iterator[slice]:
    """Cut range(total) into consecutive slices of at most `size`."""
    for start in range(0, total, size):
        yield slice(start, min(start + size, total))


def agree(found: Floats, expected: Floats) -> bool:
    """Whether they are equal up to rounding, relative to the size of the values."""
    if found.shape != expected.shape or expected.dtype.kind != "f":
        return np.array_equal(found, expected)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(found, expected, rtol=1e-4, atol=1e-5 * size, equal_nan=True)


def as_array(given: Any) -> Array:
    """From a tensor, an array or nested lists. Ragged lists give an empty array of objects."""
    try:
        return np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    except ValueError:
        return np.empty(0, object)
