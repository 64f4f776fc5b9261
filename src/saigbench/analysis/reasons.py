"""Top reasons, row by row: where each method names other parts than the ground truth does."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Arrays, Bools, Floats, Ints
from saigbench.core.truth import Kind
from saigbench.metrics.metric import unit_peak
from saigbench.metrics.reasons import named, top_set
from saigbench.record import UnitRecord
from saigbench.scoring.reasons import worst_rows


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
        return worst_rows(self.sums(name), self.truth, self.top)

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
