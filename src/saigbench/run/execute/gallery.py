"""What a report shows of one unit: a few inputs with their maps, and values per part."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from saigbench.core.arrays import Arrays, Floats, Ints
from saigbench.core.problem import Problem
from saigbench.core.truth import KINDS, paint
from saigbench.metrics.reasons import BY_ORDER
from saigbench.modalities import modality_of
from saigbench.record import Record, UnitRecord
from saigbench.run.plan.metrics import load_metrics
from saigbench.scoring import resampling
from saigbench.scoring.controls import CONTROLS
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.reasons import rankable, worst_rows
from saigbench.scoring.score import Answer

_DRAWN_ROWS = 3


def _cases(base: Record, unit: UnitRecord, scores: pd.DataFrame) -> dict[str, int]:
    """The inputs on which the methods do typically, best and worst, unless `base` has chosen."""
    if unit.id in base.gallery:
        named = ((key.partition("/"), array) for key, array in base.arrays(unit).items())
        return {case: int(array) for (case, _, what), array in named if what == "sample"}
    metric = base.manifest.settings["rank_by"]
    scores = scores[(scores["metric"] == metric) & ~scores["explainer"].isin(CONTROLS)]
    means = scores.groupby("sample")["value"].mean().dropna()
    merits = (means * base.manifest.metrics[metric].direction).round(4)
    order = merits.sort_values(kind="stable").index.tolist() or [0]
    return {"typical": order[len(order) // 2], "best": order[-1], "worst": order[0]}


def _per_part(problem: Problem, attributions: Mapping[str, Floats]) -> Arrays:
    found = {"removal": problem.removal, "shapley": problem.shapley, "visible": problem.visible}
    found |= {
        "errors": problem.shapley_errors,
        "first": problem.halves[0],
        "second": problem.halves[1],
    }
    masks = np.broadcast_to(problem.masks, (*problem.masks.shape[:2], *problem.layout.shape))
    for name, maps in attributions.items():
        flat = np.where(np.isfinite(maps), maps, 0).reshape(len(maps), -1)
        found[f"by {name}"] = np.einsum("nd,nkd->nk", flat, masks.reshape(*masks.shape[:2], -1))
    return found


def _part_columns(problem: Problem) -> Arrays:
    """Each (inputs, parts), where every input names its own parts."""
    modality, count = modality_of(problem.layout), problem.masks.shape[1]
    rows = [found for x in problem.inputs if (found := modality.part_columns(x)) is not None]
    blank: dict[str, object] = {"part": ""}
    return {
        f"about {key}": np.array([[*r[key], *[blank.get(key, 0)] * count][:count] for r in rows])
        for key in (rows[0] if rows else ())
    }


def _shortfalls(base: Record, scores: pd.DataFrame) -> dict[str, Floats]:
    """By explainer, how far each input's score is from the best."""
    metric = base.manifest.settings["rank_by"]
    scores = scores[scores["metric"] == metric].sort_values("sample")
    gaps = (scores["value"] - base.manifest.metrics[metric].best).abs()
    return {str(n): own.to_numpy() for n, own in gaps.groupby(scores["explainer"], observed=True)}


