"""A run folder: opening it safely, and writing and reading its record."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import ValidationError

from saigbench.core import files
from saigbench.core.errors import InputError, describe
from saigbench.report.exports import safe_csv
from saigbench.run.store import DAMAGE, Store, read_arrays, write_arrays
from saigbench.scoring.findings import Findings
from saigbench.scoring.record import COLUMNS, FORMAT, Manifest, Record

MANIFEST, STEPS, REPORT = "run.json", "steps", "report.html"
_AGAIN = "Repeat the run to write it again: its finished steps are kept."


def _format_of(folder: Path) -> int | None:
    """None if there is no readable run.json."""
    try:
        number = json.loads((folder / MANIFEST).read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if not isinstance(number, int) or number > FORMAT:
        raise InputError(
            f"{folder} has format {number}, and this saigbench reads up to {FORMAT}. "
            "Upgrade saigbench. The folder was not changed."
        )
    return number


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """The folder's steps, with the sole right to write there."""
    if _format_of(folder) is None and not (folder / STEPS).is_dir():
        for name in (MANIFEST, REPORT, "scores.parquet", "summary.csv"):
            if (folder / name).exists():
                raise InputError(
                    f"{folder} holds a {name} of something else. Choose another folder."
                )
    lock = FileLock(folder / STEPS / ".lock", timeout=0)
    try:
        (folder / STEPS).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another saigbench is working in {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from None
    try:
        for leftover in (*folder.glob(f".*{files.PARTIAL}"), *folder.glob(f"*/.*{files.PARTIAL}")):
            leftover.unlink()
        yield Store(folder / STEPS)
    finally:
        lock.release()


def write(folder: Path, findings: Findings) -> None:
    record, stamp = findings.record, uuid.uuid4().hex
    for name, frame in record.tables.items():
        stamped = frame.copy(deep=False)
        stamped.attrs = {"stamp": stamp}
        with files.replacing(folder / f"{name}.parquet") as scratch:
            stamped.to_parquet(scratch, index=False)
    write_arrays(folder / "gallery.npz", record.gallery)
    files.write(folder / "summary.csv", safe_csv(findings.summary))
    manifest = record.manifest.model_copy(update={"stamp": stamp})
    files.write(folder / MANIFEST, manifest.model_dump_json(indent=1, fallback=repr))


def read(folder: Path) -> Record:
    if not (folder / MANIFEST).is_file():
        hint = _AGAIN if (folder / STEPS).is_dir() else "Give a folder that saigbench run wrote."
        raise InputError(f"{folder} has no {MANIFEST}. {hint}")
    _format_of(folder)
    path, tables = folder / MANIFEST, {}
    try:
        manifest = Manifest.model_validate_json(path.read_bytes())
        for name, columns in COLUMNS.items():
            path = folder / f"{name}.parquet"
            tables[name] = pd.read_parquet(path, columns=columns)
            if tables[name].attrs.pop("stamp", manifest.stamp) != manifest.stamp:
                raise InputError(f"it belongs to another run than {MANIFEST}")
        path = folder / "gallery.npz"
        return Record(manifest, tables, read_arrays(path))
    except (*DAMAGE, ValidationError) as error:
        raise InputError(
            f"{path} is missing or damaged ({describe(error)[:120]}). {_AGAIN}"
        ) from None
