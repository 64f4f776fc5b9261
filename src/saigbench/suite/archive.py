"""A suite on disk: JSON, Parquet and plain arrays, under one hash."""

import hashlib
import io
import json
import zipfile
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core import files, limits
from saigbench.core.arrays import Arrays
from saigbench.core.errors import InputError, describe, unknown
from saigbench.core.seeds import digest
from saigbench.record import COLUMNS, Manifest, Record, plain
from saigbench.report.exports import file_name
from saigbench.run.folder import migration, records
from saigbench.run.folder.store import DAMAGE
from saigbench.suite import SUITES
from saigbench.suite.frozen import Suite

MANIFEST, _GALLERY, _HALVES = "suite.json", "gallery.npz", ".bytes"


def _packed(arrays: Arrays) -> bytes:
    """An .npz file with no dates in it, so that the same arrays give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, array in arrays.items():
            if array.dtype == np.float16:
                # The high bytes hold the exponents, and compress well only when they lie together.
                name, array = name + _HALVES, np.stack(np.divmod(array.view(np.uint16), 256))
                array = array.astype(np.uint8)
            np.save(member := io.BytesIO(), np.array(array, order="C"), allow_pickle=False)
            info = zipfile.ZipInfo(f"{name}.npy")
            archive.writestr(info, member.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=9)
    return packed.getvalue()


def _unpacked(path: Path) -> Arrays:
    return {
        name.removesuffix(_HALVES): (array[0].astype(np.uint16) * 256 + array[1]).view(np.float16)
        if name.endswith(_HALVES)
        else array
        for name, array in limits.read_arrays(path).items()
    }


def write(suite: Suite, folder: Path) -> None:
    record = suite.record
    for task, arrays in suite.arrays.items():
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
    files.write(folder / MANIFEST, record.manifest.model_dump_json())


def _hash(folder: Path) -> str:
    paths = sorted(p for kind in ("json", "npz", "parquet") for p in folder.glob(f"[!.]*.{kind}"))
    return digest({p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in paths})[:16]


def _table(path: Path, columns: list[str]) -> pd.DataFrame:
    frame = (pd.read_parquet(path) if path.exists() else pd.DataFrame()).reindex(columns=columns)
    return frame.astype(dict.fromkeys(frame.select_dtypes("float"), np.float64))


def opened(which: str | PathLike[str]) -> Suite:
    """By its name, or from a folder that `saigbench build-suite` wrote."""
    shipped = which in SUITES
    folder = Path(__file__).parent / which if shipped else Path(which)
    if not shipped and not (folder / MANIFEST).is_file():
        raise unknown("suite", which, SUITES)
    found = _hash(folder)
    # Only the very files that were published may bear a published name.
    name = next((n for n, known in SUITES.items() if known == found), f"./{folder.resolve().name}")
    if shipped and name != which:
        raise InputError(f"The files in {folder} are not the suite {which}. Reinstall saigbench.")
    try:
        manifest = Manifest.model_validate(
            migration.manifest(
                limits.parsed(json.loads, (folder / MANIFEST).read_bytes(), MANIFEST)
            )
        )
        if not manifest.suite:
            raise ValueError("it names no tracks")
        tasks = dict.fromkeys(unit.task for unit in manifest.units)
        arrays = {task: _unpacked(folder / f"{file_name(task)}.npz") for task in tasks}
        tables = {n: _table(folder / f"{n}.parquet", columns) for n, columns in COLUMNS.items()}
        gallery = {
            key: array.astype(np.float32) if array.dtype == np.float16 else array
            for key, array in _unpacked(folder / _GALLERY).items()
        }
    except (*DAMAGE, LookupError, TypeError) as error:
        raise InputError(
            f"{folder} is damaged ({describe(error)[:120]}). Build it again."
        ) from None
    about = manifest.suite.but(name=name, hash=found)
    by_unit = records.gallery_by_unit(gallery, manifest)
    return Suite(Record(manifest.but(suite=about), tables, by_unit), arrays)
