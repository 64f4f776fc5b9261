"""The model's output as a function of which components are kept."""

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.core.errors import InputError
from saigbench.core.model import Predictor
from saigbench.core.task import Batch


class Game:
    def __init__(self, model: Predictor, batch: Batch) -> None:
        self._model, self._batch = model, batch
        self.players, self.draws = batch.masks.shape[1], batch.draws
        scores = self._finite(batch.inputs.copy())
        # Rounding must not choose between classes that tie, or batch size would.
        top = scores.max(axis=1, keepdims=True)
        self.targets = (scores >= top - 1e-6 * np.abs(top)).argmax(axis=1)
        self.whole = scores[np.arange(len(batch)), self.targets]

    def _finite(self, inputs: Floats) -> Floats:
        scores = self._model(inputs)
        if not np.isfinite(scores).all():
            raise InputError(
                "The model returned NaN or infinity, so there is no truth to score against. "
                "It must give finite scores for every scene, with and without components."
            )
        return scores

    def __call__(self, keep: Bools, draw: int = 0) -> Floats:
        """The target's output. (K,) or (N, K) -> (N,)."""
        scores = self._finite(self._batch.render(keep, draw))
        return np.asarray(scores[np.arange(len(scores)), self.targets])
