"""A user's own data as a task. A removal takes its values from a row of the training set."""

import copy
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError
from saigbench.core.frames import form_of
from saigbench.core.layout import Layout
from saigbench.core.problem import Background
from saigbench.core.seeds import digest, generator, uniform_rows
from saigbench.core.series_form import Axes
from saigbench.core.task import Batch, Examples, Removal, Split, Task, Training, training_keep
from saigbench.modalities.series import Series
from saigbench.tasks.epochs import shuffled
from saigbench.tasks.own.dialect import Decimal, Dialect, Names, column_named
from saigbench.tasks.own.encoding import components_of, encode
from saigbench.tasks.own.identifiers import as_series, without_identifiers
from saigbench.tasks.own.labels import classes_of, labels_of
from saigbench.tasks.own.series import parts as series_parts
from saigbench.tasks.own.series.data import SeriesData
from saigbench.tasks.own.series.long_table import refuse_as_plain
from saigbench.tasks.own.series.parts import Fill, Parts, Windows
from saigbench.tasks.own.series.reading import Rate, Reading, holds_series, read
from saigbench.tasks.own.series.training import evened
from saigbench.tasks.own.sources import Source, load, per_row
from saigbench.tasks.own.split import rows_for_testing

_MEAN_ROWS = 1000
_MEANING = (
    "On your own data, a part's ground truth is how far this model's output falls when the part "
    "takes its values from other rows. It describes the model, not the world: it is no causal "
    "effect. A swap can join values that never occur together, and parts that repeat each other "
    "can each get a small effect."
)


def _source(
    data: object, label: object, how: Reading, asked: Dialect
) -> tuple[Source, SeriesData | None]:
    """Series come with a table of their ids."""
    if not (how.id or how.time or holds_series(data)):
        return load(data, label, asked), None
    series = read(data, label, how, asked)
    if series.label is None:
        raise InputError("These series have no class labels, and a study needs them. Give label=.")
    ids, labels = (each.reset_index(drop=True) for each in (series.ids, series.label))
    dialect = replace(
        asked, text=[*asked.text, *series.dialect.text], warnings=[*series.dialect.warnings]
    )
    return Source(ids, labels, dialect, ids, series.from_text), series


