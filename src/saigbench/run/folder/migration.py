"""Results of formats 1 and 2, brought to today's form as they are read."""

from collections.abc import Sequence

from saigbench.core.arrays import Arrays
from saigbench.record import Row, UnitRecord


def _unit(unit: Row) -> Row:
    # Format 1 scored a method that failed its own check. Its scores stay, with a warning.
    flagged = [
        f"{each['name']} failed its own check on {count} inputs: {reason}"
        for each in unit.get("explainers", [])
        for reason, count in each.get("flags", {}).items()
    ]
    moved = {"rows_key": unit.get("inputs_key", ""), "warnings": unit.get("warnings", []) + flagged}
    return unit | moved | (unit.get("review") or {})


def manifest(stored: Row) -> Row:
    """A review's rows were kept apart in its unit, with its `top` and `target`."""
    if stored["format"] > 2:
        return stored
    units = [_unit(each) for each in stored["units"]]
    asked = {key: unit[key] for unit in units for key in ("top", "target") if key in unit}
    return stored | {"units": units, "settings": stored["settings"] | asked}


def gallery(stored: Arrays, units: Sequence[UnitRecord]) -> Arrays:
    """Explainers were named by their place in the unit, and a review's arrays had no unit."""
    found = {}
    for key, array in stored.items():
        place, _, name = key.partition("/")
        group, _, what = name.partition("/")
        if place == "review":
            key = f"0/parts/{name}"
        elif what.isdigit():
            key = f"{place}/{group}/by {units[int(place)].explainers[int(what)].name}"
        found[key] = array
    return found
