"""Attributions for a table, matched to its rows and columns by their labels.

A frame that was made without labels has numbers in their place, and is read by position.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.core.attributions import as_numbers
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout


def _texts(labels: Iterable[object]) -> list[str]:
    return [str(each) for each in labels]


def places(given: Sequence[str], wanted: Sequence[str], kind: str, source: str) -> list[int]:
    """Where each wanted label stands among the given ones."""
    if list(given) == list(wanted):
        return list(range(len(given)))
    found, known = {label: place for place, label in enumerate(given)}, set(wanted)
    faults = {
        "gives the {} '{}', which the inputs do not have": [x for x in given if x not in known],
        "gives the {} '{}' twice": [label for label, count in Counter(given).items() if count > 1],
        "lacks the {} '{}'": [label for label in wanted if label not in found],
    }
    for fault, labels in faults.items():
        if labels:
            raise InputError(
                f"{source} {fault.format(kind, labels[0])}. Label each {kind} as in the inputs, "
                "or give a plain array in their order."
            )
    return [found[label] for label in wanted]


def _rows(frame: pd.DataFrame, index: pd.Index | None, source: str) -> pd.DataFrame:
    given, numbers = _texts(frame.index), _texts(range(len(frame)))
    wanted = numbers if index is None else _texts(index)
    if isinstance(frame.index, pd.RangeIndex) and given == numbers:
        return frame
    if sorted(given) != sorted(wanted) and sorted(given) == sorted(numbers):
        wanted = numbers
    if index is None and sorted(given) != sorted(numbers):
        return frame  # The inputs had no labels to compare with.
    return frame.iloc[places(given, wanted, "row", source)]


def are_numbered(names: Sequence[str]) -> bool:
    """As libraries name columns that have no names: 0, 1, 2, or column_0, column_1, column_2."""
    stem = re.sub(r"\d+$", "", names[0])
    return any(list(names) == [f"{stem}{n + first}" for n in range(len(names))] for first in (0, 1))


def _columns(given: Sequence[str], layout: Layout, named: bool, source: str) -> list[int]:
    columns, groups, numbers = layout.columns, layout.group_names, _texts(range(len(given)))
    for wanted in (columns, groups, numbers):
        if sorted(given) == sorted(wanted):
            return places(given, wanted, "column", source)
    if not named or (are_numbered(given) and not set(given) < set(columns)):
        return list(range(len(given)))
    by_group = set(given) & (set(groups) - set(columns))
    if not by_group:
        return places(given, columns, "column", source)
    fixed = {columns[place] for place in layout.fixed}
    wanted = (*groups, *(name for name in given if name in fixed))
    return places(given, wanted, "column", source)[: len(groups)]


def _per_column(values: Floats, layout: Layout) -> Floats:
    """A group's value is shared among its columns. A fixed column gets none."""
    free = (owners := np.array(layout.groups)) >= 0
    _, groups, sizes = np.unique(owners[free], return_inverse=True, return_counts=True)
    if values.ndim != 2 or not values.shape[1] == len(sizes) < layout.size:
        return values
    shared = np.zeros((len(values), layout.size))
    shared[:, free] = (values / sizes)[:, groups]
    return shared


def matched(answer: Any, layout: Layout, index: pd.Index | None, source: str) -> Floats:
    """An answer's numbers, with a row per input and a value per column, in the inputs' order.

    `answer` is an array, a pandas, Arrow or polars table, or a shap.Explanation. It has a value
    per column or per group. `index` labels the inputs, if they came as a DataFrame.
    """
    if isinstance(answer, list | tuple):
        if all(isinstance(each, pd.Series) for each in answer):
            answer = pd.DataFrame(list(answer))
        elif any(hasattr(each, "columns") for each in answer):  # A table per class.
            return as_numbers([matched(each, layout, index, source) for each in answer], source)
    if hasattr(answer, "columns") and hasattr(answer, "to_pandas"):
        answer = answer.to_pandas()
    names = getattr(answer, "feature_names", None)
    if isinstance(answer, pd.DataFrame):
        # A table that has no index of its own carries the rows' labels in a column.
        label = "index" if index is None or index.name is None else index.name
        if label in answer.columns and str(label) not in layout.columns:
            answer = answer.set_index(label)
        answer = _rows(answer, index, source)
        names = answer.columns
        if all(pd.api.types.is_numeric_dtype(each) for each in answer.dtypes):
            answer = answer.to_numpy(float, na_value=np.nan)
    values = as_numbers(answer, source)
    if not layout.columns:
        return values
    if names is not None and values.shape[1:2] == (len(names),) != (0,):
        values = values[:, _columns(_texts(names), layout, index is not None, source)]
    return _per_column(values, layout)
