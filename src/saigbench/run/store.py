"""Finished steps on disk: one file of plain arrays each, named by a key of all that affects it."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from saigbench.core import files
from saigbench.core.arrays import Array
from saigbench.core.errors import InputError

DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)


def read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as stored:
        return dict(stored)


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    options = {"compression": zipfile.ZIP_DEFLATED, "compresslevel": 1}
    with files.replacing(path) as scratch, zipfile.ZipFile(scratch, "w", **options) as archive:  # type: ignore[call-overload]
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: list[Path] = []

    def _path(self, key: str) -> Path:
        return self.folder / f"{Path(key).name}.npz"

    def find(self, key: str) -> dict[str, Array] | None:
        """None if the step has to be computed."""
        try:
            return read_arrays(self._path(key))
        except FileNotFoundError:
            return None
        except DAMAGE:
            self.damaged.append(self._path(key))
            return None

    def get(self, key: str) -> dict[str, Array]:
        found = self.find(key)
        if found is None:
            raise InputError(
                f"{self._path(key)} is missing or damaged. Repeat the run to compute it again."
            )
        return found

    def put(self, key: str, arrays: Mapping[str, Array]) -> None:
        write_arrays(self._path(key), arrays)
