"""Which photographs a folder holds, their classes, and which are for testing."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from saigbench.core import limits
from saigbench.core.arrays import Array, Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.seeds import digest, generator
from saigbench.core.task import Split
from saigbench.tasks.held_out import held_out
from saigbench.tasks.photos import reading
from saigbench.tasks.photos.copies import groups_of_copies

_TEST_SHARE = 0.2
_SPLIT_NAME = r"(?i)(.*[ _.-])?({})([ _.-]?(set|data|images|split|\d+))?"
_SPLITS = [
    re.compile(_SPLIT_NAME.format(each))
    for each in ("train(ing)?", "test(ing)?", "val(id|idation)?|eval|dev")
]
_IGNORED = ("__macosx", "thumbs.db", "desktop.ini", "@eadir", "saigbench-run")
_LAYOUT = "Give a folder with a subfolder per class, or with train/ and test/ that have them."


@dataclass(frozen=True)
class Photo:
    path: str
    label: int
    key: bytes
    """A hash of the file's content."""


@dataclass(frozen=True)
class Album:
    """Photographs in two splits, with no picture in both. Only names are held, and no pixels."""

    classes: tuple[str, ...]
    splits: dict[Split, list[Photo]]
    warnings: tuple[str, ...]
    white: int
    """The top level of its 16-bit images: 1,023 for a camera of 10 bits."""

    def read(self, split: Split, rows: Ints, size: int) -> Floats:
        paths = [Path(self.splits[split][row].path) for row in rows]
        return reading.read(paths, size, self.white)

    def labels(self, split: Split, rows: Ints) -> Ints:
        return np.array([self.splits[split][row].label for row in rows], np.int64)

    def key(self) -> str:
        """Of the content: it survives a move of the folder, and notices one changed pixel."""
        held = [[(each.label, each.key.hex()) for each in split] for split in self.splits.values()]
        return digest(self.classes, held)


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(each.name for each in folder.iterdir())
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None
    return [folder / name for name in names if name[0] != "." and name.casefold() not in _IGNORED]


def _subfolders(folder: Path) -> dict[str, Path]:
    return {each.name: each for each in _entries(folder) if each.is_dir()}


def _is_image(path: str | Path) -> bool:
    return str(path).lower().endswith(reading.SUFFIXES)


