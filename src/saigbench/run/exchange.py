"""Explaining elsewhere: a run's inputs go out, and attributions come back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch

from saigbench.core import files
from saigbench.core.arrays import Array, spans
from saigbench.core.attributions import Explained, arranged
from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, unknown
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import check_distinct
from saigbench.models import onnx_file
from saigbench.report.exports import inert
from saigbench.run import attribution_files, imported, steps
from saigbench.run import folder as run_folder
from saigbench.run.collect import Collector
from saigbench.run.execute import unit_key
from saigbench.run.settings import validated
from saigbench.run.store import Store
from saigbench.run.study import Unit, load_metrics, study_of
from saigbench.scoring.controls import CONTROLS
from saigbench.scoring.record import ExplainerRecord, Manifest, Record, UnitRecord
from saigbench.scoring.scenes import Scenes

_TRAINING_ROWS, _TRAINING_VALUES = 10_000, 2**24


@dataclass(frozen=True)
class Which:
    task: str | None
    model: str | None
    seed: int | None

    def of(self, manifest: Manifest, folder: Path) -> UnitRecord:
        units = [unit for unit in manifest.units if not unit.error]
        if not manifest.command or not units:
            raise InputError(
                f"{folder} has no stored steps. Use a folder that saigbench run wrote."
            )
        for what in ("task", "model", "seed"):
            offered, wanted = (
                list(dict.fromkeys(getattr(u, what) for u in units)),
                getattr(self, what),
            )
            if what == "task" and wanted not in offered:
                # A task's bare name will do, where only one task has it.
                alike = [each for each in offered if each.partition(":")[0] == wanted]
                wanted = alike[0] if len(alike) == 1 else wanted
            if wanted is None and len(offered) > 1 and what != "seed":
                raise InputError(f"Choose with --{what}: {', '.join(offered)}.")
            if wanted is not None and wanted not in offered:
                raise unknown(f"{what} in this run:", wanted, offered)
            units = [
                u for u in units if getattr(u, what) == (offered[0] if wanted is None else wanted)
            ]
        return units[0]


def _training_data(unit: Unit) -> tuple[Array, Array]:
    task = unit.task
    count = min(_TRAINING_ROWS, max(100, _TRAINING_VALUES // task.layout.size))
    count = min(count, task.available("train") or count)
    parts = [
        task.examples(s.start, s.stop - s.start, unit.seed, not task.donors)
        for s in spans(count, 1000)
    ]
    return np.concatenate([each.inputs for each in parts]), np.concatenate(
        [each.targets for each in parts]
    )


def export_unit(folder: Path, which: Which, to: Path) -> Iterator[str]:
    manifest = run_folder.read(folder).manifest
    record, store = which.of(manifest, folder), Store(folder / run_folder.STEPS)
    place = next(index for index, each in enumerate(manifest.units) if each is record)
    settings = validated(manifest.settings | {"explainers": [], "faithfulness": False})
    study = study_of(settings)
    unit = study.units[place]
    prepared = steps.prepare(unit, settings, study.device)
    if unit_key(unit, prepared) != record.key:
        raise InputError("The task or the model has changed since this run. Repeat the run first.")
    chunks = [Scenes(**store.get(key)) for key in record.steps]
    arrays = {
        name: np.concatenate([getattr(each, name) for each in chunks])
        for name in ("inputs", "targets", "labels")
    }
    arrays["train_inputs"], arrays["train_targets"] = _training_data(unit)
    arrays["train_labels"] = arrays["train_targets"].argmax(axis=1)
    arrays |= {"background": prepared.setting.background, "mean": prepared.setting.mean}
    for name, array in arrays.items():
        with files.replacing(to / f"{name}.npy") as scratch, scratch.open("wb") as stream:
            np.save(stream, array)
        if record.layout.modality == "table" and name not in ("mean", "train_targets"):
            columns = [inert(each) for each in record.layout.columns] if array.ndim == 2 else [name]
            files.write(
                to / f"{name}.csv", pd.DataFrame(array, columns=columns).to_csv(index=False)
            )
    about = {
        "task",
        "model",
        "seed",
        "layout",
        "classes",
        "output",
        "task_options",
        "model_options",
    }
    files.write(
        to / "export.json", json.dumps(record.model_dump(mode="json", include=about), indent=1)
    )
    yield f"Wrote {len(arrays['inputs'])} inputs, their targets and training data to {to}."
    yield f"Explain the {record.output} of each input's target."
    model = prepared.setting.model
    if unit.subject.untrained is None or model.network is None:
        yield "The model is not exported: only nets that saigbench trained are."
        return
    weights = {key: value.cpu().contiguous() for key, value in model.network.state_dict().items()}
    files.write(to / "model.safetensors", safetensors.torch.save(weights))
    require("onnx", "The data was written, but model.onnx")
    with model.in_use():
        onnx_file.export(model.network.cpu(), prepared.setting.background[:2], to / "model.onnx")
    yield "model.onnx gives logits, and model.safetensors holds its weights."


def add_attributions(
    folder: Path, store: Store, which: Which, path: Path, name: str, axes: str | None
) -> Record:
    """The run's record with one more explainer. Only stored steps are used, not the model."""
    record = run_folder.read(folder)
    unit, layout = (found := which.of(record.manifest, folder)), found.layout
    if not name.strip():
        raise InputError("--name is empty. Give the explainer a name.")
    unit.explainers = [e for e in unit.explainers if (e.name, e.method) != (name, imported.METHOD)]
    check_distinct([*(each.name for each in unit.explainers), name], CONTROLS)
    known = load_metrics()
    if lacking := record.manifest.metrics.keys() - known.keys():
        raise InputError(
            f"This run has the metrics {sorted(lacking)}. Install their package first."
        )
    metrics = {
        n: known[n] if layout.modality in known[n].modalities else None
        for n in record.manifest.metrics
    }
    targets = np.concatenate([store.get(key)["targets"] for key in unit.steps])
    attributions = arranged(
        attribution_files.read(path, layout, unit.samples * layout.size * unit.columns, axes),
        (unit.samples, *layout.shape),
        targets,
        str(path),
        classes=unit.columns,
        shared=store.get(unit.steps[0])["masks"].shape[2] == 1,
        axes=axes,
    )
    collector = Collector.continuing(record, store, unit, name)
    explainer, score_keys = (
        ExplainerRecord(name=name, method=imported.METHOD, options={"file": path.name}),
        [],
    )
    for truth_key in unit.steps:
        chunk = Scenes(**store.get(truth_key))
        maps, blank, unknown_cost = (
            attributions[chunk.samples],
            np.full(len(chunk.samples), ""),
            np.full(len(chunk.samples), np.nan),
        )
        explainer.steps.append(f"attributions-{digest(maps)}")
        store.put(
            explainer.steps[-1], vars(Explained(maps, blank, blank, unknown_cost, unknown_cost))
        )
        score_keys.append(f"scores-{digest(truth_key, maps)}")
        store.put(
            score_keys[-1],
            steps.scores(maps, chunk, metrics, collector.conventions, unit.seed, None),
        )
    imported.register(store, unit, explainer)
    unit.explainers.append(explainer)
    collector.add_scores(unit, name, score_keys)
    collector.describe(unit)
    return collector.record()
