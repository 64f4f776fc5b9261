"""A new track's reference methods: tuned on the tuning split, then run on both splits.

Every method gets the same search at each budget: its defaults and up to four other values of its
main option, and then the best of those with the mean as its baseline.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from saigbench.analysis.board import Board
from saigbench.core.layout import Layout
from saigbench.core.options import Options, declared
from saigbench.core.seeds import digest
from saigbench.explainers import EXPLAINERS
from saigbench.explainers.cost import players
from saigbench.explainers.explainer import Explainer
from saigbench.modalities import modality_of
from saigbench.record import Record, exceeds, joined
from saigbench.run.execute import engine
from saigbench.run.execute.study import Study
from saigbench.run.execute.work import Work
from saigbench.run.plan.settings import validated
from saigbench.suite import budgets
from saigbench.suite.frozen import Suite

_MAIN_OPTIONS: dict[str, Sequence[object]] = {
    "noise": (0.05, 0.3, 0.6),
    "gamma": (0.02, 0.1, 1.0),
    "area": (0.05, 0.2, 0.4),
    "method": ("input-x-gradient", "integrated-gradients"),
    "width": (5, 10, 40),
}
"""A method's main option is `segments`, or else the first of these that it has."""
_SEGMENTS_PER_EVALUATION = (1 / 32, 1 / 8, 1 / 3, 0.9)
Chosen = dict[str, Explainer]
"""By method."""


def _segments(layout: Layout, budget: int) -> list[int]:
    """The finest grids whose segments take no more than each share of the budget."""
    counts = {players(layout, {"segments": n}): n for n in range(max(layout.shape), 1, -1)}
    fitting = ([n for n in counts if n <= share * budget] for share in _SEGMENTS_PER_EVALUATION)
    # Without a grid, the finest is the default: a segment per column or word.
    finest = None if modality_of(layout).grid else max(counts)
    return [counts[max(each)] for each in fitting if each and max(each) != finest]


def _main_options(explainer: Explainer, layout: Layout, budget: int) -> list[Options]:
    offered = {"segments": _segments(layout, budget)} | _MAIN_OPTIONS
    main = next((key for key in offered if key in declared(explainer.function)), None)
    return [{main: value} for value in offered[main]] if main else []


def _baselines(explainer: Explainer, layout: Layout, budget: int) -> list[Options]:
    return [{"baseline": "mean"}] if "baseline" in declared(explainer.function) else []


def _run(suite: Suite, explainers: Sequence[Explainer], budget: int, work: Work) -> Record:
    units = [unit.but(budget=budget) for unit in suite.record.manifest.units]
    sources = [suite.source(unit, explainers) for unit in units]
    settings = validated(suite.record.manifest.settings)
    study = Study(suite.record.but(units=units), settings, sources, whole_tasks=True)
    return engine.run(study, work)


def _searched(
    methods: Sequence[str], layout: Layout, budget: int, tried: Callable[..., Board]
) -> tuple[Chosen, dict[str, float]]:
    """Each method's best options, and its cost if any of its options gave a score in the budget."""
    best = {method: Explainer.of(method) for method in methods}
    for changes in (_main_options, _baselines):
        others = [
            Explainer.of(method, {**each.options, **change})
            for method, each in best.items()
            for change in changes(each, layout, budget)
        ]
        # Options that come to the same, such as a grid that the budget chose anyway, run once.
        distinct: dict[str, Explainer] = {}
        for each in [*best.values(), *others]:
            distinct.setdefault(digest(each.method, each.settings(layout, budget)), each)
        candidates = {each.name: each for each in distinct.values()}
        board = tried(list(candidates.values()), budget)
        # The best comes last. Of equals, that is the one that was listed first.
        ranked = {candidates[n].method: candidates[n] for n in reversed(board.main.tested)}
        best |= ranked
    return best, {method: board.cost(each.name, "evaluations") for method, each in ranked.items()}


def _chosen(
    tuning: Suite, methods: Sequence[str], wanted: Sequence[int], work: Work
) -> dict[int, Chosen]:
    """By budget, the largest first. A smaller one has the methods that would overspend it."""
    unit = tuning.record.manifest.units[0]

    def tried(explainers: Sequence[Explainer], budget: int) -> Board:
        return Board(_run(tuning, explainers, budget, work), unit.task, unit.model)

    top, *smaller = sorted(wanted, reverse=True)
    suited = [each for each in methods if unit.layout.suits(EXPLAINERS.entry(each).suits)]
    best, costs = _searched(suited, unit.layout, top, tried)
    chosen = {top: best}  # With those that do not apply, so that the suite can say why.
    for budget in smaller:
        if costly := [each for each, cost in costs.items() if exceeds(cost, budget)]:
            best, cheaper = _searched(costly, unit.layout, budget, tried)
            chosen[budget], costs = {each: best[each] for each in cheaper}, costs | cheaper
    return chosen


def _scored(suite: Suite, chosen: Mapping[int, Chosen], work: Work) -> Record:
    records = []
    for budget in sorted(each for each in chosen if chosen[each]):
        record = _run(suite, list(chosen[budget].values()), budget, work)
        names = {each.name: method for method, each in chosen[budget].items()}
        if budget < max(chosen):
            names = {name: budgets.stored_name(method, budget) for name, method in names.items()}
            tables = record.tables | {"agreement": joined("agreement", [])}
            record = replace(record, tables=tables, gallery={})
        records.append(record.renamed(names))
    return Record.merge(*records)


def with_references(
    suite: Suite, methods: Sequence[str], wanted: Sequence[int], work: Work
) -> Suite:
    """`wanted` are the budgets."""
    chosen = _chosen(suite.split("tune"), methods, wanted, work)
    test, tune = (_scored(suite.split(each), chosen, work) for each in ("test", "tune"))
    record = test.merge(tune)
    # Times and steps are this machine's.
    units = [
        unit.but(explainers=[each.but(seconds=None, steps=[]) for each in unit.explainers])
        for unit in record.manifest.units
    ]
    return replace(suite, record=record.but(units=units, stamp=""))
