"""Birds as table rows: what someone with a ruler would note of each part."""

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.core.layout import Layout
from saigbench.tasks.birds.anatomy import FIVE_EACH
from saigbench.tasks.birds.flock import (
    DEFAULT_STRENGTH,
    DISTRACTORS,
    BirdTask,
    Flock,
    Strength,
    View,
)
from saigbench.tasks.birds.rules import Rule
from saigbench.tasks.secret import RuleSeed

# A part's kind is its variant modulo this. There are fewer kinds than variants, so that the class
# needs the numeric columns as well as the one-hot ones.
_KINDS = {"beak": 2, "eye": 2, "feet": 2, "tail": 3, "wings": 3, "marker": 50, DISTRACTORS[2]: 4}
_MEASURES = ("width", "height", "reach", "lift")


class BirdTable(BirdTask):
    def __init__(
        self,
        *,
        rule: Rule = "classes",
        rule_seed: RuleSeed = 0,
        strength: Strength = DEFAULT_STRENGTH,
    ) -> None:
        super().__init__(rule, strength, rule_seed, distractors=True)
        # Variants that are easily confused would make every part matter a little, in every input.
        self._kinds = dict.fromkeys(FIVE_EACH, 5) if self._five_each else _KINDS
        columns: list[str] = []
        groups: list[int] = []
        owners: list[int] = []
        for index, name in enumerate(self.components):
            numeric = [[f"{name} {measure}"] for measure in self._measures(name)]
            kinds = [f"{name} kind={kind}" for kind in range(self._kinds.get(name, 0))]
            for group in filter(None, [*numeric, kinds]):
                groups += [groups[-1] + 1 if groups else 0] * len(group)
                owners += [index] * len(group)
                columns += group
        self._owners = np.array(owners)
        self._masks = self._owners == np.arange(len(self.components))[:, None]
        self.layout = Layout("table", (len(columns),), tuple(columns), tuple(groups))

    @staticmethod
    def _measures(name: str) -> tuple[str, ...]:
        return () if name == "marker" else _MEASURES[:2] if name in DISTRACTORS else _MEASURES

    def _view(self, flock: Flock) -> View:
        polygons, blocks = flock.polygons, []
        for index, name in enumerate(self.components):
            points = polygons.points[:, polygons.owner[polygons.polygon] == index]
            x, y = points.real, points.imag
            middle = (y.max(axis=1) + y.min(axis=1)) / 2
            measures = [np.ptp(x, axis=1), np.ptp(y, axis=1), abs(points).max(axis=1), middle]
            blocks.append(2 * np.stack(measures, axis=1)[:, : len(self._measures(name))])
            if kinds := self._kinds.get(name):
                blocks.append(np.eye(kinds)[flock.variants[:, index] % kinds])
        rows = np.concatenate(blocks, axis=1).astype(np.float32)

        def render(keep: Bools) -> Floats:
            # An absent part measures 0 and is of no kind.
            return np.where(keep[:, self._owners], rows, np.float32(0))

        return View(render, lambda: self._masks[None].repeat(len(rows), axis=0))
