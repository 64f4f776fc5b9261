"""Finding the 0/1 columns that are one variable, encoded already."""

import os.path
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from saigbench.core.arrays import Bools

_FEWEST_ROWS, _FEWEST_COINCIDENCES = 10, 5
_SEPARATORS = "_=.: -"


def _exclusive(flags: Bools) -> bool:
    """Whether no row has two ones, where chance would give some. (columns, rows)."""
    ones, shares = flags.sum(axis=0), flags.mean(axis=1)
    if ones.max() > 1 or np.count_nonzero(shares) < 2 or len(ones) < _FEWEST_ROWS:
        return False
    # Where one category was dropped, some rows have no one at all.
    by_chance = len(ones) * (shares.sum() ** 2 - shares @ shares) / 2
    return bool(ones.all() or by_chance >= _FEWEST_COINCIDENCES)


def _same_stem(names: Sequence[str]) -> list[list[str]]:
    """Such as job_a, job_b and job_c, the shortest stems first."""
    stems: dict[str, list[str]] = {}
    for name in names:
        for end in re.finditer(f"(?<=.)[{_SEPARATORS}]", name):
            stems.setdefault(name[: end.end()], []).append(name)
    return [stems[stem] for stem in sorted(stems, key=len)]


def _neighbours(columns: Sequence[str], flags: Mapping[str, Bools]) -> Iterator[list[str]]:
    """From each column on, as many as give every row exactly one 1."""
    for start in range(len(columns)):
        ones: Bools = np.zeros(1, bool)
        for end, name in enumerate(columns[start:], start + 1):
            if name not in flags or (ones & flags[name]).any():
                break
            if (ones := ones | flags[name]).all():
                yield list(columns[start:end])
                break


def one_hot_groups(columns: Sequence[str], flags: Mapping[str, Bools]) -> dict[str, list[str]]:
    """Each variable's name, and its columns. `flags` has the columns that hold only 0 and 1."""
    groups: dict[str, list[str]] = {}
    taken: set[str] = set()
    for names in [*_same_stem(list(flags)), *_neighbours(columns, flags)]:
        if taken.isdisjoint(names) and _exclusive(np.array([flags[name] for name in names])):
            prefix = os.path.commonprefix(names)  # noqa: RUF071 (these are no paths)
            stem = re.sub(f"[{_SEPARATORS}]*[^{_SEPARATORS}]*$", "", prefix)
            if not stem or stem in columns or stem in groups:
                stem = "/".join(names if len(names) < 4 else [names[0], "…", names[-1]])
            groups[stem] = names
            taken.update(names)
    return groups


def one_hot_note(names: Sequence[str]) -> str:
    return f"One-hot columns are one part, and change together: {', '.join(names)}."
