"""A task draws inputs. An input has K parts, and renders for any choice of which are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from saigbench.core.arrays import Bools, Floats, Inputs, Ints
from saigbench.core.content import content_key
from saigbench.core.errors import InputError, unknown
from saigbench.core.layout import Layout
from saigbench.core.memory import check_fits
from saigbench.core.scenery import Scenery
from saigbench.core.seeds import digest, uniform_rows

Split = Literal["train", "test"]


@dataclass(frozen=True, eq=False)
class Batch:
    """N inputs of a task."""

    inputs: Inputs
    """(N, *shape): the inputs with every part kept."""
    labels: Ints
    """int64 (N,)."""
    masks: Bools
    """Where each part is uppermost. Broadcasts to (N, K, *shape)."""
    renderer: Callable[[Bools, int], Floats]
    """(keep (N, K), draw) -> inputs."""
    posterior: Callable[[Bools], Floats] | None = None
    """keep (N, K) -> class probabilities (N, C) given what is kept, where the task knows them."""
    draws: int = 1
    """How many ways there are to fill in a removal. Truth is the mean over them."""
    measured: Bools | None = None
    """The features that map metrics look at, shaped like one mask per input. None means all."""
    scenery: Callable[[int], Scenery] | None = None
    layout: Layout | None = None
    classes: tuple[str, ...] = ()
    as_given: "Callable[[], Batch] | None" = None
    """The same inputs, as `Task.as_given` draws them."""
    of_some: "Callable[[Ints], Batch] | None" = None
    """A batch of just these of its inputs, where the task can make one."""

    def __post_init__(self) -> None:
        masks = np.asarray(self.masks, bool)
        if masks.ndim == self.inputs.ndim:
            masks = masks[None]
        # Only the channel axis stays folded: that is how channels are known to share a mask.
        shared = self.inputs.ndim > 2 and masks.shape[2:3] == (1,)
        grid = (1, *self.inputs.shape[2:]) if shared else self.inputs.shape[1:]
        full = np.broadcast_to(masks, (len(self.inputs), masks.shape[1], *grid))
        object.__setattr__(self, "masks", full)

    def __len__(self) -> int:
        return len(self.inputs)

    def render(self, keep: ArrayLike, draw: int = 0) -> Floats:
        """The inputs with only some parts kept. bool (K,) or (N, K) -> (N, *shape)."""
        kept, shape = np.asarray(keep), self.masks.shape[:2]
        flags = kept.dtype == bool or np.isin(kept, (0, 1)).all()
        if kept.shape not in (shape, shape[1:]) or not flags:
            raise InputError(
                f"keep must be True or False per part, shaped {shape[1:]} or {shape}. "
                f"It is {kept.dtype}, shaped {kept.shape}."
            )
        if not 0 <= draw < self.draws:
            raise InputError(f"draw must be from 0 to {self.draws - 1}, not {draw}.")
        return self.renderer(np.broadcast_to(kept.astype(bool), shape), draw)


@dataclass(frozen=True)
class Examples:
    """Training data."""

    inputs: Floats
    targets: Floats
    """(N, C) class probabilities."""


@dataclass(frozen=True)
class Removal:
    """How a task removes a part. By default, the part is left out and nothing takes its place."""

    borrows: bool = False
    """Whether a removed part takes its values from other rows."""
    paint: str = ""
    """What it paints over the part, as on a photograph: "mean" or "blur"."""


@dataclass(frozen=True)
class Training:
    """How a task's nets are trained. The default suits an endless supply of generated inputs."""

    model: str | None = None
    """The reference model, if it is not the modality's."""
    pretrained: bool = False
    """Whether nets start from published weights, and are fine-tuned."""
    noisy: bool = False
    """Whether the data is small and noisy, so that a net must stop early."""
    needs_every_cue: bool = False
    """Whether the class is uncertain once any one informative part is removed."""
    graded: bool = False
    """Whether each part adds its own amount to the logits, which a net has to learn."""
    scenes: int | None = None
    """How many inputs a net needs to learn a graded task, if not 40,000."""


