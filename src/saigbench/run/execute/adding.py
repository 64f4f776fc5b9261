"""More explainers for a finished run. They answer its stored Problems, and nothing else is redone.

Steps are read by the names that the run recorded, not by today's keys. So the other explainers'
files may have changed or gone, and saigbench may have been upgraded.
"""

from dataclasses import replace

from saigbench.core.errors import InputError
from saigbench.record import Record, UnitRecord
from saigbench.run.execute import earlier
from saigbench.run.execute.collect import Plan, extended
from saigbench.run.execute.runner import Runner
from saigbench.run.execute.unit_run import UnitRun
from saigbench.run.folder import imported
from saigbench.run.plan.settings import Settings, validated
from saigbench.run.plan.study import Unit, among, study_of


class _Extension(UnitRun):
    def added_to(self, stored: UnitRecord) -> Plan:
        if stored.background not in ("", self.record.background):
            raise InputError(earlier.CHANGED)
        self.runner.workers.call(earlier.check_unchanged, self.unit, self.ready, self._problem(0))
        self.record = self.record.but(explainers=(new := self.explained()))
        # The model's own protocols are in the record already.
        both = stored.but(explainers=stored.explainers + new)
        return replace(self.scored(new), record=both, responses=[])


def _without(record: Record, entries: list[str]) -> Record:
    """Without these explainers and sweeps."""
    units = record.manifest.units
    gone = {e.name for unit in units for e in unit.explainers if (e.sweep or e.name) in entries}
    units = [u.but(explainers=[e for e in u.explainers if e.name not in gone]) for u in units]
    tables = {name: each[~each["explainer"].isin(gone)] for name, each in record.tables.items()}
    return replace(record, manifest=record.manifest.but(units=units), tables=tables)


class Addition:
    """Bad input is refused when this is made, before any work."""

    def __init__(self, record: Record, settings: Settings, command: str) -> None:
        stored = record.manifest
        self.study = study = study_of(settings.model_copy(update={"focus": None}), command)
        study.metrics = earlier.metrics_of(stored, study.metrics)
        before = validated(stored.settings).explainers
        known = dict(zip(earlier.computed(stored), before, strict=False))
        entries = dict.fromkeys(each.sweep or each.name for each in study.explainers)
        given = dict(zip(entries, settings.explainers, strict=True))
        same = {n for n in given if earlier.spelled(known.get(n)) == earlier.spelled(given[n])}
        # A user's function may have been edited, so its step's key decides whether it runs again.
        study.explainers = [
            e for e in study.explainers if not (e.built_in and (e.sweep or e.name) in same)
        ]
        fresh = {name: given[name] for name in (e.sweep or e.name for e in study.explainers)}
        self.again = [name for name in fresh if name in known]
        record = _without(record, self.again)
        kept = {e.name: e for unit in record.manifest.units for e in unit.explainers}
        for name in (n for n in fresh if n in kept and kept[n].method == imported.METHOD):
            raise InputError(f"'{name}' is imported in this run. Name yours otherwise, with as=.")
        everyone = [(e.name, e.sweep) for group in (kept.values(), study.explainers) for e in group]
        sweeps = dict.fromkeys(sweep for _, sweep in everyone if sweep)
        settings = among(settings, [*(name for name, _ in everyone), *sweeps], reserved=())
        choices = {name: given.get(name, each) for name, each in known.items() if name not in fresh}
        merged = settings.model_copy(update={"explainers": list((choices | fresh).values())})
        manifest = record.manifest.but(
            command="\n".join(dict.fromkeys([*stored.command.split("\n"), command])),
            settings=merged.model_dump(mode="json", fallback=repr),
            latex=stored.latex | study.latex,
        )
        self.record = replace(record, manifest=manifest)

    def run(self, runner: Runner) -> Record:
        def plan(pair: tuple[Unit, UnitRecord]) -> Plan | None:
            unit, old = pair
            return None if old.error else _Extension(runner, unit, old).added_to(old)

        record = self.record
        pairs = zip(self.study.units, record.manifest.units, strict=True)
        for place, found in enumerate(runner.workers.each(plan, pairs)):
            record = extended(record, place, found, runner.store) if found else record
        return record
