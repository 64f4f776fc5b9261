"""Reviews of the same rows, side by side. Each keeps its own model and its own ground truth."""

import uuid
from collections.abc import Mapping
from pathlib import Path

from saigbench.core.errors import InputError
from saigbench.core.privacy import shareable
from saigbench.record import Record, plain


def _question(record: Record, folder: Path) -> dict[str, object]:
    manifest = record.manifest
    if not manifest.top or len(manifest.units) != 1 or manifest.units[0].error:
        raise InputError(f"{folder} holds no single, finished review.")
    (unit,) = manifest.units
    asked = {key: manifest.settings.get(key) for key in ("target", "top", "kind", "rank_by")}
    return {"rows": unit.rows_key, "parts (columns or groups)": sorted(unit.components)} | asked


def _named_after(record: Record, folder: Path) -> Record:
    (unit,) = record.manifest.units
    model, command = f"{unit.model} ({shareable(folder)})", record.manifest.command
    named = unit.but(model=model, command=command)
    tables = {name: plain(frame).assign(model=model) for name, frame in record.tables.items()}
    return Record(record.manifest.but(units=[named]), tables, {named.id: record.arrays(unit)})


def compared(reviews: Mapping[Path, Record], command: str) -> Record:
    (first, asked), *others = ((path, _question(each, path)) for path, each in reviews.items())
    for path, other in others:
        for what in (what for what in asked if asked[what] != other[what]):
            raise InputError(
                f"{first} and {path} cannot be compared, since they differ in their {what}."
            )
    named = [_named_after(record, path) for path, record in reviews.items()]
    if len({each.manifest.units[0].model for each in named}) < len(named):
        raise InputError("Two of the folders have the same name. Give them by relative paths.")
    requirements = [
        (f"{name} ({shareable(path)})", met, f"{shareable(path)}: {text}")
        for path, record in reviews.items()
        for name, met, text in record.manifest.requirements
    ]
    return Record.merge(*named).but(
        command=shareable(command), requirements=requirements, stamp=uuid.uuid4().hex, study_key=""
    )
