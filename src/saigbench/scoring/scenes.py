"""A chunk of scenes with their truth: all that scoring needs, with no task and no model."""

from dataclasses import dataclass, replace

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.model import Predictor
from saigbench.core.task import Batch
from saigbench.core.truth import Kind, Sign, Spread, has_signal
from saigbench.metrics.metric import Metric
from saigbench.truth import shapley
from saigbench.truth.game import Game
from saigbench.truth.measure import shapley_values
from saigbench.truth.removal import removal_draws

_AUDIT_RENDERS, _AUDIT_COMPONENTS, _AUDIT_PAIRS = 1024, 64, 16


@dataclass(frozen=True)
class Conventions:
    kind: Kind = "removal"
    sign: Sign = "abs"
    spread: Spread = "copy"

    def variants(self) -> dict[str, "Conventions"]:
        """Each convention switched in turn, named as the option that would do it."""
        kind: Kind = "shapley" if self.kind == "removal" else "removal"
        sign: Sign = "positive" if self.sign == "abs" else "abs"
        spread: Spread = "divide" if self.spread == "copy" else "copy"
        return {
            f"kind={kind}": replace(self, kind=kind),
            f"sign={sign}": replace(self, sign=sign),
            f"spread={spread}": replace(self, spread=spread),
        }

    def changes(self, other: "Conventions", metric: Metric) -> bool:
        """Whether a metric is scored again under this variant. Transport costs too much."""
        by_sign = self.sign != other.sign and not metric.signed
        by_spread = self.spread != other.spread and metric.form == "map"
        return not metric.spatial and (self.kind != other.kind or by_sign or by_spread)


@dataclass(frozen=True)
class Scenes:
    samples: Ints
    """(N,): each scene's number in its run."""
    inputs: Floats
    labels: Ints
    masks: Bools
    """(N, K, *grid). The grid is the input's shape, with one channel if all share a mask."""
    measured: Bools
    """(N, *grid): the features that map metrics look at."""
    targets: Ints
    outputs: Floats
    removal: Floats
    """(N, K)."""
    shapley: Floats
    """(N, K). NaN where there are too many components to compute it unasked."""
    shapley_errors: Floats
    halves: Floats
    """(2, N, K): removal truth from each half of the draws."""
    zero_filled: Bools
    """(N,): whether every removal just writes zeros into its mask."""

    def truth(self, kind: Kind) -> Floats:
        return self.removal if kind == "removal" else self.shapley

    def visible(self) -> Bools:
        """(N, K): which components have a mask."""
        return np.asarray(self.masks.reshape(*self.masks.shape[:2], -1).any(axis=2))

    def defined(self, kind: Kind) -> Bools:
        return has_signal(np.where(self.visible(), self.truth(kind), 0), self.outputs)


def _shapley(game: Game, asked: bool) -> tuple[Floats, Floats]:
    """Unless it is the truth that was asked for, it serves the audit and gets a smaller budget."""
    if asked or 2**game.players * game.draws <= _AUDIT_RENDERS:
        return shapley_values(game)
    if game.players <= _AUDIT_COMPONENTS:
        return shapley.sampled(game, _AUDIT_PAIRS)
    unknown = np.full((len(game.whole), game.players), np.nan)
    return unknown, unknown


def _zero_filled(batch: Batch) -> Bools:
    filled = np.ones(len(batch), bool)
    for index, keep in enumerate(~np.eye(batch.masks.shape[1], dtype=bool)):
        same = batch.render(keep) == np.where(batch.masks[:, index], 0, batch.inputs)
        filled &= same.reshape(len(batch), -1).all(axis=1)
        if not filled.any():
            break
    return filled


def measure(model: Predictor, batch: Batch, start: int, kind: Kind) -> Scenes:
    with model.in_use():
        game = Game(model, batch)
        draws = removal_draws(game)
        values, errors = _shapley(game, kind == "shapley")
    halves = [draws[: max(1, len(draws) // 2)], draws[len(draws) // 2 :]]
    return Scenes(
        samples=start + np.arange(len(batch)),
        inputs=batch.inputs,
        labels=batch.labels,
        masks=batch.masks,
        measured=np.ones_like(batch.masks[:, 0]) if batch.measured is None else batch.measured,
        targets=game.targets,
        outputs=game.whole,
        removal=draws.mean(axis=0),
        shapley=values,
        shapley_errors=errors,
        halves=np.stack([half.mean(axis=0) for half in halves]),
        zero_filled=_zero_filled(batch),
    )
