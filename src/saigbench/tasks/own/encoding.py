"""From a user's columns to model inputs and components."""

import os.path
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.tasks.own.labels import folded

MOST_LEVELS = 30
_ID_NAME = re.compile(r"(?i)(unnamed.*|index|row|(.*[ _.-])?(id|key|no|nr))\.?|.*[a-z](?-i:Id|ID)")


@dataclass
class Block:
    """The input columns that one of the user's columns, or one one-hot group, turns into."""

    name: str
    sources: list[str]
    columns: list[str]
    values: Floats


@dataclass
class Encoded:
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _why_dropped(name: str, column: pd.Series) -> str:
    known = column.dropna()
    if known.empty:
        return "it has no values"
    if not pd.api.types.is_numeric_dtype(column):
        distinct = folded(known).nunique()
        crowded = distinct > max(MOST_LEVELS, len(known) / 2) or distinct == len(known) > 10
        return "nearly every row has its own text, as with a name or a date" if crowded else ""
    values = np.sort(known.to_numpy(float))
    steps = np.diff(values)
    unique = len(known) == len(column) and steps.all() and not (values % 1).any()
    return (
        "it numbers the rows" if unique and (np.ptp(steps) == 0 or _ID_NAME.fullmatch(name)) else ""
    )


def _numeric(name: str, column: pd.Series, train: Bools) -> Block:
    values = column.to_numpy(float, na_value=np.nan)
    if (huge := np.abs(values) > 1e18).any():
        where = f"{column.index.name or 'row'} {column.index[huge.argmax()]}"
        raise InputError(
            f"Column '{name}' holds {values[huge][0]} ({where}). Empty that cell, or rescale."
        )
    missing = np.isnan(values)
    if not missing.any():
        return Block(name, [name], [name], values[:, None])
    known = values[train & ~missing]
    filled = np.where(missing, np.median(known) if len(known) else 0, values)
    return Block(name, [name], [name, f"{name} missing"], np.column_stack([filled, missing]))


def _text(name: str, column: pd.Series, train: Bools) -> Block:
    """Levels stay in order of first appearance, which no change of spelling can disturb."""
    codes, levels = pd.factorize(folded(column).fillna("(missing)"))
    counts = np.bincount(codes[train], minlength=len(levels))
    common = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, (counts > 0).sum())])
    values, names = codes[:, None] == common, [f"{name}={levels[code]}" for code in common]
    if len(common) < len(levels):
        values, names = np.column_stack([values, ~values.any(axis=1)]), [*names, f"{name}=(other)"]
    return Block(name, [name], names, values)


def _merged_one_hot(blocks: list[Block]) -> list[Block]:
    """Neighbouring 0/1 columns with exactly one 1 per row are one variable, encoded already."""
    merged, start = [], 0
    while start < len(blocks):
        ones, stop = np.zeros(len(blocks[start].values)), start
        while (
            stop < len(blocks) and not ones.all() and blocks[stop].columns == blocks[stop].sources
        ):
            values = blocks[stop].values[:, 0]
            if not np.isin(values, (0, 1)).all() or (ones + values).max() > 1:
                break
            ones, stop = ones + values, stop + 1
        run = blocks[start:stop] if ones.all() else blocks[start : start + 1]
        if len(run) > 1:
            names = [block.name for block in run]
            stem = os.path.commonprefix(names)  # noqa: RUF071 (these are no paths)
            name = stem.rstrip("_=.: -") or "/".join(names)
            merged.append(Block(name, names, names, np.hstack([block.values for block in run])))
        else:
            merged += run
        start += len(run)
    return merged


def _leak(block: Block, labels: Ints, train: Bools) -> float:
    """How much of the error of always guessing the commonest class this block removes alone."""
    rows = np.flatnonzero(train)[:: max(1, train.sum() // 2000)]
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * (labels.max() + 1), random_state=0)
    right = tree.fit(block.values[rows], labels[rows]).score(block.values[~train], labels[~train])
    guess = np.bincount(labels[~train]).max() / (~train).sum()
    return float((right - guess) / (1 - guess)) if guess < 1 else 0


def encode(frame: pd.DataFrame, labels: Ints, train: Bools, keep: Collection[str]) -> Encoded:
    found, filled = Encoded(), []
    for name, column in frame.items():
        if name not in keep and (reason := _why_dropped(name, column)):
            found.warnings.append(
                f"Column '{name}' is left out: {reason}. The option keep= keeps it."
            )
        elif pd.api.types.is_numeric_dtype(column):
            found.blocks.append(_numeric(name, column, train))
            filled += [name] * bool(column.isna().any())
        else:
            found.blocks.append(_text(name, column, train))
    if filled:
        found.notes.append(
            f"Missing numbers became the median, with a flag column: {', '.join(filled)}."
        )
    found.blocks = _merged_one_hot(found.blocks)
    for block in found.blocks:
        if _leak(block, labels, train) > 0.95:
            found.warnings.append(
                f"Column '{block.name}' all but gives the label away. If it is a leak, leave it "
                "out with the option drop=."
            )
    return found


def components_of(blocks: list[Block], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """The component of each block: the user's group that names it, else its own."""
    components = []
    for block in blocks:
        homes = [name for name, members in groups.items() if set(members) & set(block.sources)]
        if len(homes) > 1:
            raise InputError(
                f"'{block.name}' is in two groups, {homes[0]} and {homes[1]}. Choose one."
            )
        if not homes and block.name in groups:
            raise InputError(
                f"The group '{block.name}' has the name of a column outside it. Rename it."
            )
        components.append(homes[0] if homes else block.name)
    return components
