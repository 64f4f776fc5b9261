"""sweep = { option = [values] } on an explainer: one explainer for each value."""

import math
from itertools import product

from saigbench.core.errors import InputError
from saigbench.core.options import Options, labelled
from saigbench.run.plan.choices import Choice

_MOST = 64


def swept(choice: Choice) -> list[tuple[Choice, str, Options]]:
    """Each choice that this stands for, with the sweep's name and its own swept values."""
    fixed = dict(choice.options)
    sweep = fixed.pop("sweep", None)
    # A user's function may have an option of that name.
    if sweep is None or (choice.is_code and not isinstance(sweep, dict)):
        return [(choice, "", {})]
    base = choice.shown_as or labelled(choice.short_name, fixed)
    if not (
        isinstance(sweep, dict) and sweep and all(isinstance(v, list) and v for v in sweep.values())
    ):
        raise InputError(
            f"The sweep of '{base}' must give an option a list of values, in a config file: "
            "sweep = { rows = [100, 1000] }."
        )
    if both := sorted(sweep.keys() & fixed.keys()):
        raise InputError(f"'{base}' both sets and sweeps {both[0]}. Keep one of the two.")
    if (count := math.prod(map(len, sweep.values()))) > _MOST:
        raise InputError(f"The sweep of '{base}' has {count:,} settings. The most is {_MOST}.")
    found: list[tuple[Choice, str, Options]] = []
    for values in product(*sweep.values()):
        own = dict(zip(sweep, values, strict=True))
        shown = choice.shown_as and labelled(choice.shown_as, own)
        each = choice.model_copy(update={"options": fixed | own, "shown_as": shown})
        found.append((each, f"{base} (best {', '.join(sweep)})", own))
    return found
