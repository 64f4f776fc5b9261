"""Writing a run's results to its folder, and reading them back."""

import uuid
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from saigbench.analysis.findings import Findings
from saigbench.core import files
from saigbench.core.errors import InputError, describe
from saigbench.record import COLUMNS, Manifest, Record
from saigbench.report.exports import safe_csv
from saigbench.run.folder.ownership import MANIFEST, REPORT, RESULTS, STEPS, Folder, manifest_in
from saigbench.run.folder.store import DAMAGE, read_arrays, write_arrays

_AGAIN = "Repeat the run to write it again: its finished steps are kept."


def write(folder: Folder, findings: Findings) -> None:
    record, stamp, path = findings.record, uuid.uuid4().hex, folder.path
    folder.claim(RESULTS)
    for name, frame in record.tables.items():
        stamped = frame.copy(deep=False)
        stamped.attrs = {"stamp": stamp}
        with files.replacing(path / f"{name}.parquet") as scratch:
            stamped.to_parquet(scratch, index=False)
    write_arrays(path / "gallery.npz", record.gallery)
    files.write(path / "summary.csv", safe_csv(findings.summary))
    manifest = record.manifest.model_copy(update={"stamp": stamp})
    files.write(path / MANIFEST, manifest.model_dump_json(indent=1, fallback=repr))
    present(folder, findings)


def present(folder: Folder, findings: Findings, metrics: Sequence[str] | None = None) -> None:
    """With `metrics`, also the files for a paper. If it is empty, they show the one that ranks."""
    from saigbench.report.page import page
    from saigbench.report.publish import CHOSEN, for_a_paper

    folder.claim([REPORT])
    files.write(folder.path / REPORT, page(findings))
    # Tables and figures of an earlier run must not pass for this one's.
    if metrics is None and folder.published:
        stored = folder.path / CHOSEN
        metrics = stored.read_text("utf-8", "replace").splitlines() if stored.is_file() else []
    if metrics is not None:
        folder.publish(for_a_paper(findings, metrics))


def read(folder: Path) -> Record:
    if not (folder / MANIFEST).is_file():
        hint = _AGAIN if (folder / STEPS).is_dir() else "Give a folder that saigbench run wrote."
        raise InputError(f"{folder} has no {MANIFEST}. {hint}")
    path, tables, known = folder / MANIFEST, {}, manifest_in(folder)
    try:
        manifest = known or Manifest.model_validate_json(path.read_bytes())
        for name, columns in COLUMNS.items():
            path = folder / f"{name}.parquet"
            tables[name] = pd.read_parquet(path, columns=columns)
            if tables[name].attrs.pop("stamp", manifest.stamp) != manifest.stamp:
                raise InputError(f"it belongs to another run than {MANIFEST}")
        path = folder / "gallery.npz"
        return Record(manifest, tables, read_arrays(path))
    except DAMAGE as error:
        raise InputError(
            f"{path} is missing or damaged ({describe(error)[:120]}). {_AGAIN}"
        ) from None
