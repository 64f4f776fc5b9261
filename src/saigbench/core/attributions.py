"""Attributions as they come back from an explainer, and as they are stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from saigbench.core.arrays import Array, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout


@dataclass(frozen=True)
class Explained:
    """One explainer's answers for N inputs."""

    attributions: Floats
    """(N, *shape). Zero where there is an error."""
    errors: Array
    """str (N,): why an input has no attribution, or empty."""
    rows: Floats
    """(N,): forward passes, NaN where they cannot be counted."""
    evaluations: Floats
    """(N,): forward and backward passes, NaN likewise."""
    seconds: Floats

    @classmethod
    def given(cls, attributions: Floats, error: str = "") -> "Explained":
        """Attributions whose cost is unknown."""
        unknown = np.full(len(attributions), np.nan)
        return cls(attributions, np.full(len(attributions), error), unknown, unknown, unknown)


def as_numbers(values: Any, source: str) -> Floats:
    """An array, a tensor or a shap.Explanation as a float array."""
    if hasattr(values, "base_values"):
        values = values.values
    if isinstance(values, list | tuple):
        values = [as_numbers(each, source) for each in values]
    elif hasattr(values, "detach"):
        values = values.detach().cpu().double()
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{source} gives arrays of different shapes.") from None
    if array.dtype.kind not in "fiub":
        held = f"values of type {array.dtype}" if array.ndim else type(values).__name__
        raise InputError(f"{source} must give an array of numbers, not {held}.")
    return array.astype(np.float32 if array.dtype == np.float32 else np.float64)


def _readings(shape: tuple[int, ...], shared: bool, classes: int | None) -> dict[str, list[int]]:
    """Every accepted order of axes, with its lengths. K is the class axis."""
    lengths = dict(zip(["N", *Layout.of_shape(shape[1:]).axes], shape, strict=True))
    orders = ["".join(lengths)]
    if "C" in lengths:
        grid = orders[0][2:]
        orders.append(f"N{grid}C")
        if shared:
            orders += [f"N{grid}", f"N1{grid}", f"N{grid}1"]
    if classes:
        orders += [form for order in orders for form in (f"{order}K", f"K{order}")]
    lengths |= {"1": 1, "K": classes or 0}
    return {order: [lengths[axis] for axis in order] for order in orders}


def arranged(
    values: object,
    shape: tuple[int, ...],
    targets: Ints,
    source: str,
    *,
    classes: int | None = None,
    shared: bool = False,
    axes: str | None = None,
    prefer_input_order: bool = False,
) -> Floats:
    """Attributions in the inputs' `shape`, (N, ...). Axes are moved, and never reshaped.

    `shared` says that the channels share a mask, so that one map may stand for all of them.
    """
    array = as_numbers(values, source)
    readings = _readings(shape, shared, classes)
    fitting = [order for order, lengths in readings.items() if tuple(lengths) == array.shape]
    if isinstance(values, list) and any(order[0] == "K" for order in fitting):
        fitting = [order for order in fitting if order[0] == "K" or classes == shape[0]]
    if axes is not None:
        fitting = [order for order in fitting if order == axes.upper()]
    elif prefer_input_order and array.shape == shape:
        fitting = fitting[:1]
    if not fitting:
        told = f" with axes {axes}" if axes else ""
        raise InputError(
            f"{source} gives attributions shaped {array.shape}{told}, but the inputs are shaped "
            f"{shape}. Give one value per input feature, with axes {next(iter(readings))}."
        )
    # Orders that differ only in where an axis of length 1 stands read the same numbers.
    distinct = {
        "".join(axis for axis, n in zip(order, array.shape, strict=True) if n > 1): order
        for order in fitting
    }
    if len(distinct) > 1:
        raise InputError(
            f"{source} gives attributions shaped {array.shape}, which can be read as "
            f"{' or '.join(distinct.values())} (K is the class). Say which with --axes."
        )
    order = fitting[0].replace("1", "C")
    if "K" in order:
        array = np.moveaxis(array, [order.index("N"), order.index("K")], [0, 1])
        array, order = array[np.arange(len(array)), targets], order.replace("K", "")
    if len(shape) > 2:
        array = np.moveaxis(array, order.index("C"), 1) if "C" in order else array[:, None]
        array = np.broadcast_to(array / (shape[1] // array.shape[1]), shape)
    return np.ascontiguousarray(array)