class _Survey:
    """Lists files by name alone, so that a folder over the limits is refused before any is read."""

    def __init__(self, root: Path) -> None:
        self.root, self.files, self.bytes, self.white = root, 0, 0, 255
        self.left_out: dict[str, list[str]] = {}

    def leave_out(self, why: str, path: str | Path) -> None:
        self.left_out.setdefault(why, []).append(os.path.relpath(path, self.root))

    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{why} are left out: {len(paths):,}, such as {paths[0]}."
            for why, paths in self.left_out.items()
        )

    def images(self, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
        """Links are followed, unless they lead back to a folder on the way here."""
        if (real := folder.resolve()) in above:
            return
        if len(above) > limits.MOST_DEPTH:
            raise InputError(
                f"{folder} is nested more than {limits.MOST_DEPTH} levels deep. Remove it, or "
                "move its images up."
            )
        for path in _entries(folder):
            if path.is_dir():
                yield from self.images(path, (*above, real))
                continue
            self._count(path)
            if not _is_image(path):
                self.leave_out("Files that are not JPEG, PNG, WebP, BMP, GIF or TIFF", path)
            elif not path.is_file():
                raise InputError(f"{path} leads to no file. Replace or remove it.")
            else:
                yield str(path)

    def _count(self, path: Path) -> None:
        self.files += 1
        self.bytes += path.stat().st_size if path.is_file() else 0
        if self.files > limits.MOST_PHOTOS or self.bytes > limits.MOST_PHOTO_BYTES:
            raise InputError(
                f"{self.root} is over the limit of {limits.MOST_PHOTOS:,} files or "
                f"{limits.MOST_PHOTO_BYTES / 1e9:.0f} GB. Use a sample of it."
            )

    def by_class(self, folder: Path, classes: tuple[str, ...]) -> list[tuple[str, int]]:
        found = []
        for path in _entries(folder):
            if path.is_dir() and path.name not in classes:
                raise InputError(
                    f"{path} is a class that train/ lacks. Add it there, or remove it."
                )
            if path.is_dir():
                label = classes.index(path.name)
                found += [(each, label) for each in self.images(path, (self.root.resolve(),))]
            elif _is_image(path):
                self.leave_out("Images in no class's folder", path)
        return found

    def distinct(self, listed: list[tuple[str, int]]) -> tuple[list[Photo], Ints]:
        """The first of each set of identical files, or none if they disagree on the class.

        Each comes with a number that it shares with other files of the same picture.
        """
        copies: dict[bytes, list[Photo]] = {}
        thumbnails: dict[bytes, Array] = {}
        for path, label in listed:
            key, thumbnail, top = reading.survey(Path(path))
            thumbnails[key], self.white = thumbnail, max(self.white, 2 ** top.bit_length() - 1)
            copies.setdefault(key, []).append(Photo(path, label, key))
        kept = []
        for first, *others in copies.values():
            if any(other.label != first.label for other in others):
                for each in (first, *others):
                    self.leave_out("Identical files in different classes", each.path)
                continue
            kept.append(first)
            for other in others:
                self.leave_out("Copies of another file", other.path)
        # From here on, neither names nor the file system's order matter.
        kept.sort(key=lambda photo: photo.key)
        return kept, groups_of_copies([thumbnails[each.key] for each in kept])


def _surveyed(path: Path) -> _Survey:
    root = path.expanduser().absolute()
    if not root.is_dir():
        raise InputError(f"There is no folder {path}.")
    return _Survey(root)


def _given_split(survey: _Survey) -> tuple[Path, Path | None]:
    """Where the training classes are, and the test classes if the folder sets them apart."""
    root = survey.root
    inner = {path: list(_subfolders(path)) for path in _subfolders(root).values()}
    trains, tests, vals = ([p for p in inner if name.fullmatch(p.name)] for name in _SPLITS)
    others = [path for path in inner if path not in (*trains, *tests, *vals)]
    if len(trains := [path for path in trains if inner[path]]) == 1:
        for path in others:
            survey.leave_out("Folders beside train/", path)
        # A competition's test/ has no classes, and its val/ is then the one to use.
        return trains[0], next((path for path in (*tests, *vals) if inner[path]), None)
    if inner and not others:
        raise InputError(f"{root} has no single train/ with classes in it. {_LAYOUT}")
    first, *rest = inner.values() or [[]]
    if rest and len(first) > 1 and all(names == first for names in rest):
        raise InputError(
            f"Every folder in {root} holds {first[0]}/ and {first[1]}/, so they may be splits and "
            "not classes. Name splits train/ and test/, or move each class's images up a level."
        )
    return root, None


def _drawn_for_test(photos: list[Photo], groups: Ints, seed: int) -> Bools:
    """A fifth of each class, and at least one picture of any class that has two."""
    if not photos:
        return np.zeros(0, bool)
    labels, order = (
        [each.label for each in photos],
        generator("split", seed).permutation(len(photos)),
    )
    return held_out(np.array(labels), groups, order, _TEST_SHARE, fewest=1)


def _split(photos: list[Photo], train: Bools, test: Bools) -> dict[Split, list[Photo]]:
    return {"train": list(compress(photos, train)), "test": list(compress(photos, test))}


def of_classes(path: Path, split_seed: int) -> Album:
    """Classes are numbered in the sorted order of their names, as torchvision numbers them."""
    survey = _surveyed(path)
    train, test = _given_split(survey)
    classes = tuple(_subfolders(train))
    if len(classes) < 2:
        raise InputError(f"{train} has fewer than two subfolders. {_LAYOUT}")
    if len(classes) > limits.MOST_PHOTO_CLASSES:
        raise InputError(
            f"{train} has {len(classes):,} classes. The limit is {limits.MOST_PHOTO_CLASSES:,}."
        )
    listed = survey.by_class(train, classes)
    apart = survey.by_class(test, classes) if test else []
    # Of two copies the training one stays: a user's own net may have learnt it.
    photos, groups = survey.distinct(listed + apart)
    if test:
        paths = {path for path, _ in apart}
        held = np.array([each.path in paths for each in photos], bool)
    else:
        held = _drawn_for_test(photos, groups, split_seed)
    seen = held & np.isin(groups, groups[~held])
    for each in compress(photos, seen):
        survey.leave_out("Test images that copy a training image", each.path)
    splits = _split(photos, ~held, held & ~seen)
    if empty := set(range(len(classes))) - {each.label for each in splits["train"]}:
        raise InputError(
            f"{train / classes[min(empty)]} has no JPEG, PNG or WebP image of its own. "
            "Add some, or remove the folder."
        )
    if not splits["test"]:
        raise InputError(f"{test or train} leaves no image to test on that is not trained on too.")
    return Album(classes, splits, survey.warnings(), survey.white)


def of_any(path: Path) -> Album:
    """Every image under a folder, whatever its subfolders mean."""
    survey = _surveyed(path)
    photos, groups = survey.distinct([(each, 0) for each in survey.images(survey.root)])
    if not (held := _drawn_for_test(photos, groups, 0)).any():
        raise InputError(f"{path} needs at least two different images: to train on, and to test.")
    return Album((), _split(photos, ~held, held), (), survey.white)
