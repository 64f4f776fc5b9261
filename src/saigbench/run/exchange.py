"""Explaining elsewhere: the public half of a Problem goes out, and attributions come back."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import safetensors.torch
from torch import nn

from saigbench.core import files, limits
from saigbench.core.arrays import Arrays, Floats, spans
from saigbench.core.attributions import Explained, arranged
from saigbench.core.catalogue import require
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError, unknown
from saigbench.core.problem import Problem
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import check_distinct
from saigbench.modalities import modality_of
from saigbench.models.adapters import onnx
from saigbench.record import IMPORTED, ExplainerRecord, Manifest, Record, UnitRecord
from saigbench.report.exports import inert, safe_csv
from saigbench.run import remaking
from saigbench.run.execute.preparing import background_of
from saigbench.run.execute.sources import of_folder
from saigbench.run.execute.study import Study
from saigbench.run.execute.work import Work
from saigbench.run.folder import attribution_files, imported, records
from saigbench.run.folder.ownership import STEPS, Owned
from saigbench.run.folder.store import DAMAGE, Store
from saigbench.run.plan.settings import FREE, Settings, validated
from saigbench.run.plan.units import Unit, units_of
from saigbench.scoring.controls import CONTROLS

_TRAINING_ROWS, _TRAINING_VALUES = 10_000, 2**24
_EXPORT = "export.json"
_ABOUT = {"task", "model", "seed", "layout", "classes", "output", "task_options", "model_options"}
_NET_FILES = ("model.safetensors", "model.onnx")


@dataclass(frozen=True)
class Which:
    task: str | None
    model: str | None
    seed: int | None

    @classmethod
    def each(
        cls,
        tasks: Sequence[str | None] | None,
        model: str | None,
        seeds: Sequence[int | None] | None,
    ) -> list[Self]:
        """From flags that may be repeated."""
        return [cls(task, model, seed) for task in tasks or [None] for seed in seeds or [None]]

    @classmethod
    def only(cls, wanted: list[Self]) -> Self:
        if wanted[1:]:
            raise InputError("A run takes one model at a time. Name one --task and one --seed.")
        return wanted[0]

    def among(self, units: Sequence[UnitRecord]) -> list[UnitRecord]:
        """Those of the task, the model and the seed that are named."""
        for what, wanted in vars(self).items():
            offered = list(dict.fromkeys(getattr(unit, what) for unit in units))
            if what == "task" and wanted not in offered:
                # A task's bare name will do, where only one task has it.
                alike = [each for each in offered if each.partition(":")[0] == wanted]
                wanted = alike[0] if len(alike) == 1 else wanted
            if wanted is not None and wanted not in offered:
                raise unknown(what, wanted, offered)
            units = [unit for unit in units if wanted in (None, getattr(unit, what))]
        return list(units)

    def one(self, manifest: Manifest, store: Store) -> UnitRecord:
        """Of a run with stored steps. Without a seed, its first."""
        if manifest.top:
            raise InputError(
                f"{store.folder.parent} is a review. To score attributions made elsewhere, give "
                "the review a function that returns them: its inputs carry the rows' own index."
            )
        stored = [unit for unit in manifest.units if unit.steps and store.has(unit.steps[0])]
        if not stored:
            raise InputError(
                f"{store.folder.parent} has no stored steps. Use a folder that a run wrote."
            )
        units = self.among(stored)
        for what in ("task", "model"):
            if len(offered := dict.fromkeys(getattr(unit, what) for unit in units)) > 1:
                raise InputError(f"Choose with --{what}: {', '.join(offered)}.")
        modality = modality_of(units[0].layout)
        if cause := modality.recoded if modality.numeric else "its inputs are no numbers":
            raise InputError(f"This run cannot be explained elsewhere: {cause}.")
        return units[0]


def _training_data(unit: Unit) -> Arrays:
    task = unit.task
    count = min(_TRAINING_ROWS, max(100, _TRAINING_VALUES // task.layout.size))
    stretches = spans(min(count, task.available("train") or count), 1000)
    parts = [
        task.examples(s.start, s.stop - s.start, unit.seed, not task.removal.borrows)
        for s in stretches
    ]
    inputs, targets = map(np.concatenate, zip(*((p.inputs, p.targets) for p in parts), strict=True))
    return {
        "train_inputs": inputs,
        "train_targets": targets,
        "train_labels": targets.argmax(axis=1),
    }


def public_half(problems: Sequence[Problem]) -> Arrays:
    public, background = ("inputs", "targets", "labels"), problems[0].background
    arrays = {name: np.concatenate([getattr(p, name) for p in problems]) for name in public}
    return arrays | {"background": background.rows, "mean": background.mean}


def write_data(
    unit: UnitRecord,
    arrays: Arrays,
    to: Path,
    cells: Cells | None = None,
    texts: Mapping[str, str] | None = None,
) -> None:
    """`texts` are further files, by name."""
    contents = dict[str, str | bytes](texts or {})
    for name, array in arrays.items():
        if cells and name in ("inputs", "background", "train_inputs", "mean"):
            # The model takes the user's own columns, for which the arrays hold only stand-ins.
            frame = cells.frame(np.atleast_2d(array)).rename(columns=inert)
            contents[f"{name}.csv"] = safe_csv(frame)
            continue
        np.save(saved := io.BytesIO(), array)
        contents[f"{name}.npy"] = saved.getvalue()
        if unit.layout.columns and array.ndim < 3 and name not in ("mean", "train_targets"):
            columns = [inert(each) for each in unit.layout.columns] if array.ndim == 2 else [name]
            contents[f"{name}.csv"] = pd.DataFrame(array, columns=columns).to_csv(index=False)
    contents[_EXPORT] = json.dumps(unit.model_dump(mode="json", include=_ABOUT), indent=1)
    (folder := Owned(to)).check(_NET_FILES)
    folder.claim(contents)
    for name, content in contents.items():
        files.write(to / name, content)


def write_net(net: nn.Module, rows: Floats, to: Path) -> None:
    Owned(to).claim(_NET_FILES)
    weights = {key: value.cpu().contiguous() for key, value in net.state_dict().items()}
    files.write(to / "model.safetensors", safetensors.torch.save(weights))
    require("onnx", "The data was written, but model.onnx")
    onnx.export(net.cpu().eval(), rows[:2], to / "model.onnx")


def _remade(manifest: Manifest, place: int, run_code: bool) -> tuple[Unit | None, Settings | None]:
    """The unit again, as far as it can be made, and its settings if that includes the model."""
    settings = validated({**manifest.settings, **remaking.recalled(manifest), "explainers": []})
    tasks = [each.model_copy(update={"explainers": []}) for each in settings.tasks]
    code = {} if run_code else remaking.code_in(settings)
    # A run made in Python has no command from which its task and model could be made again.
    if not manifest.command or "tasks" in code:
        return None, None
    if code:  # The task alone, with its reference model as a stand-in that is never trained.
        tasks = [each.model_copy(update={"model": None}) for each in tasks]
        bare = settings.model_copy(update={"tasks": tasks, "models": []})
        wanted = manifest.units[place]
        own = (u for u in units_of(bare)[0] if (u.task.name, u.seed) == (wanted.task, wanted.seed))
        return next(own), None
    return units_of(settings.model_copy(update={"tasks": tasks}))[0][place], settings


def export(folder: Path, which: Which, to: Path, run_code: bool) -> Iterator[str]:
    manifest, store = records.read(folder).manifest, Store(folder / STEPS)
    record = which.one(manifest, store)
    unit, settings = _remade(manifest, manifest.units.index(record), run_code)
    prepared = of_folder(record, unit, settings).prepare(Work(store), lambda doing, done: None)
    problems = [prepared.problem(index) for index in prepared.problems]
    if unit and not record.background:  # Format 1 stored none.
        problems[0] = replace(problems[0], background=background_of(unit))
    arrays = public_half(problems) | (_training_data(unit) if unit else {})
    write_data(record, arrays, to, unit.task.layout.cells if unit else None)
    yield f"Wrote {record.samples} inputs and their targets to {to}."
    yield f"Explain the {record.output} of each input's target."
    net = prepared.model().value.network if prepared.model else None
    if net is not None and unit and unit.subject.untrained is not None:
        write_net(net, arrays["background"], to)
        yield "model.onnx gives logits, and model.safetensors holds its weights."
        return
    yield "The model is not exported: only nets that saigbench run trained are."
    if manifest.command and not settings:
        yield "The run names Python code. To let that make its task and net again, add --run-code."


def check_exported_for(unit: UnitRecord, problems: Sequence[Problem], path: Path) -> None:
    """Refuse a file of answers that lies in the export of another model."""
    try:
        about = limits.parsed(json.loads, (path.parent / _EXPORT).read_bytes(), _EXPORT)
        theirs = about["task"], about["model"], about["seed"]
        targets = limits.mapped_array(path.parent / "targets.npy")
    except (*DAMAGE, LookupError, TypeError):  # It lies in no export of ours.
        return
    # Two suites or runs may use the same names, but their models predict other classes.
    ours = np.concatenate([problem.targets for problem in problems])
    if theirs != unit.id or not np.array_equal(targets, ours):
        other = "a model with other targets" if theirs == unit.id else "{}, {}, seed {}"
        raise InputError(
            f"{path} lies in the export of another model ({other.format(*theirs)}). Name the "
            "suite or run, the task and the seed that it answers for, or export to a new folder."
        )


def read_attributions(
    unit: UnitRecord, problems: Sequence[Problem], path: Path, axes: str | None
) -> Floats:
    layout = unit.layout
    return arranged(
        attribution_files.read(path, layout, unit.samples * layout.size * unit.columns, axes),
        (unit.samples, *layout.shape),
        np.concatenate([problem.targets for problem in problems]),
        str(path),
        classes=unit.columns,
        shared=problems[0].masks.shape[2] == 1,
        axes=axes,
    )


def stored_attributions(
    store: Store, maps: Floats, problems: Sequence[Problem], path: Path, name: str
) -> ExplainerRecord:
    """Store a file's attributions as the answers to a unit's Problems."""
    keys = []
    for problem in problems:
        keys.append(f"attributions-{digest(maps[problem.samples])}")
        store.put(keys[-1], vars(Explained.given(maps[problem.samples])))
    return ExplainerRecord(name=name, method=IMPORTED, options={"file": path.name}, steps=keys)


def check_name(name: str, explainers: Mapping[str, ExplainerRecord]) -> None:
    """An import may replace an import of the same name, and nothing else."""
    if not name.strip():
        raise InputError("--name is empty. Give the explainer a name.")
    others = [own for own, each in explainers.items() if (own, each.method) != (name, IMPORTED)]
    # An older run has fewer controls, and may have given one's name to a method.
    check_distinct([*others, name], tuple(set(CONTROLS) - set(others)))


def study_of(
    record: Record, store: Store, which: Which, path: Path, name: str, axes: str | None
) -> Study:
    """To score a file of attributions in a finished run. It needs no model."""
    unit = which.one(record.manifest, store)
    check_name(name, record.manifest.explainers)
    problems = [store.problem(unit, index) for index in range(len(unit.steps))]
    check_exported_for(unit, problems, path)
    maps = read_attributions(unit, problems, path, axes)
    imported.register(store, unit, stored_attributions(store, maps, problems, path, name))
    base = record.without({unit.id: [name]})
    # How the stored run was carried out, such as on which scheduler, says nothing of this one.
    stored = {key: each for key, each in record.manifest.settings.items() if key not in FREE}
    return Study(base, validated(stored), [of_folder(unit)])
