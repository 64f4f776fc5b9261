"""From a user's columns to model inputs and parts."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.labels import respelled
from saigbench.tasks.own.one_hot import one_hot_groups, one_hot_note

MOST_LEVELS = 30
_MOST_ENCODED = 120_000_000


@dataclass
class Block:
    """The input columns that one of the user's columns, or one one-hot group, turns into."""

    name: str
    sources: list[str]
    columns: list[str]
    values: Floats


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


def _text(name: str, column: pd.Series, train: Bools, dialect: Dialect) -> Block:
    """Levels stay in order of first appearance, which no change of spelling can disturb."""
    spelled = respelled(column.astype(object).map(str, na_action="ignore"), dialect)
    codes, levels = pd.factorize(spelled.astype(object).fillna("(missing)"))
    levels = levels.map(key) if levels.map(key).is_unique else levels
    counts = np.bincount(codes[train], minlength=len(levels))
    common = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, (counts > 0).sum())])
    values, names = codes[:, None] == common, [f"{name}={levels[code]}" for code in common]
    if len(levels) > MOST_LEVELS:
        dialect.warnings.append(
            f"Column '{name}' has {len(levels)} categories, and all but {MOST_LEVELS} common ones "
            "are merged. To keep them apart, give it as one 0/1 column per category."
        )
    if len(common) < len(levels):
        values, names = np.column_stack([values, ~values.any(axis=1)]), [*names, f"{name}=(other)"]
    return Block(name, [name], names, values)


def _as_flag(block: Block) -> Bools | None:
    """The values of a column that holds only 0 and 1, or the words True and False."""
    true, false = f"{block.name}=true", f"{block.name}=false"
    if set(block.columns) <= {true, false}:
        return np.asarray(block.values @ np.equal(block.columns, true), bool)
    plain = block.columns == block.sources and np.isin(block.values, (0, 1)).all()
    return block.values[:, 0] == 1 if plain else None


def _merged_one_hot(blocks: list[Block]) -> list[Block]:
    """The columns keep their order, so a group is one block for each run of neighbours."""
    flags = {block.name: flag for block in blocks if (flag := _as_flag(block)) is not None}
    groups = one_hot_groups([block.name for block in blocks], flags)
    homes = {name: group for group, names in groups.items() for name in names}
    merged: list[Block] = []
    for group, run in groupby(blocks, lambda block: homes.get(block.name)):
        if group is None:
            merged += run
        else:
            names = [block.name for block in run]
            merged.append(Block(group, groups[group], names, np.array([flags[n] for n in names]).T))
    return merged


def _leak(block: Block, labels: Ints, train: Bools) -> float:
    """How much of the error of always guessing the commonest class this block removes alone."""
    rows = np.flatnonzero(train)[:: max(1, train.sum() // 2000)]
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * (labels.max() + 1), random_state=0)
    right = tree.fit(block.values[rows], labels[rows]).score(block.values[~train], labels[~train])
    guess = np.bincount(labels[~train]).max() / (~train).sum()
    return float((right - guess) / (1 - guess)) if guess < 1 else 0


def encode(
    frame: pd.DataFrame, labels: Ints, train: Bools, dialect: Dialect
) -> tuple[list[Block], list[str]]:
    """With notes on what was done."""
    blocks, notes, filled, size = [], [], [], 0
    for name, column in frame.items():
        if column.dtype.kind in "biufm":
            if column.dtype.kind == "m":
                column = column.dt.total_seconds()
                notes.append(f"The durations in column '{name}' are in seconds.")
            blocks.append(_numeric(name, column, train))
            if column.hasnans:
                filled.append(name)
        else:
            blocks.append(_text(name, column, train, dialect))
        if (size := size + blocks[-1].values.size) > _MOST_ENCODED:
            raise InputError(
                f"With one input per category, the {frame.shape[1]:,} columns make over "
                f"{_MOST_ENCODED:,} values. Use a sample of the rows, or drop= some text."
            )
    if filled:
        notes.append(f"Missing numbers became the median, with a flag column: {', '.join(filled)}.")
    blocks = _merged_one_hot(blocks)
    for block in blocks:
        if len(block.sources) > 1 and block.columns[0] == block.sources[0]:
            notes.append(one_hot_note(block.sources))
        if _leak(block, labels, train) > 0.95:
            dialect.warnings.append(
                f"Column '{block.name}' all but gives the label away. If it is a leak, leave it "
                "out with the option drop=."
            )
    return blocks, notes
