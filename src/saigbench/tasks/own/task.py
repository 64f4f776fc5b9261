"""The task `data`: from its options to a user's labelled table or series."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import Field

from saigbench.core.errors import InputError
from saigbench.core.series_form import Axes
from saigbench.tasks.own.base import OwnData, Setup
from saigbench.tasks.own.dialect import Decimal, Dialect, Names, column_named
from saigbench.tasks.own.identifiers import as_series, without_identifiers
from saigbench.tasks.own.labels import classes_of, labels_of
from saigbench.tasks.own.series.data import SeriesData
from saigbench.tasks.own.series.long_table import refuse_as_plain
from saigbench.tasks.own.series.parts import Fill, Parts, Windows, layout_of, warnings_on
from saigbench.tasks.own.series.reading import Rate, Reading, holds_series, read
from saigbench.tasks.own.series.task import OwnSeries
from saigbench.tasks.own.sources import Source, load, per_row
from saigbench.tasks.own.table import OwnTable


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


def own_data(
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
) -> OwnData:
    how = Reading(axes=axes, channels=channels, rate=rate, id=id, time=time)
    asked = Dialect(
        drop=drop or (),
        text=text or (),
        missing=missing or (),
        decimal=decimal,
        sheet=sheet,
        wide=bool(windows or parts or fill or how != Reading()),
    )
    source, series = _source(data, label, how, asked)
    features, dialect = source.features, source.dialect
    if series is None and split_by is None and not keep:
        refuse_as_plain(features, "If each row is an input of its own, give split_by= or keep=.")
    column = labels_of(source.labels, dialect, source.from_text)
    labelled = column.notna().to_numpy()
    labels, classes = classes_of(column[labelled], dialect)
    owners = None if split_by is None else _owners(source, split_by)[labelled]
    name = Path(data).stem if isinstance(data, str | PathLike) else "data"
    setup = Setup(name, labels, classes, owners, split_seed, standardise, donors)

    features, columns = features[labelled], list(features)
    keep, split = [column_named(each, columns) for each in keep or ()], owners is not None
    if owners is not None and owners.name not in keep:
        features = features.drop(columns=owners.name, errors="ignore")
    if series is None and not dialect.wide:
        features = without_identifiers(features, keep, split, dialect)
        return OwnTable(setup, features, source.given[labelled], columns, groups or {}, dialect)

    if series is None:
        steps = as_series(features, keep, split, dialect)
        series = read(steps, None, how.model_copy(update={"axes": "NCT"}), Dialect())
        series = replace(series, form=replace(series.form, axes=axes or "NCT"))
    else:
        without_identifiers(features, keep, split, Dialect())  # It refuses ids that repeat.
        series = series[labelled]
    parts, form = parts or "both", series.form
    layout = layout_of(series.values, form, parts, windows, groups or {}, fill or "background")
    keep_given = isinstance(data, SeriesData) or form.unequal or form.axes != "NCT"
    task = OwnSeries(setup, series, layout, keep_given)
    task.warnings = (*dialect.warnings, *warnings_on(layout, parts))
    return task
