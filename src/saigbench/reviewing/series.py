"""Series. The parts are the user's question, so the masking methods take them as segments."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from saigbench.core.errors import InputError
from saigbench.core.options import checked
from saigbench.core.problem import Background
from saigbench.core.seeds import digest
from saigbench.core.task import Batch, Split
from saigbench.modalities.series import Series
from saigbench.models.adapters import boosters
from saigbench.reviewing import data
from saigbench.reviewing.correlation import CORRELATED_ROWS, correlated
from saigbench.reviewing.rows import Given, Rows
from saigbench.tasks.own.series import parts
from saigbench.tasks.own.series.data import SeriesData
from saigbench.tasks.own.series.reading import Reading, holds_series, read

_FOR_TRUTH, _FOR_TRUTH_IF_SLOW, _IN_ALL_IF_SLOW = 2400, 768, 1350
"""Model evaluations per series, by default. One of MultiRocket takes some 10 ms."""
_FEWEST_ROWS = 8


def _is_slow(model: object) -> bool:
    """Whether it holds an estimator of series. Timing it would make results differ by machine."""
    inside = model.get_params().values() if hasattr(model, "get_params") else ()
    libraries = ("aeon", "sktime", "tslearn")
    return any(boosters.comes_from(each, name) for each in (model, *inside) for name in libraries)


def _alike(rows: SeriesData, background: SeriesData) -> SeriesData:
    """The background, with the rows' channels in their order."""
    ours, theirs, values = rows.form, background.form, background.values
    counts = len(rows.values[0]), len(values[0])
    named = ours.channels and theirs.channels
    if counts[0] != counts[1] or (named and set(ours.channels) != set(theirs.channels)):
        raise InputError(f"The rows are {rows}, and the background {background}. They must match.")
    if ours.unit == theirs.unit == "s" and not np.isclose(ours.step, theirs.step, rtol=0.02):
        raise InputError(
            f"The rows have {1 / ours.step:g} steps per second, and the background has "
            f"{1 / theirs.step:g}. Resample one of them."
        )
    if named and ours.channels != theirs.channels:
        values = [x[[theirs.channels.index(name) for name in ours.channels]] for x in values]
    return replace(background, values=values)


def _read(given: Given) -> tuple[SeriesData, SeriesData]:
    """The rows and the background. The axes of either apply to both."""
    if given.background is None:
        raise InputError("Series need a background: typical ones, such as the training set.")
    options, both = given.options, (given.rows, given.background)
    how = Reading(**options.model_dump(include=set(Reading.model_fields)))
    if known := [each.form.axes for each in both if isinstance(each, SeriesData)]:
        how = how.model_copy(update={"axes": how.axes or known[0]})
    dialect = replace(given.dialect, drop=options.drop)
    rows, background = (read(each, options.label, how, dialect) for each in both)
    given.dialect.warnings.extend([*rows.dialect.warnings, *background.dialect.warnings])
    return rows, _alike(rows, background)


class SeriesRows(Rows):
    plural = "series"
    takes = (
        "background_rows",
        "parts",
        "windows",
        "fill",
        "groups",
        "drop",
        "label",
        *Reading.model_fields,
    )
    budget, small_steps = 1000, True

    @classmethod
    def fits(cls, given: Given) -> bool:
        said = given.options.model_dump(include={"parts", "windows", *Reading.model_fields})
        either = holds_series(given.rows) or isinstance(given.background, SeriesData)
        return either or (any(said.values()) and not given.options.text)

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        options, (rows, whole) = given.options, _read(given)
        kind = checked("parts", parts.Parts, options.parts or "both")
        fill = checked("fill", parts.Fill, options.fill or "background")
        rows = rows[self.choose_rows(given, rows.ids.index)]
        background = whole[self.choose_background(given, len(whole))]
        form = rows.form if rows.form.unit or not whole.form.unit else whole.form
        form = replace(form, channels=rows.form.channels or whole.form.channels, as_segments=True)
        both = SeriesData.of([*rows.values, *background.values], form)
        form = replace(
            both.form, unequal=both.form.unequal or rows.form.unequal or whole.form.unequal
        )
        self.layout = parts.layout_of(
            both.values, form, kind, options.windows, options.groups, fill
        )
        self._modality = modality = Series(self.layout)
        self.components = modality.components
        background = self._affordable(given, background)
        self.inputs, self.background = (modality.packed(each.values) for each in (rows, background))
        self._known = Background(self.background, modality.mean([self.background]))
        self.notes = (parts.fill_note(self.layout),)
        self.warnings = tuple(parts.warnings_on(self.layout, kind))
        if questions := modality.questions():
            self.rank_by, self.second_question = "effect_fit", False
            self.metrics = [f"effect_fit_{each}" for each in questions if kind == "both"]
        if kind in ("channels", "both") and self.layout.series:
            steps = np.hstack(background.values).T
            steps = pd.DataFrame(steps[given.some(len(steps), CORRELATED_ROWS)])
            self.correlated = correlated(steps, self.layout.series.groups)
        values = np.hstack(rows.values) if rows.form.unequal else np.stack(rows.values)
        self.rows_key = data.key(values)
        owners = modality.owners(self.inputs)
        self.options = {"content": digest(self.inputs, self.background, owners), "fill": fill}

    def _affordable(self, given: Given, background: SeriesData) -> SeriesData:
        """The background rows that the defaults allow. This also sets a slow model's budget."""
        count, slow = len(self.components), _is_slow(self.model)
        most = max(_FEWEST_ROWS, (_FOR_TRUTH_IF_SLOW if slow else _FOR_TRUTH) // count)
        background = background[given.some(len(background), given.options.background_rows or most)]
        if slow:
            left = _IN_ALL_IF_SLOW - count * len(background)
            self.budget = max(left // len(self.explainers()), 4 * count)
        return background

    def explainers(self) -> list[str]:
        return [name for name in super().explainers() if not name.startswith("shap-tree")]

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        rows, labels = self.taken(start, count, split)
        draws = len(self.background) if self.layout.baseline == "background" else 1
        fill = partial(self._modality.fill, rows, self._known)
        return parts.batch(self._modality, rows, labels, fill, draws)
