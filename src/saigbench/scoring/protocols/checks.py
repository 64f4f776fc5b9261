"""The protocols that score an explainer. An unusable explanation scores 0."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.scenery import Scenery
from saigbench.metrics.parts import spearman
from saigbench.record import Row
from saigbench.scoring.protocols.responses import (
    BITS,
    PARTS,
    WHOLE,
    Responses,
    shared_parts,
    sufficient_sets,
)

THRESHOLDS = np.linspace(0.01, 0.5, 80)
NAMES = (
    "data_check",
    "preservation",
    "deletion",
    "distractibility",
    "single_deletion",
    "target_sensitivity",
)


@dataclass(frozen=True)
class Importances:
    values: Floats
    """The five parts, then the background objects."""
    total: float
    usable: bool

    @classmethod
    def of(cls, attribution: Floats, scenery: Scenery) -> "Importances":
        usable = bool(np.isfinite(attribution).all() and attribution.any())
        signed = attribution.astype(np.float64) if usable else np.zeros(attribution.shape)

        def inside(mask: Bools) -> float:
            # Masks grow by two features along each axis but the channels'. Columns do not.
            grown = maximum_filter(mask, (1, *[5] * (mask.ndim - 1)), mode="constant")
            return float((signed * grown).sum())

        groups = [*scenery.parts, *([mask] for mask in scenery.objects)]
        return cls(np.array([sum(map(inside, each)) for each in groups]), signed.sum(), usable)

    def important(self) -> Bools:
        """(thresholds, parts and objects)."""
        return np.asarray(self.values > THRESHOLDS[:, None] * self.total)


def targets_needed(responses: Responses) -> list[tuple[int, int]]:
    """Every (input, target) whose explanation some protocol uses, once each."""
    wanted = np.column_stack([responses.labels, responses.predicted, responses.rivals])
    return [(i, int(each)) for i, row in enumerate(wanted) for each in np.unique(row[row >= 0])]


def _of_image(
    responses: Responses, index: int, table: Ints, explained: Callable[[int], Importances]
) -> Iterator[tuple[str, ArrayLike]]:
    label, predicted = responses.labels[index], responses.predicted[index]
    true, own = explained(label), explained(predicted)
    answers = responses.scores[index].argmax(axis=1)
    chosen = own.important()[:, :PARTS] @ BITS
    yield "preservation", own.usable & (answers[chosen] == predicted)
    yield "deletion", own.usable & (answers[WHOLE - chosen] != predicted)
    if label == predicted and (sets := sufficient_sets(table, label)):
        covered = [np.bitwise_count(chosen & parts) / parts.bit_count() for parts in sets]
        yield "data_check", own.usable * np.max(covered, axis=0)
    irrelevant = responses.irrelevant()[index, : len(true.values)]
    if irrelevant.any():
        yield "distractibility", true.usable * (1 - true.important()[:, irrelevant].mean(axis=1))
    correlation = spearman(true.values[None, :PARTS], responses.drops[[index]])[0]
    yield "single_deletion", true.usable * (0.5 + 0.5 * correlation)
    if responses.rivals[index, 0] >= 0:
        a, b = (explained(rival) for rival in responses.rivals[index])
        first, second = shared_parts(table, label)[responses.rivals[index], None] & BITS > 0
        lead = (a.values - b.values)[:PARTS]
        higher = [lead[first].sum() > 0, lead[second].sum() < 0]
        yield "target_sensitivity", (a.usable and b.usable) * np.mean(higher)


def per_image(
    responses: Responses, table: Ints, importances: Mapping[tuple[int, int], Importances]
) -> Floats:
    """(protocols, N, thresholds). NaN where a protocol leaves an image out."""
    scores = np.full((len(NAMES), len(responses.labels), len(THRESHOLDS)), np.nan)
    for index in range(len(responses.labels)):
        of_input = {target: each for (i, target), each in importances.items() if i == index}
        for name, value in _of_image(responses, index, table, of_input.__getitem__):
            scores[NAMES.index(name), index] = value
    return scores


def curves(scores: Floats) -> tuple[Floats, Ints]:
    """The mean over images at each threshold, and how many images. (P, N, T) -> (P, T), (P,)."""
    counts = np.isfinite(scores[:, :, 0]).sum(axis=1)
    return np.nansum(scores, axis=1) / np.where(counts, counts, np.nan)[:, None], counts


def of_explainer(scores: Floats) -> list[Row]:
    """The scores at the threshold that suits the explainer best; the lowest wins a tie."""
    means, counts = curves(scores)
    known = np.nan_to_num(means)
    best = int(np.round(known[:3].mean(axis=0) + known[3], 12).argmax())
    return [
        {"protocol": name, "value": means[row, best], "n": counts[row]}
        | {"threshold": THRESHOLDS[best] if row < 4 else np.nan}
        for row, name in enumerate(NAMES)
    ]


def of_model(chunks: Sequence[Responses]) -> list[Row]:
    right = np.concatenate([each.predicted == each.labels for each in chunks])
    objects = np.concatenate(
        [each.irrelevant()[:, PARTS:][np.isfinite(each.without_object)] for each in chunks]
    )
    return [
        {"protocol": name, "value": hits.mean() if len(hits) else np.nan, "n": len(hits)}
        for name, hits in (("accuracy", right), ("background_independence", objects))
    ]
