"""More explainers for a finished run. They answer its stored Problems."""

from dataclasses import replace
from pathlib import Path

from saigbench.core.errors import InputError
from saigbench.core.options import Options
from saigbench.explainers.explainer import check_distinct
from saigbench.record import Manifest, Record
from saigbench.run import remaking
from saigbench.run.execute.sources import of_folder
from saigbench.run.execute.study import Study, focused
from saigbench.run.plan.presets import PRESETS
from saigbench.run.plan.settings import FREE, Settings, validated
from saigbench.run.plan.units import explainers_of, units_of
from saigbench.run.running import changes, computed, flag, spelled
from saigbench.scoring.controls import RESERVED


def _check_extensible(stored: Manifest, folder: Path) -> None:
    if stored.suite:
        raise InputError(
            f"{folder} holds a benchmark. Benchmark the new method into another folder, and join "
            "the two with saigbench compare."
        )
    if stored.top:
        raise InputError(f"{folder} holds a review. Repeat it with one more --explainer.")
    if not stored.command:
        raise InputError(
            f"{folder} was made in Python, so its model cannot be made again here. Pass all "
            "explainers to saigbench.evaluate, or add attributions with saigbench score."
        )


def _settings(stored: Manifest, wanted: Settings, given: Options) -> Settings:
    """The stored settings, with the explainers to add. Whatever else is `given` must agree."""
    if "explainers" not in given:
        raise InputError("--add needs something to add. Name it with --explainer.")
    said_by = dict.fromkeys(PRESETS.get(str(given.get("preset")), ()), "preset")
    said_by.pop("budget", None)  # A preset's budget is for the explainers that it chose.
    said_by |= {key: key for key in given} | ({"tasks": "data"} if "data" in given else {})
    for key, old, new in changes(stored, wanted):
        if key in said_by:
            raise InputError(
                f"{flag(said_by[key])} conflicts with the run in {wanted.out}: its {key} is "
                f"{old}, not {new}. With --add the stored settings hold, so leave it out."
            )
    settings = validated({**stored.settings, **(own := remaking.recalled(stored))})
    for key, code in remaking.code_in(settings).items():
        named_again = key in said_by or ("tasks" in said_by and not settings.models)
        if not (own or named_again):
            raise InputError(
                f"{wanted.out} names the code {spelled(code)}, and a folder alone never runs "
                f"code. If you trust it, name it again with {flag(key)} or the config file."
            )
    # Settings such as the number of workers come from this command, and not from the stored run.
    new_keys = {*said_by, *FREE - {"show_inputs"}} & Settings.model_fields.keys() - {"device"}
    return settings.model_copy(update={key: getattr(wanted, key) for key in new_keys})


def study_of(record: Record, wanted: Settings, given: Options, command: str) -> Study:
    stored = record.manifest
    _check_extensible(stored, wanted.out)
    settings = _settings(stored, wanted, given)
    explainers, choices = explainers_of(settings.explainers)
    check_distinct([each.name for each in explainers], RESERVED)
    before = dict(zip(computed(stored), validated(stored.settings).explainers, strict=False))
    same = {name for name, each in choices.items() if spelled(before.get(name)) == spelled(each)}
    # A user's function may have been edited, so its step's key decides whether it runs again.
    explainers = [e for e in explainers if not (e.built_in and (e.sweep or e.name) in same)]
    fresh = {each.sweep or each.name for each in explainers}
    gone = [name for name, each in stored.explainers.items() if (each.sweep or name) in fresh]
    base = record.without({unit.id: gone for unit in stored.units})
    merged = {name: each for name, each in before.items() if name not in fresh} | choices
    focus = focused(settings.focus, [*base.manifest.explainers.values(), *explainers])
    shown = settings.model_copy(update={"explainers": list(merged.values()), "focus": focus})
    tasks = [each.model_copy(update={"explainers": []}) for each in settings.tasks]
    units, latex = units_of(settings.model_copy(update={"explainers": [], "tasks": tasks}))
    base = base.but(
        command="\n".join(dict.fromkeys([*stored.command.split("\n"), command])),
        settings=shown.model_dump(mode="json", fallback=repr),
        latex=stored.latex | latex | {name: c.latex for name, c in choices.items() if c.latex},
    )
    sources = [
        of_folder(old, replace(unit, explainers=explainers), settings)
        for unit, old in zip(units, stored.units, strict=True)
        if not old.error
    ]
    return Study(base, settings, sources)
