"""A user's own data as a task. A removal takes its values from a row of the training set."""

import copy
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError
from saigbench.core.frames import form_of
from saigbench.core.layout import Layout
from saigbench.core.seeds import digest, generator, uniform_rows
from saigbench.core.task import Batch, Examples, Removal, Split, Task, Training, training_keep
from saigbench.tasks.epochs import shuffled
from saigbench.tasks.own.dialect import Decimal, Dialect, column_named
from saigbench.tasks.own.encoding import components_of, encode
from saigbench.tasks.own.identifiers import as_series, without_identifiers
from saigbench.tasks.own.labels import classes_of, labels_of
from saigbench.tasks.own.parts import UNSCORED, Parts, Windows, of_series
from saigbench.tasks.own.sources import Source, load, per_row
from saigbench.tasks.own.split import rows_for_testing

Names = Annotated[list[str], BeforeValidator(lambda v: v.split("+") if isinstance(v, str) else v)]
_MEANING = (
    "On your own data, a part's ground truth is how far this model's output falls when the part "
    "takes its values from other rows. It describes the model, not the world: it is no causal "
    "effect. A swap can join values that never occur together, and parts that repeat each other "
    "can each get a small effect."
)


def _gaps_filled(series: Floats) -> Floats:
    filled, times = series.copy(), np.arange(series.shape[2])
    for row, channel in zip(*np.nonzero(np.isnan(series).any(axis=2)), strict=True):
        known = ~np.isnan(series[row, channel])
        if not known.any():
            raise InputError(f"Series {row + 1} has a channel with no values. Remove that series.")
        filled[row, channel] = np.interp(times, times[known], series[row, channel, known])
    if np.abs(filled).max() > 1e18:
        raise InputError(
            "The series hold an infinite or huge value. Mark it as missing, or rescale."
        )
    return filled


def _owners(source: Source, split_by: object) -> pd.Series:
    """Whose each row is: `split_by` names a column, or holds a value per row."""
    if not isinstance(split_by, str):
        rows = source.labels if source.given is None else source.given
        return per_row(split_by, rows.index, "split_by")
    if not isinstance(source.features, pd.DataFrame):
        raise InputError("These series have no columns. Give split_by as one value per series.")
    return source.features[column_named(split_by, source.features, "column in split_by")]


