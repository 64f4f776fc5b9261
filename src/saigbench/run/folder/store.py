"""Finished steps on disk: one file of plain arrays each, named by a key of all that affects it."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from saigbench.core import files
from saigbench.core.arrays import Array, Arrays
from saigbench.core.errors import InputError
from saigbench.core.problem import Background, Problem
from saigbench.record import UnitRecord

DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)


def read_arrays(path: Path) -> Arrays:
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as stored:
        return dict(stored)


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    options = {"compression": zipfile.ZIP_DEFLATED, "compresslevel": 1}
    with files.replacing(path) as scratch, zipfile.ZipFile(scratch, "w", **options) as archive:  # type: ignore[call-overload]
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


class Store:
    def __init__(self, folder: Path, lasting: bool = True) -> None:
        self.folder, self.lasting = folder, lasting
        self.damaged: list[Path] = []

    def _path(self, key: str) -> Path:
        return self.folder / f"{Path(key).name}.npz"

    def find(self, key: str) -> Arrays | None:
        """None if the step has to be computed."""
        try:
            return read_arrays(self._path(key))
        except FileNotFoundError:
            return None
        except DAMAGE:
            self.damaged.append(self._path(key))
            return None

    def get(self, key: str) -> Arrays:
        found = self.find(key)
        if found is None:
            raise InputError(
                f"{self._path(key)} is missing or damaged. Repeat the run to compute it again."
            )
        return found

    def put(self, key: str, arrays: Mapping[str, Array]) -> None:
        write_arrays(self._path(key), arrays)

    def put_background(self, background: Background) -> str:
        if self.find(key := f"background-{background.key}") is None:
            self.put(key, {"rows": background.rows, "mean": background.mean})
        return key

    def _background(self, unit: UnitRecord) -> Background:
        if not unit.background:  # Format 1 stored none.
            return Background(np.empty((0, *unit.layout.shape)), np.full(unit.layout.shape, np.nan))
        return Background(**self.get(unit.background))

    def problem(
        self, unit: UnitRecord, index: int, background: Background | None = None
    ) -> Problem:
        arrays = self.get(unit.steps[index])
        return Problem(unit.layout, background or self._background(unit), **arrays)

    def problems(self, unit: UnitRecord) -> Iterator[Problem]:
        background = self._background(unit)
        return (self.problem(unit, index, background) for index in range(len(unit.steps)))
