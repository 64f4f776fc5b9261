"""What a report shows of one unit: a few inputs with their maps, and values per part."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from saigbench.core.arrays import Arrays, Floats
from saigbench.core.problem import Problem
from saigbench.core.truth import paint
from saigbench.record import Record, UnitRecord
from saigbench.scoring.controls import CONTROLS
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.reasons import worst_rows
from saigbench.scoring.score import Answer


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
    found = {"removal": problem.removal, "shapley": problem.shapley}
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


class Gallery:
    """It takes a unit's Problems one at a time, since all of them may not fit in memory."""

    def __init__(self, base: Record, unit: UnitRecord, scores: pd.DataFrame) -> None:
        self._unit, self._top, self._cases = unit, base.manifest.top, _cases(base, unit, scores)
        self._conventions = Conventions.of(base.manifest.settings)
        asked, users_table = (
            base.manifest.settings.get("show_inputs"),
            unit.shared_inputs and unit.layout.columns,
        )
        self._show_inputs = not users_table if asked is None else asked
        self._arrays: Arrays = {}
        self._parts: list[Arrays] = []

    def add(self, problem: Problem, attributions: Mapping[str, Floats]) -> None:
        for case, sample in self._cases.items():
            for row in np.flatnonzero(problem.samples == sample):
                shown = self._example(problem, row, attributions).items()
                self._arrays |= {f"{case}/{name}": np.array(array) for name, array in shown}
        if self._top:
            self._parts.append(_per_part(problem, attributions))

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

    def arrays(self) -> Arrays:
        if not self._top:
            return self._arrays
        parts = {
            name: np.concatenate([each[name] for each in self._parts]) for name in self._parts[0]
        }
        if self._show_inputs and (cells := self._unit.layout.cells):
            truth = parts[self._conventions.kind]
            worst = [
                worst_rows(v, truth, self._top) for k, v in parts.items() if k.startswith("by ")
            ]
            parts["shown"] = np.unique(np.concatenate([np.empty(0, int), *worst]))
            frame = cells.frame(cells.inputs[parts["shown"]])
            texts = frame.astype(object).map(
                lambda v: f"{v:.6g}" if isinstance(v, float) else str(v)
            )
            parts["cells"] = texts.where(frame.notna(), "missing").to_numpy(str)
        return self._arrays | {f"parts/{name}": values for name, values in parts.items()}
