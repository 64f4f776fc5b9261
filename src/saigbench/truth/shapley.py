"""Shapley ground truth: each part's mean contribution over all orders of adding parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, tee
from math import comb

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.seeds import uniform_rows
from saigbench.truth.game import Game

EXACT_UP_TO = 12
ORDER_PAIRS = 64


@dataclass(frozen=True)
class Effort:
    """How Shapley values are computed, and for how many of the inputs."""

    pairs: int
    """Of orders, or 0 for all coalitions."""
    share: float = 1

    @classmethod
    def usual(cls, players: int, draws: int) -> "Effort":
        return cls(0 if players <= EXACT_UP_TO else max(ORDER_PAIRS, 2 * draws))

    @classmethod
    def within(cls, allowed: float, players: int, draws: int) -> "Effort":
        """For so many evaluations per input. Fewer inputs only widen an interval, while fewer
        orders would lower every score."""
        usual, sampling = cls.usual(players, draws), cls(max(ORDER_PAIRS, 2 * draws))
        if usual.evaluations(players, draws) <= allowed:
            return usual
        cheaper = min(usual, sampling, key=lambda each: each.evaluations(players, draws))
        return cls(cheaper.pairs, min(1, allowed / cheaper.evaluations(players, draws)))

    def evaluations(self, players: int, draws: int) -> int:
        """Per input, beyond those of the single removals."""
        if self.pairs:
            return 2 * whole_rounds(self.pairs, draws) * (players - 2) + draws
        return int(2**players - players - 1) * draws

    def covers(self, samples: Ints) -> Bools:
        """Evenly spaced, since the inputs may be sorted."""
        return np.asarray(np.floor((samples + 1) * self.share) > np.floor(samples * self.share))

    def by_draw(self, game: Game, seed: int, start: int) -> tuple[Floats, Floats]:
        """The values under each draw, (draws, N, K), and the standard errors of their mean."""
        if self.pairs:
            return _sampled(game, self.pairs, seed, start)
        return (values := _exact(game)), np.zeros_like(values[0])

    def values(self, game: Game, seed: int = 0, start: int = 0) -> tuple[Floats, Floats]:
        """With their standard errors, each (N, K)."""
        values, errors = self.by_draw(game, seed, start)
        return values.mean(axis=0), errors


def _exact(game: Game) -> Floats:
    """Over all 2^K renders, for every draw."""
    count = game.players
    # The Shapley weight of a part's joining a coalition of each size.
    joined = [1 / (count * comb(count - 1, size)) for size in range(count)] + [0.0]
    coalitions = (np.arange(2**count)[:, None] >> np.arange(count)) & 1 == 1
    answers = game((keep, draw) for keep in coalitions for draw in range(game.draws))
    values = np.zeros((game.draws, len(game.whole), count))
    for keep in coalitions:
        worth, size = np.array(list(islice(answers, game.draws))), keep.sum()
        values += (worth - game.whole)[..., None] * np.where(keep, joined[size - 1], -joined[size])
    return values


def whole_rounds(pairs: int, draws: int) -> int:
    """The pairs of orders take the draws in turn, so that values sum to f(all) - f(none)."""
    return -(-pairs // draws) * draws


def _sampled(game: Game, pairs: int, seed: int, start: int) -> tuple[Floats, Floats]:
    """Over random orders, each with its reverse.

    Each input, numbered from `start`, has its own orders, so that errors average out over inputs.
    """
    count, players, pairs = len(game.whole), game.players, whole_rounds(pairs, game.draws)
    drops, estimates = game.drops(), np.zeros((pairs, count, players))
    empty = list(game((np.zeros(players, bool), draw) for draw in range(game.draws)))

    def orders() -> Iterator[tuple[int, Ints]]:
        for pair in range(pairs):
            uniforms = uniform_rows(start, game.rows[-1] + 1, players, "orders", seed, pair)
            turns = uniforms[game.rows].argsort(axis=1)
            yield from ((pair, turns), (pair, players - 1 - turns))

    # Part j leaves at step turn[:, j]. The first and last steps are known already.
    (asked, read), steps = tee(orders()), range(1, players - 1)
    answers = game((turn > step, pair % game.draws) for pair, turn in asked for step in steps)
    for pair, turn in read:
        first = game.whole - drops[draw := pair % game.draws][turn == 0]
        left = [game.whole, first, *islice(answers, len(steps)), empty[draw]]
        estimates[pair] -= np.take_along_axis(np.diff(left, axis=0).T, turn, axis=1) / 2
    # Every draw counts equally, so only the spread within a draw is error, where it can be seen.
    rounds = estimates.reshape(-1, game.draws if pairs > game.draws else 1, count, players)
    errors = np.sqrt(rounds.var(axis=0, ddof=1).mean(axis=0) / pairs)
    return estimates.reshape(-1, game.draws, count, players).mean(axis=0), errors