class OwnData(Task):
    removal, training = Removal(borrows=True), Training(noisy=True)

    def __init__(
        self,
        *,
        data: object,
        label: object = None,
        groups: dict[str, Names] | None = None,
        windows: Windows | None = None,
        parts: Parts | None = None,
        drop: Names | None = None,
        keep: Names | None = None,
        split_by: object = None,
        text: Names | None = None,
        missing: Names | None = None,
        decimal: Decimal | None = None,
        sheet: str | None = None,
        standardise: bool = False,
        donors: Annotated[int, Field(ge=2, le=1024)] = 32,
        split_seed: int = 0,
    ) -> None:
        wide = bool(windows or parts)
        asked = Dialect((), drop or (), text or (), missing or (), decimal, sheet, wide)
        source = load(data, label, asked)
        features, dialect = source.features, source.dialect
        self.name = Path(data).stem if isinstance(data, str | PathLike) else "data"
        column = labels_of(source.labels, dialect, source.from_text)
        self.notes, labelled = (_MEANING,), column.notna().to_numpy()
        self._labels, self.classes = classes_of(column[labelled], dialect)
        # The user's own columns, row for row with the encoded inputs. Series have none.
        self._given = None if source.given is None or dialect.wide else source.given[labelled]
        for rare in np.flatnonzero(np.bincount(self._labels) < 3):
            dialect.warnings.append(
                f"The class '{self.classes[rare]}' has under three rows. Is it a slip?"
            )
        owners = None if split_by is None else _owners(source, split_by)[labelled]
        features = features[labelled]
        if isinstance(features, pd.DataFrame):
            columns, keep = list(features), [column_named(name, features) for name in keep or ()]
            if owners is not None and owners.name not in keep:
                features = features.drop(columns=owners.name, errors="ignore")
            usable = as_series if dialect.wide else without_identifiers
            features = usable(features, keep, owners is not None, dialect)
        test = rows_for_testing(features, self._labels, owners, split_seed)
        order = generator("order", split_seed).permutation(len(test))
        self._rows = {"train": order[~test[order]], "test": order[test[order]]}
        if isinstance(features, pd.DataFrame):
            inputs = self._table(features, columns, ~test, groups or {}, dialect)
        elif groups:
            raise InputError("groups are for tables. Series take parts=.")
        else:
            inputs = self._series(features, parts or "both", windows or 8, dialect)
        self.warnings = tuple(dialect.warnings)
        if standardise:
            self._given = None  # The option asks for other values than the user's.
            axes = (0, *range(2, inputs.ndim))
            spread = inputs[~test].std(axes, keepdims=True)
            inputs = (inputs - inputs[~test].mean(axes, keepdims=True)) / np.where(
                spread, spread, 1
            )
        self._inputs, self._draws = np.asarray(inputs, np.float32, order="C"), donors
        content = digest(self._inputs, self._labels, self._masks, self.layout.columns, self.classes)
        content = content if owners is None else digest(content, test)
        self.options = {
            "content": content,
            "donors": donors,
            "split_seed": split_seed,
            "standardise": standardise,
        }

    def _table(
        self,
        frame: pd.DataFrame,
        given: list[str],
        train: Bools,
        groups: dict[str, list[str]],
        dialect: Dialect,
    ) -> Floats:
        """`given` also names the columns that were left out of `frame`."""

        def named(names: list[str]) -> list[str]:
            return [column_named(name, given) for name in names]

        encoded = encode(frame, self._labels, train, dialect)
        self.notes += tuple(encoded.notes)
        blocks = encoded.blocks
        owners = components_of(blocks, {name: named(members) for name, members in groups.items()})
        self.components = tuple(dict.fromkeys(owners))
        if len(self.components) < 2:
            raise InputError(
                " ".join(["At least two usable columns or groups are needed.", *dialect.warnings])
            )
        widths = [len(block.columns) for block in blocks]
        columns = tuple(name for block in blocks for name in block.columns)
        variables = pd.factorize(pd.Index([block.name for block in blocks]))[0]
        segments = tuple(np.repeat(variables, widths).tolist())
        # Zero means nothing in a user's own units, and a mean row may be like no real one.
        self.layout = Layout("table", (len(columns),), columns, segments, baseline="background")
        homes = {
            s: self.components.index(o)
            for b, o in zip(blocks, owners, strict=True)
            for s in b.sources
        }
        self._homes = np.array([homes.get(name, -1) for name in given])
        self._owner = np.repeat([self.components.index(owner) for owner in owners], widths)
        return np.hstack([block.values for block in blocks], dtype=np.float64)

    def _series(self, series: Floats, parts: Parts, windows: int, dialect: Dialect) -> Floats:
        self._owner, self.components = of_series(series.shape[1:], parts, windows)
        if parts == "windows" and series.shape[1] > 1:
            dialect.warnings.append(UNSCORED.format(series.shape[1]))
        if np.isnan(series).any():
            self.notes += ("Missing values were filled in along straight lines.",)
        self.layout = Layout("series", series.shape[1:], baseline="background")
        return _gaps_filled(series)

    @cached_property
    def _with_given_columns(self) -> "OwnData":
        """A column that was left out stays with its row, in no part."""
        if self._given is None:
            return self
        index, task = self._given.index[self._rows["test"]], copy.copy(self)
        cells = Cells(self._given, form_of(self._given), index)
        columns = tuple(map(str, cells.names))
        if columns == self.layout.columns and cells.plain:
            return self
        segments = np.where(self._homes < 0, -1, np.arange(len(columns)))
        for home in np.unique(self._homes):  # One-hot columns are still hidden together.
            if len(np.unique(np.array(self.layout.groups)[self._owner == home])) == 1:
                segments[self._homes == home] = np.argmax(self._homes == home)
        task.layout = Layout(
            "table", (len(columns),), columns, tuple(segments.tolist()), "background", cells
        )
        task._inputs, task._owner, task._given = cells.inputs, self._homes, None
        task.notes = (_MEANING,)
        return task

    def as_given(self) -> Task:
        task = self._with_given_columns
        task.name = self.name
        return task

    @property
    def _masks(self) -> Bools:
        return np.asarray(np.equal.outer(np.arange(len(self.components)), self._owner))

    def available(self, split: Split) -> int:
        return len(self._rows[split])

    def _swapped(self, rows: Ints, keep: Bools, donors: Ints) -> Floats:
        return np.where(
            keep[:, self._owner] | (self._owner < 0), self._inputs[rows], self._inputs[donors]
        )

    def _donors(self, start: int, count: int, each: int, *names: object) -> Ints:
        train = self._rows["train"]
        return np.asarray(
            train[(uniform_rows(start, count, each, "donors", *names) * len(train)).astype(int)]
        )

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        rows = self._rows[split][start : start + count]
        donors = self._donors(start, count, self._draws, split, seed)
        return Batch(
            self._inputs[rows],
            self._labels[rows],
            self._masks,
            lambda keep, draw: self._swapped(rows, keep, donors[:, draw]),
            draws=self._draws,
        )

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        rows = self._rows["train"][shuffled(self.available("train"), start, count, seed)]
        keep = training_keep(start, count, len(self.components), seed, removals)
        inputs = self._swapped(rows, keep, self._donors(start, count, 1, "examples", seed)[:, 0])
        return Examples(inputs, np.eye(len(self.classes), dtype=np.float32)[self._labels[rows]])
