"""The style that all figures share."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

from saigbench.core.arrays import Floats
from saigbench.modalities.modality import Modality, Panel
from saigbench.record import Manifest
from saigbench.report.words import TUNING

MARK = "Drawn by saigbench"
"""In each picture's metadata, so that it can be told from a file of the user's."""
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
_FONTS = ("DejaVu Sans", "Noto Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")
"""matplotlib takes each letter from the first that has it."""


@contextmanager
def styled() -> Iterator[None]:
    """Also a decorator, for a function that draws."""
    installed = [name for name in _FONTS if name in font_manager.get_font_names()]
    with mpl.rc_context(_STYLE | {"font.family": installed}), warnings.catch_warnings():
        # There would be one warning per letter, and the box that is drawn says as much.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@styled()
def encoded(figure: Figure, kind: str, dpi: int = 130) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=dpi, metadata={"Creator": MARK})
    return content.getvalue()


def blank(size: tuple[float, float], manifest: Manifest) -> Figure:
    """A figure for scores, which says so if they are of a tuning split."""
    figure = Figure(size, layout="constrained")
    if manifest.suite and manifest.suite.split == "tune":
        figure.suptitle(TUNING, fontsize=8.5, weight="bold")
    return figure


def lines(texts: Iterable[str]) -> int:
    """Of the longest."""
    return max((text.count("\n") + 1 for text in texts), default=1)


def inches(texts: Iterable[str], points: float) -> float:
    """The width of the widest line."""
    font, measure = (
        font_manager.FontProperties(size=points),
        text_to_path.get_text_width_height_descent,
    )
    widths = (measure(line, font, False)[0] for text in texts for line in text.splitlines())
    return max(widths, default=0) / 70  # Not 72: on a screen, letters are a little wider.


def draw_signed(modality: Modality, panel: Panel, x: Floats, values: Floats) -> None:
    """Each map is scaled by its own peak."""
    scaled = np.clip(values / modality.peak(values), -1, 1)
    modality.draw_map(panel, x, scaled, SIGNED(0.5 + 0.45 * scaled))
