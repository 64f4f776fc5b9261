"""Every method's scores on one metric, and where each stands.

A task, a suite's track and a review's question are all ranked by this. Sentences, letters and
marks are read from its standings, so they cannot disagree.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, product
from typing import Literal

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.metrics.ties import ranks
from saigbench.record import MetricRecord, Row
from saigbench.scoring.controls import CLASS_AVERAGES, MODEL_FREE
from saigbench.stats.estimates import difference, estimate, p_in_every_seed, wilson
from saigbench.stats.families import LEVEL, holm, letters

Unranked = Literal[
    "", "reference", "skipped", "failed", "over budget", "swept", "partial", "no score"
]
"""Why a method has no place. A reference computes the ground truth itself; it is tested like any
other method, and the rest are not. "swept" is one value of a sweep, which competes as a whole.
"partial" is a method that fits only some of a track's tasks."""
_MOSTLY_LUCK = 0.8


@dataclass(frozen=True)
class Standing:
    name: str
    mean: float
    interval: tuple[float, float]
    unranked: Unranked
    group: str
    """Two methods that have letters share one exactly if neither beats the other."""
    above_baselines: bool
    above_class_average: bool
    place: int | None = None
    """Methods with equal means share the better place."""
    beats: tuple[str, ...] = ()
    beaten_by: tuple[str, ...] = ()
    level_with: tuple[str, ...] = ()
    """These three hold the other methods that have a place, best first."""


