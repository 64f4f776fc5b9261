"""A checked model: rows in, a score per class out."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from saigbench.core.arrays import Floats, Inputs, Ints, spans
from saigbench.core.errors import Inapplicable, InputError
from saigbench.core.layout import Layout
from saigbench.core.memory import reuse_freed_blocks
from saigbench.core.model import Embedded, Inner, Output
from saigbench.core.series_form import SeriesForm
from saigbench.modalities import Modality, modality_of
from saigbench.models.adapters import network
from saigbench.models.adapters.adapted import Call
from saigbench.models.adapters.tokenized import TOKENS_AT_ONCE, Tokenized
from saigbench.models.counting import Meter

_MOST_KNOWN = 200_000


def matrix(scores: object, rows: int) -> Floats:
    if isinstance(scores, torch.Tensor):
        scores = scores.detach().cpu().double()
    found = np.asarray(scores)
    # A final squeeze() takes the batch axis from a single row.
    lined_up = rows == 1 or found.shape[:1] == (rows,)
    if found.dtype.kind not in "fiub" or not lined_up or found.squeeze().ndim > 2 - (rows == 1):
        raise InputError(
            f"The model must return numbers shaped ({rows},) or ({rows}, classes) for {rows} "
            f"inputs. It returned {found.dtype} shaped {found.shape}."
        )
    return found.reshape(rows, -1).astype(np.float64, copy=False)


def paired(lone: Floats, returns: Output) -> Floats:
    """One score a row as a column per class. The softmax of a margin's pair is its sigmoid."""
    return np.hstack([-lone / 2, lone / 2] if returns == "logit" else [1 - lone, lone])


@dataclass(eq=False)
class Model:
    """The `Predictor` that the model checks give. That protocol describes the fields."""

    modality: Modality
    native: object
    network: nn.Module | None
    inner: Inner | None
    call: Call
    predict: Call | None
    """The model's own choice of class, if it makes one."""
    returns: Output
    output: Output
    labels: tuple[object, ...] | None
    columns: int
    scale: int
    device: str
    batch_size: int
    work: int
    signature: Floats
    """Its output on a few rows, asked in a way that no setting changes."""
    meter: Meter
    tokenized: Tokenized | None = None
    known: dict[Hashable, Floats] = field(default_factory=dict)
    """The scores of inputs that it has met, where their modality has keys for them."""

    @property
    def module(self) -> nn.Module | None:
        return self.tokenized.module if self.tokenized else self.network

    @property
    def rows(self) -> float:
        return self.meter.count.total(self.meter.count.forward)

    @property
    def evaluations(self) -> float:
        return self.meter.count.evaluations

    def separate_count(self) -> AbstractContextManager[None]:
        return self.meter.separately()

    def count_backward(self, rows: int) -> None:
        self.meter.add(backward=rows)

    def __call__(self, inputs: Floats | torch.Tensor) -> Floats:
        rows: Floats = inputs  # type: ignore[assignment]
        if self.network is None:
            rows = self.modality.cast(inputs)
            self.meter.add(forward=len(rows))
            with self.meter.paused():
                return self._once_each(rows)
        if isinstance(inputs, np.ndarray) and min(self.modality.lengths(rows)) < rows.shape[-1]:
            return self._by_length(inputs)
        return self._scores(rows)

    def _once_each(self, inputs: Inputs) -> Floats:
        """Repeated inputs are looked up. They still count toward an explainer's cost, so that it
        does not depend on what ran before, but not toward the total that was spent."""
        if (keys := self.modality.keys(inputs)) is None:
            return self._scores(inputs)
        known = self.known = self.known if len(self.known) < _MOST_KNOWN else {}
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(new, self._scores(inputs[list(new.values())]), strict=True))
        self.meter.earlier -= len(keys) - len(new)
        return np.array([known[key] for key in keys])

    def afresh(self, inputs: Inputs) -> Floats:
        """The scores that it gives now, whatever it gave before."""
        return replace(self, known={})(inputs)

    def _scores(self, rows: Inputs) -> Floats:
        blocks = [
            matrix(self.call(rows[span]), span.stop - span.start)
            for span in spans(len(rows), self.batch_size)
        ]
        scores = np.concatenate(blocks)
        if scores.shape[1] < self.columns:
            scores = paired(scores, self.returns)
        if self.output != self.returns:
            return np.asarray(softmax(scores, axis=1))
        return np.asarray(scores * self.scale)

    def _by_length(self, inputs: Floats) -> Floats:
        """A net never sees our padding."""
        lengths, scores = self.modality.lengths(inputs), np.empty((len(inputs), self.columns))
        for length in np.unique(lengths):
            scores[lengths == length] = self(inputs[lengths == length, ..., :length])
        return scores

    def predicted(self, inputs: Floats, scores: Floats) -> Ints:
        # Rounding must not choose between classes that tie, or batch size would.
        top = scores.max(axis=1, keepdims=True)
        largest: Ints = (scores >= top - 1e-6 * np.abs(top)).argmax(axis=1)
        if self.predict is None:
            return largest
        self.meter.add(forward=len(inputs))
        blocks = (self.predict(inputs[span]) for span in spans(len(inputs), self.batch_size))
        chosen = np.concatenate([np.ravel(np.asarray(each, object)) for each in blocks])
        is_class = chosen[:, None] == np.array(self.labels, object)
        return np.where(is_class.any(axis=1), is_class.argmax(axis=1), largest)

    def traced(self, rows: torch.Tensor) -> torch.Tensor:
        if self.network is None:
            raise Inapplicable("needs gradients, which only a torch module has")
        scores: torch.Tensor = self.network(rows)
        if self.output == self.returns:
            return scores if self.scale == 1 else scores * self.scale
        # In float32 a confident class has probability exactly 1, and a gradient of noise.
        return (scores if scores.is_mps else scores.double()).softmax(dim=1)

    def tokens(self, x: Inputs) -> Sequence[tuple[int, int]]:
        return self.tokenized.spans(x) if self.tokenized else []

    def embedded(self, x: Inputs, baseline: str) -> "tuple[Model, Layout, Embedded]":
        if self.tokenized is None:
            raise Inapplicable("needs embeddings, which only a net with its tokenizer has")
        with self.meter.paused():
            found = self.tokenized.embedded(x, baseline, self.returns)
        _, tokens, width = found.vectors.shape
        form = SeriesForm(axes="NTC", parts="windows", windows=tokens, as_segments=True)
        layout = Layout("series", (width, tokens), baseline="mean", series=form)
        net = network.AsGiven(found.network, lambda rows: rows.mT if rows.ndim > 2 else rows)
        model = replace(
            self,
            modality=modality_of(layout),
            native=found.network,
            network=net,
            tokenized=None,
            call=partial(network.forward, net, torch.float32, self.device),
            batch_size=min(self.batch_size, max(1, TOKENS_AT_ONCE // 2 // tokens)),
        )
        return model, layout, found

    @contextmanager
    def in_use(self) -> Iterator[None]:
        reuse_freed_blocks()
        with ExitStack() as undo:
            if self.module is not None:
                undo.enter_context(network.held(self.module, self.device))
                undo.enter_context(self.meter.watching(self.module))
            yield
