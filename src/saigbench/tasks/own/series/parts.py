"""From the user's choice of parts and fill to a layout, and to batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Array, Bools, Floats, Inputs, Ints
from saigbench.core.errors import InputError, describe
from saigbench.core.layout import Layout
from saigbench.core.memory import check_fits
from saigbench.core.series_form import SeriesForm
from saigbench.core.task import Batch
from saigbench.modalities.series import Series, in_order
from saigbench.modalities.series_parts import channel_names
from saigbench.tasks.own.dialect import grouped

_MOST_WINDOWS, _WINDOWS, _KEPT_VALUES = 256, 8, 2**24
Parts = Literal["channels", "windows", "both", "bands"] | Callable[[Any], Any]
Windows = Annotated[int, Field(ge=2, le=_MOST_WINDOWS)]
Fill = Literal["background", "zero", "mean", "line"]
_FILLS = {
    "background": "the values of each background series in turn",
    "zero": "zeros",
    "mean": "the mean of the background series",
    "line": "a straight line",
}


def _labels(function: Callable[[Any], Any], form: SeriesForm, x: Floats) -> Ints:
    try:
        found = np.asarray(function(np.array(in_order(x, form.axes), form.dtype)))
    except Exception as error:
        raise InputError(f"The function for parts raised {describe(error)}") from error
    found = found.reshape(-1) if max(found.shape, default=0) == found.size else found
    if found.shape != x.shape[1:] or found.dtype.kind not in "biuf" or (found % 1).any():
        raise InputError(
            f"The function for parts must return a whole number for each of the {x.shape[1]} "
            f"steps. It returned {found.dtype} shaped {found.shape}."
        )
    return found.astype(int)


def _with_parts(
    series: Sequence[Array], form: SeriesForm, parts: Parts, windows: int | None
) -> SeriesForm:
    shortest, groups = min(x.shape[1] for x in series), len(set(form.groups))
    if callable(parts):
        function = partial(_labels, parts, form)
        found = np.unique(np.concatenate([function(x) for x in series]))
        labels = tuple(found[found >= 0].tolist())
        if not 2 <= len(labels) <= _MOST_WINDOWS:
            raise InputError(
                f"The function for parts must give 2 to {_MOST_WINDOWS} different labels, and "
                f"gives {len(labels)}. Number the parts within each series, from 0."
            )
        return replace(
            form, parts="function", windows=len(labels), labels=labels, function=function
        )
    if parts == "channels":
        if groups < 2:
            raise InputError("These series have one channel or group only. Use parts=windows.")
        return replace(form, parts=parts)
    windows = windows or max(2, min(_WINDOWS, shortest))
    if windows > shortest:
        raise InputError(
            f"A series of {shortest} steps cannot have {windows} windows. Set windows=."
        )
    if parts == "bands" and form.gaps:
        raise InputError("A series with gaps has no bands. Fill the gaps, or choose other parts.")
    return replace(
        form, parts="windows" if parts == "both" and groups < 2 else parts, windows=windows
    )


def layout_of(
    series: Sequence[Array],
    form: SeriesForm,
    parts: Parts,
    windows: int | None,
    groups: Mapping[str, Sequence[str | int]],
    fill: Fill,
) -> Layout:
    shape = len(series[0]), max(x.shape[1] for x in series)
    check_fits(f"{len(series):,} series", 24.0 * len(series) * shape[0] * shape[1], "Use fewer.")
    if any(np.isinf(x).any() for x in series):
        raise InputError("The series hold an infinite value. Make it NaN, which is a gap.")
    if groups and parts not in ("channels", "both"):
        raise InputError("groups join channels, so they need parts=channels or parts=both.")
    owners = grouped(channel_names(form, shape[0]), groups)
    form = replace(form, groups=tuple(owners), gaps=any(np.isnan(x).any() for x in series))
    # float32 has steps of 128 seconds at a Unix time.
    dtype = "float32" if form.dtype == "float32" and parts != "bands" else "float64"
    baseline = "zeros" if fill == "zero" else fill
    form = _with_parts(series, form, parts, windows)
    return Layout("series", shape, baseline=baseline, dtype=dtype, series=form)


def fill_note(layout: Layout) -> str:
    fill = "zero" if layout.baseline == "zeros" else layout.baseline
    return (
        f"A removed part is filled with {_FILLS[fill]} (fill={fill}). Another fill can change the "
        "winner."
    )


def warnings_on(layout: Layout, parts: Parts) -> list[str]:
    """Windows that run across several channels get a warning."""
    if parts != "windows" or layout.shape[0] == 1:
        return []
    return [
        f"Each part is a window across all {layout.shape[0]} channels, so an explainer that blames "
        "the wrong channel loses nothing. The option parts=both scores channels too."
    ]


def batch(
    modality: Series, inputs: Inputs, labels: Ints, fill: Callable[[int], Inputs], draws: int
) -> Batch:
    """`fill(draw)` is what stands in for the inputs' removed parts."""
    owners, rows = modality.owners(inputs), np.arange(len(inputs))[:, None, None]
    masks = owners[:, None] == np.arange(len(modality.components))[:, None, None]
    fill = lru_cache(max(1, _KEPT_VALUES // inputs.size))(fill)

    def render(keep: Bools, draw: int) -> Inputs:
        return np.where(keep[rows, owners] | (owners < 0), inputs, fill(draw))

    steps = np.arange(inputs.shape[2]) < modality.lengths(inputs)[:, None, None]
    return Batch(
        inputs, labels, masks, render, draws=draws, measured=None if steps.all() else steps
    )
