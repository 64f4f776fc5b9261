"""The user's rows as a task. A removal is the mean over every row of one background."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.cells import Cells
from saigbench.core.errors import InputError
from saigbench.core.frames import form_of
from saigbench.core.layout import Layout
from saigbench.core.memory import check_fits
from saigbench.core.seeds import digest, generator
from saigbench.core.task import Batch, Examples, Removal, Split, Task
from saigbench.modalities import modality_of
from saigbench.reviewing.data import Data
from saigbench.tasks.own import parts as series_parts
from saigbench.tasks.own.dialect import column_named
from saigbench.tasks.own.one_hot import one_hot_groups, one_hot_note
from saigbench.tasks.photos import cells as photo_cells

BACKGROUND_ROWS, _PHOTO_CELLS = 100, 16
_CORRELATED, _CORRELATED_ROWS, _MOST_LEVELS = 0.8, 2000, 20


def some(data: Data, most: int, *seed: object) -> Data:
    """Up to `most` rows, drawn once, in their own order."""
    chosen = np.sort(generator("review", *seed).permutation(len(data))[:most])
    return data.iloc[chosen] if isinstance(data, pd.DataFrame) else data[chosen]


def _grouped(columns: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    """Each column's part: the group that names it, else the column itself."""
    homes: dict[str, str] = {}
    for group, members in groups.items():
        for column in (column_named(str(each), columns) for each in members):
            if homes.setdefault(column, group) != group:
                raise InputError(
                    f"'{column}' is in two groups, {homes[column]} and {group}. Choose one."
                )
    if clash := next((each for each in columns if each in groups and each not in homes), None):
        raise InputError(f"The group '{clash}' has the name of a column outside it. Rename it.")
    return [homes.get(column, column) for column in columns]


def _one_hot(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, list[str]]:
    numbers = frame.set_axis(columns, axis=1).select_dtypes(["number", "bool"], "timedelta")
    values = numbers.to_numpy(float, na_value=np.nan).T
    binary = np.flatnonzero(((values == 0) | (values == 1)).all(axis=1))
    return one_hot_groups(columns, {numbers.columns[n]: values[n] == 1 for n in binary})


def correlated(frame: pd.DataFrame, owners: Sequence[str]) -> list[tuple[str, str, float]]:
    """Pairs of parts whose columns, or whose common categories, rise and fall together."""
    ordered = np.array([dtype.kind in "biufmM" for dtype in frame.dtypes])
    ranks = iter(frame.loc[:, ordered].rank().to_numpy(float, na_value=len(frame) / 2).T)
    blocks = []
    for place in range(frame.shape[1]):
        if ordered[place]:
            blocks.append(next(ranks)[:, None])
        else:
            codes = pd.factorize(frame.iloc[:, place])[0]
            counts = np.bincount(codes[codes >= 0])
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            blocks.append(codes[:, None] == common[counts[common] >= 10])
    values = np.hstack(blocks, dtype=float)
    scaled = (values - values.mean(axis=0)) / np.where(spread := values.std(axis=0), spread, 1)
    strength = np.triu(np.abs(scaled.T @ scaled) / len(values), 1)
    names = np.repeat(owners, [block.shape[1] for block in blocks]).tolist()
    found: dict[tuple[str, str], float] = {}
    for a, b in np.argwhere(strength >= _CORRELATED) if len(frame) >= 20 else ():
        if names[a] != names[b]:
            found[names[a], names[b]] = max(
                found.get((names[a], names[b]), 0), float(strength[a, b])
            )
    return sorted(((*pair, value) for pair, value in found.items()), key=lambda each: -each[2])


