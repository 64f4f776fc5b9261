"""A folder of photographs as a task. Its parts are cells that cut through the picture."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Ints
from saigbench.core.layout import Layout
from saigbench.core.options import changed, labelled
from saigbench.core.seeds import uniform_rows
from saigbench.core.task import Batch, Examples, Removal, Split, Task, Training, lose_some
from saigbench.tasks.epochs import shuffled
from saigbench.tasks.photos import cells as cutting
from saigbench.tasks.photos import folder

_COLOUR_PHOTOS, _COLOUR_SIZE = 256, 32
_MEANING = (
    "On photographs, a cell's ground truth is how far this model's output falls when the cell is "
    "{}. A cell is no object, a filled cell is no absence, and evidence that several cells repeat "
    "gives each of them a small effect."
)


class Photos(Task):
    training = Training("resnet18", pretrained=True)

    def __init__(
        self,
        *,
        path: Path,
        size: Annotated[int, Field(ge=32, le=512)] = 112,
        cells: cutting.Cells = 16,
        fill: cutting.Fill = "mean",
        split_seed: int = 0,
    ) -> None:
        self._album, self._fill = folder.of_classes(path, split_seed), fill
        self.removal = Removal(paint=fill)
        self.classes, self.components = self._album.classes, cutting.names(cells)
        self.layout = Layout("image", (3, size, size), baseline="mean")
        # One colour for the whole folder. An image's own mean would tell the net what was removed.
        some = np.arange(min(_COLOUR_PHOTOS, self.available("train")))
        self._colour = cutting.mean_colour(self._album.read("train", some, _COLOUR_SIZE))
        chosen = {"size": size, "cells": cells, "fill": fill, "split_seed": split_seed}
        self.options = chosen | {"content": self._album.key()}
        self.name = labelled(path.expanduser().resolve().name, changed(Photos, chosen))
        self.notes = (_MEANING.format("blurred" if fill == "blur" else "filled with one colour"),)
        self.warnings = self._album.warnings

    def available(self, split: Split) -> int:
        return len(self._album.splits[split])

    def _batch(self, rows: Ints, start: int, seed: int, split: Split) -> Batch:
        images = self._album.read(split, rows, self.layout.shape[-1])
        cells = len(self.components)
        masks, render = cutting.cut(images, self._colour, cells, self._fill, start, split, seed)
        return Batch(images, self._album.labels(split, rows), masks, render)

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        return self._batch(np.arange(start, start + count), start, seed, split)

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        """Half the images lose cells, and most of those only a few: the truth removes one, and an
        image that has lost nearly all teaches little."""
        rows, cells = shuffled(self.available("train"), start, count, seed), len(self.components)
        targets = np.eye(len(self.classes), dtype=np.float32)[self._album.labels("train", rows)]
        if not removals:
            return Examples(self._album.read("train", rows, self.layout.shape[-1]), targets)
        uniforms = uniform_rows(start, count, cells + 2, "removals", seed)
        uniforms[:, 1] **= 3
        keep = (uniforms[:, :1] < 0.5) | lose_some(uniforms[:, 1:], cells - 1)
        return Examples(self._batch(rows, start, seed, "train").render(keep), targets)
