"""A review's answer: whose top reasons are right, under each of two questions, and where not."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.core.arrays import Arrays, Bools, Floats, Ints
from saigbench.core.problem import Problem
from saigbench.core.truth import Kind
from saigbench.metrics.metric import unit_peak
from saigbench.metrics.reasons import named, top_set
from saigbench.record import ReviewRecord, Row, UnitRecord

QUESTIONS: dict[Kind, str] = {
    "removal": "what happens if this one value changes",
    "shapley": "what its share of the score is",
}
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
    board: Board
    review: ReviewRecord
    arrays: Arrays

    @classmethod
    def of(cls, board: Board) -> "Reasons | None":
        stored = board.gallery.items()
        arrays = {k.removeprefix(_PREFIX): v for k, v in stored if k.startswith(_PREFIX)}
        return cls(board, review, arrays) if (review := board.units[0].review) else None

    @property
    def kind(self) -> Kind:
        """The question that ranks, and by which columns and rows are called wrong."""
        return "shapley" if self.board.manifest.settings["kind"] == "shapley" else "removal"

    @property
    def explainers(self) -> list[str]:
        return self.board.main.ranked

    @property
    def components(self) -> list[str]:
        return self.board.units[0].components

    def sums(self, explainer: str) -> Floats:
        return self.arrays[f"by {explainer}"]

    @cached_property
    def _other(self) -> dict[str, Contest]:
        variants = self.board.tables["variants"]
        return self.board.contests_in(variants[variants["variant"].str.startswith("kind=")])

    def contests(self, kind: Kind) -> dict[str, Contest]:
        return self.board.contests if kind == self.kind else self._other

    def is_twin(self, explainer: str, kind: Kind) -> bool:
        """Whether it restates this truth: up to scale, and within the truth's own error."""
        truth = self.arrays[kind]
        peak = np.maximum(np.abs(truth).max(axis=1, keepdims=True), 1e-300)
        # An error from few samples is itself unsure, so the row's largest stands for all of them.
        error = self.arrays["errors"].max(axis=1, keepdims=True) / peak if kind == "shapley" else 0
        gaps = np.abs(unit_peak(self.sums(explainer)) - truth / peak)
        return bool((gaps <= 1e-3 + 3 * error).all(axis=1).mean() >= 0.9)

    def chosen(self, values: Floats, kind: Kind) -> Ints:
        return named(values, self.arrays[kind], self.review.top)

    def disagreements(self, explainer: str) -> Bools:
        """(N, K): where a component is a top reason for just one of explainer and truth."""
        truth, sums, places = (
            self.arrays[self.kind],
            self.sums(explainer),
            np.arange(len(self.components)),
        )
        ours, theirs = (
            (self.chosen(v, self.kind)[:, :, None] == places).any(axis=1) for v in (sums, truth)
        )
        return np.asarray((ours != theirs) & (self.board.main.scores[explainer][0] == 0)[:, None])

    def worst_rows(self, explainer: str) -> Ints:
        return _worst(self.sums(explainer), self.arrays[self.kind], self.review.top)

    def described(self, row: int, component: int) -> str:
        """A reason with the row's value, where the component is one column."""
        name, columns = self.components[component], self.board.units[0].layout.columns
        for place in np.flatnonzero(self.arrays.get("shown", np.empty(0)) == row):
            if name in columns and len(columns) == self.arrays["cells"].shape[1]:
                return f"{name} = {self.arrays['cells'][place, columns.index(name)]}"
        return name

    def features(self) -> list[Row]:
        truth = np.abs(self.arrays[self.kind]).mean(axis=0)
        return [
            {"explainer": name, "column": column, "truth": g, "attribution": a, "disagree": share}
            for name in self.explainers
            for column, g, a, share in zip(
                self.components,
                truth,
                np.abs(self.sums(name)).mean(axis=0),
                self.disagreements(name).mean(axis=0),
                strict=True,
            )
        ]

    def steadiness(self, first: Floats, second: Floats) -> float:
        """How often two versions of a truth give the same top reasons."""
        same = top_set(first, second, self.review.top)
        return float(np.nanmean(same)) if np.isfinite(same).any() else np.nan
