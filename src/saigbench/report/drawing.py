"""Drawing inputs and maps to suit their modality."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saigbench.core.arrays import Floats, Ints
from saigbench.core.task import Layout

SIGNED = mpl.colormaps["RdBu_r"]
"""The one scale for signed values: blue is against the class, white nothing, red for it."""
DISTINCT = (
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#D55E00",
    "#0072B2",
    "#999999",
    "#CC79A7",
    "#F0E442",
    "#332288",
    "#44AA99",
)
"""Okabe and Ito's colour-blind-safe palette, and two of Tol's."""
MOST_BARS = 12
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.edgecolor": "#bbbbbb",
    "text.parse_math": False,  # A $ in a user's name is a dollar sign.
    "pdf.fonttype": 42,
}
Arguments = ParamSpec("Arguments")


def styled(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):
            return draw(*arguments, **options)

    return in_style


def encoded(figure: Figure, kind: str, dpi: int = 130) -> bytes:
    content = io.BytesIO()
    # A glyph that the font lacks shows as a box, which needs no warning besides.
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure.savefig(content, format=kind, dpi=dpi)
    return content.getvalue()


def short(text: str, most: int = 26) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) + 1 :]}"


def _bare(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])


def _lines(axes: Axes, series: Floats, limits: Floats) -> None:
    """Each channel in a lane of its own, scaled as it is in `limits`."""
    low, high = limits.min(axis=1, keepdims=True), limits.max(axis=1, keepdims=True)
    scaled = 0.08 + 0.84 * (series - low) / np.where(high > low, high - low, 1)
    axes.plot((scaled + np.arange(len(series))[::-1, None]).T, color="#111111", linewidth=0.7)
    axes.set(xlim=(-0.5, series.shape[1] - 0.5), ylim=(0, len(series)))
    _bare(axes)


def bars(
    axes: Axes, layout: Layout, values: Floats, columns: Ints, colours: Any, names: bool
) -> None:
    axes.barh(
        range(len(columns)), values[columns], color=colours, edgecolor="#777777", linewidth=0.3
    )
    axes.axvline(0, color="#777777", linewidth=0.5)
    labels = [short(layout.columns[column], 22) if names else "" for column in columns]
    axes.set_yticks(range(len(columns)), labels, fontsize=7)
    axes.set(xticks=[], ylim=(len(columns) - 0.4, -0.6))
    axes.tick_params(length=0)


def draw_input(
    axes: Axes,
    layout: Layout,
    x: Floats,
    columns: Ints,
    names: bool = True,
    limits: Floats | None = None,
) -> None:
    if layout.modality == "table":
        # Columns have their own units, so the values are written out too.
        reference = x if limits is None else limits
        peak = np.abs(reference).max() or 1
        bars(axes, layout, x / peak, columns, "#cccccc", names)
        for row, column in enumerate(columns):
            axes.text(1.4, row, f"{x[column]:.3g}", ha="right", va="center", fontsize=6.5)
        axes.set_xlim(min(0, reference.min() / peak), 1.45)
    elif layout.modality == "series":
        _lines(axes, x, x if limits is None else limits)
    else:
        image = x.transpose(1, 2, 0).clip(0, 1) if len(x) == 3 else x.mean(axis=0)
        axes.imshow(
            image,
            cmap="gray_r",
            vmin=min(0, x.min()),
            vmax=max(1, x.max()),
            interpolation="nearest",
        )
        _bare(axes)


def shade(
    axes: Axes, layout: Layout, x: Floats, colours: Floats, limits: Floats | None = None
) -> None:
    """Colours (channels, *extent, 4) over an image's outline, or behind a series."""
    if layout.modality == "series":
        extent = (-0.5, x.shape[1] - 0.5, 0, len(x))
        axes.imshow(colours, extent=extent, aspect="auto", interpolation="nearest")
        _lines(axes, x, x if limits is None else limits)
        return
    axes.imshow(colours[0], interpolation="nearest")
    if len(x) == 1 and len(np.unique(x)) == 2:
        axes.contour(x[0], [x.min() / 2 + x.max() / 2], colors="#555555", linewidths=0.4)
    _bare(axes)


def draw_signed(
    axes: Axes, layout: Layout, x: Floats, values: Floats, columns: Ints, names: bool
) -> None:
    """Each map is scaled by its own peak; for images and series, by its 99.5th percentile."""
    size = np.abs(values)
    peak = (layout.modality != "table" and np.percentile(size, 99.5)) or size.max() or 1
    colours = SIGNED(0.5 + 0.45 * np.clip(values / peak, -1, 1))
    if layout.modality == "table":
        bars(axes, layout, values / peak, columns, colours[columns], names)
        axes.set_xlim(-1.05, 1.05)
    else:
        shade(axes, layout, x, colours)
