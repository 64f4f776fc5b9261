"""A user's table as a task. A part is a column, a one-hot group or a group of the user's."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError
from saigbench.core.frames import form_of
from saigbench.core.layout import Layout
from saigbench.core.task import Batch
from saigbench.tasks.own.base import MEANING, OwnData, Setup
from saigbench.tasks.own.dialect import Dialect, column_named, grouped
from saigbench.tasks.own.encoding import Block, encode


def _parts(
    blocks: Sequence[Block], groups: Mapping[str, Sequence[str]], columns: Sequence[str]
) -> list[str]:
    """The part of each block: the user's group that names one of its columns, else its own."""
    of_blocks = {}
    for group, members in groups.items():
        named = {column_named(each, columns) for each in members}
        of_blocks[group] = [block.name for block in blocks if named & set(block.sources)]
    return grouped([block.name for block in blocks], of_blocks)


class OwnTable(OwnData):
    def __init__(
        self,
        setup: Setup,
        features: pd.DataFrame,
        given: pd.DataFrame,
        columns: Sequence[str],
        groups: Mapping[str, Sequence[str]],
        dialect: Dialect,
    ) -> None:
        """`given` is the user's own table, and `columns` our names for its columns. They include
        those that were left out of `features`."""
        super().__init__(setup, features)
        blocks, notes = encode(features, setup.labels, self._train, dialect)
        parts, components = pd.factorize(pd.Index(_parts(blocks, groups, columns)))
        if len(components) < 2:
            raise InputError(
                " ".join(["At least two usable columns or groups are needed.", *dialect.warnings])
            )
        self.components = tuple(components)
        self.notes, self.warnings = (MEANING, *notes), tuple(dialect.warnings)
        widths = [len(block.columns) for block in blocks]
        names = tuple(name for block in blocks for name in block.columns)
        variables = pd.factorize(pd.Index([block.name for block in blocks]))[0]
        segments = tuple(np.repeat(variables, widths).tolist())
        # Zero means nothing in a user's own units, and a mean row may be like no real one.
        self.layout = Layout("table", (len(names),), names, segments, baseline="background")
        self._owner = np.repeat(parts, widths)
        """The part of each input column."""
        part_of = {
            s: part for block, part in zip(blocks, parts, strict=True) for s in block.sources
        }
        self._given, self._given_owner = given, np.array([part_of.get(c, -1) for c in columns])
        inputs = np.hstack([block.values for block in blocks], dtype=np.float64)
        self._keep(self._scaled(inputs), self._masks)

    @cached_property
    def _as_given(self) -> "OwnTable":
        """A column that was left out stays with its row, in no part."""
        if self.layout.cells:
            return self
        cells = Cells(self._given, form_of(self._given), self._given.index[self._rows["test"]])
        columns, owner = tuple(map(str, cells.names)), self._given_owner
        if columns == self.layout.columns and cells.plain:
            return self
        segments = np.where(owner < 0, -1, np.arange(len(columns)))
        for part in np.unique(owner):  # One-hot columns are still hidden together.
            if len(np.unique(np.array(self.layout.groups)[self._owner == part])) == 1:
                segments[owner == part] = np.argmax(owner == part)
        task, groups = copy.copy(self), tuple(segments.tolist())
        task.layout = Layout("table", (len(columns),), columns, groups, "background", cells)
        task._inputs, task._owner, task.notes = cells.inputs, owner, (MEANING,)
        return task

    @property
    def _masks(self) -> Bools:
        return np.asarray(np.equal.outer(np.arange(len(self.components)), self._owner))

    def _batch(self, rows: Ints, others: Ints) -> Batch:
        def render(keep: Bools, draw: int) -> Floats:
            kept = keep[:, self._owner] | (self._owner < 0)
            return np.where(kept, self._inputs[rows], self._inputs[others[:, draw]])

        labels = self._setup.labels[rows]
        return Batch(self._inputs[rows], labels, self._masks, render, draws=others.shape[1])
