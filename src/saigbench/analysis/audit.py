"""Reasons to trust a task's ground truth and its ranking, or to doubt them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from saigbench.analysis import sanity, sensitivity
from saigbench.analysis.board import Board
from saigbench.analysis.reasons import Reasons
from saigbench.core.seeds import generator
from saigbench.metrics.fit import effect_fit
from saigbench.record import STORED, exceeds
from saigbench.scoring.controls import RETEST
from saigbench.scoring.sanity import CHECKS

_NEAR_RETEST = 0.9
"""Of the way from the best model-free baseline to a second measurement of the ground truth."""


@dataclass(frozen=True)
class Check:
    kind: str
    """report/checks.py has the words for each."""
    value: float = math.nan
    warning: bool = False
    facts: Mapping[str, object] = field(default_factory=dict)
    """None stands for a fact that is unknown."""
    methods: tuple[str, ...] = ()
    """Those that it is about."""


def _accuracy(board: Board) -> Iterator[Check]:
    unit, accuracy = board.units[0], board.figure("accuracy")
    if unit.output == "value":
        yield Check("regressor", warning=True)
    elif accuracy is None:
        yield Check("unmatched classes", warning=True, facts={"classes": len(unit.classes)})
    else:
        chance = 1 / len(unit.classes)
        yield Check("accuracy", accuracy, accuracy < chance + 0.2 * (1 - chance))
        if (before := board.figure("accuracy_without_removals")) is not None:
            facts = {"before": before, "points": 100 * (accuracy - before)}
            kind = "tuning cost" if unit.fill else "training cost"
            yield Check(kind, before - accuracy, before - accuracy > 0.05, facts)


def _in_distribution(board: Board) -> Iterator[Check]:
    if (accuracy := board.figure("accuracy")) is None:
        return
    if (allowed := board.figure("allowed")) is not None:
        yield Check("allowed classes", allowed, allowed < accuracy - 0.05)
        return
    sure, right, sure_before = (
        board.figure(name) or 0 for name in ("removed_confidence", "removed_accuracy", "confidence")
    )
    value = sure - right - max(sure_before - accuracy, 0)
    warning = value > 0.1
    if (one := board.figure("one_removed_accuracy")) is not None:
        value, warning = max(value, accuracy - one), warning or one < accuracy - 0.05
    yield Check("overconfidence", value, warning, {"sure": sure, "right": right, "one": one})


def _signal(board: Board) -> Iterator[Check]:
    undefined = board.figure("undefined") or 0
    yield Check("signal", undefined, undefined > 0.2)


def _truth(board: Board) -> Iterator[Check]:
    if (mass := board.figure("shapley_mass")) is not None:
        facts = {
            "rank": board.figure("shapley_rank"),
            "error": board.figure("shapley_error") or None,
        }
        yield Check("redundancy", mass, mass < 0.6, facts)
    by_size = board.rankings.get("part_rank")
    if by_size and (average := by_size.means.get("average-truth")) is not None:
        yield Check("locality", average, average > 0.5)
    if (shift := board.figure("background_shift")) is not None:
        yield Check("backdrop", shift, facts={"part": board.figure("part_effect")})
    if (mass := board.figure("donor_mass")) is not None:
        yield Check("background mass", mass, mass < 0.7, {"rank": board.figure("donor_rank")})


def _circularity(board: Board) -> Iterator[Check]:
    unranked = board.main.methods
    for name, (explainer, *_) in board.explainers.items():
        if unranked[name] == "reference":
            yield Check("by construction", 1, True, methods=(name,))
        elif not explainer.built_in and explainer.exact > 0.95:
            yield Check("exact", 1, True, methods=(name,))
    zeros = (name for name, baseline in board.masking.items() if baseline == "zeros")
    if board.removes_with_zeros and (alike := [n for n in zeros if unranked[n] != "reference"]):
        yield Check("same zeros", methods=tuple(alike))
    if fill := board.units[0].fill:
        same = tuple(name for name, baseline in board.masking.items() if baseline == fill)
        others = [name for name in board.masking if name not in same]
        leads = any(name in same for name in board.main.tested[:1])
        yield Check("same fill", warning=leads, facts={"others": others}, methods=same)


def _top_reasons(board: Board, reasons: Reasons) -> Iterator[Check]:
    unit, arrays = reasons.unit, reasons.arrays
    if unit.layout.baseline == "background":
        if (rows := unit.task_options["background"]) == 1:
            yield Check("one background row", warning=True)
        elif board.rank_by == "effect_fit":
            fits = effect_fit(arrays["first"], arrays["second"], np.empty((unit.samples, 0)))
            if len(fits := fits[np.isfinite(fits)]):
                yield Check("background fit", fits.mean(), fits.mean() < 0.7, {"rows": rows})
        else:
            same = reasons.agreement(arrays["first"], arrays["second"])
            yield Check("background", same, not same >= 0.7, {"rows": rows, "top": reasons.top})
    if (fit := board.figure("other_fill")) is not None:
        yield Check("other fill", fit, fit < 0.5)
    if 0 < (count := int(np.isfinite(arrays["shapley"]).all(axis=1).sum())) < unit.samples:
        yield Check("second question", count / unit.samples, facts={"count": count})
    if np.nan_to_num(arrays["errors"]).any():
        known = np.isfinite(arrays["shapley"]).all(axis=1)
        values, errors = arrays["shapley"][known], arrays["errors"][known]
        redrawn = values + errors * generator("errors").normal(size=errors.shape)
        same = reasons.agreement(redrawn, values)
        yield Check(
            "sampling error", errors.sum() / np.abs(values).sum(), same < 0.9, {"same": same}
        )
    for name in (n for n in board.answering if board.explainers[n][0].method == STORED):
        if (share := reasons.reversed_share(name)) > 0.15:
            yield Check("reversed", share, True, methods=(name,))
    if pairs := unit.correlated:
        yield Check("correlation", pairs[0][2], True, {"pairs": pairs})
    for question in board.questions(board.rank_by):
        for name in question.tested:
            if question.methods[name] == "reference":
                facts = {"question": (question.name, question.modality)}
                yield Check("reference", 1, facts=facts, methods=(name,))


def _faults(board: Board) -> Iterator[Check]:
    """What went wrong with the set-up or with single methods."""
    for text in dict.fromkeys(text for unit in board.units for text in unit.warnings):
        yield Check("set-up", warning=True, facts={"text": text})
    ranked = board.main.tested
    for name, records in board.explainers.items():
        total = len(records) * board.units[0].samples
        if causes := sum((Counter(each.errors) for each in records), Counter[str]()):
            facts = {
                "count": causes.total(),
                "total": total,
                "cause": causes.most_common()[0][0],
            }
            yield Check("errors", causes.total() / total, True, facts, (name,))
        if len(records) < len(board.units):
            facts = {"count": len(records), "total": len(board.units)}
            yield Check("missing seeds", warning=True, facts=facts, methods=(name,))
        spent, budget = board.cost(name, "evaluations"), {"budget": board.budget}
        if board.main.methods[name] == "over budget":
            yield Check("over budget", spent, True, budget, (name,))
        elif board.manifest.suite and board.budget and math.isnan(spent) and name in ranked:
            yield Check("unknown cost", spent, True, budget, (name,))


def audit(board: Board) -> list[Check]:
    """Top reasons are scored on rows without labels, and under both kinds of ground truth."""
    if board.reasons:
        return [*_signal(board), *_top_reasons(board, board.reasons), *_faults(board)]
    checks = _accuracy, _in_distribution, _signal, _truth, _circularity, _faults
    return [found for check in checks for found in check(board)]


def larger_budget(boards: Sequence[Board]) -> Iterator[Check]:
    """Where the user's budget is above that for which a suite's reference methods were tuned."""
    found: dict[int, dict[str, int]] = {}
    for board in boards:
        budget = board.budget or 0
        within = (each.budget for each in board.curves if not exceeds(each.budget, budget))
        if (theirs := max(within, default=budget)) < budget:
            found.setdefault(budget, {})[board.title] = theirs
    for budget, own in found.items():
        yield Check("larger budget", budget, True, {"budgets": own})


def _sanity(board: Board) -> Iterator[Check]:
    rows = [row for row in sanity.rows(board) if row["metric"] == board.rank_by]
    for check in CHECKS:
        found = {row["explainer"]: row["survives"] for row in rows if row["check"] == check}
        shares = {n: found[n] for n in board.main.tested if math.isfinite(found.get(n, math.nan))}
        kept = {name: share for name, share in shares.items() if share > 0.5}
        for name, share in kept.items():
            yield Check("survives", share, facts={"check": check}, methods=(name,))
        if shares and not kept:
            yield Check("sound", max(0, *shares.values()), facts={"check": check})


def limits(board: Board) -> Iterator[Check]:
    """What else a reader of the ranking should know. None of it is a fault."""
    main = board.main
    for text in dict.fromkeys(note for unit in board.units for note in unit.notes):
        yield Check("note", facts={"text": text})
    if RETEST in main.means and not board.reasons:
        near = (
            n for n in main.above_baselines if main.skill(n) >= _NEAR_RETEST * main.skill(RETEST)
        )
        if names := tuple(name for name in near if not main.is_above(RETEST, [name])):
            yield Check("retest", main.means[RETEST], methods=names)
    for name, ways in () if board.reasons else sensitivity.lead_changes(board).items():
        involved = tuple(filter(None, [main.best[0], name]))
        yield Check(
            "other best" if name else "no best",
            facts={"best": name, "ways": ways},
            methods=involved,
        )
    for sweep in (each for each in board.sweeps if each.name in main.means):
        even, odd = (sweep.values[name] for name in sweep.picked)
        yield Check("sweep", facts={"even": even, "odd": odd}, methods=(sweep.name,))
    yield from _sanity(board)
    skipped: dict[str, list[str]] = {}
    for name in filter(board.skipped, board.explainers):
        skipped.setdefault(board.skipped(name), []).append(name)
    for cause, own in skipped.items():
        yield Check("skipped", facts={"cause": cause}, methods=tuple(own))
