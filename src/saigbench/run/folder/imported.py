"""Attributions made elsewhere. They cannot be computed again, so later runs keep them."""

from collections.abc import Callable, Collection
from functools import lru_cache

from pydantic import BaseModel, ValidationError

from saigbench.core import files
from saigbench.core.arrays import Arrays, agree
from saigbench.core.errors import InputError
from saigbench.core.problem import Problem
from saigbench.core.seeds import digest
from saigbench.record import IMPORTED, ExplainerRecord, Manifest, UnitRecord
from saigbench.run.folder.store import Store


class Import(BaseModel):
    task: str
    model: str
    seed: int
    explainer: ExplainerRecord
    problems: list[str] = []
    """The steps that hold the Problems which the attributions answer."""


def register(store: Store, unit: UnitRecord, explainer: ExplainerRecord) -> None:
    where = unit.model_dump(include={"task", "model", "seed"})
    entry = Import(explainer=explainer.but(skipped=""), problems=unit.steps, **where)
    name = digest(unit.id, unit.steps, explainer.name)
    files.write(store.folder / f"imported-{name}.json", entry.model_dump_json())
    listed.cache_clear()


def migrate(store: Store, manifest: Manifest) -> None:
    """Before format 3, run.json alone may say which Problems an import answers."""
    known = [(each.explainer.name, each.problems) for each in listed(store)]
    for unit in manifest.units:
        for each in unit.explainers:
            stored = each.method == IMPORTED and each.steps and all(map(store.has, each.steps))
            if stored and (each.name, unit.steps) not in known:
                register(store, unit, each)


@lru_cache(maxsize=1)
def listed(store: Store) -> list[Import]:
    """The oldest first. They are read once for a store, and not for each of its units."""
    found = []
    for path in sorted(store.folder.glob("imported-*.json"), key=lambda each: each.stat().st_mtime):
        try:
            found.append(Import.model_validate_json(path.read_bytes()))
        except (OSError, ValidationError):
            raise InputError(
                f"{path} is damaged. Delete it, and repeat its saigbench score."
            ) from None
    return found


def _same_question(stored: Arrays | None, problem: Problem) -> bool:
    """The same inputs and targets, and a model that responds to them in the same way."""
    names = "inputs", "targets", "outputs", "removal"
    return stored is not None and all(agree(getattr(problem, n), stored[n]) for n in names)


def fitting(
    store: Store, unit: UnitRecord, problem: Callable[[int], Problem], scored: Collection[str]
) -> tuple[list[ExplainerRecord], list[str]]:
    """The imports that explain this very model on these very inputs, less those already `scored`.

    With a note on each that is left out, though it was made for this task, model and seed.
    """
    found, others = {}, set()
    for each in listed(store):
        if each.seed != unit.seed or each.explainer.name in scored:
            continue
        same = (_same_question(store.find(key), problem(n)) for n, key in enumerate(each.problems))
        if each.problems == unit.steps or (len(each.problems) == len(unit.steps) and all(same)):
            found[each.explainer.name] = each.explainer
        elif (each.task, each.model, each.seed) == unit.id:
            others.add(each.explainer.name)
    notes = [
        f"The imported '{name}' is left out: it explains other weights or inputs."
        for name in sorted(others - found.keys())
    ]
    return [found[name] for name in sorted(found)], notes
