"""Carrying out a study in a folder: which folder, what it would replace there, and the writing."""

from collections.abc import Callable, Collection, Iterator
from itertools import count
from pathlib import Path

from saigbench.analysis.findings import Findings
from saigbench.core.errors import InputError
from saigbench.core.privacy import shareable
from saigbench.record import IMPORTED, Manifest
from saigbench.run.execute import engine
from saigbench.run.execute.study import Study
from saigbench.run.execute.work import Work
from saigbench.run.folder import imported, records
from saigbench.run.folder.ownership import REASONS, Folder, manifest_in
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.settings import FREE, Settings, parsed

_FLAGS = {"tasks": "task", "models": "model", "metrics": "metric"}


def flag(key: str) -> str:
    return f"--{_FLAGS.get(key, key).replace('_', '-')}"


def spelled(value: object) -> str:
    """As a flag would spell it, so that 64 in a config file is the same as "64" in a flag."""
    if isinstance(value, Choice):
        given = value.options | {"as": value.shown_as, "model": getattr(value, "model", None)}
        pairs = sorted(shareable(given).items())
        options = (f"{key}={spelled(each)}" for key, each in pairs if each is not None)
        return f"{shareable(value.name)}:{','.join(options)}".removesuffix(":")
    if isinstance(value, list | tuple):
        return ", ".join(map(spelled, value)) or "the default"
    return "none" if value is None else str(value)


def changes(stored: Manifest, settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Each setting that scores depend on and that differs, with its old and its new value."""
    before = parsed(Settings, stored.settings)
    for key in Settings.model_fields:
        old, new = (spelled(getattr(each, key)) for each in (before, settings))
        free = key in {*FREE, "explainers", "focus", "preset"} or (key, new) == ("device", "auto")
        if old != new and not free:
            yield key, old, new


def computed(stored: Manifest) -> list[str]:
    """The explainers that were run, and not imported. A sweep counts as one."""
    explainers = stored.explainers.values()
    return list(dict.fromkeys(e.sweep or e.name for e in explainers if e.method != IMPORTED))


def _suite_of(manifest: Manifest) -> tuple[str, str] | None:
    return (manifest.suite.hash, manifest.suite.split) if manifest.suite else None


def default_folder(name: str, study: Study, avoided: Collection[Path] = ()) -> Path:
    """The first of name, name-2, ... that holds this study's results, or no others."""
    paths = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))

    def is_free(path: Path) -> bool:
        if (stored := manifest_in(path)) is None or stored.study_key == study.key:
            return True
        # A folder that `score` began holds nothing but imports, which stay.
        own = set(computed(stored)) - set(computed(study.base.manifest))
        same = _suite_of(stored) == _suite_of(study.base.manifest)
        return stored.suite is not None and same and not own

    return next(p for p in paths if p.resolve() not in map(Path.resolve, avoided) and is_free(p))


def _replaced(stored: Manifest, study: Study, path: Path) -> str:
    """What the study would take off the folder's leaderboards. Empty if that is nothing."""
    base = study.base.manifest
    names = {each.sweep or each.name for each in study.explainers.values()} | set(computed(base))
    boards = {unit.id[:2] for unit in [*base.units, *(each.record for each in study.sources)]}
    old_boards = dict.fromkeys(unit.id[:2] for unit in stored.units)
    lost = {
        "drops": [name for name in computed(stored) if name not in names],
        "leaves out": [" · ".join(each) for each in old_boards if each not in boards],
        "changes": [
            f"{flag(key)} from {old} to {new}"
            for key, old, new in changes(stored, study.settings)
            if key not in ("tasks", "models")
        ],
    }
    facts = [f"It {verb} {', '.join(names)}." for verb, names in lost.items() if names]
    if not facts:
        return ""
    text = f"This replaces the results in {path}. {' '.join(facts)}"
    return f"{text}\nThey were made by: {stored.command}" if stored.command else text


def check_suite(folder: Folder, wanted: Manifest) -> None:
    stored = folder.manifest
    if stored and _suite_of(stored) != _suite_of(wanted):
        used = stored.suite
        made = f"the suite {used.name} ({used.split} split)" if used else "no suite"
        raise InputError(f"{folder.path} holds results on {made}. Choose another folder.")


def _check_nothing_is_lost(folder: Folder, study: Study) -> None:
    stored, base = folder.manifest, study.base.manifest
    check_suite(folder, base)
    folder.check([REASONS] if base.top else [])
    kept = {each.explainer.name for each in imported.listed(folder.store)}
    for name in kept & study.explainers.keys():
        raise InputError(f"'{name}' is imported in {folder.path}. Name yours otherwise, with as=.")
    for name, each in stored.explainers.items() if stored else ():
        if each.method == IMPORTED and name not in kept and name not in base.explainers:
            raise InputError(
                f"{folder.path} holds the scores of '{name}', but not its attributions, so they "
                "could not be made again. Choose another folder."
            )


def run_in(folder: Folder, study: Study, work: Work, say: Callable[[str], None]) -> Findings:
    """Run the study with the folder's steps, and write its results there."""
    _check_nothing_is_lost(folder, study)
    if folder.manifest and (notice := _replaced(folder.manifest, study, folder.path)):
        say(notice)
    record = engine.run(study, work)
    findings = Findings(record.but(study_key=record.manifest.study_key or study.key))
    records.write(folder, findings)
    unfinished = any(unit.error for unit in record.manifest.units)
    if not study.keep_steps and not unfinished:
        for key in [*work.computed, *work.reused, *(u.background for u in record.manifest.units)]:
            folder.store.discard(key)
    return findings
