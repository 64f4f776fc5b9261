"""A suite on disk: JSON, Parquet and plain arrays, under one hash."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core import files, limits
from saigbench.core.arrays import Array, Arrays
from saigbench.core.errors import InputError, describe, unknown
from saigbench.core.seeds import digest
from saigbench.record import COLUMNS, FORMAT, NAMES, Manifest, Record, plain
from saigbench.report.exports import file_name
from saigbench.run.folder import migration, records
from saigbench.run.folder.store import DAMAGE
from saigbench.suite import SUITES
from saigbench.suite.frozen import Suite

MANIFEST, _GALLERY = "suite.json", "gallery.npz"
_HALVES, _DIFFERENCES, _SAME = ".bytes", ".differences", ".same"
"""An array's name ends in one of these if it is stored in a form that takes less room."""


def _encoded(name: str, array: Array) -> tuple[str, Array]:
    if array.dtype == np.float16:
        # The high bytes hold the exponents, and compress well only when they lie together.
        return name + _HALVES, np.stack(np.divmod(array.view(np.uint16), 256)).astype(np.uint8)
    if array.dtype == np.uint8 and array.ndim > 2:  # Neighbouring pixels are alike.
        across = np.diff(array, axis=-1, prepend=np.uint8(0))
        return name + _DIFFERENCES, np.diff(across, axis=-2, prepend=np.uint8(0))
    return name, array


def _decoded(name: str, array: Array) -> tuple[str, Array]:
    if name.endswith(_HALVES):
        halves = (array[0].astype(np.uint16) * 256 + array[1]).view(np.float16)
        return name.removesuffix(_HALVES), halves
    if name.endswith(_DIFFERENCES):
        return name.removesuffix(_DIFFERENCES), array.cumsum(-2, np.uint8).cumsum(-1, np.uint8)
    return name, array


def _packed(arrays: Arrays) -> bytes:
    """An .npz file with no dates in it, so that the same arrays give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, array in (_encoded(*each) for each in arrays.items()):
            np.save(member := io.BytesIO(), np.array(array, order="C"), allow_pickle=False)
            info = zipfile.ZipInfo(f"{name}.npy")
            archive.writestr(info, member.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=9)
    return packed.getvalue()


def _unpacked(path: Path) -> Arrays:
    return dict(_decoded(*each) for each in limits.read_arrays(path).items())


def write(suite: Suite, folder: Path) -> None:
    record, first_with = suite.record, dict[str, str]()
    for task in suite.tasks:
        arrays: Arrays = {}
        for name, array in suite.arrays(task).items():
            # Tracks share inputs. These are stored once, and the later track names the first.
            first = first_with.setdefault(digest(name, array), task)
            shared = first != task and array.nbytes > 2**16
            arrays |= {name + _SAME: np.array(first)} if shared else {name: array}
        files.write(folder / f"{file_name(task)}.npz", _packed(arrays))
    for name, frame in record.tables.items():
        if len(frame):
            small = plain(frame).astype(dict.fromkeys(frame.select_dtypes("float"), np.float32))
            packed = small.to_parquet(index=False, compression="zstd", compression_level=19)
            files.write(folder / f"{name}.parquet", packed)
    # Maps that are only drawn are halved.
    shown = records.flat_gallery(record).items()
    halved = {key: array.astype(np.float16) if "/by " in key else array for key, array in shown}
    files.write(folder / _GALLERY, _packed(halved))
    # On one line, since git may change line ends, and with them the hash.
    about = record.manifest.model_dump(mode="json", exclude_defaults=True) | {"format": FORMAT}
    files.write(folder / MANIFEST, json.dumps(about, separators=(",", ":")))


def _hash(folder: Path) -> str:
    paths = sorted(p for kind in ("json", "npz", "parquet") for p in folder.glob(f"[!.]*.{kind}"))
    return digest({p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in paths})[:16]


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, LookupError, TypeError) as error:
        cause = describe(error)[:120]
        raise InputError(f"{folder} is damaged ({cause}). Build it again.") from None


def _table(path: Path, columns: list[str]) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame(columns=columns)
    frame = pd.read_parquet(path, read_dictionary=[each for each in columns if each in NAMES])
    return frame[columns].astype(dict.fromkeys(frame.select_dtypes("float"), np.float64))


def _arrays_in(folder: Path) -> Callable[[str], Arrays]:
    """A task's arrays are read when they are first needed."""

    @cache
    def arrays(task: str) -> Arrays:
        with _reading(folder):
            found = _unpacked(folder / f"{file_name(task)}.npz")
            for name in [each.removesuffix(_SAME) for each in found if each.endswith(_SAME)]:
                first = file_name(str(found.pop(name + _SAME)))
                found[name] = _unpacked(folder / f"{first}.npz")[name]
            if "layers" in found:  # As v1 has it.
                options = {"layers": json.loads(str(found["layers"]))}
                found["architecture"] = np.array(json.dumps({"name": "listed", "options": options}))
        return found

    return arrays


def whole(which: str | PathLike[str]) -> Suite:
    """Both splits. By the suite's name, or from a folder that `saigbench build-suite` wrote."""
    shipped = which in SUITES
    folder = Path(__file__).parent / which if shipped else Path(which)
    if not shipped and not (folder / MANIFEST).is_file():
        raise unknown("suite", which, SUITES)
    found = _hash(folder)
    # Only the very files that were published may bear a published name.
    name = next((n for n, known in SUITES.items() if known == found), f"./{folder.resolve().name}")
    if shipped and name != which:
        raise InputError(f"The files in {folder} are not the suite {which}. Reinstall saigbench.")
    with _reading(folder):
        stored = limits.parsed(json.loads, (folder / MANIFEST).read_bytes(), MANIFEST)
        manifest = Manifest.model_validate(migration.manifest(stored))
        if not manifest.suite:
            raise ValueError("it names no tracks")
        tables = {n: _table(folder / f"{n}.parquet", columns) for n, columns in COLUMNS.items()}
        gallery = {
            key: array.astype(np.float32) if array.dtype == np.float16 else array
            for key, array in _unpacked(folder / _GALLERY).items()
        }
        by_unit = records.gallery_by_unit(gallery, manifest)
    about = manifest.suite.but(name=name, hash=found)
    return Suite(Record(manifest.but(suite=about), tables, by_unit), _arrays_in(folder))


def opened(which: str | PathLike[str], split: str = "test") -> Suite:
    return whole(which).split(split)
