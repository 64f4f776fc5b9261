"""What a review will cost, in model evaluations, and how its work is cut up."""

from collections import Counter
from dataclasses import replace

import numpy as np

from saigbench.core.errors import InputError
from saigbench.core.problem import Question
from saigbench.explainers.explainer import Explainer, Stored
from saigbench.modalities import modality_of
from saigbench.report.words import listed
from saigbench.reviewing.rows import Rows
from saigbench.run.execute import steps
from saigbench.run.execute.preparing import prepare
from saigbench.run.execute.sources import reading
from saigbench.run.plan.settings import Settings
from saigbench.run.plan.units import Unit
from saigbench.truth.shapley import Effort

_MODEL_CHECKS, _TRIAL_ROWS = 150, 2
_STEPS = 16
"""An interrupted review loses one step, so each ground truth and explainer has this many."""


def _declared(unit: Unit, explainer: Explainer, budget: int | None) -> int | None:
    """For all rows. None if only a trial can tell."""
    task, total = unit.task, 0
    if explainer.adapts(task.layout, budget):
        return None
    inputs = task.draw(0, task.available("test") or 0, unit.seed, "test").inputs
    for length, count in Counter(modality_of(task.layout).lengths(inputs).tolist()).items():
        layout = replace(task.layout, shape=(*task.layout.shape[:-1], length))
        if (each := explainer.expected_evaluations(layout, budget, unit.background_rows)) is None:
            return 0 if explainer.built_in or isinstance(explainer.function, Stored) else None
        total += count * each
    return total


def _tried(unit: Unit, settings: Settings, names: list[str]) -> tuple[dict[str, float], float]:
    """Each explainer's evaluations per row, from a trial on two rows, and the trial's total."""
    ready = prepare(unit, reading(unit, settings))
    model, found = ready.model, {}
    model.meter.cap = settings.max_evaluations or np.inf
    inputs = unit.task.draw(0, _TRIAL_ROWS, unit.seed, "test").inputs
    with model.in_use():
        scores = model(inputs.copy())
        targets = model.predicted(inputs, scores)
    targets = targets if ready.column is None else np.full(len(inputs), ready.column)
    rows = np.arange(len(inputs))
    asked = Question(
        unit.task.layout, ready.background, rows, inputs, targets, scores[rows, targets]
    )
    for each in (each for each in unit.explainers if each.name in names):
        before = model.meter.spent
        try:
            answer = steps.attributions(each, model, asked, unit.seed, settings.budget)
        except steps.ModelChanged:
            raise
        except InputError:  # It may need all rows at once. Any other fault recurs later.
            continue
        if not any(answer.get("errors", ())):
            counted = np.isfinite(answer.get("rows", 0)).all()
            found[each.name] = (model.meter.spent - before) / len(rows) if counted else np.nan
    return found, model.meter.spent


def _total(costs: dict[str, float]) -> float:
    """Of those that are known."""
    return float(np.nansum(list(costs.values())))


def _refuse_above(cap: int | None, costs: dict[str, float], estimate: str) -> None:
    if cap is not None and _total(costs) > cap:
        raise InputError(
            f"{estimate} That is more than max_evaluations, {cap:,}. Lower samples, "
            "background_rows or budget, leave out an explainer, or set second_question=False."
        )


def _described(costs: dict[str, float]) -> str:
    known = [f"{name} {cost:,.0f}" for name, cost in costs.items() if cost > 0]
    text = f"Estimate: {_total(costs):,.0f} model evaluations ({'; '.join(known)})"
    unknown = [name for name, cost in costs.items() if np.isnan(cost)]
    return (
        f"{text}, and any by {listed(unknown)}, which cannot be counted." if unknown else f"{text}."
    )


def planned(unit: Unit, settings: Settings, resumable: bool, spent: float) -> tuple[Unit, str]:
    """The unit with its effort and steps, and the estimate in words, which includes `spent`."""
    task, cap = unit.task, settings.max_evaluations
    rows, parts, draws = settings.samples, len(task.components), task.sample(1).draws
    effort, ranks = Effort.usual(parts, draws), settings.kind == "shapley"
    assert isinstance(task, Rows)
    costs = {"ground truth": float(task.truth_cost())}
    costs["ground truth"] += rows * effort.evaluations(parts, draws) if ranks else 0
    declared = {each.name: _declared(unit, each, settings.budget) for each in unit.explainers}
    costs |= {name: np.nan if cost is None else cost for name, cost in declared.items()}
    costs["model checks"] = spent + _MODEL_CHECKS
    if own := [name for name, cost in declared.items() if cost is None]:
        _refuse_above(cap, costs, _described(costs))
        per_row, trial = _tried(unit, settings, own)
        costs |= {name: rows * cost for name, cost in per_row.items()}
        costs["model checks"], spent = np.nansum([costs["model checks"], trial]), spent + trial
        # One that cannot answer for two rows may need all of them at once.
        resumable = resumable and len(per_row) == len(own)
    if not ranks:
        rest = _total(costs) - costs["model checks"]
        effort = Effort.within(rest / rows if settings.second_question else 0, parts, draws)
        costs["second question"] = int(rows * effort.share) * effort.evaluations(parts, draws)
    _refuse_above(cap, costs, estimate := _described(costs))
    about = {
        "expected_evaluations": int(_total(costs)),
        "evaluations": None if np.isnan(spent) else int(spent),
    }
    step = max(2, -(-rows // _STEPS)) if resumable else None
    return replace(unit, effort=effort, step=step, about={**unit.about, **about}), estimate
