"""Attributions made elsewhere. They cannot be computed again, so later runs keep them."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from saigbench.core import files
from saigbench.core.errors import InputError
from saigbench.core.seeds import digest
from saigbench.run.store import Store
from saigbench.scoring.record import ExplainerRecord, UnitRecord

METHOD = "imported"


class _Slip(BaseModel):
    unit: str
    task: str
    model: str
    seed: int
    samples: int
    explainer: ExplainerRecord


def register(store: Store, unit: UnitRecord, explainer: ExplainerRecord) -> None:
    where = unit.model_dump(include={"task", "model", "seed", "samples"})
    slip = _Slip(unit=unit.key, explainer=explainer, **where)
    name = digest(unit.key, unit.samples, explainer.name)
    files.write(store.folder / f"imported-{name}.json", slip.model_dump_json())


def _read(path: Path) -> _Slip:
    try:
        return _Slip.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{path} is damaged. Delete it, and repeat its saigbench score.") from None


def imported_into(store: Store, unit: UnitRecord) -> list[ExplainerRecord]:
    """The imports that explain this very model on these very inputs."""
    slips = [_read(path) for path in sorted(store.folder.glob("imported-*.json"))]
    taken = {each.name for each in unit.explainers}
    fitting = [
        s.explainer
        for s in slips
        if (s.unit, s.samples) == (unit.key, unit.samples) and s.explainer.name not in taken
    ]
    taken |= {each.name for each in fitting}
    unit.notes += [
        f"The imported '{slip.explainer.name}' is left out: it explains other weights or inputs."
        for slip in slips
        if (slip.task, slip.model, slip.seed) == (unit.task, unit.model, unit.seed)
        and slip.explainer.name not in taken
    ]
    return sorted(fitting, key=lambda each: each.name)
