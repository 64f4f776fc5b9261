"""The one protocol: an explainer takes a `Request`, and returns an attribution for each input.

The task's masks and renderer are no part of a request.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Annotated, Any, Concatenate, Literal, ParamSpec

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Bools, Floats, Inputs, Ints, spans
from saigbench.core.errors import Inapplicable
from saigbench.core.layout import Layout
from saigbench.core.model import Predictor, Target
from saigbench.core.problem import Background
from saigbench.explainers import generators
from saigbench.modalities import Modality, modality_of

Baseline = Literal["zeros", "mean", "background", "centroids", "line", "delete", "mask", "padding"]
AVERAGED = ("background", "centroids")
"""The baselines that are several inputs, over which a result is averaged."""
Rows = Annotated[int, Field(ge=2, le=1_000_000)]
Count = Annotated[int, Field(ge=1, le=100_000)]
Keywords = ParamSpec("Keywords")


def _representative(rows: Inputs, count: int) -> Inputs:
    """So many rows, picked one by one to keep their mean near that of all (herding)."""
    if count >= len(rows):
        return rows
    flat = rows.reshape(len(rows), -1).astype(float)
    scores = np.nan_to_num((flat - flat.mean(axis=0)) / (flat.std(axis=0) + 1e-30))
    products = scores @ scores.T
    growth, picked = products.diagonal().copy(), []
    for _ in range(count):
        picked.append(best := int(growth.argmin()))
        growth += 2 * products[best]
        growth[best] = np.inf
    return rows[picked]


@dataclass(frozen=True)
class Request:
    inputs: Inputs
    """(N, *shape). They are all of one length, and hold no padding."""
    target: Target
    seeds: Ints
    """(N,). An input's answer may depend on its own seed, and on nothing else in the batch."""
    samples: Ints
    """(N,): each input's number in its run."""
    layout: Layout
    background: Background
    background_rows: int | None = None
    """At most so many baselines are averaged over."""
    memo: dict[str, Any] = field(default_factory=dict)
    """For set-up that an explainer does once and reuses."""

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Ints) -> "Request":
        per_input = ("inputs", "target", "seeds", "samples")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_input})

    def split(self, rows_each: int) -> Iterator["Request"]:
        """As many inputs at a time as fit one call of the model, if each takes so many rows."""
        size = max(1, self.model.batch_size // rows_each)
        return (self[span] for span in spans(len(self), size))

    @property
    def model(self) -> Predictor:
        return self.target.model

    @property
    def modality(self) -> Modality:
        return modality_of(self.layout)

    def given(self, rows: Floats | None = None) -> object:
        """A copy of the inputs, or of other rows, in the form in which the user gave their data."""
        rows, samples = (self.inputs, self.samples) if rows is None else (rows, None)
        return self.modality.given(rows, samples)

    def categorical(self) -> Bools:
        """Of a table's columns, those that hold categories, or only 0 and 1."""
        rows = self.background.rows
        kinds = getattr(self.given(rows), "dtypes", [rows.dtype] * rows.shape[1])
        no_numbers = np.array([each.kind not in "iufmM" for each in kinds])
        return np.asarray(no_numbers | np.isin(rows, (0, 1)).all(axis=0))

    def baseline(self, kind: Baseline) -> Floats:
        """One input. A method that calls this is made `over_background`."""
        assert kind not in AVERAGED
        return self.modality.baseline(kind, self.inputs[0], self.background)

    def baselines(self, kind: Baseline) -> Floats:
        """The inputs over which a result is averaged. -> (B, *shape)."""
        if kind not in AVERAGED:
            return self.baseline(kind)[None]
        if not self.modality.numeric:
            raise Inapplicable(f"cannot fill {self.modality.plural} from background rows")
        if kind not in self.memo:
            rows = self._centroids() if kind == "centroids" else self.background.rows
            self.memo[kind] = _representative(rows, self.background_rows or len(rows))
        return np.asarray(self.memo[kind])

    def _centroids(self) -> Floats:
        """The mean of the background rows that the model gives to each class."""
        rows = self.background.rows
        with self.model.separate_count():
            classes = self.model(rows.copy()).argmax(axis=1)
        return np.stack(
            [self.modality.mean([rows[classes == each]]) for each in np.unique(classes)]
        )

    @property
    def input(self) -> Floats:
        """Of a request for one input, as `seed` and `rng` are."""
        (only,) = self.inputs
        return np.asarray(only)

    @property
    def seed(self) -> int:
        return int(self.seeds.item())

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


Method = Callable[Concatenate[Request, Keywords], Floats]


def each_input(method: Method[Keywords]) -> Method[Keywords]:
    """For a method that fills the model's calls with one input's rows, and answers for that one."""

    @wraps(method)
    def for_all(request: Request, /, *given: Keywords.args, **options: Keywords.kwargs) -> Floats:
        found = np.empty(request.inputs.shape)
        with generators.restored():
            for index, one in enumerate(request.split(request.model.batch_size)):
                generators.seed(one.seed)
                found[index] = method(one, *given, **options)
        return found

    return for_all


def over_background(method: Method[Keywords]) -> Method[Keywords]:
    """For a method that takes one baseline: where there are several, the mean of its answers."""

    @wraps(method)
    def averaged(request: Request, /, *given: Keywords.args, **options: Keywords.kwargs) -> Floats:
        kind: Any = options.get("baseline")
        if kind not in AVERAGED:
            return method(request, *given, **options)
        options["baseline"], rows, total = "mean", request.baselines(kind), np.zeros(())
        for row in rows:
            total = total + method(
                replace(request, background=Background(request.background.rows, row)),
                *given,
                **options,
            )
        return total / len(rows)

    return averaged


def holding_fixed(method: Method[Keywords]) -> Method[Keywords]:
    """For a method that moves every column, toward a baseline or within the background's range.

    Each input gets a background whose fixed columns hold its own values, so those do not move.
    """

    @wraps(method)
    def held(request: Request, /, *given: Keywords.args, **options: Keywords.kwargs) -> Floats:
        if not (fixed := request.layout.fixed):
            return method(request, *given, **options)
        found = np.empty(request.inputs.shape)
        distinct, which = np.unique(request.inputs[:, fixed], axis=0, return_inverse=True)
        for number, values in enumerate(distinct):
            rows, mean = request.background.rows.copy(), request.background.mean.copy()
            rows[:, fixed] = mean[fixed] = values
            alike = np.flatnonzero(which == number)
            own = replace(request[alike], background=Background(rows, mean), memo={})
            found[alike] = method(own, *given, **options)
        return found

    return held
