"""The files of a FunnyBirds folder. Of each scene only four numbers stay in memory."""

import hashlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product
from pathlib import Path
from typing import Any

import ijson
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from saigbench.core.arrays import Array, Bools, Ints
from saigbench.core.errors import InputError, describe
from saigbench.core.task import Split

PARTS = ("beak", "eye", "foot", "tail", "wing")
SIDE = 256
_FIX = "Unpack the FunnyBirds archive again."


@dataclass(frozen=True)
class Listing:
    labels: Ints
    present: Bools
    """(N, 5): which parts the bird has."""
    objects: Ints


def _entries(path: Path, prefix: str = "item") -> Iterator[Any]:
    """The published list of training scenes is over 100 MB, so it is streamed."""
    with path.open("rb") as stream:
        yield from ijson.items(stream, prefix, use_float=True)


class Folder:
    def __init__(self, root: Path) -> None:
        root = root.expanduser().resolve()
        self.root = root / "FunnyBirds" if (root / "FunnyBirds").is_dir() else root
        if not self.root.is_dir():
            raise InputError(f"There is no folder {root}. Give the one that holds classes.json.")
        self.listings: dict[str, Listing] = {}
        try:
            path = self.root / "parts.json"
            (variants,) = _entries(path, "")
            self.outlines = [[each["model"] for each in variants[part]] for part in PARTS]
            path = self.root / "classes.json"
            classes = {each["class_idx"]: each["parts"] for each in _entries(path)}
            rows = [[classes[index][part] for part in PARTS] for index in range(len(classes))]
            self.class_parts = np.array(rows, np.int64)
            for split in ("train", "test"):
                path = self.root / f"dataset_{split}.json"
                self.listings[split] = self._listing(path)
        except FileNotFoundError:
            raise InputError(f"{path} is missing. {_FIX}") from None
        except (OSError, ijson.JSONError, KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path} is damaged ({describe(error)[:80]}). {_FIX}") from None

    def _listing(self, path: Path) -> Listing:
        numbers = array("h")
        for scene in _entries(path):
            if not 0 <= scene["class_idx"] < len(self.class_parts):
                raise ValueError(f"class {scene['class_idx']} is not in classes.json")
            objects = len(list(filter(None, scene["bg_objects"].split(","))))
            present = (scene[f"{part}_model"] != "placeholder" for part in PARTS)
            numbers.extend([scene["class_idx"], objects, *present])
        if not numbers:
            raise ValueError("it lists no scenes")
        table = np.frombuffer(numbers, np.int16).reshape(-1, 2 + len(PARTS))
        return Listing(table[:, 0].copy(), table[:, 2:] > 0, table[:, 1].copy())

    def _name(self, split: Split, index: int) -> str:
        return f"{self.listings[split].labels[index]}/{index:06}"

    def image(self, split: Split, index: int) -> str:
        return f"{split}/{self._name(split, index)}.png"

    def part_map(self, split: Split, index: int) -> str:
        return f"{split}_part_map/{self._name(split, index)}.png"

    def intervention(self, index: int, keep: ArrayLike) -> str:
        kept = "_".join(compress(PARTS, np.asarray(keep)))
        return f"test_interventions/{self._name('test', index)}/body_{kept}.png"

    def without_object(self, index: int, number: int) -> str:
        scene = f"test_interventions/{self._name('test', index)}"
        return f"{scene}/background_interventions/{number}.png"

    def _needed(self, training_maps: bool) -> Iterator[str]:
        for index, objects in enumerate(self.listings["test"].objects):
            yield from (self.image("test", index), self.part_map("test", index))
            for keep in product((False, True), repeat=len(PARTS)):
                yield self.intervention(index, keep)
            yield from (self.without_object(index, number) for number in range(objects))
        for index in range(len(self.listings["train"].labels)):
            yield self.image("train", index)
            if training_maps:
                yield self.part_map("train", index)

    def checked_key(self, training_maps: bool) -> str:
        """A key of every needed file's name and size. Raises for the first that is missing."""
        state = hashlib.sha256(self.class_parts.tobytes())
        for name in self._needed(training_maps):
            try:
                state.update(f"{name} {(self.root / name).stat().st_size}".encode())
            except OSError:
                raise InputError(f"{self.root / name} is missing. {_FIX}") from None
        return state.hexdigest()[:32]

    def pixels(self, name: str) -> Array:
        """uint8 (256, 256, 3)."""
        try:
            with Image.open(self.root / name, formats=["PNG"]) as image:
                if image.size != (SIDE, SIDE):
                    raise OSError(f"it is {image.size}, not {SIDE} pixels a side")
                return np.asarray(image.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{self.root / name} is damaged ({error}). {_FIX}") from None
