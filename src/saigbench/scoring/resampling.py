"""How far a mean score could be from the one that the whole background would give.

The background rows are drawn again from among themselves, and the answers are scored against each
ground truth that results. Noise in the ground truth makes right answers look wrong far more often
than the reverse, so the two sides of an interval are widened by different rules.
"""

from dataclasses import dataclass

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.problem import Problem
from saigbench.core.seeds import generator
from saigbench.core.truth import KINDS, Kind, Sign
from saigbench.metrics.metric import Metric
from saigbench.scoring.score import Answer, score_pooled

_RESAMPLES = 64


@dataclass(frozen=True)
class Resampled:
    problem: Problem
    truths: Floats
    """(1 + resamples, n, K), of the first n inputs. The first is the one that was measured."""

    @classmethod
    def of(cls, problem: Problem, kind: Kind, whole_background: int) -> "Resampled":
        by_draw = problem.by_draw[KINDS.index(kind)]
        draws, truth = len(by_draw), problem.truth(kind)[: by_draw.shape[1]]
        counts = generator("resamples").multinomial(draws, np.full(draws, 1 / draws), _RESAMPLES)
        moves = np.tensordot(counts / draws - 1 / draws, by_draw, 1)
        # The more of the background was drawn, the less another draw could differ.
        moves *= np.sqrt(1 - draws / whole_background)
        return cls(problem, np.concatenate([truth[None], truth + moves]))

    def changes(self, answer: Answer, metric: Metric, sign: Sign) -> Floats:
        """In each scored input's score, under each resample. -> (resamples, inputs)."""
        copies, count, parts = self.truths.shape
        rows = np.tile(np.arange(count), copies)
        pooled = [each[rows] for each in answer.pooled(metric)]
        truths = np.nan_to_num(self.truths).reshape(-1, parts)
        given = truths, self.problem.visible[rows], self.problem.layout, sign
        scores = score_pooled(metric, pooled, *given).reshape(copies, count)
        changes = np.nan_to_num(scores[1:] - scores[0]) * answer.usable[:count]
        return np.asarray(changes[:, np.isfinite(scores[0])])


def margins(changes: Floats) -> Floats:
    """Down: the lower 95% limit of the mean's change. Up: each input's largest gain, averaged."""
    means = changes.mean(axis=1)
    down = max(0, 1.96 * means.std() - means.mean())
    return np.array([down, changes.max(axis=0, initial=0).mean()])
