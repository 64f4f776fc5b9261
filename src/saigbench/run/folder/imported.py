"""Attributions made elsewhere. They cannot be computed again, so later runs keep them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from saigbench.core import files
from saigbench.core.errors import InputError
from saigbench.core.seeds import digest
from saigbench.record import ExplainerRecord, Manifest, UnitRecord
from saigbench.run.folder.store import Store

METHOD = "imported"


class _Slip(BaseModel):
    unit: str
    task: str
    model: str
    seed: int
    samples: int
    explainer: ExplainerRecord
    problems: list[str] = []
    """The steps that hold the Problems which the attributions answer."""


def register(store: Store, unit: UnitRecord, explainer: ExplainerRecord) -> None:
    where = unit.model_dump(include={"task", "model", "seed", "samples"})
    slip = _Slip(unit=unit.key, explainer=explainer, problems=unit.steps, **where)
    name = digest(unit.key, unit.samples, explainer.name)
    files.write(store.folder / f"imported-{name}.json", slip.model_dump_json())


def migrate(store: Store, manifest: Manifest) -> None:
    """Format 1's slips do not name their Problems, but its run.json does."""
    for unit in manifest.units:
        for explainer in unit.explainers:
            if explainer.method == METHOD:
                register(store, unit, explainer)


def _slips(store: Store) -> Iterator[_Slip]:
    for path in sorted(store.folder.glob("imported-*.json"), key=lambda each: each.stat().st_mtime):
        try:
            yield _Slip.model_validate_json(Path(path).read_bytes())
        except (OSError, ValidationError):
            raise InputError(
                f"{path} is damaged. Delete it, and repeat its saigbench score."
            ) from None


def _same_question(store: Store, first: str, second: str) -> bool:
    """The same inputs and targets, and a model that responds to them in the same way."""
    a, b = store.find(first), store.get(second)
    return a is not None and all(
        a[name].shape == b[name].shape and np.allclose(a[name], b[name], rtol=1e-4, atol=1e-5)
        for name in ("inputs", "targets", "outputs", "removal")
    )


def with_imports(store: Store, unit: UnitRecord) -> UnitRecord:
    """The unit with the imports that explain this very model on these very inputs."""
    fitting, others = {}, {}
    for slip in _slips(store):
        pairs = zip(slip.problems, unit.steps, strict=False)
        if len(slip.problems) == len(unit.steps) and all(_same_question(store, *p) for p in pairs):
            fitting[slip.explainer.name] = slip.explainer
        elif (slip.task, slip.model, slip.seed) == (unit.task, unit.model, unit.seed):
            others[slip.explainer.name] = slip.explainer
    taken = {each.name for each in unit.explainers}
    notes = [
        f"The imported '{name}' is left out: it explains other weights or inputs."
        for name in sorted(others.keys() - fitting.keys() - taken)
    ]
    explainers = [fitting[name] for name in sorted(fitting.keys() - taken)]
    return unit.but(explainers=unit.explainers + explainers, notes=unit.notes + notes)
