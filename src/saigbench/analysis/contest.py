"""Every explainer's scores on one metric, and the tests between them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.record import MetricRecord, Row
from saigbench.scoring.controls import FLOORS, LOOKUPS, RETEST
from saigbench.stats.estimates import difference, estimate, p_in_every_seed
from saigbench.stats.families import LEVEL, holm, letters

_NEAR_CEILING = 0.1
"""Of the way from the floor to the ceiling."""


@dataclass(frozen=True)
class Contest:
    scores: dict[str, Floats]
    """Each (models, inputs)."""
    metric: MetricRecord
    methods: tuple[str, ...]
    """Those that compete. The other scores are of controls, or are only shown."""
    shared_inputs: bool = False
    focus: str | None = None
    """The one method that is tested against the others. By default every pair is."""
    within_seeds: bool = False

    @cached_property
    def on_each_model(self) -> "Contest":
        """The same contest, where a difference must be significant on every trained model.

        That proves nothing of another training run, but few seeds rarely can.
        """
        return replace(self, within_seeds=True)

    @cached_property
    def means(self) -> dict[str, float]:
        scored = {name: each for name, each in self.scores.items() if np.isfinite(each).any()}
        return {name: float(np.nanmean(each)) for name, each in scored.items()}

    @property
    def inputs(self) -> int:
        return max((int(np.isfinite(each).sum()) for each in self.scores.values()), default=0)

    def _best_first(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: -self.metric.direction * round(self.means[name], 6))

    @cached_property
    def ranked(self) -> list[str]:
        """The methods that have scores, best first."""
        return self._best_first([name for name in self.methods if name in self.means])

    def _top(self, names: list[str]) -> list[str]:
        return [name for name in names if abs(self.means[name] - self.means[names[0]]) < 1e-6]

    @property
    def leaders(self) -> list[str]:
        return self._top(self.ranked)

    @property
    def winners(self) -> list[str]:
        """The best of the methods that beat the floor."""
        return self._top(self.above_floor)

    @cached_property
    def floors(self) -> list[str]:
        return self._best_first([n for n in FLOORS if n in self.means and n not in self.methods])

    @cached_property
    def lookups(self) -> list[str]:
        return self._best_first([n for n in LOOKUPS if n in self.means and n not in self.methods])

    @property
    def floor(self) -> float:
        return self.means[self.floors[0]] if self.floors else np.nan

    def skill(self, name: str) -> float:
        room = self.metric.best - self.floor
        return (self.means.get(name, np.nan) - self.floor) / room if abs(room) > 1e-9 else np.nan

    def interval(self, name: str) -> tuple[float, float]:
        bounds = sorted([self.metric.best, self.metric.worst])
        found = estimate(self.scores[name], self.shared_inputs)
        # Rounding can leave a mean a hair outside the metric's range.
        least, most = min(bounds[0], found.mean), max(bounds[1], found.mean)
        low, high = np.clip(found.interval, least, most)
        return float(low), float(high)

    def _test(self, first: str, second: str) -> Row:
        pair = self.scores[first], self.scores[second]
        gap = difference(*pair, self.shared_inputs)
        low, high = gap.interval
        found = {"difference": gap.mean, "low": low, "high": high}
        p = p_in_every_seed(*pair) if self.within_seeds else gap.p
        return {"explainer": first, "other": second} | found | {"p": p}

    def p_above(self, name: str, others: list[str]) -> float:
        """Against "one of these is as good". All tests must reject, so none needs a correction."""
        tests = (self._test(name, other) for other in others)
        ahead = (t["p"] if t["difference"] * self.metric.direction > 0 else 1.0 for t in tests)
        return max(ahead, default=1.0)

    @cached_property
    def above_floor(self) -> list[str]:
        """The methods that beat every blind control. Each is tested as if it ran alone."""
        return [name for name in self.ranked if self.p_above(name, self.floors) < LEVEL]

    @cached_property
    def above_lookup(self) -> list[str]:
        return [name for name in self.ranked if self.p_above(name, self.lookups) < LEVEL]

    @cached_property
    def at_ceiling(self) -> list[str]:
        """The methods that match the truth about as well as a second measurement of it does."""
        if RETEST not in self.means:
            return []
        least = self.skill(RETEST) * (1 - _NEAR_CEILING)
        near = (name for name in self.above_floor if self.skill(name) >= least)
        return [name for name in near if self.p_above(RETEST, [name]) >= LEVEL]

    @property
    def focused(self) -> bool:
        return self.focus in self.ranked

    @cached_property
    def comparisons(self) -> list[Row]:
        """The focus against each other method, or else every pair, with Holm's correction."""
        pairs = list(combinations(self.ranked, 2))
        if self.focus is not None and self.focused:
            pairs = [(self.focus, other) for other in self.ranked if other != self.focus]
        rows = [self._test(*pair) for pair in pairs]
        adjusted = holm([row["p"] for row in rows])
        return [
            row | {"p_holm": p, "significant": bool(p < LEVEL)}
            for row, p in zip(rows, adjusted, strict=True)
        ]

    @cached_property
    def wins(self) -> list[tuple[str, str]]:
        """(winner, loser) for every significant difference."""
        return [
            (row["explainer"], row["other"])
            if row["difference"] * self.metric.direction > 0
            else (row["other"], row["explainer"])
            for row in self.comparisons
            if row["significant"]
        ]

    @cached_property
    def groups(self) -> dict[str, str]:
        """Letters speak of every pair, so they are corrected over every pair, focus or not."""
        return letters(self.ranked, (replace(self, focus=None) if self.focused else self).wins)
