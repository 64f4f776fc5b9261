"""Explaining elsewhere: the public half of a Problem goes out, and attributions come back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch
from torch import nn

from saigbench.core import files
from saigbench.core.arrays import Arrays, Floats, spans
from saigbench.core.attributions import Explained, arranged
from saigbench.core.catalogue import require
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError, unknown
from saigbench.core.problem import Background, Problem
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import check_distinct
from saigbench.models.adapters import onnx
from saigbench.record import ExplainerRecord, Manifest, Record, UnitRecord
from saigbench.report.exports import inert, safe_csv
from saigbench.run.execute import earlier, steps
from saigbench.run.execute.collect import Plan, extended
from saigbench.run.folder import attribution_files, imported, records
from saigbench.run.folder.ownership import STEPS, Folder
from saigbench.run.folder.store import Store
from saigbench.run.plan.settings import validated
from saigbench.run.plan.study import Unit, load_metrics, study_of
from saigbench.scoring.controls import CONTROLS
from saigbench.scoring.conventions import Conventions

_TRAINING_ROWS, _TRAINING_VALUES = 10_000, 2**24
_ABOUT = {"task", "model", "seed", "layout", "classes", "output", "task_options", "model_options"}


@dataclass(frozen=True)
class Which:
    task: str | None
    model: str | None
    seed: int | None

    def place(self, manifest: Manifest, folder: Path) -> int:
        """The number of the unit that is meant."""
        units = [unit for unit in manifest.units if not unit.error]
        if not units or not any((folder / STEPS).glob("*.npz")):
            raise InputError(f"{folder} has no stored steps. Use a folder that a run wrote.")
        if units[0].review:
            raise InputError(
                f"{folder} is a review. To score attributions made elsewhere, give the review a "
                "function that returns them: its inputs carry the rows' own index."
            )
        for what, wanted in vars(self).items():
            offered = list(dict.fromkeys(getattr(unit, what) for unit in units))
            if what == "task" and wanted not in offered:
                # A task's bare name will do, where only one task has it.
                alike = [each for each in offered if each.partition(":")[0] == wanted]
                wanted = alike[0] if len(alike) == 1 else wanted
            if wanted is None and len(offered) > 1 and what != "seed":
                raise InputError(f"Choose with --{what}: {', '.join(offered)}.")
            if wanted is not None and wanted not in offered:
                raise unknown(f"{what} in this run:", wanted, offered)
            chosen = offered[0] if wanted is None else wanted
            units = [unit for unit in units if getattr(unit, what) == chosen]
        return manifest.units.index(units[0])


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


def _remade(manifest: Manifest, place: int, problem: Problem) -> tuple[Unit, steps.Ready]:
    """The task and the model again, from the command that made them."""
    study = study_of(
        validated(manifest.settings | {"explainers": [], "faithfulness": False, "focus": None})
    )
    ready = steps.prepare(unit := study.units[place], study.reading)
    earlier.check_unchanged(unit, ready, problem)
    return unit, ready


def public_half(problems: list[Problem], background: Background | None = None) -> Arrays:
    public, background = ("inputs", "targets", "labels"), background or problems[0].background
    arrays = {name: np.concatenate([getattr(p, name) for p in problems]) for name in public}
    return arrays | {"background": background.rows, "mean": background.mean}


def write_data(record: UnitRecord, arrays: Arrays, to: Path, cells: Cells | None = None) -> None:
    for name, array in arrays.items():
        if cells and name in ("inputs", "background", "train_inputs", "mean"):
            # The model takes the user's own columns, for which the arrays hold only stand-ins.
            frame = cells.frame(np.atleast_2d(array)).rename(columns=inert)
            files.write(to / f"{name}.csv", safe_csv(frame))
            continue
        with files.replacing(to / f"{name}.npy") as scratch, scratch.open("wb") as stream:
            np.save(stream, array)
        if record.layout.columns and array.ndim < 3 and name not in ("mean", "train_targets"):
            columns = [inert(each) for each in record.layout.columns] if array.ndim == 2 else [name]
            files.write(
                to / f"{name}.csv", pd.DataFrame(array, columns=columns).to_csv(index=False)
            )
    about = record.model_dump(mode="json", include=_ABOUT)
    files.write(to / "export.json", json.dumps(about, indent=1))


def write_net(net: nn.Module, rows: Floats, to: Path) -> None:
    weights = {key: value.cpu().contiguous() for key, value in net.state_dict().items()}
    files.write(to / "model.safetensors", safetensors.torch.save(weights))
    require("onnx", "The data was written, but model.onnx")
    onnx.export(net.cpu().eval(), rows[:2], to / "model.onnx")


def export_unit(folder: Path, which: Which, to: Path) -> Iterator[str]:
    manifest = records.read(folder).manifest
    record = manifest.units[place := which.place(manifest, folder)]
    problems = list(Store(folder / STEPS).problems(record))
    # A run made in Python has no command from which its task and model could be made again.
    remade = _remade(manifest, place, problems[0]) if manifest.command else None
    arrays = public_half(problems, remade[1].background if remade else None)
    cells = remade[0].task.layout.cells if remade else None
    write_data(record, arrays | (_training_data(remade[0]) if remade else {}), to, cells)
    yield f"Wrote {len(arrays['inputs'])} inputs, their targets and training rows to {to}."
    yield f"Explain the {record.output} of each input's target."
    if not remade or remade[0].subject.untrained is None or not (net := remade[1].model.network):
        yield "The model is not exported: only nets that saigbench run trained are."
        return
    write_net(net, arrays["background"], to)
    yield "model.onnx gives logits, and model.safetensors holds its weights."


def read_attributions(store: Store, unit: UnitRecord, path: Path, axes: str | None) -> Floats:
    layout = unit.layout
    return arranged(
        attribution_files.read(path, layout, unit.samples * layout.size * unit.columns, axes),
        (unit.samples, *layout.shape),
        np.concatenate([problem.targets for problem in store.problems(unit)]),
        str(path),
        classes=unit.columns,
        shared=next(store.problems(unit)).masks.shape[2] == 1,
        axes=axes,
    )


def add_attributions(
    folder: Folder, which: Which, path: Path, name: str, axes: str | None
) -> Record:
    """The run's record with one more explainer. Only stored steps are used, not the model."""
    record, store = records.read(folder.path), folder.store
    unit = record.manifest.units[place := which.place(record.manifest, folder.path)]
    known = load_metrics()
    if not name.strip():
        raise InputError("--name is empty. Give the explainer a name.")
    others = [
        each for each in unit.explainers if (each.name, each.method) != (name, imported.METHOD)
    ]
    # An older run has fewer controls, and may have given one's name to a method.
    controls = tuple(set(CONTROLS) - {each.name for each in others})
    check_distinct([*(each.name for each in others), name], controls)
    metrics = earlier.metrics_of(record.manifest, known)
    attributions = read_attributions(store, unit, path, axes)
    keys, scores, conventions = [], {}, Conventions.of(record.manifest.settings)
    for index, problem in enumerate(store.problems(unit)):
        maps = attributions[problem.samples]
        keys.append(f"attributions-{digest(maps)}")
        store.put(keys[-1], vars(Explained.given(maps)))
        scores[name, index] = f"scores-{digest(problem.key, maps)}"
        store.put(scores[name, index], steps.scores(maps, problem, metrics, conventions))
    added = ExplainerRecord(
        name=name, method=imported.METHOD, options={"file": path.name}, steps=keys
    )
    imported.register(store, unit, added)
    return extended(record, place, Plan(unit.but(explainers=[*others, added]), scores), store)
