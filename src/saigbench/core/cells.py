"""A user's table as an array of numbers, one per cell, from which its rows come back exactly.

A number stands for itself, a category for its place in sorted order, and a gap for a number beside
the column's median that no row holds. So the engine can swap cells as it swaps pixels, while the
model and the user's explainers see the names, dtypes, categories and gaps that they know.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from saigbench.core.arrays import Array, Floats, Ints
from saigbench.core.content import content_key
from saigbench.core.frames import PANDAS, Form

if TYPE_CHECKING:
    from pandas.api.extensions import ExtensionArray

_MOST_CODES = 30


def _distinct(numbers: Floats) -> Floats:
    """Ascending numbers as float32, each moved up just enough to differ from the one before."""
    bits = numbers.clip(-1e30, 1e30).astype(np.float32).view(np.int32).astype(np.int64)
    order, steps = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits), np.arange(len(bits))
    order = np.maximum.accumulate(order - steps) + steps
    return np.asarray(np.where(order < 0, -order | 0x80000000, order).astype(np.uint32).view("f4"))


@dataclass(frozen=True)
class _Column:
    values: "ExtensionArray"
    """Each distinct value once."""
    numbers: Floats
    """The number that stands for each, ascending."""
    gap: float
    """The number that stands for a gap, or NaN if the column has none."""
    cast_to: np.dtype[Any] | None
    """Its dtype, if a cast gives the values back. Otherwise they are looked up."""

    @cached_property
    def _lookup(self) -> pd.Index:
        return pd.Index(self.numbers)

    def read(self, numbers: Floats) -> "ExtensionArray | pd.Series | Array":
        """Between two values, as in a mean row, floats stay and others take the nearest."""
        places = self._lookup.get_indexer(numbers)
        if (between := places < 0).any():
            middles = self.numbers[:-1] + np.diff(self.numbers.astype(float)) / 2
            places[between] = np.searchsorted(middles, numbers[between])
        values = self.values.take(places)
        if not isinstance(values, pd.arrays.NumpyExtensionArray):
            return values
        plain = np.asarray(values)
        if plain.dtype.kind == "f":
            plain[between] = numbers[between]
        # Without a dtype, pandas would take text in an object column for its own strings.
        return pd.Series(plain, dtype=object) if plain.dtype == object else plain


def _column(column: pd.Series, dtype: str) -> tuple[_Column, Floats]:
    codes, known = pd.factorize(column, sort=column.dtype != object)
    kind = column.dtype.kind
    exact = np.asarray(known, float) if kind in "biuf" else np.arange(len(known), dtype=float)
    middle = None
    if (gaps := codes < 0).any():
        middle = int(np.median(codes[~gaps])) + 1 if len(known) else 0
        around = exact[max(0, middle - 1) : middle + 1]
        beside = around.mean() if len(around) == 2 else around.sum() + 0.5
        codes = np.where(gaps, middle, codes + (codes >= middle))
        # In float32, so that it is still known after an explainer has rounded its inputs.
        exact = np.insert(exact, middle, np.float32(np.clip(beside, -1e30, 1e30)))
    numbers = _distinct(exact).astype(dtype)
    if kind == "f" and dtype == "float64" and np.abs(exact).max() < 1e30:
        numbers = exact if (np.diff(exact) > 0).all() else numbers
    # Codes such as 1 and 5 are looked up, since rounding could give 3, which is no code.
    codes_with_holes = kind in "iu" and len(exact) <= min(_MOST_CODES, np.ptp(exact))
    own = isinstance(column.dtype, np.dtype) and kind in "biuf" and (numbers == exact).all()
    found = _Column(
        column.array.take(np.unique(codes, return_index=True)[1]),
        numbers,
        np.nan if middle is None else numbers[middle],
        column.dtype if own and not codes_with_holes else None,
    )
    return found, numbers[codes]


class _Block:
    """The columns of one dtype that a cast gives back. A wide table is slow to build by column."""

    def __init__(self, columns: dict[int, _Column], dtype: np.dtype[Any]) -> None:
        self.places, self._dtype = np.array(list(columns)), dtype
        self._gaps = np.array([each.gap for each in columns.values()])
        self._ends = np.array([each.numbers[[0, -1]] for each in columns.values()]).T

    def read(self, inputs: Floats) -> pd.DataFrame:
        numbers = inputs if inputs.shape[1] == len(self.places) else inputs.take(self.places, 1)
        if self._dtype.kind != "f":
            numbers = np.rint(numbers.clip(*self._ends))
        values = numbers.astype(self._dtype)
        if not np.isnan(self._gaps).all():
            values[numbers == self._gaps] = np.nan
        return pd.DataFrame(values, copy=False)


class Cells:
    def __init__(
        self,
        frame: pd.DataFrame,
        form: Form = PANDAS,
        index: pd.Index | None = None,
        dtype: str = "float32",
    ) -> None:
        """`index` has the user's label for each sample number, and is the frame's by default."""
        self.names, self.form = frame.columns, form
        self.index = frame.index if index is None else index
        found = (_column(each, dtype) for _, each in frame.items())
        self._columns, inputs = zip(*found, strict=True)
        self.inputs: Floats = np.column_stack(inputs)
        numeric = all(each.kind in "biuf" for each in frame.dtypes)
        self.plain = numeric and bool(frame.notna().all(axis=None))
        """Whether every input is the user's own number."""
        values = [each.values for each in self._columns]
        self.key = content_key(self.names, self.index, values, form.name)
        by_dtype: dict[str, dict[int, _Column]] = {}
        for place, column in enumerate(self._columns):
            by_dtype.setdefault(column.cast_to.str if column.cast_to else "", {})[place] = column
        self._looked_up = by_dtype.pop("", {})
        self._blocks = [_Block(columns, np.dtype(name)) for name, columns in by_dtype.items()]
        self._order = np.argsort([*(p for b in self._blocks for p in b.places), *self._looked_up])

    def frame(self, inputs: Floats, samples: Ints | None = None) -> pd.DataFrame:
        """`samples` says which of the user's rows these are, so that they keep their index."""
        parts = [block.read(inputs) for block in self._blocks]
        if self._looked_up:
            numbers = inputs.T[list(self._looked_up)].astype(self.inputs.dtype, copy=False)
            columns = map(_Column.read, self._looked_up.values(), numbers)
            parts.append(pd.DataFrame(dict(enumerate(columns)), copy=False))
        frame = pd.concat(parts, axis=1).iloc[:, self._order] if len(parts) > 1 else parts[0]
        frame.columns = self.names
        return frame if samples is None else frame.set_axis(self.index[samples])

    def given(self, inputs: Floats, samples: Ints | None = None) -> Any:
        """The rows in the user's own form: a DataFrame, an array, a sparse matrix and so on."""
        return self.form.restore(self.frame(inputs, samples))

    def variety(self, most: int) -> Floats:
        """Rows in which each column runs through its values, or through an even choice of them."""
        count = min(most, max(len(each.numbers) for each in self._columns))
        places = np.arange(count)
        return np.column_stack([c.numbers[places * len(c.numbers) // count] for c in self._columns])