def _owners(source: Source, split_by: object) -> pd.Series:
    """Whose each row is: `split_by` names a column, or holds a value per row."""
    if not isinstance(split_by, str):
        return per_row(split_by, source.given.index, "split_by")
    if source.features.columns.empty:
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
        fill: Fill | None = None,
        axes: Axes | None = None,
        channels: Names | None = None,
        rate: Rate | None = None,
        id: Names | None = None,
        time: str | None = None,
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
        how = Reading(axes=axes, channels=channels, rate=rate, id=id, time=time)
        wide = bool(windows or parts or fill or how != Reading())
        asked = Dialect(
            drop=drop or (),
            text=text or (),
            missing=missing or (),
            decimal=decimal,
            sheet=sheet,
            wide=wide,
        )
        source, series = _source(data, label, how, asked)
        features, dialect = source.features, source.dialect
        if series is None and split_by is None and not keep:
            refuse_as_plain(
                features, "If each row is an input of its own, give split_by= or keep=."
            )
        self.name = Path(data).stem if isinstance(data, str | PathLike) else "data"
        column = labels_of(source.labels, dialect, source.from_text)
        self.notes, labelled = (_MEANING,), column.notna().to_numpy()
        self._labels, self.classes = classes_of(column[labelled], dialect)
        for rare in np.flatnonzero(np.bincount(self._labels) < 3):
            dialect.warnings.append(
                f"The class '{self.classes[rare]}' has under three rows. Is it a slip?"
            )
        owners = None if split_by is None else _owners(source, split_by)[labelled]
        features = features[labelled]
        columns, keep = list(features), [column_named(name, features) for name in keep or ()]
        if owners is not None and owners.name not in keep:
            features = features.drop(columns=owners.name, errors="ignore")
        if series is not None:
            without_identifiers(features, keep, owners is not None, Dialect())  # Ids that repeat.
            series = series[labelled]
        elif dialect.wide:
            steps = as_series(features, keep, owners is not None, dialect)
            series = read(steps, None, how.model_copy(update={"axes": "NCT"}), Dialect())
            series = replace(series, form=replace(series.form, axes=axes or "NCT"))
        else:
            features = without_identifiers(features, keep, owners is not None, dialect)
        # The user's own columns or series, row for row with the inputs that a model is trained on.
        self._given = source.given[labelled] if series is None else None
        self._given_series: tuple[SeriesData, Layout] | None = None
        if series is not None:
            choices = parts or "both", windows, groups or {}, fill or "background"
            given = series_parts.layout_of(series.values, series.form, *choices)
            inputs, self.layout, changes = evened(series, given)
            self.notes += (series_parts.fill_note(choices[3]), *changes)
            self.components, self._fill = Series(self.layout).components, self.layout.baseline
            dialect.warnings.extend(series_parts.unscored(given, choices[0]))
            if isinstance(data, SeriesData) or series.form.unequal or series.form.axes != "NCT":
                self._given_series = series, given
        test = rows_for_testing(
            features if series is None else inputs, self._labels, owners, split_seed
        )
        order = generator("order", split_seed).permutation(len(test))
        self._rows = {"train": order[~test[order]], "test": order[test[order]]}
        if series is None:
            inputs = self._table(features, columns, ~test, groups or {}, dialect)
        self.warnings = tuple(dialect.warnings)
        if standardise:
            self._given = self._given_series = None  # It asks for other values than the user's.
            across = (0, *range(2, inputs.ndim))
            mean, spread = (
                each(inputs[~test], across, keepdims=True) for each in (np.mean, np.std)
            )
            inputs = (inputs - mean) / np.where(spread, spread, 1)
        inputs = inputs if series is None else Series(self.layout).packed(list(inputs))
        self._inputs, self._draws = np.asarray(inputs, np.float32, order="C"), donors
        cut = self._masks if series is None else (self.layout.series, self.layout.baseline)
        content = digest(self._inputs, self._labels, cut, self.layout.columns, self.classes)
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

    @cached_property
    def _with_given_series(self) -> "OwnData":
        if self._given_series is None:
            return self
        task = copy.copy(self)
        series, task.layout = self._given_series
        task._inputs, task._given_series = Series(task.layout).packed(series.values), None
        task.components, task.notes = Series(task.layout).components, self.notes[:2]
        return task

    def as_given(self) -> Task:
        task = self._with_given_series if self.layout.series else self._with_given_columns
        task.name = self.name
        return task

    @property
    def _masks(self) -> Bools:
        return np.asarray(np.equal.outer(np.arange(len(self.components)), self._owner))

    def available(self, split: Split) -> int:
        return len(self._rows[split])

    def _series_batch(self, rows: Ints, donors: Ints) -> Batch:
        modality, inputs = Series(replace(self.layout, baseline=self._fill)), self._inputs[rows]
        lengths, borrows = modality.lengths(inputs), self._fill == "background"

        def fill(draw: int) -> Floats:
            if borrows:
                return modality.resampled(self._inputs[donors[:, draw]], lengths)
            train = self._inputs[self._rows["train"][:_MEAN_ROWS]]
            return modality.fill(inputs, Background(train, modality.mean([train])), draw)

        draws = donors.shape[1] if borrows else 1
        return series_parts.batch(modality, inputs, self._labels[rows], fill, draws)

    def _swapped(self, rows: Ints, keep: Bools, donors: Ints) -> Floats:
        if self.layout.series:
            return self._series_batch(rows, donors[:, None]).render(keep)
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
        if self.layout.series:
            return self._series_batch(rows, donors)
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
