"""From polygons to pixels and rays, for a whole batch at once."""

from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Polygons:
    """The same P polygons in each of N inputs, from the bottom layer to the top."""

    points: Floats
    """Complex (N, V): all vertices, polygon after polygon."""
    polygon: Ints
    """(V,): the polygon of each vertex."""
    owner: Ints
    """(P,): the part of each polygon."""

    @property
    def following(self) -> Ints:
        """(V,): the vertex at the other end of each edge."""
        after = np.arange(1, len(self.polygon) + 1)
        last = np.append(self.polygon[1:] != self.polygon[:-1], True)
        after[last] = np.searchsorted(self.polygon, self.polygon[last])
        return after


def _crossings(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """For edges that cross the lines first..stop, each (edge, line) pair."""
    counts = stop - first
    edge = np.repeat(np.arange(len(counts)), counts)
    return edge, np.arange(len(edge)) - (np.cumsum(counts) - stop)[edge]


def cover(polygons: Polygons, size: int) -> Ints:
    """Bit p of a pixel says whether polygon p holds its centre. -> uint16 (N, size, size)."""
    count, vertices = polygons.points.shape
    x = (polygons.points.real + 1) * size / 2 - 0.5
    y = (1 - polygons.points.imag) * size / 2 - 0.5
    x0, y0, x1, y1 = (a.ravel() for a in (x, y, x[:, polygons.following], y[:, polygons.following]))
    first, stop = (np.ceil(f(y0, y1)).clip(0, size).astype(int) for f in (np.minimum, np.maximum))
    edge, row = _crossings(first, stop)
    at = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    column = np.ceil(at).clip(0, size).astype(int)
    # Each crossing flips its polygon's bit from there to the end of the row. Columns come first
    # in memory, so that the flips spread with one wide operation per column.
    flips = np.zeros((size + 1, count * size), np.uint16)
    bits = np.tile((1 << polygons.polygon).astype(np.uint16), count)
    np.bitwise_xor.at(flips.ravel(), (column * count + edge // vertices) * size + row, bits[edge])
    for each in range(1, size):
        flips[each] ^= flips[each - 1]
    return np.ascontiguousarray(flips[:size].T).reshape(count, size, size)


def reach(polygons: Polygons, parts: int, rays: int) -> Floats:
    """How far each part extends from the origin along each ray. -> float32 (N, K, rays).

    Ray 0 points down and forwards, between the parts, and the rays go anticlockwise.
    """
    count = len(polygons.points)
    turned = polygons.points * np.exp(1j * np.radians(55))
    position = np.angle(turned) * rays / (2 * np.pi)
    a, b = position.ravel(), position[:, polygons.following].ravel()
    low, high = np.minimum(a, b), np.maximum(a, b)
    wraps = high - low > rays / 2
    first = np.ceil(np.where(wraps, high, low)).astype(int)
    stop = np.ceil(np.where(wraps, low, high)).astype(int) + rays * wraps
    edge, ray = _crossings(first, stop)
    ray %= rays
    start, along = turned.ravel(), (turned[:, polygons.following] - turned).ravel()
    angles = np.arange(rays) * 2 * np.pi / rays
    slant = np.cos(angles)[ray] * along.imag[edge] - np.sin(angles)[ray] * along.real[edge]
    distance = (start.real * along.imag - start.imag * along.real)[edge] / slant
    line = (np.arange(count)[:, None] * parts + polygons.owner[polygons.polygon]).ravel()
    furthest = np.zeros(count * parts * rays, np.float32)
    np.maximum.at(furthest, line[edge] * rays + ray, distance.astype(np.float32))
    return furthest.reshape(count, parts, rays)
