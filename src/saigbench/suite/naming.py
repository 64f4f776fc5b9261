"""Which of a suite's tasks a user means. The name of a track or of a task will do."""

from collections.abc import Sequence

from saigbench.core.errors import InputError, unknown
from saigbench.record import SuiteRecord
from saigbench.suite import archive


def _usual(about: SuiteRecord, tasks: Sequence[str]) -> list[str]:
    """Less those that need a download, unless that is all of them."""
    return [each for each in tasks if each not in about.on_request] or list(tasks)


def _names(about: SuiteRecord) -> dict[str, list[str]]:
    spelled = {task: about.tasks.get(task, task) for own in about.tracks.values() for task in own}
    names = {task: [task] for task in spelled} | about.tracks
    for full in spelled.values():
        names.setdefault(full, [task for task in spelled if spelled[task] == full])
    # A task's bare name will do too.
    for bare in {full.partition(":")[0] for full in spelled.values()}:
        own = [task for task, full in spelled.items() if full.partition(":")[0] == bare]
        names.setdefault(bare, _usual(about, own))
    return names


def meant(about: SuiteRecord, wanted: Sequence[str] | None = None) -> list[str]:
    """In the suite's order. By default, all that need no download."""
    tasks = [task for own in about.tracks.values() for task in own]
    if wanted is None:
        return _usual(about, tasks)
    names, listed = _names(about), dict.fromkeys([*tasks, *about.tracks])
    if not wanted:
        raise InputError(f"Name at least one track or task: {', '.join(listed)}.")
    for name in (each for each in wanted if each not in names):
        if about.name != "v1" and name in _names(archive.opened("v1").about):
            raise InputError(
                f"'{name}' is in the suite v1, and not in {about.name}. Add suite=\"v1\" or "
                f"--suite v1, or choose from: {', '.join(listed)}."
            )
        raise unknown("track or task of this suite", name, listed)
    return [task for task in tasks if any(task in names[name] for name in wanted)]
