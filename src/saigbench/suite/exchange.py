"""A suite for methods in other languages: its public half goes out, and attributions come back."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from saigbench.core.arrays import Arrays, Floats, Inputs, Ints
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.problem import Problem
from saigbench.modalities import modality_of
from saigbench.models.predictor import Model
from saigbench.models.transformer import padded
from saigbench.record import Record, UnitId, UnitRecord
from saigbench.report.exports import file_name
from saigbench.run import exchange
from saigbench.run.exchange import Which
from saigbench.run.execute.study import Study
from saigbench.run.execute.work import Progress
from saigbench.run.folder import imported
from saigbench.run.folder.store import Store
from saigbench.suite import entering, naming
from saigbench.suite.frozen import Suite


def _units(suite: Suite, wanted: Sequence[Which], on_request: bool = False) -> list[UnitRecord]:
    """`on_request` is whether all tasks are meant where none is named, or only the usual ones."""
    found: dict[UnitId, UnitRecord] = {}
    for which in wanted:
        unnamed = suite.tasks if on_request else None
        tasks = naming.meant(suite.about, [which.task] if which.task else unnamed)
        units = [unit for task in tasks for unit in suite.units(task)]
        found |= {unit.id: unit for unit in replace(which, task=None).among(units)}
    return list(found.values())


def _home(unit: UnitRecord, root: Path, alone: bool) -> Path:
    return root if alone else root / file_name(unit.task) / str(unit.seed)


def _token_ids(model: Model, inputs: Inputs) -> Ints:
    """A text net's own inputs, padded with 0."""
    assert model.tokenized
    texts = model.tokenized.given(inputs)
    return np.array(padded([model.tokenized.tokenizer.ids(text) for text in texts]))


def _public_half(model: Model, problem: Problem) -> tuple[Arrays, dict[str, str]]:
    """Its arrays, and its other files. Texts go out as token ids, with their words beside them."""
    arrays = exchange.public_half([problem])
    if not model.tokenized:
        return arrays, {}
    del arrays["mean"]
    arrays |= {name: _token_ids(model, arrays[name]) for name in ("inputs", "background")}
    vocabulary = model.tokenized.tokenizer.vocabulary
    words = {"texts": model.tokenized.given(problem.inputs), "vocabulary": vocabulary}
    return arrays, {f"{name}.json": json.dumps(each, indent=1) for name, each in words.items()}


def export(suite: Suite, wanted: Sequence[Which], to: Path, progress: Progress) -> Iterator[str]:
    units, rows = _units(suite, wanted), []
    homes = [_home(unit, to, len(units) == 1) for unit in units]
    # Answers for another model would pass for this one's once their export is replaced.
    for unit, home in zip(units, homes, strict=True):
        for earlier in home.glob("attributions.*"):
            exchange.check_exported_for(unit, [suite.problem(unit)], earlier)
    for unit, home in zip(units, homes, strict=True):
        arrays, texts = _public_half(suite.model(unit), suite.problem(unit))
        exchange.write_data(unit, arrays, home, texts=texts)
        rows.append(arrays["inputs"][:2].copy())
    where = to if len(units) == 1 else to / "TASK" / "SEED"
    yield f"Wrote {sum(unit.samples for unit in units)} inputs and their targets to {where}."
    yield f"Explain the logit of each input's target, and save {where / 'attributions.npy'}."
    for done, unit in enumerate(units):
        progress("models", f"{unit.task}, seed {unit.seed}", done / len(units))
        net = suite.model(unit).module
        assert net is not None
        exchange.write_net(net, rows[done], homes[done])
    progress("models", "done", 1)
    yield "model.onnx gives logits, and model.safetensors holds its weights."


def _read(suite: Suite, unit: UnitRecord, problem: Problem, path: Path, axes: str | None) -> Floats:
    """A file is shaped like the exported inputs. So for texts it has a value per token."""
    modality = modality_of(unit.layout)
    if modality.numeric:
        return exchange.read_attributions(unit, [problem], path, axes)
    model, maps = suite.model(unit), np.zeros(problem.inputs.shape)
    tokens = Layout("table", _token_ids(model, problem.inputs).shape[1:])
    given = exchange.read_attributions(unit.but(layout=tokens), [problem], path, axes)
    for row, x, values in zip(maps, problem.inputs, given, strict=True):
        spans = model.tokens(x)
        found = modality.of_tokens(values[: len(spans)], spans, x)
        row[: len(found)] = found
    return maps


def _files(units: list[UnitRecord], path: Path) -> Iterator[tuple[UnitRecord, Path]]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if path.is_file() and len(units) > 1:
        raise InputError(
            "A file answers for one model: say which with --task and --seed. Or give a folder "
            "that holds TASK/SEED/attributions.npy."
        )
    for unit in units:
        homes = [_home(unit, path, False), *[path] * (len(units) == 1)]
        found = [path] if path.is_file() else [f for h in homes for f in h.glob("attributions.*")]
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1]} answer for one model. Keep one.")
        yield from ((unit, each) for each in found)


def study_of(
    suite: Suite,
    earlier: Record | None,
    store: Store,
    wanted: Sequence[Which],
    path: Path,
    name: str,
    axes: str | None,
) -> Study:
    """Files may come model by model. A task is ranked once each of its models has one."""
    entering.check_names(suite, [name])
    exchange.check_name(name, earlier.manifest.explainers if earlier else {})
    given = []
    for unit, file in _files(_units(suite, wanted, on_request=True), path):
        problem = suite.problem(unit)
        exchange.check_exported_for(unit, [problem], file)
        maps = _read(suite, unit, problem, file, axes)
        given.append((unit, exchange.stored_attributions(store, maps, [problem], file, name)))
    if not given:
        raise InputError(
            f"{path} holds no TASK/SEED/attributions.npy, as saigbench export lays out, for these "
            f"models of the split '{suite.about.split}'."
        )
    for unit, explainer in given:
        imported.register(store, unit, explainer)
    asked = {"focus": name, "budget": earlier.manifest.settings.get("budget") if earlier else None}
    entry = entering.Entry(suite, {unit.task: [] for unit, _ in given}, asked)
    study = entering.study_of(entry, store)
    if not earlier:
        return study
    again = {source.record.id: [name] for source in study.sources}
    base = study.base.merge(earlier.without(again))
    return replace(
        study, base=base.but(command=earlier.manifest.command, study_key=earlier.manifest.study_key)
    )
