"""From a column of labels to classes, and to a split that keeps their proportions."""

import unicodedata

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Ints
from saigbench.core.errors import InputError
from saigbench.core.seeds import generator
from saigbench.tasks.own import limits

_TEST_SHARE = 0.3


def key(text: object) -> str:
    """Text in which case, spacing and the way an accent was typed make no difference."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def folded(column: pd.Series) -> pd.Series:
    return column.map(key, na_action="ignore")


def classes_of(column: pd.Series) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class number, and the classes in sorted order. No label may be missing."""
    rows, name = len(column), f"The label '{column.name}'"
    if rows < limits.FEWEST_ROWS:
        raise InputError(f"Too few rows: {rows} have a label, and {limits.FEWEST_ROWS} are needed.")
    numbers = pd.to_numeric(folded(column), errors="coerce")
    numeric = bool(numbers.notna().all())
    keys = numbers if numeric else folded(column)
    values, first, labels = np.unique(keys.to_numpy(), return_index=True, return_inverse=True)
    count = len(values)
    if count == 1:
        raise InputError(f"{name} has only one class, '{column.iloc[0]}'. At least two are needed.")
    crowded = count > min(limits.MOST_CLASSES, rows / 3)
    if numeric and (crowded or (count > 10 and (values % 1).any())):
        raise InputError(
            f"{name} looks continuous: {count} different numbers in {rows} rows. saigbench needs "
            f"classes, {limits.MOST_CLASSES} at most, so bin it first."
        )
    if crowded:
        raise InputError(
            f"{name} has {count} classes in {rows} rows. The limit is {limits.MOST_CLASSES} "
            "classes, with three rows each on average. Merge the rare ones."
        )
    names = (
        [f"{each:.15g}" for each in values]
        if numeric
        else [str(each).strip() for each in column.iloc[first]]
    )
    return labels.astype(np.int64), tuple(names)


def held_out(labels: Ints, seed: int) -> Bools:
    """Which rows are for testing: 30% of each class."""
    order, test = generator("split", seed).permutation(len(labels)), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = order[labels[order] == label]
        test[rows[: round(_TEST_SHARE * len(rows))]] = True
    return test
