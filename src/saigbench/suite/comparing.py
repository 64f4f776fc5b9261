"""One leaderboard of results that were made apart, on one suite."""

import uuid
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from saigbench.core.errors import InputError
from saigbench.core.privacy import shareable
from saigbench.record import Record, SuiteRecord
from saigbench.run.execute.study import focused


def _about(record: Record, folder: Path) -> SuiteRecord:
    if not record.manifest.suite:
        raise InputError(
            f"{folder} holds no benchmark. Give a folder that saigbench benchmark wrote."
        )
    return record.manifest.suite


def compared(read: Mapping[Path, Record], command: str = "", focus: str | None = None) -> Record:
    """A name that several folders use is followed by its folder's."""
    abouts = {path: _about(record, path) for path, record in read.items()}
    (first, one), *rest = abouts.items()
    for path, other in rest:
        if other.hash != one.hash:
            raise InputError(
                f"Scores on different suites cannot be compared: {first} has {one.name} "
                f"(hash {one.hash}), and {path} has {other.name} (hash {other.hash})."
            )
        if other.split != one.split:
            raise InputError(
                f"Scores on different splits cannot be compared: {first} has {one.split}, and "
                f"{path} has {other.split}."
            )
        budgets = [read[each].manifest.settings.get("budget") for each in (first, path)]
        if budgets[0] != budgets[1]:
            ours, theirs = (each or "the suite's own" for each in budgets)
            raise InputError(
                f"Scores at different budgets cannot be ranked together: {first} has {ours}, and "
                f"{path} has {theirs}. Repeat one with the other's."
            )
    uses = Counter(name for about in abouts.values() for name in about.entrants)
    names = {
        path: {n: f"{n} ({shareable(path)})" if uses[n] > 1 else n for n in about.entrants}
        for path, about in abouts.items()
    }
    shown = Counter(name for own in names.values() for name in own.values())
    if twice := [name for name, count in shown.items() if count > 1]:
        raise InputError(f"Two of the folders hold '{twice[0]}'. Leave one out.")
    record = Record.merge(*(each.renamed(names[path]) for path, each in read.items()))
    units = record.manifest.units
    if len({e.machine for about in abouts.values() for e in about.entrants.values()} - {""}) > 1:
        units = [u.but(explainers=[e.but(seconds=None) for e in u.explainers]) for u in units]
    focus = focused(focus, record.manifest.explainers.values())
    return record.but(
        command=shareable(command),
        settings=record.manifest.settings | {"focus": focus},
        units=units,
        stamp=uuid.uuid4().hex,
        study_key="",
    )
