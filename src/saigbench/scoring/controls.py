"""Controls: answers that explain nothing, and the truth itself."""

from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.seeds import generator
from saigbench.core.truth import Kind
from saigbench.scoring.scenes import Scenes
from saigbench.scoring.score import Answer, PerComponent

FLOORS = ("random", "uniform", "input", "edges")
CONTROLS = (*FLOORS, "average-truth", "oracle")


@dataclass(frozen=True)
class TruthTotals:
    """Sums of the truth over a run's defined inputs, so that chunks can be scored apart."""

    sums: dict[str, Floats]
    """Per kind of truth, (2, K): of the values, and of their magnitudes."""
    counts: dict[str, int]

    @classmethod
    def of(cls, scenes: Scenes) -> "TruthTotals":
        kinds: tuple[Kind, Kind] = ("removal", "shapley")
        truths: dict[str, Floats] = {k: scenes.truth(k)[scenes.defined(k)] for k in kinds}
        sums = {kind: np.stack([g, np.abs(g)]).sum(axis=1) for kind, g in truths.items()}
        return cls(sums, {kind: len(values) for kind, values in truths.items()})

    def __add__(self, other: "TruthTotals") -> "TruthTotals":
        sums = {kind: values + other.sums[kind] for kind, values in self.sums.items()}
        return TruthTotals(sums, {kind: n + other.counts[kind] for kind, n in self.counts.items()})


def _edges(inputs: Floats) -> Floats:
    axes = [axis for axis in range(2, inputs.ndim) if inputs.shape[axis] > 1]
    return np.asarray(np.sqrt(sum(np.gradient(inputs, axis=axis) ** 2 for axis in axes)))


def blind(name: str, scenes: Scenes, seed: int) -> Floats | None:
    """A control that uses neither the model nor the masks. None where it does not apply."""
    inputs = scenes.inputs
    if name == "random":
        draws = (generator(name, seed, sample) for sample in scenes.samples)
        return np.stack([rng.standard_normal(inputs.shape[1:]) for rng in draws])
    if name == "edges":
        return _edges(inputs) if inputs.ndim > 2 else None
    return np.ones_like(inputs) if name == "uniform" else np.abs(inputs)


def informed(name: str, scenes: Scenes, kind: Kind, totals: TruthTotals) -> PerComponent | None:
    """The truth, or its mean magnitude over the other inputs with the sign of its mean.

    A plain mean would cancel where the sign follows the class, and make any such task look local.
    """
    truth = np.nan_to_num(scenes.truth(kind))
    if name == "oracle":
        return PerComponent(truth, scenes)
    others = totals.counts[kind] - 1
    if others < 1:
        return None
    signed, size = totals.sums[kind][:, None] - np.stack([truth, np.abs(truth)])
    return PerComponent(np.copysign(size, signed) / others, scenes)


def answers(
    name: str, scenes: Scenes, seed: int, totals: TruthTotals | None
) -> dict[Kind, Answer | PerComponent | None]:
    """What a control offers under each kind of truth."""
    kinds: tuple[Kind, Kind] = ("removal", "shapley")
    if name not in FLOORS:
        assert totals is not None
        return {kind: informed(name, scenes, kind, totals) for kind in kinds}
    maps = blind(name, scenes, seed)
    return dict.fromkeys(kinds, None if maps is None else Answer(maps, scenes))
