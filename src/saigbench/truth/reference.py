"""The reference sample, from which the class averages are made."""

from dataclasses import dataclass, replace

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints, spans
from saigbench.core.model import Predictor
from saigbench.core.seeds import small_seed
from saigbench.core.task import Task
from saigbench.core.truth import Kind, paint
from saigbench.truth import shapley
from saigbench.truth.game import Game

_PER_CLASS, _FEWEST, _MOST = 12, 200, 2000
_FEWEST_PER_MAP, _FOR_MAPS = 5, 1200
"""A mean map needs far more inputs to converge than a mean per part."""
_WORK = 2_500_000_000
_DRAWS, _PAIRS = 4, 2
"""Only means over many inputs are used, so each input's own truth may be rough."""


@dataclass(frozen=True, eq=False)
class Reference:
    """The truth of inputs that are not scored, by the column that is explained."""

    sums: Floats
    """(columns, K)."""
    counts: Floats
    """(columns,)."""
    maps: Floats
    """The mean truth map of each column that has a count, flat. It is empty where parts
    never move, since `sums` then gives the map, and where there are too few inputs to make it."""

    def mapped(self, targets: Ints, masks: Bools) -> Floats:
        """The target's mean map, averaged over each input's own parts. -> (N, K)."""
        flat = masks.reshape(*masks.shape[:2], -1)
        maps = self.maps[(np.cumsum(self.counts > 0) - 1)[targets]]
        means = np.einsum("nd,nkd->nk", maps, flat) / np.maximum(flat.sum(axis=2), 1)
        return np.where(self.counts[targets, None] > 0, means, np.nan)


def reference(
    model: Predictor,
    task: Task,
    seed: int,
    scored: int,
    kind: Kind,
    chunk: int,
    column: int | None = None,
) -> Reference:
    """From test inputs other than the first `scored`. For a large model, fewer are drawn."""
    players, held = len(task.components), task.available("test")
    start, seed = (0, small_seed("reference", seed)) if held is None else (scored, seed)
    some = task.draw(0, min(8, held or 8), seed, "test")
    draws, moving = min(some.draws, _DRAWS), bool((some.masks != some.masks[0]).any())
    rounds = draws if kind == "removal" else 2 * shapley.whole_rounds(_PAIRS, draws)
    wanted = min(max(_PER_CLASS * model.columns, _FOR_MAPS if moving else _FEWEST), _MOST)
    count = min(wanted, _WORK // (rounds * players * model.work), (held or _MOST) - start)
    sums, counts = np.zeros((model.columns, players)), np.zeros(model.columns)
    maps: dict[int, Floats] = {}
    with model.in_use():
        for span in spans(count, chunk):
            batch = task.draw(start + span.start, span.stop - span.start, seed, "test")
            columns = None if column is None else np.full(len(batch), column)
            game = Game(model, replace(batch, draws=draws), columns)
            if kind == "removal" or players < 2:
                truth = game.drops().mean(axis=0)
            else:
                truth = shapley.Effort(_PAIRS).values(game, seed, span.start)[0]
            np.add.at(sums, game.target.columns, truth)
            np.add.at(counts, game.target.columns, 1)
            painted = paint(truth, batch.masks, "copy").reshape(len(batch), -1)
            for each in np.unique(game.target.columns):
                maps[each] = maps.get(each, 0) + painted[game.target.columns == each].sum(0)
    wanted_maps = sorted(maps) if moving and count >= _FEWEST_PER_MAP * len(maps) else []
    return Reference(sums, counts, np.array([maps[each] / counts[each] for each in wanted_maps]))
