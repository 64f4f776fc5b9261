"""Cutting images into cells, and filling the cells that are removed."""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.ndimage import gaussian_filter

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.seeds import uniform_rows

Cells = Annotated[int, Field(ge=2, le=64)]
Fill = Literal["mean", "blur"]
Renderer = Callable[[Bools, int], Floats]


def names(cells: int) -> tuple[str, ...]:
    return tuple(f"cell {number + 1}" for number in range(cells))


def _grid(cells: int, height: int, width: int) -> Ints:
    """Boxes of about equal area, in reading order. -> (K, 2, 2): first and last + 1, of y and x."""
    rows = min(cells, max(1, round(math.sqrt(cells * height / width))))
    before = np.arange(rows + 1) * cells // rows
    boxes = []
    for first, last in pairwise(before):
        top, bottom, across = first * height // cells, last * height // cells, last - first
        boxes += [
            [(top, each * width // across), (bottom, (each + 1) * width // across)]
            for each in range(across)
        ]
    grid = np.array(boxes)
    if (grid[:, 0] == grid[:, 1]).any():
        raise InputError(f"An image of {height} × {width} is too small for {cells} cells.")
    return grid


def voronoi(uniforms: Floats, height: int, width: int) -> Ints:
    """Each pixel's cell: that of the nearest of K sites, one anywhere in each box of a grid.

    (N, K, 2) -> uint8 (N, height, width). No cell is empty, since each site has a pixel to itself.
    """
    first, beyond = _grid(uniforms.shape[1], height, width).transpose(1, 0, 2)
    owners = np.empty((len(uniforms), height, width), np.uint8)
    for owner, sites in zip(owners, first + (uniforms * (beyond - first)).astype(int), strict=True):
        down, across = (
            np.square(np.arange(length)[:, None] - site).astype(np.int32)
            for length, site in zip((height, width), sites.T, strict=True)
        )
        owner[:] = (down[:, None] + across).argmin(axis=2)
    return owners


def mean_colour(images: Floats) -> Floats:
    """(N, C, H, W) -> (C,)."""
    return np.asarray(images.mean(axis=(0, 2, 3), dtype=np.float64))


def cut(
    images: Floats, colour: Floats, cells: int, fill: Fill, start: int, *seed: object
) -> tuple[Bools, Renderer]:
    """The masks (N, K, 1, H, W) and the renderer of a `Batch`, for images (N, C, H, W).

    The images are inputs start..start + N, and each has cells of its own. `colour` (C,) is
    what fill="mean" writes.
    """
    count, _, height, width = images.shape
    uniforms = uniform_rows(start, count, 2 * cells, "cells", *seed).reshape(count, cells, 2)
    owners = voronoi(uniforms, height, width)[:, None]

    @cache
    def behind() -> Floats:
        if fill == "mean":
            return colour.astype(images.dtype)[:, None, None]
        # Half a cell's width: the local colour stays, and no shape within the cell does.
        radius = math.sqrt(height * width / cells) / 2
        return np.asarray(gaussian_filter(images, radius, axes=(2, 3), truncate=3))

    def render(keep: Bools, draw: int = 0) -> Floats:
        kept = np.stack([flags.take(owner) for flags, owner in zip(keep, owners, strict=True)])
        return np.where(kept, images, behind())

    return owners[:, None] == np.arange(cells, dtype=np.uint8)[:, None, None, None], render
