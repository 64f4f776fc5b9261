"""Controls: model-free baselines, class averages, and references that know the true masks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.core.problem import Problem
from saigbench.core.seeds import digest, generator
from saigbench.core.truth import KINDS, Kind
from saigbench.modalities import modality_of
from saigbench.scoring.score import Answer, Offer, PerPart

_OF_ONE_KIND = ("centre", "length", "position", "rarity")
MODEL_FREE = ("random", "uniform", "input", "edges", "contrast", *_OF_ONE_KIND)
CLASS_TRUTH, CLASS_MAP = CLASS_AVERAGES = "class-truth", "class-map"
"""The class averages, per part and as a map. A part's position hints at its variant, so the map
can score higher."""
RETEST = "retest"
PART_OCCLUSION = "part-occlusion"
"""What a few model evaluations give to a method that knows the masks, which no explainer does."""
CONTROLS = (*MODEL_FREE, "average-truth", *CLASS_AVERAGES, PART_OCCLUSION, RETEST, "oracle")
RESERVED = tuple(name for name in CONTROLS if name not in ("contrast", *_OF_ONE_KIND))
"""No explainer may have these names. One with another control's name takes that control's place."""
OCCASIONAL = (*_OF_ONE_KIND, CLASS_MAP, PART_OCCLUSION, RETEST)
"""Many tasks have no use for these, so results list them only where they apply."""
_ENOUGH_REFERENCES = 5


@dataclass(frozen=True, eq=False)
class RunTruth:
    """The truth of all inputs of one model, so that its Problems can be scored apart."""

    targets: Ints
    values: Floats
    """(kinds, inputs, K), with 0 where it is undefined."""

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> "RunTruth":
        found = [(each.targets, [_defined(each, kind) for kind in KINDS]) for each in problems]
        targets, values = zip(*found, strict=True)
        return cls(np.concatenate(targets), np.concatenate(values, axis=1))

    @property
    def key(self) -> str:
        return digest(self.targets, self.values)


def _defined(problem: Problem, kind: Kind) -> Floats:
    return np.where(problem.defined(kind)[:, None], problem.truth(kind), 0)


def model_free(name: str, problem: Problem, seed: int) -> Floats | None:
    """A control that uses neither the model nor the masks. None where it does not apply."""
    inputs = problem.inputs
    if name == "random":
        draws = (generator(name, seed, sample) for sample in problem.samples)
        return np.stack([rng.standard_normal(inputs.shape[1:]) for rng in draws])
    if name == "uniform":
        return np.ones(inputs.shape)
    return modality_of(problem.layout).model_free(name, inputs, problem.background)


def average_truth(problem: Problem, kind: Kind, run: RunTruth) -> Floats | None:
    """The truth's mean magnitude over the other inputs, with the sign of its mean.

    A plain mean would cancel where the sign follows the class, and score too low there.
    """
    own, every = np.nan_to_num(problem.truth(kind)), run.values[KINDS.index(kind)]
    others = int(every.any(axis=1).sum()) - 1
    if others < 1:
        return None
    signed, size = every.sum(axis=0) - own, np.abs(every).sum(axis=0) - np.abs(own)
    return np.asarray(np.copysign(size, signed) / others)


def class_truth(problem: Problem, kind: Kind, run: RunTruth) -> Floats:
    """The mean signed truth of other inputs with the same target. NaN where there is none.

    They come from the reference sample. Where that has few, the run's other inputs join them.
    """
    which, own = KINDS.index(kind), _defined(problem, kind)
    sums, counts = np.zeros(own.shape), np.zeros(len(own))
    if problem.reference_counts.size:
        sums, counts = sums + problem.reference[which], counts + problem.reference_counts[which]
    few = counts < _ENOUGH_REFERENCES
    for target in np.unique(problem.targets[few]):
        rows, alike = few & (problem.targets == target), run.values[which, run.targets == target]
        sums[rows] += alike.sum(axis=0) - own[rows]
        counts[rows] += alike.any(axis=1).sum() - own[rows].any(axis=1)
    return np.asarray(sums / np.where(counts, counts, np.nan)[:, None])


def informed(name: str, problem: Problem, kind: Kind, run: RunTruth) -> PerPart | None:
    values: Floats | None
    if name in (RETEST, CLASS_MAP):
        stored = problem.retest if name == RETEST else problem.reference_map
        values = stored[KINDS.index(kind)] if stored.size else None
    elif name == PART_OCCLUSION:
        values = problem.occlusion if problem.occlusion.size else None
    elif name == "oracle":
        values = problem.truth(kind)
    else:
        values = (class_truth if name == CLASS_TRUTH else average_truth)(problem, kind, run)
    return None if values is None or np.isnan(values).all() else PerPart(values, problem)


def answers(name: str, problem: Problem, seed: int, run: RunTruth | None) -> dict[Kind, Offer]:
    """What a control offers under each kind of truth. Without `run`, the Problem is the run."""
    if name not in MODEL_FREE:
        run = run or RunTruth.of([problem])
        return {kind: informed(name, problem, kind, run) for kind in KINDS}
    maps = model_free(name, problem, seed)
    return dict.fromkeys(KINDS, None if maps is None else Answer(maps, problem))
