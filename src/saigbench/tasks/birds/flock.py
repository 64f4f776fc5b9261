"""What all bird tasks share: drawing and posing birds, their labels and their posterior."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.scenery import Scenery
from saigbench.core.seeds import uniform_rows
from saigbench.core.task import Batch, Examples, Split, Training, training_keep
from saigbench.tasks.birds import rules
from saigbench.tasks.birds.anatomy import ANATOMY, DISTRACTOR, FIVE_EACH, MARKER, PARTS
from saigbench.tasks.birds.geometry import Polygons
from saigbench.tasks.secret import CLASSES, SecretRule, SecretTask

Strength = Annotated[float, Field(ge=0, le=1)]
DEFAULT_STRENGTH = 0.9
DISTRACTORS = ("distractor-1", "distractor-2", "distractor-3")
_LAYERS = (DISTRACTORS[0], "tail", "feet", "beak", "body", "wings", "eye", "marker")
_PER_BIRD, _PER_PART = 12, 10


@dataclass(frozen=True)
class Flock:
    """N birds, before any view of them is taken."""

    breeds: Ints
    """(N,): rows of the rule's table. A secret rule has none."""
    labels: Ints
    variants: Ints
    """(N, K)."""
    polygons: Polygons
    """Turned and scaled, with the origin still inside the torso."""
    shift: Floats
    """Complex (N,): where an image puts the origin."""
    sky: Floats
    """(N, 4) uniform numbers for the view's use."""
    traits: Floats
    """(N, K, 4) uniform numbers for the view's use."""
    more: Callable[[int], Floats]
    """width -> (N, width) further uniform numbers."""
    split: Split


@dataclass(frozen=True)
class View:
    render: Callable[[Bools], Floats]
    masks: Callable[[], Bools]
    """Called only for evaluation: training has no use for masks."""


