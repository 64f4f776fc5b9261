"""Images, from an array or from files. A removal fills one cell with the mean colour."""

from collections.abc import Callable, Sequence
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError, describe
from saigbench.core.layout import Layout
from saigbench.core.memory import check_fits
from saigbench.core.seeds import digest
from saigbench.core.task import Batch, Removal, Split
from saigbench.reviewing import data
from saigbench.reviewing.rows import Given, Rows
from saigbench.run.plan.presets import PRESETS
from saigbench.tasks.photos import cells, reading

_CELLS = 16
_AS_THEY_ARE = (
    "The model was given the files' RGB values, from 0 to 1. If it was trained on others, such as "
    "normalised ones, these scores are wrong: give that step as preprocess=."
)


def _files(given: object) -> list[Path]:
    """The images that a folder holds or a list names. There are none in anything else."""
    if isinstance(given, str | PathLike):
        folder = Path(given).expanduser()
        hidden = (".", "__MACOSX")
        return [
            path
            for path in (sorted(folder.rglob("*")) if folder.is_dir() else ())
            if path.suffix.lower() in reading.SUFFIXES
            and not any(part.startswith(hidden) for part in path.relative_to(folder).parts)
        ]
    listed = given if isinstance(given, list | tuple) else ()
    named = (
        isinstance(n, str | Path) and str(n).lower().endswith(reading.SUFFIXES) for n in listed
    )
    return [Path(each).expanduser() for each in listed] if all(named) else []


def _names(paths: Sequence[Path]) -> list[str]:
    """Each one's path below the folder that holds them all."""
    folder = commonpath([path.absolute().parent for path in paths])
    return [path.absolute().relative_to(folder).as_posix() for path in paths]


def _pixels(path: Path, preprocess: Callable[..., Any] | None) -> Floats:
    image = reading.upright(path)
    if preprocess is None:
        return np.asarray(image, np.float32).transpose(2, 0, 1) / 255
    try:
        found = np.asarray(preprocess(image), np.float32)
    except Exception as error:
        raise InputError(f"preprocess failed on {path} ({describe(error)}).") from error
    if found.ndim != 3:
        raise InputError(f"preprocess must give (channels, height, width), not {found.shape}.")
    return found


def _read(paths: Sequence[Path], preprocess: Callable[..., Any] | None) -> Floats:
    images = [_pixels(paths[0], preprocess)]
    needed = 12.0 * images[0].size * len(paths)
    check_fits(f"{len(paths):,} images", needed, "Lower samples, or shrink them with preprocess=.")
    for path in paths[1:]:
        images.append(_pixels(path, preprocess))
        if images[-1].shape != images[0].shape:
            raise InputError(
                f"{path} is shaped {images[-1].shape}, and {paths[0]} {images[0].shape}. Give the "
                "model's own preprocess=, a function from a PIL image to an array of one size."
            )
    return np.stack(images)


class ImageRows(Rows):
    plural, takes = "images", ("background_rows", "preprocess")
    removal, budget = Removal(paint="mean"), PRESETS["photos"].get("budget")

    @classmethod
    def fits(cls, given: Given) -> bool:
        return given.axes == 4 or bool(_files(given.rows))

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        background = given.rows if given.background is None else given.background
        preprocess, paths, others = given.options.preprocess, _files(given.rows), _files(background)
        if paths and others:
            rows = _read([paths[n] for n in self.choose_rows(given, _names(paths))], preprocess)
            places = self.choose_background(given, len(others))
            chosen = _read([others[n] for n in places], preprocess)
            data.check_shapes(rows, chosen)
            self.warnings = () if preprocess else (_AS_THEY_ARE,)
        elif paths or others or preprocess:
            raise InputError(
                "Give the rows and the background both as image files, or both as arrays that "
                "need no preprocess=."
            )
        else:
            both = data.loaded(given.rows, background, (), None, given.dialect)
            rows, whole = map(np.asarray, both)
            rows = rows[self.choose_rows(given, pd.RangeIndex(len(rows)))]
            chosen = whole[self.choose_background(given, len(whole))]
        channels, _, width = shape = rows.shape[1:]
        if width <= 4 < channels:
            raise InputError(
                f"The images are shaped {shape}, which looks like channels last. Move the channels "
                "first, with images.transpose(0, 3, 1, 2), and give a model that takes them so."
            )
        self.inputs, self.background = data.as_float32(rows), data.as_float32(chosen)
        self._colour = cells.mean_colour(self.background)
        self.components, self.layout = cells.names(_CELLS), Layout("image", shape, baseline="mean")
        self.rows_key = data.key(rows)
        self.options = {"content": digest(self.inputs, self.background)}

    def explainers(self) -> Sequence[str]:
        return list(PRESETS["photos"]["explainers"])

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        rows, labels = self.taken(start, count, split)
        return Batch(
            rows, labels, *cells.cut(rows, self._colour, _CELLS, "mean", start, split, seed)
        )
