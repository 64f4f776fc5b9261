"""What the rest of saigbench may ask of a kind of input.

A batch of inputs is an array with one row per input. Other code takes rows from it, joins batches
and stores them. For all else it asks the modality, which alone knows what the array holds.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Bools, Floats, Inputs, Ints
from saigbench.core.attributions import arranged
from saigbench.core.errors import Inapplicable
from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.core.problem import Background

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Segments = Annotated[int, Field(ge=1, le=100_000)] | Literal["quickshift"] | None
"""How an input is cut for masking methods: a count along each axis, an algorithm or the default."""
Tokens = Callable[[Inputs], Sequence[tuple[int, int]]]
"""From one input to the characters of each of its tokens."""


@dataclass(frozen=True)
class Panel:
    """Where one picture of an input goes."""

    axes: "Axes"
    shown: Ints
    """The features to draw, where each takes a line of its own."""
    named: bool = True
    limits: Floats | None = None
    """Inputs side by side, whose range this panel shares."""
    cells: Ints | None = None
    """Each place's part, where the input itself does not show their borders."""


@dataclass(frozen=True)
class Modality(ABC):
    """The defaults suit channels on a grid, as in images and series."""

    layout: Layout
    plural: ClassVar[str]
    tasks: ClassVar[str]
    """Tasks of this kind, for error messages."""
    reference_model: ClassVar[str] = "cnn"
    default_segments: ClassVar[int] = 1
    """Along each axis of the grid."""
    joint_channels: ClassVar[bool] = False
    """Whether the channels describe the same place, and so are hidden and explained together."""
    blends: ClassVar[bool] = True
    """Whether a weighted mean of two inputs is an input too."""
    numeric: ClassVar[bool] = True
    """Whether inputs are numbers. Otherwise, methods that need gradients run on embeddings."""
    removal: ClassVar[str] = "this one part is removed"
    """What is done to an input, in a review's words."""
    eight_bit: ClassVar[bool] = False
    """Whether values run from 0 to 1, and can be stored in 8 bits."""

    def cast(self, inputs: object) -> Inputs:
        return np.asarray(inputs, self.layout.dtype)

    def given(self, inputs: Inputs, samples: Ints | None = None) -> object:
        """A copy in the form in which the user gave their data, for their model or explainer.

        `samples` says which of their rows these are, where they are unchanged.
        """
        return inputs.copy()

    def for_net(self) -> Callable[[Any], Any] | None:
        """`given` as a function of a tensor, where a torch module needs one."""
        return None

    def in_training(self, inputs: Inputs) -> Inputs:
        """As the models that saigbench trains get them."""
        return inputs

    def taken(self, answer: Floats, inputs: Inputs) -> Floats:
        """A user's explainer answers for the `given` form. This converts it to the inputs'."""
        return answer

    def arranged(
        self, answer: object, targets: Ints, source: str, classes: int | None = None
    ) -> Floats:
        """An answer with its axes in the inputs' order, and for each input's target alone."""
        shape = len(targets), *self.layout.shape
        shared = self.joint_channels or self.layout.shape[0] == 1
        return arranged(
            answer, shape, targets, source, classes=classes, shared=shared, prefer_input_order=True
        )

    def parts(self, inputs: Inputs) -> object:
        """For a user's explainer that declares `parts`, where the user knows them by place."""
        return None

    def per_part(
        self, answer: Any, inputs: Inputs, tokens: Tokens, targets: Ints, source: str
    ) -> Floats | None:
        """In place of `taken`, where an answer need not be one array."""
        return None

    def of_tokens(self, values: Floats, tokens: Sequence[tuple[int, int]], x: Inputs) -> Floats:
        """A value for each token of one input, as an attribution."""
        raise Inapplicable(f"needs tokens, and {self.plural} have none")

    def keys(self, inputs: Inputs) -> list[Hashable] | None:
        """Equal for inputs that the model cannot tell apart, where it pays to run those once."""
        return None

    @property
    def recoded(self) -> str:
        """Why a place in the inputs is no place in the user's data, if that is so."""
        return ""

    @property
    def own_parts(self) -> bool:
        """Whether the default segments are the parts that the user asks about."""
        return False

    def questions(self) -> dict[str, Ints]:
        """Ways to group the parts, such as by channel, with each part's group from 0."""
        return {}

    def fill(self, inputs: Inputs, background: Background, draw: int) -> Inputs:
        """The default baseline of these inputs. `draw` picks among the background rows."""
        if self.layout.baseline == "background":
            return background.rows[draw : draw + 1]
        return background.mean[None] if self.layout.baseline == "mean" else np.zeros_like(inputs)

    def other_fill(self, inputs: Inputs) -> Inputs | None:
        """Another way to remove parts, which the audit compares with the task's."""
        return None

    def baseline(self, kind: str, x: Inputs, background: Background) -> Inputs:
        """An explainer's, for one input."""
        if kind not in ("zeros", "mean"):
            raise Inapplicable(f"takes baseline={kind} only on other inputs than {self.plural}")
        return background.mean if kind == "mean" else np.zeros_like(x)

    def hide(self, inputs: Inputs, hidden: Bools, fill: Inputs) -> Inputs:
        """The inputs with `fill` in place of the hidden features. All three broadcast."""
        return np.where(hidden, fill, inputs)

    def lengths(self, inputs: Inputs) -> Ints:
        """How much of the last axis each input fills. The rest is padding, and in no part."""
        return np.full(len(inputs), inputs.shape[-1])

    def resized(self, background: Background, length: int) -> Background:
        """The background for inputs of this length."""
        return Background(background.rows[..., :length], background.mean[..., :length])

    def part_columns(self, x: Inputs) -> dict[str, list[str] | list[int]] | None:
        """Where inputs do not share their parts: this one's names under "part", and any further
        columns for `Result.reasons`."""
        return None

    def highlights(self, x: Inputs, values: Floats) -> list[tuple[str, float]] | None:
        """For inputs that are read and not drawn: each piece of text, with its value."""
        return None

    def mean(self, batches: Iterable[Inputs]) -> Inputs:
        """The one input that stands for all of these."""
        sums = [(each.sum(axis=0, dtype=np.float64), len(each)) for each in batches]
        return self.cast(sum(total for total, _ in sums) / sum(count for _, count in sums))

    def probe(self, rows: Inputs, mean: Inputs) -> Inputs:
        """Inputs for the model checks. Two forests can agree on every training row, so blended
        rows are among them."""
        return np.concatenate([rows, (rows + mean) / 2]) if self.blends else rows

    @property
    def grid(self) -> tuple[int, ...]:
        """The lengths of the axes along which features have neighbours."""
        return self.layout.shape[1:]

    def segments(self, how: Segments, x: Inputs | None = None) -> Ints:
        """Each feature's segment, numbered from 0, or -1 if it is never hidden. -> layout.shape.

        Segments may depend on the input `x`. Costs are estimated from those without one.
        """
        if isinstance(how, str):
            raise Inapplicable(f"takes segments={how} only on images")
        counts = [min(how or self.default_segments, length) for length in self.grid]
        counts.insert(0, 1 if self.joint_channels else self.layout.shape[0])
        cuts = [np.arange(n) * each // n for n, each in zip(self.layout.shape, counts, strict=True)]
        return np.asarray(np.ravel_multi_index(np.ix_(*cuts), counts))

    def uncovered(self, inputs: Inputs, masks: Bools) -> Bools:
        """What lies in no part, and is no padding. (N, K, *grid) -> (N, *grid)."""
        lengths = self.lengths(inputs).reshape(-1, *[1] * (masks.ndim - 2))
        return np.asarray(~masks.any(axis=1) & (np.arange(masks.shape[-1]) < lengths))

    def background_cells(self) -> Ints:
        """The cells in which metrics pool what lies in no part, from 0. -> layout.shape."""
        return self.segments(4)

    def compact(self, segments: Ints) -> tuple[Ints, tuple[int, ...]]:
        """The fewest segment ids that broadcast to all features, and the view in which they do."""
        return segments, self.layout.shape

    def closeness(self, kept_share: Floats) -> Floats:
        """LIME's weight of a sample, by its cosine distance from the input."""
        return np.asarray(np.exp(-((1 - np.sqrt(kept_share)) ** 2) / 0.25**2 / 2))

    def value_range(self, x: Floats, background: Floats) -> Floats:
        """The scale against which noise on an input is measured."""
        return np.asarray(np.ptp(x))

    def model_free(self, name: str, inputs: Inputs, background: Background) -> Floats | None:
        """A model-free baseline that reads the inputs. None where it has no meaning."""
        if name in ("input", "contrast"):
            return np.asarray(np.abs(inputs if name == "input" else inputs - background.mean))
        axes = [2 + axis for axis, length in enumerate(self.grid) if length > 1]
        if name != "edges" or not axes:
            return None
        return np.asarray(np.sqrt(sum(np.gradient(inputs, axis=axis) ** 2 for axis in axes)))

    def distance(self, surplus: Floats) -> Floats:
        """The cost to transport each surplus, over the grid's diameter. (N, *grid) -> (N,)."""
        return np.zeros(len(surplus))

    def training(self, classes: int) -> Options:
        """How a net's recipe for generated inputs departs from the default."""
        return {}

    def weight_decay(self, rows: int) -> float:
        """For a net on this many rows of real data."""
        return 1.0

    def peak(self, values: Floats) -> float:
        """The magnitude that gets the strongest colour. A few outliers must not bleach the rest."""
        return float(np.percentile(np.abs(values), 99.5) or np.abs(values).max() or 1)

    def labels(self) -> tuple[str, ...]:
        """What may stand to the left of a panel."""
        return self.layout.columns

    @abstractmethod
    def height(self, shown: int) -> float:
        """Of a panel, in inches."""

    @abstractmethod
    def draw_input(self, panel: Panel, x: Floats) -> None: ...

    @abstractmethod
    def draw_map(self, panel: Panel, x: Floats, values: Floats, colours: Floats) -> None:
        """Values within [-1, 1] on the masks' grid, with an RGBA colour for each."""
