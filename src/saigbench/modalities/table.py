"""Table rows: (columns,). Columns have names and units of their own, and no neighbours."""

from collections.abc import Iterable

import numpy as np

from saigbench.core.arrays import Floats, Inputs, Ints
from saigbench.core.options import Options
from saigbench.core.problem import Background
from saigbench.modalities.modality import Modality, Panel, Segments


class Table(Modality):
    plural, tasks = "tables", "table, bird-table, your own table"
    removal = "this one value changes"
    reference_model = "mlp"

    def given(self, inputs: Inputs, samples: Ints | None = None) -> object:
        cells = self.layout.cells
        return cells.given(inputs, samples) if cells else super().given(inputs)

    def mean(self, batches: Iterable[Inputs]) -> Inputs:
        """To float32's digits, which are those of the background's key."""
        return self.cast(super().mean(each.astype(np.float32) for each in batches).astype("f4"))

    def baseline(self, kind: str, x: Inputs, background: Background) -> Inputs:
        """Fixed columns keep the input's values."""
        found = super().baseline(kind, x, background).copy()
        found[self.layout.fixed] = x[self.layout.fixed]
        return found

    def segments(self, how: Segments, x: Inputs | None = None) -> Ints:
        """One per column or group. A fixed column has none."""
        if isinstance(how, str):
            return super().segments(how, x)
        numbers, places = np.unique(self.layout.groups, return_inverse=True)
        return np.asarray(places - int(numbers[0] < 0))

    def closeness(self, kept_share: Floats) -> Floats:
        """By Euclidean distance."""
        return np.asarray(np.exp(-(1 - kept_share) / 0.75**2 / 2))

    def value_range(self, x: Floats, background: Floats) -> Floats:
        return np.asarray(np.ptp(background, axis=0))

    def training(self, classes: int) -> Options:
        return {"passes": 16 if classes > 2 else 4, "batch": 128, "rate": 1e-2}

    def weight_decay(self, rows: int) -> float:
        return min(20.0, 8000 / rows)

    def peak(self, values: Floats) -> float:
        return float(np.abs(values).max() or 1)

    def height(self, shown: int) -> float:
        return 0.4 + 0.125 * shown

    def draw_input(self, panel: Panel, x: Floats) -> None:
        reference = x if panel.limits is None else panel.limits
        peak = self.peak(reference)
        self.draw_map(panel, x, x / peak, np.full((len(x), 3), 0.8))
        for row, column in enumerate(panel.shown):
            panel.axes.text(1.4, row, f"{x[column]:.3g}", ha="right", va="center", fontsize=6.5)
        panel.axes.set_xlim(min(0, reference.min() / peak), 1.45)

    def draw_map(self, panel: Panel, x: Floats, values: Floats, colours: Floats) -> None:
        axes, shown, rows = panel.axes, panel.shown, range(len(panel.shown))
        axes.barh(rows, values[shown], color=colours[shown], edgecolor="#777777", linewidth=0.3)
        axes.axvline(0, color="#777777", linewidth=0.5)
        names = [self.layout.columns[column] for column in shown if panel.named]
        axes.set_yticks(range(len(names)), names, fontsize=7)
        axes.set(xticks=[], xlim=(-1.05, 1.05), ylim=(len(shown) - 0.4, -0.6))
        axes.tick_params(length=0)
