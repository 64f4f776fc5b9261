"""Series. A removal is the mean over the values of every background series."""

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Floats
from saigbench.core.layout import Layout
from saigbench.core.options import checked
from saigbench.core.seeds import digest
from saigbench.core.task import Batch, Split
from saigbench.reviewing import data
from saigbench.reviewing.correlation import CORRELATED_ROWS, correlated
from saigbench.reviewing.rows import Given, Rows
from saigbench.tasks.own.parts import UNSCORED, Parts, of_series


class SeriesRows(Rows):
    plural, takes = "series", ("background_rows", "parts", "windows")

    @classmethod
    def fits(cls, given: Given) -> bool:
        return given.axes == 3

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        both = data.loaded(given.rows, given.background, (), None, given.dialect)
        rows, whole = map(np.asarray, both)
        rows = rows[self.choose_rows(given, pd.RangeIndex(len(rows)))]
        self.inputs = data.as_float32(rows)
        self.background = data.as_float32(whole[self.choose_background(given, len(whole))])
        channels, length = shape = rows.shape[1:]
        parts = checked("parts", Parts, given.options.parts or "both")
        windows = given.options.windows or min(8, length)
        self._owner, self.components = of_series(shape, parts, windows)
        self.layout = Layout("series", shape, baseline="background")
        if parts == "windows" and channels > 1:
            self.warnings = (UNSCORED.format(channels),)
        elif channels > 1:
            wider = whole[given.some(len(whole), CORRELATED_ROWS)]
            points = wider.transpose(0, 2, 1).reshape(-1, channels)
            points = points[given.some(len(points), CORRELATED_ROWS)]
            self.correlated = correlated(pd.DataFrame(points), of_series(shape, "channels", 0)[1])
        self.rows_key = data.key(rows)
        self.options = {"content": digest(self.inputs, self.background, self._owner)}

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        rows, labels = self.taken(start, count, split)

        def render(keep: Bools, draw: int) -> Floats:
            return np.where(keep.take(self._owner, axis=1), rows, self.background[draw])

        masks = np.equal.outer(np.arange(len(self.components)), self._owner)
        return Batch(rows, labels, masks, render, draws=len(self.background))
