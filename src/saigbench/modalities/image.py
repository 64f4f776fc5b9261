"""Images: (channels, height, width)."""

import math
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from saigbench.core.arrays import Floats, Inputs, Ints
from saigbench.core.catalogue import require
from saigbench.core.problem import Background
from saigbench.modalities.modality import Modality, Panel, Segments

SIDE = 32
_ITERATIONS = 10_000_000


def pooled(maps: Floats, side: int) -> tuple[Floats, Floats]:
    """Sum (N, H, W) into at most side x side cells. -> (N, cells), and their centres in pixels."""
    centres = []
    for axis in (1, 2):
        length = maps.shape[axis]
        edges = np.linspace(0, length, min(side, length) + 1).round().astype(int)
        maps = np.add.reduceat(maps, edges[:-1], axis=axis)
        centres.append((edges[:-1] + edges[1:] - 1) / 2)
    points = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1)
    return maps.reshape(len(maps), -1), points.reshape(-1, 2)


def _transport(surplus: Floats, points: Floats) -> float:
    """Mass that both maps hold need not move, so only the surplus is sent to the deficit."""
    import ot
    from scipy.spatial.distance import cdist

    gives, takes = surplus > 0, surplus < 0
    moved = min(surplus[gives].sum(), -surplus[takes].sum())
    if moved < 1e-12:
        return 0.0
    sources, sinks = (surplus[each] / surplus[each].sum() for each in (gives, takes))
    distances = cdist(points[gives], points[takes])
    cost, log = ot.emd2(sources, sinks, distances, numItermax=_ITERATIONS, log=True)
    if log["warning"]:
        raise ArithmeticError(f"The transport problem was not solved: {log['warning']}")
    return float(cost * moved)


def _quickshift(x: Floats) -> Ints:
    """With the settings of the lime package. (channels, height, width) -> (height, width).

    Those suit 224 px, and would cut 64 px into four segments, so they shrink with the image.
    """
    require("lime", "segments=quickshift")  # That extra brings scikit-image.
    from skimage.segmentation import quickshift

    low, high = min(0, x.min()), max(1, x.max())
    colours = x if len(x) == 3 else x.mean(axis=0, keepdims=True).repeat(3, axis=0)
    image = (colours.transpose(1, 2, 0).astype(float) - low) / (high - low)
    scale = float(np.clip(max(x.shape[1:]) / 224, 0.25, 1))  # The smallest kernel is 1.
    found = quickshift(image, 0.2 * scale, 4 * scale, 200 * scale, rng=42)  # type: ignore[no-untyped-call]
    return np.asarray(found)


def _outline(panel: Panel, colour: str) -> None:
    """One broken line, since a contour per cell takes longer than the rest of a report."""
    if panel.cells is not None:
        upright, level = (np.argwhere(np.diff(panel.cells, axis=axis)) for axis in (1, 0))
        ends = np.concatenate([upright, level]) + 0.5
        starts = ends - np.repeat(np.eye(2), [len(upright), len(level)], axis=0)
        y, x = np.stack([starts, ends, np.nan * ends], axis=1).reshape(-1, 2).T
        panel.axes.plot(x, y, color=colour, linewidth=0.4, scalex=False, scaley=False)


class Image(Modality):
    plural, tasks = "images", "binary, colour, funnybirds, photos"
    eight_bit = True
    default_segments, joint_channels = 8, True

    def segments(self, how: Segments, x: Inputs | None = None) -> Ints:
        if how != "quickshift" or x is None:
            return super().segments(how, x)
        return np.tile(_quickshift(x), (len(x), 1, 1))

    def compact(self, segments: Ints) -> tuple[Ints, tuple[int, ...]]:
        # Channels share their segments, and so do the pixel rows of a band.
        channels, height, width = self.layout.shape
        borders = np.flatnonzero(np.diff(segments[0], axis=0).any(axis=1)) + 1
        band = math.gcd(height, *borders.tolist())
        return segments[:1, ::band, None], (channels, height // band, band, width)

    def model_free(self, name: str, inputs: Floats, background: Background) -> Floats | None:
        if name != "centre":
            return super().model_free(name, inputs, background)
        # A Gaussian whose standard deviation is a quarter of the side.
        down, across = (np.exp(-8 * ((np.arange(n) + 0.5) / n - 0.5) ** 2) for n in self.grid)
        return np.broadcast_to(np.outer(down, across), inputs.shape)

    def distance(self, surplus: Floats, side: int = SIDE) -> Floats:
        cells, points = pooled(surplus, side)
        asked = os.environ.get("OMP_NUM_THREADS", "")
        cores = min((int(asked) if asked.isdigit() else os.cpu_count()) or 1, 8)
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(cores) as pool:
            costs = np.array(list(pool.map(partial(_transport, points=points), cells)), float)
        return np.asarray(costs / math.hypot(*(length - 1 for length in self.grid)))

    def height(self, shown: int) -> float:
        return 1.55

    def draw_input(self, panel: Panel, x: Floats) -> None:
        low, high = min(0, x.min()), max(1, x.max())  # A user's images may be normalised.
        image = (x.transpose(1, 2, 0) - low) / (high - low) if len(x) == 3 else x.mean(axis=0)
        panel.axes.imshow(image, cmap="gray_r", vmin=low, vmax=high, interpolation="nearest")
        _outline(panel, "white")
        panel.axes.set(xticks=[], yticks=[])

    def draw_map(self, panel: Panel, x: Floats, values: Floats, colours: Floats) -> None:
        image = colours.mean(axis=0)
        if panel.cells is not None:  # The photograph shows through faintly, to give the place.
            image[..., :3] *= 0.7 + 0.3 * (x - x.min()).mean(axis=0)[..., None] / (np.ptp(x) or 1)
        panel.axes.imshow(image, interpolation="nearest")
        _outline(panel, "#555555")
        if len(x) == 1 and len(np.unique(x)) == 2:  # A silhouette gets its outline.
            panel.axes.contour(x[0], [x.min() / 2 + x.max() / 2], colors="#555555", linewidths=0.4)
        panel.axes.set(xticks=[], yticks=[])
