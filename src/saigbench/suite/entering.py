"""Placing users' methods among a suite's reference methods."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from saigbench.analysis.tracks import FLOOR
from saigbench.core.errors import InputError
from saigbench.explainers.explainer import Explainer, check_distinct
from saigbench.record import Entrant, Manifest, Record
from saigbench.run.execute.versions import libraries
from saigbench.run.folder import imported, records
from saigbench.run.folder.ownership import STEPS, Folder
from saigbench.run.plan.settings import validated
from saigbench.scoring.controls import CONTROLS
from saigbench.suite.frozen import Suite, SuiteStore
from saigbench.suite.joining import Share, joined
from saigbench.suite.scoring import Progress, Scorer, machine, quiet


def check_names(suite: Suite, names: list[str]) -> None:
    check_distinct(names, (*CONTROLS, FLOOR))
    taken = {each.name for unit in suite.record.manifest.units for each in unit.explainers}
    for name in taken.intersection(names):
        raise InputError(
            f"'{name}' is a reference method, and is on the leaderboard already. Give yours "
            "another name, with as=NAME or as the key of a mapping."
        )


def entered(record: Record, ran_on: str) -> Share:
    """Every explainer of a scorer's record, with where it ran."""
    assert record.manifest.suite
    names = (each.name for unit in record.manifest.units for each in unit.explainers)
    added = dict.fromkeys(names, Entrant(machine=ran_on, libraries=libraries()))
    manifest = record.manifest.but(suite=record.manifest.suite.but(entrants=added))
    return Share.of(replace(record, manifest=manifest))


def imports(manifest: Manifest) -> list[str]:
    """The methods whose attributions were made elsewhere."""
    explainers = (each for unit in manifest.units for each in unit.explainers)
    return list(dict.fromkeys(each.name for each in explainers if each.method == imported.METHOD))


def check_folder(folder: Folder, suite: Suite) -> None:
    about = folder.manifest.suite if folder.manifest else suite.about
    if not about or about.hash != suite.about.hash:
        raise InputError(
            f"{folder.path} holds results that were not made on this suite. Choose another folder."
        )


@dataclass
class Entry:
    """Users' methods for some of a suite's tasks. Bad input is refused before any work."""

    suite: Suite
    explainers: Sequence[Explainer]
    wanted: Sequence[str] | None
    batch_size: int | None

    def __post_init__(self) -> None:
        self.tasks, self.names = self.suite.tasks(self.wanted), [e.name for e in self.explainers]
        check_names(self.suite, self.names)
        validated({"batch_size": self.batch_size})

    def _shares(self, store: SuiteStore, progress: Progress) -> list[Share]:
        if not self.explainers:
            return []
        scorer, plans = Scorer(store, self.explainers, self.batch_size), []
        for task in self.tasks:
            plans += scorer.plans(task, scorer.explained(task, progress))
            progress(task, "done", 1)
        tried = [each for plan in plans for each in plan.record.explainers]
        if all(each.skipped for each in tried):
            raise InputError(f"'{tried[0].name}' fits none of the tasks: {tried[0].skipped}.")
        return [entered(scorer.record(plans), machine())]

    def dropped_from(self, folder: Folder) -> list[str]:
        """The folder's methods that `scored_in` would not keep."""
        check_folder(folder, self.suite)
        if not (stored := folder.manifest) or not stored.suite:
            return []
        return [n for n in stored.suite.entrants if n not in (*self.names, *imports(stored))]

    def scored(self) -> Record:
        with tempfile.TemporaryDirectory(prefix="saigbench-") as scratch:
            shares = self._shares(SuiteStore(self.suite, Path(scratch), lasting=False), quiet)
        return joined(self.suite, shares, self.tasks, focus=next(iter(self.names), None))

    def scored_in(self, folder: Folder, progress: Progress = quiet, command: str = "") -> Record:
        """Attributions made elsewhere cannot be computed again, so the folder's are kept."""
        check_folder(folder, self.suite)
        kept = (
            [n for n in imports(folder.manifest) if n not in self.names] if folder.manifest else []
        )
        earlier = [Share.of(records.read(folder.path), kept)] if kept else []
        shares = self._shares(SuiteStore(self.suite, folder.path / STEPS), progress) + earlier
        return joined(self.suite, shares, self.tasks, command, next(iter(self.names), None))
