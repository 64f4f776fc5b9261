"""What a method costs, in model evaluations per input, and the options that make it meet a budget.

A budget sets the number of samples. Where that is not enough, the result is averaged over fewer
background rows, and then the grid gets coarser.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.explainers.request import AVERAGED
from saigbench.modalities import modality_of

Method = TypeVar("Method", bound=Callable[..., object])


@dataclass(frozen=True)
class Cost:
    """As a decorator, it declares a built-in method's cost."""

    evaluations: Callable[[Layout, Options], int]
    """From one baseline."""
    samples: str = ""
    """The option that spends more, if there is one."""
    most: int = 1_000_000
    """More samples than this gain nothing."""
    least: Callable[[Layout, Options], int] = lambda layout, options: 0
    """The evaluations below which a coarser grid gives the better answer."""
    coarser: Callable[[Layout], Iterable[Options]] = lambda layout: ()
    """Options that spend less, the finest first."""

    def __call__(self, method: Method) -> Method:
        vars(method)["cost"] = self
        return method

    def total(self, layout: Layout, settings: Options, background: int) -> int:
        return _baselines(settings, background) * self.evaluations(layout, settings)

    def within(
        self,
        budget: int,
        layout: Layout,
        settings: Options,
        fixed: Collection[str],
        background: int,
    ) -> Options:
        """`settings`, changed so as to spend the budget. The options in `fixed` stay."""
        if self.samples in fixed:
            return {
                key: value for key, value in settings.items() if key != "budget" or key in fixed
            }
        changes = [{}, *(each for each in self.coarser(layout) if each.keys().isdisjoint(fixed))]
        fitting = []
        for change in changes:
            chosen = self._filled(budget, layout, {**settings, **change}, fixed, background)
            spent, each = self.total(layout, chosen, background), self.evaluations(layout, chosen)
            if spent > budget or each < self.least(layout, chosen):
                continue
            if spent >= 0.9 * budget or spent == each * _baselines(settings, background):
                return chosen
            fitting.append(chosen)
        return fitting[0] if fitting else chosen

    def _filled(
        self,
        budget: int,
        layout: Layout,
        settings: Options,
        fixed: Collection[str],
        background: int,
    ) -> Options:
        chosen: dict[str, Any] = dict(settings)
        baselines = max(1, budget // self.evaluations(layout, settings))
        if baselines < _baselines(settings, background) and "background_rows" not in fixed:
            chosen["background_rows"] = baselines
        if self.samples:
            allowed = budget // _baselines(chosen, background)
            counts = range(min(allowed, self.most) + 1)
            fit = bisect_right(
                counts,
                allowed,
                1,
                key=lambda n: self.evaluations(layout, chosen | {self.samples: n}),
            )
            chosen[self.samples] = max(1, fit - 1)
        return chosen


def _baselines(settings: Options, background: int) -> int:
    if settings.get("baseline") not in AVERAGED:
        return 1
    return int(min(background, settings.get("background_rows") or background))


def players(layout: Layout, options: Options) -> int:
    """The number of segments. Where an algorithm cuts each input, that of the default grid."""
    count = options.get("segments")
    return int(modality_of(layout).segments(None if isinstance(count, str) else count).max()) + 1


def fewer_segments(layout: Layout) -> list[Options]:
    modality = modality_of(layout)
    counts = (
        range(modality.default_segments, 1, -1) if modality.grid and not modality.own_parts else ()
    )
    return [{"segments": count} for count in counts]


def flat(evaluations: int) -> Cost:
    return Cost(lambda layout, options: evaluations)


def per_sample(option: str, evaluations: int) -> Cost:
    return Cost(lambda layout, options: evaluations * options[option], option)


def on_segments(option: str = "rows", *, exact: bool = False, extra: int = 0) -> Cost:
    """Of a fit to samples of the segments. An `exact` one stops when it has every coalition."""

    def evaluations(layout: Layout, options: Options) -> int:
        every = 2 ** players(layout, options) if exact else options[option]
        return int(min(options[option], every)) + extra

    def least(layout: Layout, options: Options) -> int:
        count = players(layout, options)
        return int(min(2**count, 2 * count + 2))

    return Cost(evaluations, option, least=least, coarser=fewer_segments)
