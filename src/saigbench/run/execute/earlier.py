"""The finished run that a folder holds, and how a new command relates to it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from saigbench.core.errors import InputError
from saigbench.core.model import Target
from saigbench.core.options import Options
from saigbench.core.problem import Problem
from saigbench.metrics.metric import Metric
from saigbench.record import Manifest
from saigbench.run.execute.steps import Ready
from saigbench.run.folder import imported
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.presets import PRESETS
from saigbench.run.plan.settings import Settings, parsed, validated
from saigbench.run.plan.study import Study, Unit

CHANGED = "The task or the model has changed since this run. Repeat the run."
_FREE = {"explainers", "focus", "batch_size", "estimate", "jobs", "scheduler", "out"}
"""No stored score depends on these."""
_FLAGS = {"tasks": "task", "models": "model"}


def _flag(key: str) -> str:
    return f"--{_FLAGS.get(key, key).replace('_', '-')}"


def spelled(value: object) -> str:
    """As a flag would spell it, so that 64 in a config file is the same as "64" in a flag."""
    if isinstance(value, Choice):
        given = value.options | {"as": value.shown_as, "model": getattr(value, "model", None)}
        options = (f"{k}={spelled(v)}" for k, v in sorted(given.items()) if v is not None)
        return f"{value.name}:{','.join(options)}".removesuffix(":")
    if isinstance(value, list | tuple):
        return ", ".join(map(spelled, value)) or "the default"
    return "none" if value is None else str(value)


def _changes(stored: Manifest, settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Each setting that differs, with its old and its new value."""
    before = parsed(Settings, stored.settings)
    for key in Settings.model_fields:
        old, new = (spelled(getattr(each, key)) for each in (before, settings))
        if key not in _FREE and old != new and (key, new) != ("device", "auto"):
            yield key, old, new


def computed(stored: Manifest) -> list[str]:
    """A name for each explainer in its settings, in their order. A sweep counts as one."""
    explainers = (each for unit in stored.units for each in unit.explainers)
    return list(dict.fromkeys(e.sweep or e.name for e in explainers if e.method != imported.METHOD))


def replaced(stored: Manifest, study: Study) -> str:
    """What the study would take off the folder's leaderboards. Empty if that is nothing."""
    names = {each.sweep or each.name for each in study.explainers}
    boards = {(unit.task.name, unit.subject.name) for unit in study.units}
    old_boards = dict.fromkeys((unit.task, unit.model) for unit in stored.units)
    lost = {
        "drops": [name for name in computed(stored) if name not in names],
        "leaves out": [" · ".join(each) for each in old_boards if each not in boards],
        "changes": [
            f"{_flag(key)} from {old} to {new}"
            for key, old, new in _changes(stored, study.settings)
            if key not in _FLAGS
        ],
    }
    facts = [f"It {verb} {', '.join(names)}." for verb, names in lost.items() if names]
    if not facts:
        return ""
    text = f"This run will replace the results in {study.settings.out}. {' '.join(facts)}"
    if stored.command and not stored.suite and not any(unit.review for unit in stored.units):
        text += " To keep them, stop it now, and use --add or another --out."
    return text + f"\nThey were made by: {stored.command}" * bool(stored.command)


def metrics_of(stored: Manifest, known: Mapping[str, Metric]) -> dict[str, Metric]:
    """Those that the run has, which are fewer in an older format."""
    if lacking := sorted(stored.metrics.keys() - known.keys()):
        raise InputError(f"This run has the metrics {lacking}. Install their package first.")
    return {name: known[name] for name in stored.metrics}


def check_unchanged(unit: Unit, ready: Ready, first: Problem) -> None:
    """That a unit which was made again still gives the inputs and outputs of its first Problem."""
    inputs = unit.task.draw(0, len(first), unit.seed, "test").inputs
    same = inputs.shape == first.inputs.shape and np.allclose(inputs, first.inputs, atol=1e-5)
    with ready.model.in_use():
        target = Target(ready.model, first.targets)
        if not (same and np.allclose(target(inputs), first.outputs, rtol=1e-4, atol=1e-5)):
            raise InputError(CHANGED)


def _check_extensible(stored: Manifest, folder: Path) -> None:
    if stored.suite:
        raise InputError(
            f"{folder} holds a benchmark. Benchmark the new method into another folder, and join "
            "the two with saigbench compare."
        )
    if any(unit.review for unit in stored.units):
        raise InputError(f"{folder} holds a review. Repeat it with one more --explainer.")
    if not stored.command:
        raise InputError(
            f"{folder} was made in Python, so its model cannot be made again here. Pass all "
            "explainers to saigbench.evaluate, or add attributions with saigbench score."
        )


def additions(stored: Manifest, wanted: Settings, given: Options) -> Settings:
    """The stored settings, with the explainers to add. Whatever else is `given` must agree."""
    _check_extensible(stored, wanted.out)
    if "explainers" not in given:
        raise InputError("--add needs something to add. Name it with --explainer.")
    said_by = dict.fromkeys(PRESETS.get(str(given.get("preset")), ()), "preset")
    said_by.pop("budget", None)  # A preset's budget is for the explainers that it chose.
    said_by |= {key: key for key in given} | ({"tasks": "data"} if "data" in given else {})
    for key, old, new in _changes(stored, wanted):
        if key in said_by:
            raise InputError(
                f"{_flag(said_by[key])} conflicts with the run in {wanted.out}: its {key} is "
                f"{old}, not {new}. With --add the stored settings hold, so leave it out."
            )
    # How the stored run was carried out says nothing of this one.
    own = {*given, *_FREE - {"focus"}} & Settings.model_fields.keys() - {"device"}
    return validated(stored.settings).model_copy(update={k: getattr(wanted, k) for k in own})
