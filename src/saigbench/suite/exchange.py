"""A suite for methods in other languages: its public half goes out, and attributions come back."""

from collections.abc import Iterator
from pathlib import Path

from saigbench.core.attributions import Explained
from saigbench.core.errors import InputError, unknown
from saigbench.core.seeds import digest
from saigbench.record import ExplainerRecord, Record, UnitRecord
from saigbench.report.exports import file_name
from saigbench.run.execute import exchange
from saigbench.run.execute.exchange import Which
from saigbench.run.folder import imported, records
from saigbench.run.folder.ownership import STEPS, Folder
from saigbench.suite.entering import check_folder, check_names, entered, imports
from saigbench.suite.frozen import Suite, SuiteStore
from saigbench.suite.joining import Share, entrants, joined
from saigbench.suite.scoring import Progress, Scorer


def _units(suite: Suite, which: Which) -> list[UnitRecord]:
    """All of them, unless the user names a task, a model or a seed."""
    tasks = suite.tasks(None if which.task is None else [which.task])
    units = [unit for task in tasks for unit in suite.units(task)]
    for what, wanted in (("model", which.model), ("seed", which.seed)):
        offered = dict.fromkeys(getattr(unit, what) for unit in units)
        if wanted is not None and wanted not in offered:
            raise unknown(f"{what} in this suite:", wanted, offered)
        units = [unit for unit in units if wanted in (None, getattr(unit, what))]
    return units


def _home(unit: UnitRecord, root: Path, alone: bool) -> Path:
    return root if alone else root / file_name(unit.task) / str(unit.seed)


def export(suite: Suite, which: Which, to: Path, progress: Progress) -> Iterator[str]:
    units = _units(suite, which)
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


def add_attributions(
    suite: Suite, folder: Folder, which: Which, path: Path, name: str, axes: str | None
) -> Record:
    """Files may come model by model. A task is ranked once each of its models has one."""
    check_folder(folder, suite)
    earlier = records.read(folder.path) if folder.manifest else joined(suite, [])
    others = [n for n in entrants(earlier) if n != name or n not in imports(earlier.manifest)]
    if not name.strip():
        raise InputError("--name is empty. Give the explainer a name.")
    check_names(suite, [*others, name])
    if not (given := list(_files(_units(suite, which), path))):
        raise InputError(
            f"{path} holds no TASK/SEED/attributions.npy, as saigbench export lays out."
        )
    store = SuiteStore(suite, folder.path / STEPS)
    answers = {
        (unit.task, unit.seed): each
        for unit in earlier.manifest.units
        for each in unit.explainers
        if each.name == name and each.steps
    }
    blank = ExplainerRecord(name=name, method=imported.METHOD)
    for unit, file in given:
        maps = exchange.read_attributions(store, unit, file, axes)
        store.put(key := f"attributions-{digest(maps)}", vars(Explained.given(maps)))
        answers[unit.task, unit.seed] = blank.but(options={"file": file.name}, steps=[key])
    scorer, plans = Scorer(store), []
    for task in suite.tasks([task for task, _ in answers]):
        found = {unit.seed: answers.get((task, unit.seed), blank) for unit in suite.units(task)}
        lacking = ", ".join(str(seed) for seed, each in found.items() if not each.steps)
        reason = lacking and f"it has no attributions yet for the seeds {lacking}"
        plans += scorer.plans(task, [[each.but(skipped=reason)] for each in found.values()])
    shares = [entered(scorer.record(plans), ""), Share.of(earlier, others)]
    return joined(suite, shares, {unit.task for unit in earlier.manifest.units}, focus=name)
