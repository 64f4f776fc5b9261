"""A study that places users' methods among a suite's reference methods."""

from collections.abc import Sequence

from saigbench.analysis.tracks import FLOOR
from saigbench.core.errors import InputError
from saigbench.explainers.explainer import Explainer, check_distinct
from saigbench.record import Entrant
from saigbench.run.execute.study import Study
from saigbench.run.execute.versions import libraries, machine
from saigbench.run.folder import imported
from saigbench.run.folder.store import Store
from saigbench.run.plan.settings import validated
from saigbench.scoring.controls import CONTROLS
from saigbench.suite.frozen import Suite


def check_names(suite: Suite, names: list[str]) -> None:
    check_distinct(names, (*CONTROLS, FLOOR))
    for name in suite.record.manifest.explainers.keys() & names:
        raise InputError(
            f"'{name}' is a reference method, and is on the leaderboard already. Give yours "
            "another name, with as=NAME or as the key of a mapping."
        )


def study_of(
    suite: Suite,
    explainers: Sequence[Explainer],
    wanted: Sequence[str] | None,
    store: Store | None = None,
    batch_size: int | None = None,
    command: str = "",
    focus: str | None = None,
) -> Study:
    """Attributions that were imported into `store` stay on the leaderboard, with their tasks."""
    names, tasks = [each.name for each in explainers], suite.tasks(wanted)
    check_names(suite, names)
    manifest, imports = suite.record.manifest, imported.listed(store) if store else []
    settings = manifest.settings | {"focus": focus or next(iter(names), None)}
    entrants = dict.fromkeys(names, Entrant(machine=machine(), libraries=libraries()))
    entrants |= {each.explainer.name: Entrant() for each in imports}
    base = suite.record.on({*tasks, *(each.task for each in imports)}).but(
        command=command,
        settings=settings,
        libraries=libraries(),
        suite=suite.about.but(entrants=entrants),
    )
    sources = [
        suite.source(unit, explainers if unit.task in tasks else (), batch_size)
        for unit in base.manifest.units
    ]
    return Study(base, validated(settings | {"batch_size": batch_size}), sources, whole_tasks=True)