class BirdTask(SecretTask):
    def __init__(
        self,
        rule: rules.Rule,
        strength: float,
        rule_seed: int,
        distractors: bool = False,
        fixed_body: bool = False,
    ) -> None:
        if rule != "shortcut" and strength != DEFAULT_STRENGTH:
            raise InputError("strength belongs to the marker: add rule='shortcut'.")
        if rule == "secret":
            self.secret, self.classes = SecretRule(rule_seed), CLASSES
        elif rule_seed:
            raise InputError("rule_seed draws a secret rule: add rule='secret'.")
        else:
            self._shown, self._labels = rules.breeds(rule)
            self.classes = tuple(str(number) for number in np.unique(self._labels))
        self._five_each = rule in ("roaming", "secret")
        self.class_parts = None if self._five_each else self._shown
        self.training = Training(
            needs_every_cue=rule in ("pair", "roaming"), graded=rule == "secret"
        )
        self._strength = strength
        self._parts = ANATOMY | (FIVE_EACH if self._five_each else {})
        # A class average would score by ranking distractors last, which these rules are to prevent.
        if distractors and not self._five_each:
            self._parts |= dict.fromkeys(DISTRACTORS, DISTRACTOR)
        if rule == "shortcut":
            self._parts["marker"] = MARKER
        self.components = tuple(name for name in self._parts if name != "body" or not fixed_body)

    @abstractmethod
    def _view(self, flock: Flock) -> View:
        """Of all that is drawn, a fixed body included."""

    def _removable_view(self, flock: Flock) -> View:
        view, body = self._view(flock), len(PARTS)
        if "body" in self.components:
            return view
        return View(
            lambda keep: view.render(np.insert(keep, body, True, axis=1)),
            lambda: np.delete(view.masks(), body, axis=1),
        )

    def _flock(self, start: int, count: int, seed: int, split: Split) -> Flock:
        width = _PER_BIRD + _PER_PART * len(self._parts)
        uniforms = uniform_rows(start, count, width, "birds", split, seed)
        pick, honest, lie, size, tilt, right, up = uniforms[:, :7].T
        own = uniforms[:, _PER_BIRD:].reshape(count, -1, _PER_PART)
        choices = [len(part.variants) for part in self._parts.values()]
        variants = (own[:, :, 0] * choices).astype(np.int64)
        if self.secret:
            breeds, labels = np.empty(0, np.int64), self.secret.labels(variants[:, : len(PARTS)])
        else:
            breeds = (pick * len(self._labels)).astype(np.int64)
            labels, shown = self._labels[breeds], self._shown[breeds]
            if self._five_each:
                shown = rules.roaming_variants(shown, own[:, : len(PARTS), 0])
            variants[:, : len(PARTS)] = shown
        if "marker" in self._parts:
            variants[:, -1] = np.where(honest < self._strength, labels, lie * len(self.classes))
        pose = (0.88 + 0.14 * size) * np.exp(1j * np.radians(20) * (tilt - 0.5))
        shift = 0.12 * (right - 0.5 + 1j * (up - 0.5)) - 0.04j
        polygons = self._polygons(variants, own[:, :, 1:6] - 0.5, pose)
        sky, traits = uniforms[:, 8:12], own[:, :, 6:]

        def more(width: int) -> Floats:
            return uniform_rows(start, count, width, "more of birds", split, seed)

        return Flock(breeds, labels, variants, polygons, shift, sky, traits, more, split)

    def _polygons(self, variants: Ints, jitter: Floats, pose: Floats) -> Polygons:
        outlines, owners = [], []
        for name in (*_LAYERS, *DISTRACTORS[1:]):
            if name not in self._parts:
                continue
            index, part = list(self._parts).index(name), self._parts[name]
            wide, tall, turn, right, up = jitter[:, index].T[:, :, None]
            loose = name in DISTRACTORS
            stretch, swing = (0.6, 2 * np.pi) if loose else (0.14, np.radians(8))
            anchor = 1.7 * (right + 1j * up) if loose else complex(*part.anchor)
            rotation = np.exp(1j * swing * turn)
            for polygon in part.polygons:
                x, y = polygon[variants[:, index]].transpose(2, 0, 1)
                shaped = x * (1 + stretch * wide) + 1j * (y * (1 + stretch * tall))
                outlines.append(anchor + shaped * rotation)
                owners.append(index)
        sizes = [outline.shape[1] for outline in outlines]
        points = np.concatenate(outlines, axis=1) * pose[:, None]
        return Polygons(points, np.repeat(np.arange(len(sizes)), sizes), np.array(owners))

    def _posterior(self, flock: Flock, keep: Bools) -> Floats:
        if self.secret:
            return self.secret.posterior(flock.variants[:, : len(PARTS)], keep[:, : len(PARTS)])
        fitting = rules.fitting(self._shown, flock.breeds, keep[:, : len(PARTS)])
        odds: Floats = fitting @ np.eye(len(self.classes))[self._labels]
        if "marker" not in self._parts:
            return odds
        return rules.with_marker(odds, flock.variants[:, -1], keep[:, -1], self._strength)

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        flock = self._flock(start, count, seed, split)
        view = self._removable_view(flock)
        masks, order = view.masks(), np.arange(len(self.components))
        objects = [self.components.index(name) for name in DISTRACTORS if name in self._parts]

        def scenery(index: int) -> Scenery:
            alone = self._removable_view(self._flock(start + index, 1, seed, split))
            return Scenery(
                [[mask] for mask in masks[index, : len(PARTS)]],
                list(masks[index, objects]),
                lambda number: alone.render(order[None] != objects[number])[0],
            )

        return Batch(
            view.render(np.ones((count, len(order)), bool)),
            flock.labels,
            masks,
            lambda keep, draw: view.render(keep),
            posterior=lambda keep: self._posterior(flock, keep),
            scenery=scenery,
        )

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        flock = self._flock(start, count, seed, "train")
        keep = training_keep(start, count, len(self.components), seed, removals)
        targets = self._posterior(flock, keep).astype(np.float32)
        return Examples(self._removable_view(flock).render(keep), targets)
