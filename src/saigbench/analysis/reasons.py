"""Top reasons, row by row: where each method names other parts than the ground truth does."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from saigbench.core.arrays import Arrays, Bools, Floats, Ints
from saigbench.core.truth import Kind
from saigbench.metrics.metric import unit_peak
from saigbench.metrics.reasons import named, top_set
from saigbench.record import REASON_CODES, UnitRecord
from saigbench.scoring.reasons import rankable, worst_rows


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
    shortfalls: Mapping[str, Floats]
    """How far each method is from the best score on the metric that ranks, (inputs,)."""

    @property
    def truth(self) -> Floats:
        return self.arrays[self.kind]

    @property
    def importance(self) -> Floats:
        """Each part's mean absolute ground truth."""
        return np.asarray(np.abs(self.truth).mean(axis=0))

    def sums(self, name: str) -> Floats:
        return self.arrays[f"by {name}"]

    def has_codes(self, name: str) -> bool:
        """Whether a method gave reason codes, whose values mean only their order."""
        return any(e.name == name and e.method == REASON_CODES for e in self.unit.explainers)

    def names(self, row: int) -> list[str]:
        own = self.arrays.get("about part")
        return self.unit.components if own is None else list(own[row])

    def reasons(self, key: str, row: int) -> list[str]:
        """The top reasons by a kind of ground truth, or "by NAME", with their cells if known."""
        one = {k: self.arrays[k][[row]] for k in (key, self.kind, "visible") if k in self.arrays}
        parts = named(rankable(one, key), rankable(one, self.kind), self.top)[0]
        if self.has_codes(key.removeprefix("by ")):
            parts = parts[one[key][0, parts] > 0]
        names = [self.names(row)[part] for part in parts] if np.isfinite(one[key]).all() else []
        return [n if (cell := self.cell(row, n)) is None else f"{n} = {cell}" for n in names]

    def table(self, names: list[str]) -> pd.DataFrame:
        """A line per row, method and part."""
        shape = len(self.truth), len(names), self.truth.shape[1]
        visible = self.arrays.get("visible", np.ones(self.truth.shape, bool))
        row, method, part = np.nonzero(np.broadcast_to(visible[:, None], shape))
        sums = np.reshape([self.sums(name) for name in names], (len(names), *self.truth.shape))
        found = {
            "sample": pd.Index(self.unit.index or range(shape[0]))[row],
            "explainer": pd.Index(names)[method],
            "part": pd.Index(self.unit.components)[part],
            "attribution": sums[method, row, part],
            "truth": self.truth[row, part],
        }
        for key, values in self.arrays.items():
            if key.startswith("about "):
                found[key.removeprefix("about ")] = values[row, part]
        return pd.DataFrame(found).assign(unit=self.unit.truth_unit)

    def reversed_share(self, name: str) -> float:
        """The share of rows on which a method says about the opposite of the ground truth."""
        said, true = (unit_peak(each) for each in (self.sums(name), self.truth))
        sizes = np.linalg.norm(said, axis=1) * np.linalg.norm(true, axis=1)
        return float(((said * true).sum(axis=1) < -0.7 * sizes).mean())

    def is_truth(self, name: str, kind: Kind) -> bool:
        """Whether a method computes this ground truth, up to scale and its sampling error."""
        truth = self.arrays[kind]
        peak = np.maximum(np.abs(truth).max(axis=1, keepdims=True), 1e-300)
        # An error that is estimated from few samples is noisy, so each row takes its largest.
        error = self.arrays["errors"].max(axis=1, keepdims=True) / peak if kind == "shapley" else 0
        gaps = np.abs(unit_peak(self.sums(name)) - truth / peak)
        same = (gaps <= 1e-3 + 3 * error).all(axis=1)[np.isfinite(truth).all(axis=1)]
        return bool(len(same) and same.mean() >= 0.9) and not self.has_codes(name)

    def disagreements(self, name: str) -> Bools:
        """(inputs, parts): where a part is a top reason for just one of method and ground truth."""
        parts, truth = np.arange(self.truth.shape[1]), rankable(self.arrays, self.kind)
        said, true = (
            (named(values, truth, self.top)[:, :, None] == parts).any(axis=1)
            for values in (rankable(self.arrays, f"by {name}"), truth)
        )
        if self.has_codes(name):
            said &= self.sums(name) > 0
        return np.asarray((said != true) & (self.right[name][0] == 0)[:, None])

    def worst_rows(self, name: str) -> Ints:
        sums, truth = (rankable(self.arrays, key) for key in (f"by {name}", self.kind))
        return worst_rows(sums, truth, self.top, self.shortfalls[name])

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
