"""A study that places users' methods among a suite's reference methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from saigbench.analysis.tracks import FLOOR
from saigbench.core.errors import InputError
from saigbench.core.options import Options
from saigbench.explainers.explainer import Explainer, check_distinct
from saigbench.models.devices import choose
from saigbench.record import Entrant
from saigbench.run.execute.study import Study, focused
from saigbench.run.execute.versions import libraries, machine
from saigbench.run.folder import imported
from saigbench.run.folder.store import Store
from saigbench.run.plan.settings import validated
from saigbench.scoring.controls import CONTROLS
from saigbench.suite import budgets
from saigbench.suite.frozen import Suite


@dataclass(frozen=True)
class Entry:
    """What a user asks of one split of a suite."""

    suite: Suite
    explainers: Mapping[str, Sequence[Explainer]]
    """By task."""
    settings: Options = field(default_factory=dict)
    """Those that a suite leaves open."""


def check_names(suite: Suite, names: list[str]) -> None:
    check_distinct(names, (*CONTROLS, FLOOR))
    for name in suite.record.manifest.explainers.keys() & names:
        raise InputError(
            f"'{name}' is a reference method, and is on the leaderboard already. Give yours "
            "another name: with as=NAME, as the key of a mapping, or with --name in score."
        )


def _check(entry: Entry) -> None:
    about = entry.suite.about
    for own in entry.explainers.values():
        check_names(entry.suite, [each.name for each in own])
        for sweep in (each.sweep for each in own if each.sweep):
            if about.split == "test" and about.tuning_seeds:
                raise InputError(
                    f"The sweep '{sweep}' would choose options on the test split. Run it with "
                    "--split tune, and then give the options that it finds."
                )


def study_of(entry: Entry, store: Store | None = None, command: str = "") -> Study:
    """Attributions that were imported into `store` stay on the leaderboard, with their tasks."""
    _check(entry)
    suite, imports = entry.suite, imported.listed(store) if store else []
    explainers = [each for own in entry.explainers.values() for each in own]
    names = [name for each in explainers for name in (each.sweep, each.name) if name]
    entrants = dict.fromkeys(names, Entrant(machine=machine(), libraries=libraries()))
    entrants |= {each.explainer.name: Entrant() for each in imports}
    settings = validated({**suite.record.manifest.settings, **entry.settings})
    focus = settings.focus or next(iter(names), None)
    tasks = {*entry.explainers, *(each.task for each in imports)}
    base = budgets.references(suite.record.on("task", tasks), settings.budget)
    if focus not in entrants:
        focus = focused(focus, [*explainers, *base.manifest.explainers.values()])
    settings = settings.model_copy(update={"focus": focus, "device": choose(settings.device)})
    assert base.manifest.suite
    stated = settings.model_dump(mode="json", include={*entry.settings, "focus"})
    base = base.but(
        command=command,
        settings=base.manifest.settings | stated,
        libraries=libraries(),
        suite=base.manifest.suite.but(entrants=entrants),
    )
    how = settings.batch_size, settings.device
    sources = [suite.source(u, entry.explainers.get(u.task, ()), *how) for u in base.manifest.units]
    return Study(base, settings, sources, whole_tasks=True)
