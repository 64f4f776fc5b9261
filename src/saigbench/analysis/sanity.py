"""Sanity checks: how much of a score is left when the explainer is given the wrong thing.

A rerun is scored against the same ground truth as the first run. What survives owes nothing to
the weights, or to the class.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.ranking import Ranking
from saigbench.record import Row
from saigbench.scoring.sanity import CHECKS, PREFIX


def _survival(first: Ranking, again: Ranking, name: str) -> Row:
    """On the inputs that both runs answered. The share is of the lead over random noise."""
    rerun = again.scores[name]
    scores = np.where(np.isfinite(rerun), first.scores[name], np.nan)
    paired = replace(first, scores={**first.scores, name: scores})
    before, after, chance = paired.means[name], again.means[name], first.means["random"]
    # The share is left empty where the lead itself could be chance.
    leads = any(each.is_above(name, ["random"]) for each in (paired, paired.on_each_model))
    share = (after - chance) / (before - chance) if leads else np.nan
    unchanged = np.allclose(scores, rerun, atol=1e-6, equal_nan=True)
    return {"score": before, "rerun": after, "survives": 1.0 if unchanged else share}


def rows(board: Board) -> Iterator[Row]:
    for check in CHECKS if board.manifest.settings.get("sanity") else ():
        for metric, again in board.variants.get(PREFIX + check, {}).items():
            first = board.rankings[metric]
            for name in board.names:
                if name in again.means and name in first.means:
                    where = {"explainer": name, "check": check, "metric": metric}
                    yield where | _survival(first, again, name)
