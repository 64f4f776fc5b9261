"""The outlines of a bird's parts.

The bird faces right in the square [-1, 1]², y upwards, with the origin inside its torso. Each part
keeps to its own range of angles around the origin, so that none hides another from the series.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from saigbench.core.arrays import Floats

PARTS = ("beak", "eye", "feet", "tail", "wings")


@dataclass(frozen=True)
class Part:
    anchor: tuple[float, float]
    """Where the part joins the bird. Its outlines are relative to this point."""
    variants: list[list[Floats]]
    """Per variant, the same number of polygons, each (vertices, 2)."""

    @cached_property
    def polygons(self) -> list[Floats]:
        """Per polygon, (variants, vertices, 2). Short outlines repeat their last vertex."""
        stacked = []
        for outlines in zip(*self.variants, strict=True):
            longest = max(map(len, outlines))
            padded = [np.pad(each, ((0, longest - len(each)), (0, 0)), "edge") for each in outlines]
            stacked.append(np.stack(padded))
        return stacked


def _outline(*hundredths: float) -> Floats:
    return np.asarray(np.reshape(hundredths, (-1, 2)) / 100)


def _ellipse(x: float, y: float, across: float, up: float, vertices: int = 12) -> Floats:
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return np.asarray(
        np.stack([x + across * np.cos(angles), y + up * np.sin(angles)], axis=1) / 100
    )


def _turned(outline: Floats, degrees: float, shift: ArrayLike = (0, 0)) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    moved: Floats = outline @ np.array([[cos, sin], [-sin, cos]]) + np.asarray(shift) / 100
    return moved


# fmt: off
_BODY = _outline(
    -38, 2, -30, 11, -16, 17, 0, 19, 13, 19, 21, 23, 24, 32, 30, 39, 38, 41, 46, 38, 51, 31, 51, 23,
    46, 15, 40, 8, 36, -3, 28, -14, 16, -21, 0, -24, -15, -21, -28, -13, -37, -5,
)
_BEAKS = [
    _outline(-4, 7, 16, -1, -4, -8),  # short cone
    _outline(-4, 5, 36, 1, 36, -2, -4, -5),  # long and thin
    _outline(-4, 7, 12, 8, 22, 2, 25, -8, 21, -20, 16, -9, 9, -6, -4, -7),  # hooked
    _outline(-4, 6, 25, 16, 23, 10, 7, 0, 24, -9, 23, -14, -4, -7),  # open
]
_EYES = [
    [_ellipse(0, 3, 8, 8), _ellipse(2, 4, 3.5, 3.5, 6)],  # round
    [_ellipse(2, 10, 6, 16), _ellipse(3, 15, 3, 5, 6)],  # tall
    [  # under a wide brow
        _outline(-6, -4, -8, 5, -16, 17, 0, 12, 16, 17, 8, 5, 6, -4), _ellipse(1, 5, 3.5, 3.5, 6),
    ],
]
_LEGS = [
    _outline(-3, 4, 3, 4, 3, -14, 12, -17, 12, -22, -7, -22, -7, -17, -3, -14),  # short
    _outline(-3, 4, 3, 4, 2, -44, 11, -47, 11, -52, -6, -52, -2, -44),  # stilts
    _outline(-3, 4, 3, 4, 3, -19, 13, -37, -11, -37, -3, -19),  # webbed
    _outline(-5, 4, 5, 4, -8, -16, 1, -30, -3, -37, -16, -37, -7, -31, -16, -16),  # bent
]
_TAILS = [
    _outline(5, 5, -14, 8, -52, 0, -14, -8, 5, -5),  # pointed
    _outline(5, 5, -12, 6, -47, 17, -24, 0, -47, -17, -12, -6, 5, -5),  # forked
    _outline(5, 4, -8, 6, -27, 17, -34, 9, -36, 0, -34, -9, -27, -17, -8, -6, 5, -4),  # fan
]
_WINGS = [
    _outline(13, -6, 14, 14, 6, 38, -14, 68, -10, 36, -14, 10, -10, -6),  # pointed
    _outline(11, -6, 16, 12, 15, 30, 6, 42, -6, 44, -16, 36, -18, 18, -11, -6),  # rounded
    _outline(  # fingered
        11, -6, 15, 20, 13, 60, 4, 38, -5, 62, -7, 36, -22, 53, -15, 22, -11, -6,
    ),
]
_UPTURNED_BEAK = _outline(-4, 6, 12, 6, 22, 22, 28, 20, 22, 0, 10, -6, -4, -7)
_LEANING_EYES = [
    [_turned(_ellipse(0, 10, 6, 16), lean), _turned(_ellipse(1, 15, 3, 5, 6), lean)]
    for lean in (-45, 40)
]
_STRIDING_LEG = _outline(-4, 4, 4, 4, 17, -28, 26, -30, 25, -36, 11, -35, -3, -8)
_CLUTTER = [
    _ellipse(0, 0, 9, 9),
    _outline(-8, -8, 8, -8, 8, 8, -8, 8),
    _outline(-10, -7, 10, -7, 0, 11),
    _outline(-13, -4, 13, -4, 13, 4, -13, 4),
]
# fmt: on


def _tag(number: int) -> Floats:
    """A fan in front of the bird, whose four blades spell a number in base 3 by their length."""
    lengths = 0.58 + 0.13 * np.array([number // 3**place % 3 for place in range(4)])
    edges = np.radians(np.linspace(-50, -8, 5))
    angles = np.concatenate([edges[:1], np.repeat(edges, 2)[1:-1], edges[-1:]])
    radii = np.concatenate([[0.48], np.repeat(lengths, 2), [0.48]])
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)


def _feet(leg: Floats) -> list[Floats]:
    return [_turned(leg, -6, (-12, 0)), _turned(leg, 6, (11, 0))]


ANATOMY = {
    "beak": Part((0.50, 0.26), [[beak] for beak in _BEAKS]),
    "eye": Part((0.36, 0.40), _EYES),
    "feet": Part((-0.02, -0.21), [_feet(leg) for leg in _LEGS]),
    "tail": Part(
        (-0.33, -0.01), [[_turned(tail, tilt)] for tilt in (-20, 8, 36) for tail in _TAILS]
    ),
    "wings": Part(
        (-0.04, 0.12),
        [
            [_turned(0.9 * wing, far, (2, 2)), _turned(wing, near)]
            for far, near in ((12, 16), (-8, 28))
            for wing in _WINGS
        ],
    ),
    "body": Part((0.0, 0.0), [[_BODY]]),
}


def _five(name: str, order: tuple[int, ...], *more: list[Floats]) -> Part:
    variants = [*ANATOMY[name].variants, *more]
    return Part(ANATOMY[name].anchor, [variants[each] for each in order])


# Five variants of each part, for `roaming` and `secret`. Under `roaming` the first two decide the
# class. They are on average about as large, and as far from the mean bird, as the other three.
FIVE_EACH = {
    "beak": _five("beak", (1, 2, 0, 3, 4), [_UPTURNED_BEAK]),
    "eye": _five("eye", (1, 2, 0, 3, 4), *_LEANING_EYES),
    "feet": _five("feet", (2, 3, 0, 1, 4), _feet(_STRIDING_LEG)),
    "tail": _five("tail", (2, 4, 0, 6, 8)),
    "wings": _five("wings", (3, 4, 0, 1, 2)),
}
MARKER = Part((0.0, 0.0), [[_tag(number)] for number in range(50)])
DISTRACTOR = Part((0.0, 0.0), [[shape] for shape in _CLUTTER])
