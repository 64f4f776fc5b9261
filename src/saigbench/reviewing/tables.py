"""A table's rows. A removal is the mean over the values of every background row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError
from saigbench.core.frames import form_of
from saigbench.core.layout import Layout
from saigbench.core.seeds import digest
from saigbench.core.task import Batch, Split
from saigbench.models.adapters import columns as fitted_columns
from saigbench.reviewing import data, fitting
from saigbench.reviewing.correlation import CORRELATED_ROWS, correlated
from saigbench.reviewing.rows import Given, Rows
from saigbench.tasks.own.dialect import column_named, grouped
from saigbench.tasks.own.one_hot import one_hot_groups, one_hot_note
from saigbench.tasks.own.series.long_table import refuse_as_plain


def _one_hot(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, list[str]]:
    numbers = frame.set_axis(columns, axis=1).select_dtypes(["number", "bool"], "timedelta")
    values = numbers.to_numpy(float, na_value=np.nan).T
    binary = np.flatnonzero(((values == 0) | (values == 1)).all(axis=1))
    return one_hot_groups(columns, {numbers.columns[n]: values[n] == 1 for n in binary})


def _check_columns(names: Sequence[str], rows: data.Data) -> None:
    if isinstance(rows, pd.DataFrame) and names:
        places = fitted_columns.places(names, list(map(str, rows.columns)))
        unused = [name for place, name in enumerate(rows.columns) if place not in places]
        if unused and None not in places:
            raise InputError(
                f"The model was not fitted on the column '{unused[0]}'. Leave it out with drop= "
                "(--drop), or make it the rows' index with index= (--index)."
            )


def _at(table: data.Data, places: Ints) -> data.Data:
    return table.iloc[places] if isinstance(table, pd.DataFrame) else table[places]


class TableRows(Rows):
    plural, takes = "tables", ("background_rows", "groups", "fixed", "drop", "index")

    @classmethod
    def fits(cls, given: Given) -> bool:
        return True

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        options, dialect = given.options, given.dialect
        rows, whole = data.loaded(
            given.rows, given.background, options.drop, options.index, dialect
        )
        on_tables = fitted_columns.column_names(self.model) or hasattr(self.model, "n_features_in_")
        for each in () if on_tables or options.fixed or options.groups else (rows, whole):
            if isinstance(each, pd.DataFrame):
                refuse_as_plain(
                    each, "If each row is an input of its own, name a column in fixed= or groups=."
                )
        labels = rows.index if isinstance(rows, pd.DataFrame) else pd.RangeIndex(len(rows))
        rows = _at(rows, self.choose_rows(given, labels))
        names = fitted_columns.column_names(self.model)
        rows, whole = fitting.for_model(self.model, names, rows, whole, dialect) or (rows, whole)
        _check_columns(names, rows)
        form, ours = form_of(rows), pd.DataFrame(rows)
        chosen, wider = (
            pd.DataFrame(_at(whole, places))[ours.columns]
            for places in (
                self.choose_background(given, len(whole)),
                given.some(len(whole), CORRELATED_ROWS),
            )
        )
        # In float64 most cells stand for themselves, which makes a wide table fast.
        cells = Cells(pd.concat([ours, chosen]), form, dtype="float64")
        shape = (ours.shape[1],)
        columns = tuple(map(str, cells.names)) if form.named else Layout.of_shape(shape).columns
        owners = self._owners(given, columns, pd.concat([ours, wider]))
        self._owner, components = pd.factorize(pd.Index(owners, dtype=object))
        self.components, owner = tuple(components), tuple(self._owner.tolist())
        table = Layout("table", shape, columns, owner, "background", cells)
        self.layout = replace(table, dtype="float64", group_names=self.components)
        self.correlated = correlated(wider, [o or c for o, c in zip(owners, columns, strict=True)])
        self.inputs, self.background = np.split(cells.inputs, [len(ours)])
        self.rows_key, self.options = data.key(rows), {"content": digest(cells.inputs, self._owner)}

    def _owners(self, given: Given, columns: Sequence[str], rows: pd.DataFrame) -> list[str | None]:
        """Each column's part, or None if it is fixed. `fixed` may name columns and groups."""
        groups = {name: list(map(str, each)) for name, each in given.options.groups.items()}
        named = {column_named(each, columns) for members in groups.values() for each in members}
        # Changing one column of a one-hot group alone would make rows in two categories, or none.
        found = _one_hot(rows, columns)
        found = {n: each for n, each in found.items() if named.isdisjoint(each) and n not in groups}
        self.notes = tuple(map(one_hot_note, found.values()))
        owners = grouped(columns, groups | found)
        known = dict.fromkeys([*columns, *owners])
        fixed = {column_named(str(each), known) for each in given.options.fixed}
        for column, owner in zip(columns, owners, strict=True):
            if column in fixed and owner not in fixed:
                raise InputError(
                    f"'{column}' changes with the group '{owner}', so it cannot be fixed alone. "
                    "Fix the group, or choose other groups."
                )
        return [None if owner in fixed else owner for owner in owners]

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        return self._batch(*self.taken(start, count, split))

    def _batch(self, rows: Floats, labels: Ints) -> Batch:
        owner, fixed = self._owner, self._owner < 0

        def render(keep: Bools, draw: int) -> Floats:
            if keep.strides[0]:
                kept = keep if keep.shape == rows.shape else keep.take(owner, axis=1) | fixed
                return np.where(kept, rows, self.background[draw])
            # Every row loses the same columns, and most often only one.
            found, gone = rows.copy(), np.flatnonzero(~(keep[0].take(owner) | fixed))
            found[:, gone] = self.background[draw, gone]
            return found

        masks = np.equal.outer(np.arange(len(self.components)), owner)
        batch = Batch(rows, labels, masks, render, draws=len(self.background), measured=~fixed)
        return replace(batch, of_some=lambda some: self._batch(rows[some], labels[some]))