@dataclass(frozen=True, eq=False)
class Ranking:
    scores: Mapping[str, Floats]
    """Of methods and controls, each (models, inputs)."""
    metric: str
    scale: MetricRecord
    methods: Mapping[str, Unranked]
    name: str = ""
    about: Literal["task", "track", "question"] = "task"
    tasks: tuple["Ranking", ...] = ()
    """Of a track that has several."""
    shared_inputs: bool = False
    focus: str | None = None
    """The method whose tests against the others are corrected on their own."""
    entrants: tuple[str, ...] | None = None
    """In a suite, the methods that were added to its reference methods."""
    baseline_names: tuple[str, ...] = MODEL_FREE
    within_seeds: bool = False
    background_errors: Mapping[str, Floats] = field(default_factory=dict)
    """How far the draw of background rows widens a method's interval, down and up."""
    model: str = ""
    """Of a question, where several models are asked it."""
    modality: str = ""

    @cached_property
    def on_each_model(self) -> "Ranking":
        """The same ranking, where a difference must be significant on every trained model.

        That proves nothing about another training run, but a few seeds rarely can.
        """
        return replace(self, within_seeds=True)

    @cached_property
    def means(self) -> dict[str, float]:
        scored = {name: each for name, each in self.scores.items() if np.isfinite(each).any()}
        return {name: float(np.nanmean(each)) for name, each in scored.items()}

    @property
    def models(self) -> int:
        return max(map(len, self.scores.values()), default=0)

    def count(self, name: str) -> int:
        """How many scores a mean rests on."""
        return int(np.isfinite(self.scores[name]).sum()) if name in self.scores else 0

    def _merit(self, name: str) -> float:
        return self.scale.direction * round(self.means[name], 6)

    def _best_first(self, names: Iterable[str]) -> list[str]:
        return sorted((name for name in names if name in self.means), key=self._merit, reverse=True)

    def first_of(self, names: list[str]) -> list[str]:
        """The first, with those whose mean equals its own."""
        return [name for name in names if self._merit(name) == self._merit(names[0])]

    @cached_property
    def tested(self) -> list[str]:
        """The rivals and the references, best first."""
        return self._best_first(n for n, why in self.methods.items() if why in ("", "reference"))

    @cached_property
    def rivals(self) -> list[str]:
        """The methods that have a place, best first."""
        return [name for name in self.tested if not self.methods[name]]

    @cached_property
    def scored(self) -> list[str]:
        """Every method with a score: the tested ones, then the rest."""
        return list(dict.fromkeys([*self.tested, *self._best_first(self.methods)]))

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Of the tested methods, with ties averaged as rank correlations need them."""
        merits = np.array([[-self._merit(name) for name in self.tested]])
        return dict(zip(self.tested, ranks(merits)[0], strict=True)) if self.tested else {}

    @cached_property
    def baselines(self) -> list[str]:
        """The model-free baselines, best first."""
        return self._best_first(name for name in self.baseline_names if name not in self.methods)

    @cached_property
    def class_averages(self) -> list[str]:
        return self._best_first(name for name in CLASS_AVERAGES if name not in self.methods)

    @property
    def floor(self) -> float:
        """The score of the best model-free baseline."""
        return self.means[self.baselines[0]] if self.baselines else math.nan

    def skill(self, name: str) -> float:
        room = self.scale.best - self.floor
        return (
            (self.means.get(name, math.nan) - self.floor) / room if abs(room) > 1e-9 else math.nan
        )

    @cached_property
    def is_rate(self) -> bool:
        """Whether every score is a yes or a no, on the independent inputs of one model."""
        binary = all(
            np.isin(each[np.isfinite(each)], (0, 1)).all() for each in self.scores.values()
        )
        return binary and self.models == 1 and (self.scale.best, self.scale.worst) == (1, 0)

    def _widened(self, name: str, low: float, high: float) -> tuple[float, float]:
        mean = self.means[name]
        # A reference would compute the ground truth from any other background rows as well.
        if name in self.background_errors and self.methods.get(name) != "reference":
            down, up = self.background_errors[name]
            # Where resampling mends little of the shortfall, most near misses are the method's.
            up *= min(1, up / max(_MOSTLY_LUCK * (self.scale.best - mean), 1e-9))
            low, high = mean - math.hypot(mean - low, down), high + up
        # Rounding can leave a mean just outside the metric's range, so the range includes it.
        bounds = self.scale.best, self.scale.worst, mean
        low, high = np.clip((low, high), min(bounds), max(bounds))
        return float(low), float(high)

    def t_interval(self, name: str) -> tuple[float, float]:
        if name not in self.means:
            return math.nan, math.nan
        return self._widened(name, *estimate(self.scores[name], self.shared_inputs).interval)

    def interval(self, name: str) -> tuple[float, float]:
        """95%. A rate gets Wilson's, since a t interval has no width where all inputs agree."""
        if self.is_rate and name in self.means:
            return self._widened(name, *wilson(self.means[name], self.count(name)))
        return self.t_interval(name)

    def _test(self, first: str, second: str) -> Row:
        pair = self.scores[first], self.scores[second]
        gap = difference(*pair, self.shared_inputs)
        low, high = gap.interval
        found = {"difference": gap.mean, "low": low, "high": high}
        p = p_in_every_seed(*pair) if self.within_seeds else gap.p
        return {"explainer": first, "other": second} | found | {"p": p}

    def is_above(self, name: str, others: list[str]) -> bool:
        """Whether it beats each of them. All tests must pass, so none needs a correction."""
        tests = (self._test(name, other) for other in others)
        ahead = (
            test["difference"] * self.scale.direction > 0 and test["p"] < LEVEL for test in tests
        )
        return bool(others) and all(ahead)

    @cached_property
    def above_baselines(self) -> list[str]:
        return [name for name in self.tested if self.is_above(name, self.baselines)]

    @cached_property
    def best(self) -> list[str]:
        """The best rival that beats the model-free baselines, and any that tie with it."""
        return self.first_of([name for name in self.rivals if name in self.above_baselines])

    def _corrected(self, pairs: Iterable[tuple[str, str]]) -> list[Row]:
        rows = [self._test(*pair) for pair in pairs]
        adjusted = holm([row["p"] for row in rows])
        return [
            row | {"p_holm": p, "significant": bool(p < LEVEL)}
            for row, p in zip(rows, adjusted, strict=True)
        ]

    @cached_property
    def lettered(self) -> list[str]:
        """The tested methods, less a suite's entrants, which must change nobody's letters."""
        return [name for name in self.tested if name not in (self.entrants or ())]

    @cached_property
    def against_references(self) -> list[Row]:
        """Each entrant against each reference method, corrected entrant by entrant."""
        added = (name for name in self.tested if name not in self.lettered)
        return [row for name in added for row in self._corrected(product([name], self.lettered))]

    @cached_property
    def _all_pairs(self) -> list[Row]:
        added = [name for name in self.tested if name not in self.lettered]
        among = (self._corrected(combinations(names, 2)) for names in (added, self.lettered))
        return [*self.against_references, *(row for rows in among for row in rows)]

    @cached_property
    def comparisons(self) -> list[Row]:
        """The focus against each other method, or else every pair, with Holm's correction."""
        if self.focus is None or self.focus not in self.tested:
            return self._all_pairs
        pairs = [(self.focus, other) for other in self.tested if other != self.focus]
        if self.entrants is None:
            return self._corrected(pairs)
        # A suite's corrections are the same whatever the focus, which only picks the rows.
        rows = {frozenset((row["explainer"], row["other"])): row for row in self._all_pairs}
        return [rows[frozenset(pair)] | self._test(*pair) for pair in pairs]

    def wins(self, comparisons: list[Row]) -> set[tuple[str, str]]:
        """(winner, loser) for every significant difference."""
        return {
            (row["explainer"], row["other"])
            if row["difference"] * self.scale.direction > 0
            else (row["other"], row["explainer"])
            for row in comparisons
            if row["significant"]
        }

    @cached_property
    def standings(self) -> dict[str, Standing]:
        """Of every method, best first."""
        # The correction over all pairs is the stricter, so it adds no win to the focus's own.
        wins = self.wins(self.comparisons) | self.wins(self._all_pairs)
        groups, found = letters(self.lettered, wins), {}
        for name in dict.fromkeys([*self.scored, *self.methods]):
            found[name] = Standing(
                name,
                self.means.get(name, math.nan),
                self.interval(name),
                self.methods[name] or ("" if name in self.means else "no score"),
                groups.get(name, ""),
                above_baselines=name in self.above_baselines,
                above_class_average=name in self.tested
                and self.is_above(name, self.class_averages),
            )
        for name in self.rivals:
            others = [other for other in self.rivals if other != name]
            beats = tuple(other for other in others if (name, other) in wins)
            beaten_by = tuple(other for other in others if (other, name) in wins)
            found[name] = replace(
                found[name],
                place=1 + sum(self._merit(other) > self._merit(name) for other in others),
                beats=beats,
                beaten_by=beaten_by,
                level_with=tuple(other for other in others if other not in beats + beaten_by),
            )
        return found
