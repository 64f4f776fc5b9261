"""Finding a table's header among the top rows of a file, below any title."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core.errors import InputError
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.numbers import GAPS, are_numbers, both_readings

Head = dict[int, list[str]]
"""The cells of a file's top rows, by line."""


def fit(head: Head, dialect: Dialect) -> tuple[bool, int, int]:
    """Whether a known name is found, how many rows agree in width, and the first full row."""
    known, filled = set(map(key, dialect.known)), {n: sum(map(bool, head[n])) for n in head}
    width, agreeing = Counter(map(len, head.values())).most_common(1)[0]
    found = [n for n in head if filled[n] > 1 and known & set(map(key, head[n]))]
    # A name that stands on many lines beside numbers is a value there.
    found = [n for n in found if len(found) < 4 or not are_numbers(head[n]).any()]
    lines, full = [n for n in found or head if len(head[n]) == width], max(filled.values())
    # A header may lack a name, such as that of an index. A title lacks more.
    first = max(lines or found, key=lambda n: min(filled[n] + (full > 3 or not head[n][0]), full))
    return bool(found), agreeing * (width > 1), first


def is_header(head: Head, first: int, path: Path) -> bool:
    """Whether line `first` names the columns. Names may be numbers, such as years."""
    top, below = head[first], [head[n] for n in head if n > first]
    given = [cell for cell in top if cell]
    numbers = are_numbers(given)
    if not numbers.all():
        again = pd.Index(given).isin([*GAPS, "?", *(cell for row in below for cell in row)])
        return not numbers.any() or not (numbers | again).all()
    if given in ([str(n) for n in range(start, start + len(given))] for start in (0, 1)):
        return True
    cells = [c for row in below if len(row) == len(top) for c, t in zip(row, top, strict=True) if t]
    if not cells or len(set(given)) < max(2, len(given)):
        return False
    names, values = np.fmax(*both_readings(given)), np.fmax(*both_readings(cells))
    values = values.reshape(-1, len(given))
    whole = (names % 1 == 0) & (values % 1 > 0).any(axis=0)
    margin = np.fmax.reduce(values) - np.fmin.reduce(values)
    far = (names < np.fmin.reduce(values) - margin) | (names > np.fmax.reduce(values) + margin)
    steps, years = np.diff(names), ((names >= 1800) & (names <= 2200) & (names % 1 == 0)).all()
    even = np.allclose(steps, steps[0]) and not np.allclose(np.diff(values[0]), steps)
    unlike = len(values) > 4 and (whole | far).all()
    if even and (years or unlike):
        return True
    if unlike:
        raise InputError(
            f"{path}, line {first} is unlike the rows below it, and may be a header of numbers. "
            "Give the file a header in which a name is no number."
        )
    return False
