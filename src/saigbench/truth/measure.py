"""Truth of either kind for a batch."""

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.model import Predictor
from saigbench.core.task import Batch
from saigbench.core.truth import Kind, Spread, Truth
from saigbench.truth import shapley
from saigbench.truth.game import Game
from saigbench.truth.removal import removal_draws


def mean_and_error(draws: Floats) -> tuple[Floats, Floats]:
    spread = draws.std(axis=0, ddof=1) if len(draws) > 1 else np.zeros_like(draws[0])
    return draws.mean(axis=0), spread / np.sqrt(len(draws))


def shapley_values(game: Game) -> tuple[Floats, Floats]:
    if game.players > shapley.EXACT_UP_TO:
        return shapley.sampled(game)
    values = shapley.exact(game)
    return values, np.zeros_like(values)


def measure(model: Predictor, batch: Batch, kind: Kind, spread: Spread = "copy") -> Truth:
    with model.in_use():
        game = Game(model, batch)
        removal = kind == "removal"
        values, errors = mean_and_error(removal_draws(game)) if removal else shapley_values(game)
    shape = batch.inputs.shape[1:]
    return Truth(game.targets, values, game.whole, errors, model.output, batch.masks, shape, spread)
