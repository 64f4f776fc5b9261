"""The disagreement problem: how far explainers agree with each other."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from saigbench.core.arrays import Bools, Floats
from saigbench.core.problem import Problem
from saigbench.core.truth import Sign
from saigbench.metrics.maps import shared_mass
from saigbench.metrics.metric import by_sign_rule, distribution
from saigbench.metrics.ties import ranks
from saigbench.record import Row
from saigbench.scoring.score import Answer, alike_rows


def _unit_ranks(pooled: Floats, visible: Bools) -> Floats:
    """Centred ranks of length 1, whose dot product is Spearman's correlation. NaN if all tie."""
    centred = np.zeros(pooled.shape)
    for rows, columns in alike_rows(visible):
        if columns.any():
            centred[np.ix_(rows, columns)] = (
                ranks(pooled[rows][:, columns]) - columns.sum() / 2 - 0.5
            )
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.where(length, length, np.nan))


def pair_totals(
    answers: Mapping[str, Answer], problem: Problem, sign: Sign, averaged: Mapping[str, Bools]
) -> Iterator[Row]:
    """Per pair and metric, the sum and count of scores where both explainers gave an answer.

    `averaged` says whether effect_rank averages an explainer's even and odd inputs, or sums them.
    """
    shares, ranked = {}, {}
    for name, answer in answers.items():
        maps = by_sign_rule(answer.maps * problem.measured, sign).reshape(len(problem), -1)
        shares[name] = distribution(maps)
        pooled = {"part_rank": by_sign_rule(answer.sums, sign)}
        if name in averaged:
            way = averaged[name][problem.samples % 2, None]
            pooled["effect_rank"] = np.where(way, answer.means, answer.sums)
        ranked[name] = {key: _unit_ranks(each, problem.visible) for key, each in pooled.items()}
    for (first, a), (second, b) in combinations(answers.items(), 2):
        (one, has_one), (other, has_other) = shares[first], shares[second]
        found = {"sim": np.where(has_other, has_one * shared_mass(one, other), np.nan)}
        for metric in filter(ranked[second].__contains__, ranked[first]):
            found[metric] = (ranked[first][metric] * ranked[second][metric]).sum(axis=1)
        for metric, values in found.items():
            counted = a.usable & b.usable & np.isfinite(values)
            pair = {"explainer": first, "other": second, "metric": metric}
            yield pair | {"total": values[counted].sum(), "n": int(counted.sum())}
