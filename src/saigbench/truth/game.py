"""The explained number as a function of which parts are kept. Every ground truth calls it."""

import copy
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.model import Predictor, Target
from saigbench.core.task import Batch

Ask = tuple[Bools, int]
"""Which parts to keep, (K,) or (N, K), and the draw that fills in the others."""
_VALUES_AT_ONCE = 2**22


def _finite(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise InputError(
            "The model returned NaN or infinity, so there is no truth to score against. "
            "It must give finite scores for every input, with and without its parts."
        )
    return scores


class Game:
    def __init__(self, model: Predictor, batch: Batch, columns: Ints | None = None) -> None:
        """`columns` says which output is explained for each input. By default, its class."""
        self._batch, self.players, self.draws = batch, batch.masks.shape[1], batch.draws
        self.rows = np.arange(len(batch))
        scores = _finite(model(batch.inputs.copy()))
        self.target = Target(
            model, model.predicted(batch.inputs, scores) if columns is None else columns
        )
        self.whole = self.target.read(scores)
        everything = np.ones(self.players, bool).tobytes()
        self._known = {(everything, draw): self.whole for draw in range(self.draws)}

    def of_some(self, rows: Ints, batch: Batch | None = None) -> "Game":
        """The same game on some of its inputs, with all that is known of them. It renders all
        the inputs to take these, unless there is a `batch` of just these."""
        whole, game = self._batch, copy.copy(self)

        def render(keep: Bools, draw: int) -> Floats:
            every = np.ones(whole.masks.shape[:2], bool)
            every[rows] = keep
            return whole.renderer(every, draw)[rows]

        if batch is None and whole.of_some:
            batch = whole.of_some(rows)
        own = whole.inputs[rows], whole.labels[rows], whole.masks[rows]
        game._batch, game.rows = batch or Batch(*own, render, draws=whole.draws), rows
        game.target, game.whole = self.target[rows], self.whole[rows]
        game._known = {key: values[rows] for key, values in self._known.items()}
        return game

    def __call__(self, asks: Iterable[Ask]) -> Iterator[Floats]:
        """The (N,) answer to each. Small renders are joined, so that the model gets full calls."""
        inputs, waiting = self._batch.inputs, iter(asks)
        at_once = min(self.target.model.batch_size // len(inputs), _VALUES_AT_ONCE // inputs.size)
        while group := list(islice(waiting, max(1, at_once))):
            keys = [(keep.tobytes(), draw) for keep, draw in group]
            new = {key: ask for key, ask in zip(keys, group, strict=True) if key not in self._known}
            renders = [self._batch.render(*ask) for ask in new.values()]
            found: dict[tuple[bytes, int], Floats] = {}
            if renders:
                rows = np.concatenate(renders) if len(renders) > 1 else renders[0]
                found = dict(
                    zip(new, _finite(self.target(rows)).reshape(len(new), -1), strict=True)
                )
            # Only single removals and the empty input are asked for twice, so only they are kept.
            for key, (keep, _) in new.items():
                if keep.ndim == 1 and keep.sum() in (0, self.players - 1):
                    self._known[key] = found[key]
            yield from (found[key] if key in found else self._known[key] for key in keys)

    def drops(self) -> Floats:
        """Removal truth, g_j = f(x) - f(x without j), for each draw. -> (draws, N, K)."""
        without = ~np.eye(self.players, dtype=bool)
        asks = ((keep, draw) for draw in range(self.draws) for keep in without)
        left = np.array(list(self(asks))).reshape(-1, self.players, len(self.whole))
        return np.asarray((self.whole - left).transpose(0, 2, 1))
