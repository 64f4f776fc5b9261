"""A suite for methods in other languages: its public half goes out, and attributions come back."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from saigbench.core.errors import InputError
from saigbench.record import Record, UnitRecord
from saigbench.report.exports import file_name
from saigbench.run import exchange
from saigbench.run.exchange import Which
from saigbench.run.execute.study import Study
from saigbench.run.execute.work import Progress
from saigbench.run.folder import imported
from saigbench.run.folder.store import Store
from saigbench.suite import entering
from saigbench.suite.frozen import Suite


def _home(unit: UnitRecord, root: Path, alone: bool) -> Path:
    return root if alone else root / file_name(unit.task) / str(unit.seed)


def export(suite: Suite, which: Which, to: Path, progress: Progress) -> Iterator[str]:
    units = which.among(suite.record.manifest.units)
    for unit in units:
        arrays = exchange.public_half([suite.problem(unit)])
        exchange.write_data(unit, arrays, _home(unit, to, len(units) == 1))
    where = to if len(units) == 1 else to / "TASK" / "SEED"
    yield f"Wrote {sum(unit.samples for unit in units)} inputs and their targets to {where}."
    yield f"Explain the logit of each input's target, and save {where / 'attributions.npy'}."
    for done, unit in enumerate(units):
        progress("models", f"{unit.task}, seed {unit.seed}", done / len(units))
        net, rows = suite.model(unit).network, suite.problem(unit).inputs
        assert net is not None
        exchange.write_net(net, rows, _home(unit, to, len(units) == 1))
    progress("models", "done", 1)
    yield "model.onnx gives logits, and model.safetensors holds its weights."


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
    which: Which,
    path: Path,
    name: str,
    axes: str | None,
) -> Study:
    """Files may come model by model. A task is ranked once each of its models has one."""
    entering.check_names(suite, [name])
    exchange.check_name(name, earlier.manifest.explainers if earlier else {})
    given = [
        (unit, exchange.stored_attributions(store, unit, [suite.problem(unit)], file, name, axes))
        for unit, file in _files(which.among(suite.record.manifest.units), path)
    ]
    if not given:
        raise InputError(
            f"{path} holds no TASK/SEED/attributions.npy, as saigbench export lays out."
        )
    for unit, explainer in given:
        imported.register(store, unit, explainer)
    study = entering.study_of(suite, [], [unit.task for unit, _ in given], store, focus=name)
    if not earlier:
        return study
    again = {source.record.id: [name] for source in study.sources}
    base = study.base.merge(earlier.without(again))
    return replace(
        study, base=base.but(command=earlier.manifest.command, study_key=earlier.manifest.study_key)
    )