class Gallery:
    """It takes a unit's Problems one at a time, since all of them may not fit in memory."""

    def __init__(self, base: Record, unit: UnitRecord, scores: pd.DataFrame) -> None:
        self._unit, self._top = unit, base.manifest.top
        self._cases = {} if self._top else _cases(base, unit, scores)
        self._conventions = Conventions.of(base.manifest.settings)
        asked, users_table = (
            base.manifest.settings.get("show_inputs"),
            unit.shared_inputs and unit.layout.columns,
        )
        self._show_inputs = not users_table if asked is None else asked
        self._arrays: Arrays = {}
        self._parts: list[Arrays] = []
        self._shortfalls = _shortfalls(base, scores) if self._top else {}
        self._changes: dict[str, list[Floats]] = {}
        asked = [base.manifest.settings["rank_by"], *base.manifest.settings.get("metrics", ())]
        known = load_metrics(asked, self._top) if unit.whole_background else {}
        self._headlines = {name: known[name] for name in [*BY_ORDER, *asked] if name in known}
        self._worst: dict[tuple[str, int], Arrays] = {}

    def add(self, problem: Problem, attributions: Mapping[str, Floats]) -> None:
        for case, sample in self._cases.items():
            for row in np.flatnonzero(problem.samples == sample):
                shown = self._example(problem, row, attributions).items()
                self._arrays |= {f"{case}/{name}": np.array(array) for name, array in shown}
        if self._top:
            named = _part_columns(problem) if self._show_inputs else {}
            self._parts.append(_per_part(problem, attributions) | named)
            if problem.by_draw.size and problem.by_draw.shape[1] < self._unit.whole_background:
                self._resample(problem, attributions)
            if not problem.layout.columns:  # A table's rows are listed, and not drawn.
                self._keep_worst(problem, attributions)

    def _example(self, problem: Problem, row: int, attributions: Mapping[str, Floats]) -> Arrays:
        truth = problem.truth(self._conventions.kind)[[row]]
        maps = {"truth": paint(truth, problem.masks[[row]], self._conventions.spread)[0]}
        maps |= {
            f"by {n}": Answer(each[[row]], problem).maps[0] for n, each in attributions.items()
        }
        found = {name: values.astype(np.float32) for name, values in maps.items()}
        if self._show_inputs:
            found["input"] = problem.inputs[row]
            if self._unit.fill:
                found["cells"] = problem.masks[row, :, 0].argmax(axis=0).astype(np.uint8)
        return found | {"sample": problem.samples[row]}

    def _resample(self, problem: Problem, attributions: Mapping[str, Floats]) -> None:
        answers = {name: Answer(each, problem) for name, each in attributions.items()}
        for kind in (each for each in KINDS if np.isfinite(problem.truth(each)).any()):
            resampled = resampling.Resampled.of(problem, kind, self._unit.whole_background)
            for (name, answer), metric in product(answers.items(), self._headlines):
                changes = resampled.changes(answer, self._headlines[metric], self._conventions.sign)
                self._changes.setdefault(f"luck {kind} {metric}/by {name}", []).append(changes)

    def _joined(self) -> tuple[Arrays, dict[str, Ints]]:
        """The values per part so far, and each explainer's worst rows among them."""
        assert self._top
        parts = {key: np.concatenate([each[key] for each in self._parts]) for key in self._parts[0]}
        truth = rankable(parts, self._conventions.kind)
        return parts, {
            name: worst_rows(rankable(parts, f"by {name}"), truth, self._top, gaps[: len(truth)])
            for name, gaps in self._shortfalls.items()
            if f"by {name}" in parts
        }

    def _keep_worst(self, problem: Problem, attributions: Mapping[str, Floats]) -> None:
        kept = {}
        for name, rows in self._joined()[1].items():
            for sample in rows[:_DRAWN_ROWS]:
                own, row = {name: attributions[name]}, sample - problem.samples[0]
                earlier = self._worst.get((name, sample))
                kept[name, sample] = earlier or self._example(problem, row, own)
        self._worst = kept

    def arrays(self) -> Arrays:
        if not self._top:
            return self._arrays
        parts, worst = self._joined()
        if self._show_inputs and (cells := self._unit.layout.cells):
            parts["shown"] = np.unique(np.concatenate([np.empty(0, int), *worst.values()]))
            frame = cells.frame(cells.inputs[parts["shown"]])
            texts = frame.astype(object).map(
                lambda v: f"{v:.6g}" if isinstance(v, float) else str(v)
            )
            parts["cells"] = texts.where(frame.notna(), "missing").to_numpy(str)
        found = self._arrays | {f"parts/{name}": values for name, values in parts.items()}
        changes = {key: np.hstack(each) for key, each in self._changes.items()}
        found |= {key: resampling.margins(each) for key, each in changes.items() if each.size}
        for (_, sample), example in self._worst.items():
            found |= {f"row {sample}/{name}": np.array(array) for name, array in example.items()}
        return found
