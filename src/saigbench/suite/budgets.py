"""The reference methods at a budget. A suite stores each one as tuned for a few budgets."""

from collections.abc import Iterator

import numpy as np

from saigbench.record import CostPoint, Record, UnitId, UnitRecord, exceeds
from saigbench.stats.estimates import estimate


def stored_name(method: str, budget: int) -> str:
    """For a budget below the track's. At that one, the name is the method's."""
    return f"{method}@{budget}"


def _costs(units: list[UnitRecord]) -> dict[str, float]:
    """Of each stored name that has scores on a task."""
    found: dict[str, list[float]] = {}
    for each in (each for unit in units for each in unit.explainers if not each.skipped):
        found.setdefault(each.name, []).append(each.evaluations or np.nan)
    return {name: float(np.mean(own)) for name, own in found.items()}


def _points(record: Record, units: list[UnitRecord]) -> Iterator[CostPoint]:
    task, top, scores = units[0].task, units[0].budget, record.tables["scores"]
    if top is None:  # v1's methods ran with their defaults.
        return
    metric = record.manifest.settings["rank_by"]
    scores = scores[(scores["task"] == task) & (scores["metric"] == metric)]
    by_name = scores.sort_values(["seed", "sample"]).groupby("explainer", observed=True)["value"]
    for name, cost in _costs(units).items():
        method, _, budget = name.partition("@")
        found = estimate(by_name.get_group(name).to_numpy().reshape(len(units), -1))
        low, high = found.interval
        yield CostPoint(
            task=task,
            explainer=method,
            budget=int(budget or top),
            evaluations=cost,
            mean=found.mean,
            low=low,
            high=high,
        )


def _kept(units: list[UnitRecord], budget: int | None) -> dict[str, str]:
    """Each method's stored name: the most costly one within the budget, or else the cheapest."""
    names = (each.name for each in units[0].explainers)
    kept = {name: name for name in names if "@" not in name}
    costs = _costs(units)
    # From the track's budget down, each smaller one takes the place of one that overspends.
    for name in sorted(costs, key=costs.__getitem__, reverse=True):
        method = name.partition("@")[0]
        if budget and exceeds(costs.get(kept[method], 0), budget):
            kept[method] = name
    return kept


def references(record: Record, budget: int | None) -> Record:
    """With one row per method, and each method's quality against cost. None is each track's own."""
    assert record.manifest.suite
    by_task: dict[str, list[UnitRecord]] = {}
    for unit in record.manifest.units:
        by_task.setdefault(unit.task, []).append(unit)
    curves = [point for units in by_task.values() for point in _points(record, units)]
    dropped: dict[UnitId, list[str]] = {}
    names: dict[str, str] = {}
    for units in by_task.values():
        kept = _kept(units, budget)
        names |= {name: method for method, name in kept.items() if name != method}
        others = [each.name for each in units[0].explainers if each.name not in kept.values()]
        dropped |= {unit.id: others for unit in units}
    record = record.without(dropped).renamed(names)
    assert record.manifest.suite
    return record.but(
        units=[unit.but(budget=budget or unit.budget) for unit in record.manifest.units],
        suite=record.manifest.suite.but(curves=curves),
    )
