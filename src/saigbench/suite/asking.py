"""A benchmark's config file and flags. They are those of a run, less what a suite fixes."""

from pathlib import Path
from typing import Any

from saigbench.core.errors import InputError
from saigbench.core.options import Options, labelled
from saigbench.run.plan.settings import normal, read_config, validated
from saigbench.run.plan.units import explainers_of
from saigbench.suite import DEFAULT, SUITES, archive, naming
from saigbench.suite.entering import Entry

_OPEN = ("budget", "sanity", "focus", "device", "batch_size", "jobs", "scheduler")
_OWN = ("suite", "split")


def _normal(layer: Options) -> dict[str, Any]:
    """A track is named as a task is."""
    given = dict(layer)
    own = {key: str(given.pop(key)) for key in _OWN if key in given}
    for tracks in (given.pop(key) for key in ("track", "tracks") if key in given):
        given = normal(given)
        given["tasks"] = [*given.get("tasks", []), *normal({"tasks": tracks})["tasks"]]
    found = normal(given)
    for key in found.keys() - {*_OPEN, "tasks", "explainers", "out"}:
        raise InputError(
            f"A suite fixes '{key}', so that its scores can be compared. Leave it out, or use "
            f"saigbench run. A benchmark takes: {', '.join(_OWN)}, tracks, explainers, "
            f"{', '.join(_OPEN)} and out."
        )
    return found | own


def _read(path: Path) -> Options:
    config = dict(read_config(path, _normal))
    if config.get("suite", DEFAULT) not in SUITES:
        config["suite"] = path.parent / config["suite"]
    return config


def entry_of(config: Path | None, flags: Options) -> tuple[Entry, Path | None]:
    """And the folder to write, if one is named. Flags override the file."""
    filed, flagged = _read(config) if config else {}, _normal(flags)
    settings = validated(given := {**filed, **flagged})
    suite = archive.opened(given.get("suite", DEFAULT), given.get("split", "test"))
    named = [labelled(each.name, each.options) for each in settings.tasks]
    tasks = naming.meant(suite.about, named if "tasks" in given else None)
    explainers = dict.fromkeys(tasks, explainers_of(settings.explainers)[0])
    # Flags choose among the tracks, and each keeps the explainers that the file gives it.
    for choice in [*settings.tasks, *(validated(filed).tasks if "tasks" in flagged else ())]:
        name = labelled(choice.name, choice.options)
        if choice.model or choice.target or choice.shown_as:
            raise InputError(f"A suite fixes the model, the target and the name of '{name}'.")
        own = explainers_of(choice.explainers)[0]
        for task in explainers.keys() & naming.meant(suite.about, [name]):
            explainers[task] = own + explainers[task]
    asked = {key: given[key] for key in _OPEN if key in given}
    return Entry(suite, explainers, asked), settings.out if "out" in given else None
