"""Writing a run's results to its folder, and reading them back."""

import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from saigbench.analysis.findings import Findings
from saigbench.core import files, limits
from saigbench.core.arrays import Arrays, spans
from saigbench.core.errors import InputError, describe
from saigbench.core.seeds import digest
from saigbench.record import COLUMNS, FORMAT, NAMES, Manifest, Record, UnitId, plain
from saigbench.report.exports import safe_csv
from saigbench.run.folder import migration
from saigbench.run.folder.ownership import (
    GALLERY,
    MANIFEST,
    REASONS,
    REPORT,
    STEPS,
    Folder,
    NewerFormat,
    current,
    manifest_of,
)
from saigbench.run.folder.store import DAMAGE, packed

_ROWS_AT_ONCE = 100_000
_AGAIN = "Repeat the run to write it again: its finished steps are kept."


def flat_gallery(record: Record) -> Arrays:
    """Named "unit number/group/what"."""
    return {
        f"{place}/{name}": array
        for place, unit in enumerate(record.manifest.units)
        for name, array in record.arrays(unit).items()
    }


def gallery_by_unit(flat: Arrays, manifest: Manifest) -> dict[UnitId, Arrays]:
    gallery: dict[UnitId, Arrays] = {unit.id: {} for unit in manifest.units}
    for key, array in (
        flat if manifest.format > 2 else migration.gallery(flat, manifest.units)
    ).items():
        place, _, name = key.partition("/")
        gallery[manifest.units[int(place)].id][name] = array
    return gallery


def _parquet(frame: pd.DataFrame) -> bytes:
    """With plain columns, a piece at a time, since all at once would take far more memory."""
    content, schema = io.BytesIO(), pa.Schema.from_pandas(plain(frame[:1]), preserve_index=False)
    with pq.ParquetWriter(content, schema) as writer:
        for rows in spans(len(frame), _ROWS_AT_ONCE):
            writer.write_table(
                pa.Table.from_pandas(plain(frame[rows]), schema, preserve_index=False)
            )
    return content.getvalue()


def write(folder: Folder, findings: Findings) -> None:
    record = findings.record
    contents = {f"{name}.parquet": _parquet(each) for name, each in record.tables.items()}
    contents[GALLERY] = packed(flat_gallery(record))
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    about = json.loads(record.manifest.but(format=FORMAT).model_dump_json(fallback=repr))
    about["checksums"] = checksums | {MANIFEST: digest(about)}
    contents["summary.csv"] = safe_csv(findings.summary).encode()
    contents[MANIFEST] = json.dumps(about, indent=1, ensure_ascii=False).encode()
    folder.commit(contents)
    present(folder, findings)


def present(folder: Folder, findings: Findings, metrics: Sequence[str] | None = None) -> None:
    """With `metrics`, also the files for a paper. If it is empty, they show the one that ranks."""
    from saigbench.report.page import page
    from saigbench.report.publish import CHOSEN, for_a_paper

    if findings.manifest.top:
        folder.claim([REASONS])
        files.write(folder.path / REASONS, safe_csv(findings.reasons))
    elif REASONS in folder.owned:
        (folder.path / REASONS).unlink(missing_ok=True)
    folder.claim([REPORT])
    files.write(folder.path / REPORT, page(findings))
    # Tables and figures of an earlier run must not pass for this one's.
    if metrics is None and folder.published:
        stored = folder.path / CHOSEN
        metrics = stored.read_text("utf-8", "replace").splitlines() if stored.is_file() else []
    if metrics is not None:
        folder.publish(for_a_paper(findings, metrics))


def _most_bytes(manifest: Manifest) -> tuple[float, float]:
    """What a table and the gallery of such a run can hold, with room to spare."""
    table = gallery = 2.0**20
    for unit in manifest.units:
        maps = len(unit.explainers) + 20
        table += 2000.0 * maps * (unit.samples + maps) * len(manifest.metrics)
        per_part = unit.samples * len(unit.components) if manifest.top else 0
        gallery += 4.0 * per_part * unit.layout.size  # The names of each input's own parts.
        gallery += maps * (
            10_000 + 1000.0 * len(unit.layout.columns) + 64 * unit.layout.size + 16 * per_part
        )
    return min(table, limits.MOST_STORED_BYTES), min(gallery, limits.MOST_STORED_BYTES)


def read(folder: Path) -> Record:
    if not (path := current(folder, MANIFEST)).is_file():
        hint = _AGAIN if (folder / STEPS).is_dir() else "Give a folder that saigbench run wrote."
        raise InputError(f"{folder} has no {MANIFEST}. {hint}")

    def checked(name: str) -> Path:
        nonlocal path
        with (path := current(folder, name)).open("rb") as stream:
            found = hashlib.file_digest(stream, "sha256").hexdigest()
        if manifest.format > 2 and found != checksums[name]:
            raise ValueError(f"it has changed, or belongs to another run than {MANIFEST}")
        return path

    try:
        (manifest, checksums), tables = manifest_of(path), {}
        for_table, for_gallery = _most_bytes(manifest)
        for name, columns in COLUMNS.items():
            limits.check_parquet(checked(f"{name}.parquet"), for_table)
            tables[name] = pd.read_parquet(path, columns=columns, read_dictionary=NAMES)
            if (
                tables[name].attrs.pop("stamp", manifest.stamp) != manifest.stamp
            ):  # Before format 3.
                raise ValueError(f"it belongs to another run than {MANIFEST}")
        arrays = limits.read_arrays(checked(GALLERY), for_gallery)
        return Record(manifest, tables, gallery_by_unit(arrays, manifest))
    except (*DAMAGE, LookupError, TypeError, pa.ArrowException) as error:
        if isinstance(error, NewerFormat):
            raise
        cause = str(error) if type(error) is ValueError else describe(error)
        raise InputError(f"{path} is missing or damaged ({cause[:160]}). {_AGAIN}") from None
