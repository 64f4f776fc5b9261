"""What is to be explained, as plain arrays. Scoring needs this alone: no task and no model."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial

import numpy as np

from saigbench.core.arrays import Arrays, Bools, Floats, Inputs, Ints
from saigbench.core.layout import Layout
from saigbench.core.seeds import digest
from saigbench.core.truth import Kind, has_signal

_ABSENT = partial(np.empty, 0)


@dataclass(frozen=True, eq=False)
class Background:
    """What an explainer may know of the training data."""

    rows: Floats
    """(100, *shape), where there are that many."""
    mean: Floats

    @cached_property
    def key(self) -> str:
        """To float32's digits, so that a number has one key however a file has rounded it."""
        both = self.rows, self.mean
        return digest(*(a.astype(np.float32) if a.dtype == np.float64 else a for a in both))


@dataclass(frozen=True, eq=False)
class Question:
    """All that an explainer is asked. It holds no masks and no ground truth."""

    layout: Layout
    background: Background
    samples: Ints
    inputs: Inputs
    targets: Ints
    outputs: Floats

    def __getitem__(self, rows: slice | Ints) -> "Question":
        per_input = ("samples", "inputs", "targets", "outputs")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_input})


@dataclass(frozen=True, eq=False)
class Problem:
    """N inputs of one model, with their truth. A long run is cut into several."""

    layout: Layout
    background: Background
    samples: Ints
    """(N,): each input's number in its run."""
    inputs: Floats
    labels: Ints
    targets: Ints
    """(N,): the column of the model's output that is explained."""
    outputs: Floats
    """(N,): that output, with every part kept."""
    # Explainers see nothing from here on.
    masks: Bools
    """(N, K, *grid). The grid is the input's shape, with one channel if all share a mask."""
    measured: Bools
    """(N, *grid): the features that map metrics look at."""
    removal: Floats
    """(N, K)."""
    shapley: Floats
    """(N, K). Unless it is the truth that was asked for, it is NaN beyond the audit's budget."""
    shapley_errors: Floats
    halves: Floats
    """(2, N, K): removal truth from each half of the draws."""
    zero_filled: Bools
    """(N,): whether every removal just writes zeros into its mask."""
    # For the controls. Each is empty if it was not measured. The first axis is over KINDS, and the
    # kind that was not asked for has counts of 0, or values of NaN.
    reference: Floats = field(default_factory=_ABSENT)
    """(2, N, K): the summed truth of the reference sample's inputs with the same target."""
    reference_counts: Floats = field(default_factory=_ABSENT)
    """(2, N): how many those are."""
    reference_map: Floats = field(default_factory=_ABSENT)
    """(2, N, K): their mean truth map, averaged over each part of this input."""
    retest: Floats = field(default_factory=_ABSENT)
    """(2, N, K): the ground truth again, with other background rows."""
    occlusion: Floats = field(default_factory=_ABSENT)
    """(N, K): the drop in output when a part's mask is hidden with the explainers' baseline."""
    background_shift: Floats = field(default_factory=_ABSENT)
    """(N,): how far the output moves on another input's background. NaN where that is the same."""
    by_draw: Floats = field(default_factory=_ABSENT)
    """(2, draws, n, K): the ground truth under each draw, of the first n inputs."""
    other_removal: Floats = field(default_factory=_ABSENT)
    """The first inputs' ground truth by removal under the modality's other fill, (few, K)."""
    left_out: Bools = field(default_factory=_ABSENT)
    """(N,): the inputs that are not scored, where a study asks for the correct ones alone."""

    def arrays(self) -> Arrays:
        """Without the layout and the background, which a run's Problems share."""
        return {each.name: getattr(self, each.name) for each in fields(self)[2:]}

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def question(self) -> Question:
        return Question(*(getattr(self, each.name) for each in fields(Question)))

    @cached_property
    def key(self) -> str:
        return digest(self.layout, self.background.key, *self.arrays().values())

    def truth(self, kind: Kind) -> Floats:
        return self.removal if kind == "removal" else self.shapley

    @cached_property
    def visible(self) -> Bools:
        """(N, K): which parts have a mask."""
        return np.asarray(self.masks.reshape(*self.masks.shape[:2], -1).any(axis=2))

    def defined(self, kind: Kind) -> Bools:
        enough = has_signal(np.where(self.visible, self.truth(kind), 0), self.outputs)
        return enough & ~self.left_out if self.left_out.size else enough
