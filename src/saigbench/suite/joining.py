"""One leaderboard of a suite's reference methods and of results that were made apart."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from saigbench.core.arrays import Arrays
from saigbench.core.errors import InputError, unknown
from saigbench.record import (
    COLUMNS,
    Entrant,
    ExplainerRecord,
    Manifest,
    Record,
    SuiteRecord,
    UnitRecord,
)
from saigbench.run.execute.versions import libraries
from saigbench.run.folder import records
from saigbench.suite import archive
from saigbench.suite.frozen import Suite


def entrants(record: Record) -> dict[str, Entrant]:
    return record.manifest.suite.entrants if record.manifest.suite else {}


@dataclass(frozen=True)
class Share:
    """Some of a record's explainers."""

    record: Record
    names: Mapping[str, str]
    """From its name in the record to its name on the leaderboard."""

    @classmethod
    def of(cls, record: Record, names: Collection[str] | None = None) -> "Share":
        """These, or all its entrants, under the names that they have."""
        return cls(record, {name: name for name in (entrants(record) if names is None else names)})

    def rows(self, table: str, tasks: Collection[str]) -> pd.DataFrame:
        frame = self.record.tables[table]
        named = [column for column in ("explainer", "other") if column in frame]
        frame = frame[frame[named].isin(list(self.names)).all(axis=1) & frame["task"].isin(tasks)]
        changed = {old: new for old, new in self.names.items() if old != new}
        return frame.replace(dict.fromkeys(named, changed)) if changed else frame

    def on(self, unit: UnitRecord) -> list[tuple[ExplainerRecord, Arrays]]:
        """Each explainer on the same model, with its maps in the gallery by case."""
        return [
            (explainer.but(name=self.names[explainer.name]), _maps(self.record, place, str(number)))
            for place, own in enumerate(self.record.manifest.units)
            if (own.task, own.seed) == (unit.task, unit.seed)
            for number, explainer in enumerate(own.explainers)
            if explainer.name in self.names
        ]


def _maps(record: Record, place: int, what: str) -> Arrays:
    named = ((key.split("/"), array) for key, array in record.gallery.items())
    return {case: array for (at, case, kind), array in named if (at, kind) == (str(place), what)}


def cases(suite: Suite, unit: UnitRecord) -> dict[str, int]:
    """The inputs of which the suite's gallery holds the reference methods' maps."""
    place = suite.record.manifest.units.index(unit)
    return {case: int(sample) for case, sample in _maps(suite.record, place, "sample").items()}


def joined(
    suite: Suite,
    shares: Sequence[Share],
    tasks: Collection[str] = (),
    command: str = "",
    focus: str | None = None,
) -> Record:
    """On `tasks`, and on those of the shares."""
    base = suite.record
    added = {new: entrants(s.record)[old] for s in shares for old, new in s.names.items()}
    alike = len({each.machine for each in added.values()} - {""}) < 2
    tasks = {*tasks, *(u.task for s in shares if s.names for u in s.record.manifest.units)}
    shares = [*shares, Share.of(base, base.tables["scores"]["explainer"].unique().tolist())]
    units: list[UnitRecord] = []
    gallery: Arrays = {}
    for place, unit in enumerate(base.manifest.units):
        if unit.task in tasks:
            found = [each for share in shares for each in share.on(unit)]
            shown = {what: _maps(base, place, what) for what in ("sample", "input", "truth")}
            shown |= {str(number): maps for number, (_, maps) in enumerate(found)}
            for what, maps in shown.items():
                gallery |= {f"{len(units)}/{case}/{what}": array for case, array in maps.items()}
            explainers = [each if alike else each.but(seconds=None) for each, _ in found]
            units.append(unit.but(explainers=explainers))
    tables = {}
    for table in COLUMNS:
        frames = [share.rows(table, tasks) for share in shares]
        tables[table] = pd.concat([f for f in frames if len(f)] or frames[-1:], ignore_index=True)
    ranked = dict.fromkeys(each.name for unit in units for each in unit.explainers)
    if focus is not None and focus not in ranked:
        raise unknown("method to focus on", focus, ranked)
    manifest = base.manifest.but(
        command=command,
        settings=base.manifest.settings | {"focus": focus},
        libraries=libraries(),
        suite=suite.about.but(entrants=added),
        units=units,
    )
    return Record(manifest, tables, gallery)


def _about(manifest: Manifest, folder: Path) -> SuiteRecord:
    if not manifest.suite:
        raise InputError(
            f"{folder} holds no benchmark. Give a folder that saigbench benchmark wrote."
        )
    return manifest.suite


def suite_of(manifest: Manifest, folder: Path) -> Suite:
    """The suite on which a folder's results were made."""
    about = _about(manifest, folder)
    if (suite := archive.opened(about.name)).about.hash != about.hash:
        raise InputError(
            f"{folder} was made on a suite with hash {about.hash}, but {about.name} here has "
            f"{suite.about.hash}. Repeat its benchmark."
        )
    return suite


def compared(folders: Sequence[Path], command: str = "", focus: str | None = None) -> Record:
    """A name that several folders use is followed by its folder's."""
    read = {path: records.read(path) for path in {p.resolve(): p for p in folders}.values()}
    (first, one), *rest = [(path, _about(each.manifest, path)) for path, each in read.items()]
    for path, other in rest:
        if other.hash != one.hash:
            raise InputError(
                f"Scores on different suites cannot be compared: {first} has {one.name} "
                f"(hash {one.hash}), and {path} has {other.name} (hash {other.hash})."
            )
    uses = Counter(name for record in read.values() for name in entrants(record))
    shares = [
        Share(record, {n: n if uses[n] == 1 else f"{n} ({path})" for n in entrants(record)})
        for path, record in read.items()
    ]
    names = Counter(name for share in shares for name in share.names.values())
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"Two of the folders hold '{twice[0]}'. Leave one out.")
    tasks = {unit.task for record in read.values() for unit in record.manifest.units}
    return joined(suite_of(read[first].manifest, first), shares, tasks, command, focus)