class Task(ABC):
    """Subclasses set `layout`, `components` and `classes`, and write `draw`."""

    layout: Layout
    components: tuple[str, ...]
    classes: tuple[str, ...]
    name: str = ""
    """How results name the task. The catalogue sets it, with the options that were changed."""
    options: Mapping[str, object] = {}
    notes: tuple[str, ...] = ()
    """What a reader of results on this task should know."""
    warnings: tuple[str, ...] = ()
    class_parts: Ints | None = None
    """For FunnyBirds' protocols: (C, 5), each class's variant of the first five parts."""
    removal: Removal = Removal()
    training: Training = Training()

    @abstractmethod
    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        """Inputs start..start + count. Input i depends only on the options, split, seed and i."""

    def available(self, split: Split) -> int | None:
        """How many inputs the split holds. None means as many as are asked for."""
        return None

    def as_given(self) -> "Task":
        """The same task with the user's columns as they are, for a model fitted on those."""
        return self

    def for_model(self, number: int) -> "Task":
        """The task that a study's first model learns (0), its second (1), and so on."""
        return self

    def sample(self, count: int, seed: int = 0, split: Split = "test") -> Batch:
        """The first `count` inputs of a split, with every part kept."""
        if split not in ("train", "test"):
            raise unknown("split", split, ("train", "test"))
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"Ask for a whole number of inputs, 1 or more, not {count!r}.")
        limit = self.available(split)
        if limit is not None and count > limit:
            raise InputError(f"The {split} split holds {limit} inputs; {count} were asked for.")
        needed = float(count) * (self.layout.size * (12 + 2 * len(self.components)) + 8000)
        check_fits(f"A sample of {count:,} inputs", needed, "Ask for fewer, or smaller ones.")
        batch = self.draw(0, int(count), seed, split)
        return replace(
            batch,
            layout=self.layout,
            classes=self.classes,
            as_given=lambda: self.as_given().sample(count, seed, split),
        )

    def examples(self, start: int, count: int, seed: int, removals: bool = True) -> Examples:
        """Training inputs, half of which have lost parts unless `removals` is off."""
        keep = training_keep(start, count, len(self.components), seed, removals)
        held, inputs, targets = self.available("train") or start + count, [], []
        while len(keep):  # A finite training set starts again when it ends.
            batch = self.draw(start % held, min(len(keep), held - start % held), seed, "train")
            kept, keep, start = keep[: len(batch)], keep[len(batch) :], start + len(batch)
            inputs.append(batch.render(kept))
            known = batch.posterior(kept) if batch.posterior else None
            targets.append(np.eye(len(self.classes))[batch.labels] if known is None else known)
        return Examples(np.concatenate(inputs), np.concatenate(targets, dtype=np.float32))

    def fingerprint(self) -> str:
        """A key of what a model would be trained on. A user's task counts with its code."""
        probe = self.examples(0, min(16, self.available("train") or 16), 0)
        numbers = probe.inputs.dtype.kind == "f"
        coarse = np.round(probe.inputs, 3) + 0.0 if numbers else probe.inputs
        code = [] if type(self).__module__.startswith("saigbench.") else [content_key(self)]
        return digest(type(self).__name__, dict(self.options), coarse, probe.targets, *code)

    def __repr__(self) -> str:
        return f"<task {self.name or type(self).__name__}: {self.layout.shape}>"


def lose_some(uniforms: Floats, most: int) -> Bools:
    """Lose from 1 to `most` parts, chosen evenly. Uniforms (N, K + 1) -> keep (N, K)."""
    lost = 1 + (uniforms[:, :1] * most).astype(int)
    keep: Bools = uniforms[:, 1:].argsort(axis=1).argsort(axis=1) >= lost
    return keep


def training_keep(start: int, count: int, parts: int, seed: int, removals: bool) -> Bools:
    """Half the training inputs stay whole; the others lose a random number of parts."""
    uniforms = uniform_rows(start, count, parts + 2, "removals", seed)
    whole = uniforms[:, :1] < (0.5 if removals else 1.0)
    keep: Bools = whole | lose_some(uniforms[:, 1:], parts)
    return keep