class Rows(Task):
    classes = ()
    name = "rows"

    def __init__(
        self,
        rows: Data,
        background: Data,
        seed: int,
        groups: Mapping[str, Sequence[str]],
        parts: series_parts.Parts,
        windows: int | None,
    ) -> None:
        self._count, self.correlated = len(rows), list[tuple[str, str, float]]()
        chosen, wider = (
            some(background, most, seed) for most in (BACKGROUND_ROWS, _CORRELATED_ROWS)
        )
        self.layout, self._owner = Layout.of_shape(rows.shape[1:]), np.empty(0, int)
        modality = modality_of(self.layout)
        if not modality.grid:
            inputs = self._table(rows, chosen, wider, groups)
        elif groups:
            raise InputError(
                "groups are for tables. Series take parts=, and images are cut into cells."
            )
        else:
            check_fits(f"{len(rows):,} rows", 12.0 * rows.size, "Lower samples.")
            inputs = np.concatenate([rows, chosen], dtype=np.float32)
            if not np.isfinite(inputs).all():
                raise InputError(
                    "The rows or the background hold NaN or infinity. Fill the gaps first."
                )
            if modality.joint_channels:
                self._images()
            else:
                self._series(np.asarray(wider), parts, windows)
        if len(self.components) < 2:
            raise InputError(
                "At least two columns or groups are needed, or there is nothing to rank."
            )
        self._rows, self._background = inputs[: self._count], inputs[self._count :]
        self.options = {"content": digest(inputs, self._owner), "background": len(chosen)}

    def _table(
        self, rows: Data, chosen: Data, wider: Data, groups: Mapping[str, Sequence[str]]
    ) -> Floats:
        form, ours = form_of(rows), pd.DataFrame(rows)
        chosen, wider = (pd.DataFrame(each)[ours.columns] for each in (chosen, wider))
        # In float64 most cells stand for themselves, which makes a wide table fast.
        cells = Cells(pd.concat([ours, chosen]), form, dtype="float64")
        columns = tuple(map(str, cells.names)) if form.named else self.layout.columns
        named = {
            column_named(str(each), columns) for members in groups.values() for each in members
        }
        # Changing one column of a one-hot group alone would make rows in two categories, or none.
        found = _one_hot(pd.concat([ours, wider]), columns)
        found = {n: each for n, each in found.items() if named.isdisjoint(each) and n not in groups}
        self.notes = tuple(map(one_hot_note, found.values()))
        owners = _grouped(columns, {**groups, **found})
        self._owner, components = pd.factorize(pd.Index(owners))
        self.components, owner = tuple(components), tuple(self._owner.tolist())
        table = Layout("table", (len(columns),), columns, owner, "background", cells)
        self.layout = replace(table, dtype="float64", group_names=self.components)
        self.correlated = correlated(wider, owners)
        return cells.inputs

    def _series(self, wider: Floats, parts: series_parts.Parts, windows: int | None) -> None:
        channels, length = shape = self.layout.shape
        self._owner, self.components = series_parts.of_series(
            shape, parts, windows or min(8, length)
        )
        self.layout = Layout("series", shape, baseline="background")
        if parts == "windows" and channels > 1:
            self.warnings = (series_parts.UNSCORED.format(channels),)
        elif channels > 1:
            points = some(wider.transpose(0, 2, 1).reshape(-1, channels), _CORRELATED_ROWS)
            names = series_parts.of_series(shape, "channels", 0)[1]
            self.correlated = correlated(pd.DataFrame(points), names)

    def _images(self) -> None:
        channels, _, width = shape = self.layout.shape
        if width <= 4 < channels:
            raise InputError(
                f"The images are shaped {shape}, which looks like channels last. Move the channels "
                "first, with images.transpose(0, 3, 1, 2), and give a model that takes them so."
            )
        self.components, self.removal = photo_cells.names(_PHOTO_CELLS), Removal(paint="mean")
        self.layout = Layout("image", shape, baseline="mean")

    def available(self, split: Split) -> int:
        return len(self._rows if split == "test" else self._background)

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        rows, owner = (
            (self._rows if split == "test" else self._background)[start : start + count],
            self._owner,
        )
        unlabelled: Ints = np.full(len(rows), -1)
        if not owner.size:
            colour = photo_cells.mean_colour(self._background)
            cut = photo_cells.cut(rows, colour, _PHOTO_CELLS, "mean", start, split, seed)
            return Batch(rows, unlabelled, *cut)

        def render(keep: Bools, draw: int) -> Floats:
            if rows.ndim > 2 or keep.strides[0]:
                kept = keep if keep.shape == rows.shape else keep.take(owner, axis=1)
                return np.where(kept, rows, self._background[draw])
            # Every row loses the same columns, and most often only one.
            found, gone = rows.copy(), np.flatnonzero(~keep[0].take(owner))
            found[:, gone] = self._background[draw, gone]
            return found

        masks = np.equal.outer(np.arange(len(self.components)), owner)
        return Batch(rows, unlabelled, masks, render, draws=len(self._background))

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        rows = self._background.take(range(start, start + count), axis=0, mode="wrap")
        return Examples(rows, np.empty((count, 0), np.float32))
