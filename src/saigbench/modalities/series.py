"""Time series: (channels, time)."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.options import Options
from saigbench.modalities.modality import Modality, Panel


class Series(Modality):
    plural, tasks = "series", "series, funnybirds with view=series, your own series"
    default_segments = 32

    def distance(self, surplus: Floats) -> Floats:
        return np.asarray(np.abs(surplus.cumsum(axis=1)[:, :-1]).mean(axis=1))

    def training(self, classes: int) -> Options:
        return {"passes": 2}

    def height(self, shown: int) -> float:
        return 0.9 + 0.15 * self.layout.shape[0]

    def draw_input(self, panel: Panel, x: Floats) -> None:
        """Each channel in a lane of its own."""
        limits = x if panel.limits is None else panel.limits
        low, high = limits.min(axis=1, keepdims=True), limits.max(axis=1, keepdims=True)
        scaled = 0.08 + 0.84 * (x - low) / np.where(high > low, high - low, 1)
        panel.axes.plot((scaled + np.arange(len(x))[::-1, None]).T, color="#111111", linewidth=0.7)
        panel.axes.set(xlim=(-0.5, x.shape[1] - 0.5), ylim=(0, len(x)), xticks=[], yticks=[])

    def draw_map(self, panel: Panel, x: Floats, values: Floats, colours: Floats) -> None:
        extent = (-0.5, x.shape[1] - 0.5, 0, len(x))
        panel.axes.imshow(colours, extent=extent, aspect="auto", interpolation="nearest")
        self.draw_input(panel, x)
