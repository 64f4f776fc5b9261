"""A FunnyBirds folder as a task."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.options import labelled
from saigbench.core.task import Batch, Examples, Split, Task
from saigbench.tasks import contour
from saigbench.tasks.birds.rules import fitting
from saigbench.tasks.birds.series import Length, Outline
from saigbench.tasks.epochs import shuffled
from saigbench.tasks.funnybirds import views
from saigbench.tasks.funnybirds.folder import PARTS, SIDE, Folder
from saigbench.tasks.funnybirds.part_map import BODY, OBJECT

_ALL = np.ones(len(PARTS), bool)


class FunnyBirds(Task):
    components = PARTS
    class_parts: Ints

    def __init__(
        self,
        *,
        path: Path,
        view: Literal["colour", "binary", "series"] = "colour",
        length: Length = 256,
        unmeasured: Literal["zero", "ignore"] = "zero",
        outline: Outline = "rays",
    ) -> None:
        """With unmeasured="ignore", map metrics leave out the body and the background objects."""
        if outline == "traced" and view != "series":
            raise InputError("outline says how a series is made: add view='series'.")
        self._folder, self._ignore = Folder(path), unmeasured == "ignore"
        self.class_parts = self._folder.class_parts
        self.classes = tuple(map(str, range(len(self.class_parts))))
        self._scene: views.Scene = views.ColourScene if view == "colour" else views.BinaryScene
        self.layout = Layout("image", (3 if view == "colour" else 1, SIDE, SIDE))
        if view == "series":
            scene = views.TracedScene if outline == "traced" else views.SeriesScene
            self._scene = partial(scene, length=length)
            self.layout = Layout("series", (1, length))
        chosen = {"view": view, "length": length, "unmeasured": unmeasured, "outline": outline}
        self.options = chosen | {"files": self._folder.checked_key(training_maps=view != "colour")}
        defaults = ("colour", 256, "zero", "rays")
        self.name = labelled("funnybirds", {k: v for k, v in chosen.items() if v not in defaults})
        counted = "left out of the map metrics" if self._ignore else "counted as 0"
        self.notes = (
            f"The body and background objects have no measured truth, and are {counted}.",
        )
        if outline == "traced":
            self.notes += (contour.NOTE,)
        if view != "colour" and (merged := self._merged_classes()):
            self.notes += (
                f"{merged} classes differ from another only in colour, which this view lacks.",
            )

    def _merged_classes(self) -> int:
        outlines = self._folder.outlines
        shapes = Counter(
            tuple(outlines[p][v] for p, v in enumerate(row)) for row in self.class_parts
        )
        return sum(count for count in shapes.values() if count > 1)

    def available(self, split: Split) -> int:
        return len(self._folder.listings[split].labels)

    def _order(self, split: Split) -> Ints:
        """The folder lists scenes class by class. We take one of each class in turn, so that the
        first hundred are not all of ten classes."""
        labels = self._folder.listings[split].labels
        by_class = np.argsort(labels, kind="stable")
        turn = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
        return by_class[np.argsort(turn, kind="stable")]

    def _posterior(self, split: Split, rows: Ints, keep: Bools) -> Floats:
        listing = self._folder.listings[split]
        return fitting(self.class_parts, listing.labels[rows], keep & listing.present[rows])

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        rows = self._order(split)[start : start + count]
        scenes = [self._scene(self._folder, split, int(row)) for row in rows]

        def render(keep: Bools, draw: int) -> Floats:
            if split == "train" and not keep.all():
                raise InputError(
                    "FunnyBirds has removals of its test images only. Use split='test'."
                )
            return np.stack([scene.render(kept) for scene, kept in zip(scenes, keep, strict=True)])

        owners = np.stack([scene.owners() for scene in scenes])
        return Batch(
            np.stack([scene.render(_ALL) for scene in scenes]),
            self._folder.listings[split].labels[rows].astype(np.int64),
            np.stack([owners == part for part in range(len(PARTS))], axis=1),
            render,
            posterior=partial(self._posterior, split, rows),
            measured=~np.isin(owners, (BODY, OBJECT)) if self._ignore else None,
            scenery=lambda index: scenes[index].scenery(),
        )

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        """The training images already lack parts. Without `removals`, only whole birds are used."""
        whole = self._folder.listings["train"].present.all(axis=1)
        pool = np.flatnonzero(whole | removals | ~whole.any())
        rows = pool[shuffled(len(pool), start, count, seed)]
        inputs = np.stack(
            [self._scene(self._folder, "train", int(row)).render(_ALL) for row in rows]
        )
        return Examples(inputs, self._posterior("train", rows, _ALL).astype(np.float32))
