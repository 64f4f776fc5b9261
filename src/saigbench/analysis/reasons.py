"""Top reasons, row by row: where each method names other parts than the ground truth does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Arrays, Bools, Floats, Ints
from saigbench.core.problem import Problem
from saigbench.core.truth import Kind
from saigbench.metrics.metric import unit_peak
from saigbench.metrics.reasons import named, top_set
from saigbench.record import UnitRecord

WORST_ROWS = 5
_PREFIX = "review/"


def _misses(sums: Floats, truth: Floats, top: int) -> Floats:
    """The share of each row's truth that the named reasons fall short of the true ones by."""
    got = np.take_along_axis(truth, named(sums, truth, top), axis=1).sum(axis=1)
    short = (np.sort(truth)[:, -top:].sum(axis=1) - got) / np.maximum(
        np.abs(truth).sum(axis=1), 1e-300
    )
    return np.where(top_set(sums, truth, top) == 0, short, 0)


def _worst(sums: Floats, truth: Floats, top: int) -> Ints:
    misses = _misses(sums, truth, top)
    return np.argsort(-misses, kind="stable")[: min(WORST_ROWS, np.count_nonzero(misses))]


def gathered(
    unit: UnitRecord, kind: Kind, problems: Iterable[tuple[Problem, Mapping[str, Floats]]]
) -> Arrays:
    """What a review keeps: truth and attributions per component, and its worst rows' cells."""
    assert unit.review is not None
    parts: dict[str, list[Floats]] = {}
    for problem, attributions in problems:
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
        for name, values in found.items():
            parts.setdefault(name, []).append(values)
    kept = {name: np.concatenate(values) for name, values in parts.items()}
    if cells := unit.layout.cells:
        worst = [
            _worst(v, kept[kind], unit.review.top) for k, v in kept.items() if k.startswith("by ")
        ]
        kept["shown"] = np.unique(np.concatenate([np.empty(0, int), *worst]))
        frame = cells.frame(cells.inputs[kept["shown"]])
        texts = frame.astype(object).map(lambda v: f"{v:.6g}" if isinstance(v, float) else str(v))
        kept["cells"] = texts.where(frame.notna(), "missing").to_numpy(str)
    return {_PREFIX + name: values for name, values in kept.items()}


@dataclass(frozen=True)
class Reasons:
    unit: UnitRecord
    arrays: Arrays
    """Each (inputs, parts): the ground truths by kind, and each method's sums as "by NAME"."""
    top: int
    kind: Kind
    """The ground truth by which parts and rows are called wrong."""
    right: Mapping[str, Floats]
    """Each method's `top_set` scores, (1, inputs)."""

    @property
    def truth(self) -> Floats:
        return self.arrays[self.kind]

    @property
    def importance(self) -> Floats:
        """Each part's mean absolute ground truth."""
        return np.asarray(np.abs(self.truth).mean(axis=0))

    def sums(self, name: str) -> Floats:
        return self.arrays[f"by {name}"]

    def is_truth(self, name: str, kind: Kind) -> bool:
        """Whether a method computes this ground truth, up to scale and its sampling error."""
        truth = self.arrays[kind]
        peak = np.maximum(np.abs(truth).max(axis=1, keepdims=True), 1e-300)
        # An error that is estimated from few samples is noisy, so each row takes its largest.
        error = self.arrays["errors"].max(axis=1, keepdims=True) / peak if kind == "shapley" else 0
        gaps = np.abs(unit_peak(self.sums(name)) - truth / peak)
        return bool((gaps <= 1e-3 + 3 * error).all(axis=1).mean() >= 0.9)

    def disagreements(self, name: str) -> Bools:
        """(inputs, parts): where a part is a top reason for just one of method and ground truth."""
        parts = np.arange(self.truth.shape[1])
        said, true = (
            (named(values, self.truth, self.top)[:, :, None] == parts).any(axis=1)
            for values in (self.sums(name), self.truth)
        )
        return np.asarray((said != true) & (self.right[name][0] == 0)[:, None])

    def worst_rows(self, name: str) -> Ints:
        return _worst(self.sums(name), self.truth, self.top)

    def cell(self, row: int, part: str) -> str | None:
        """A row's value, where the part is one column and the record holds the row's cells."""
        columns, cells = self.unit.layout.columns, self.arrays.get("cells")
        if cells is None or part not in columns or cells.shape[1] != len(columns):
            return None
        stored = cells[self.arrays["shown"] == row, columns.index(part)]
        return str(stored[0]) if len(stored) else None

    def agreement(self, first: Floats, second: Floats) -> float:
        """How often two versions of a ground truth give the same top reasons."""
        same = top_set(first, second, self.top)
        return float(np.nanmean(same)) if np.isfinite(same).any() else np.nan
