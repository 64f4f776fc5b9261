"""Finished steps on disk: one file of plain arrays each, named by a key of all that affects it."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from saigbench.core import files, limits
from saigbench.core.arrays import Array, Arrays
from saigbench.core.errors import InputError
from saigbench.core.problem import Background, Problem
from saigbench.record import UnitRecord

DAMAGE = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)


def packed(arrays: Mapping[str, Array]) -> bytes:
    """As an .npz file. NumPy's own compression takes several times as long."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


class Store:
    def __init__(self, folder: Path, lasting: bool = True) -> None:
        self.folder, self.lasting = folder, lasting
        self.damaged: list[Path] = []

    def _path(self, key: str) -> Path:
        return self.folder / f"{Path(key).name}.npz"

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def find(self, key: str) -> Arrays | None:
        """None if the step has to be computed."""
        try:
            return limits.read_arrays(self._path(key), limits.MOST_STORED_BYTES)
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
        files.write(self._path(key), packed(arrays))

    def discard(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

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
