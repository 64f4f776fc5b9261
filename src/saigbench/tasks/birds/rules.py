"""Label rules: which variants make which class, and what is known once parts are gone."""

from itertools import combinations, product
from typing import Literal

import numpy as np

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.seeds import digest
from saigbench.tasks.birds.anatomy import ANATOMY, PARTS

Rule = Literal["classes", "pair", "roaming", "secret", "shortcut"]


def breeds(rule: Rule) -> tuple[Ints, Ints]:
    """The equally likely sorts of bird: what each part shows, and the class. -> (B, 5), (B,)."""
    if rule != "roaming":
        table = class_parts(rule)
        return table, np.arange(len(table))
    table = class_parts("pair")
    seconds = (table == 2).sum(axis=1)
    # One second variant comes about in two ways. The others count twice, so that classes are even.
    copies = np.where(seconds == 1, 1, 2)
    return table.repeat(copies, axis=0), seconds.repeat(copies)


def roaming_variants(shown: Ints, uniforms: Floats) -> Ints:
    """Informative parts take variant 0 or 1, and neutral ones 2 to 4. Both arrays are (N, 5).

    Three parts in five are neutral, so every variant is as common as every other. A single neutral
    variant would shape the mean input, and give away the informative ones without the model.
    """
    return np.where(shown > 0, shown - 1, 2 + (3 * uniforms).astype(np.int64))


def class_parts(rule: Rule) -> Ints:
    """Each class's variant of each part. -> (C, 5)."""
    if rule == "pair":
        # Variant 0 is the neutral one; 1 and 2 are informative.
        rows = np.zeros((40, len(PARTS)), np.int64)
        choices = product(combinations(range(len(PARTS)), 2), product((1, 2), repeat=2))
        for row, (pair, telling) in zip(rows, choices, strict=True):
            row[list(pair)] = telling
        return rows
    every = product(*(range(len(ANATOMY[part].variants)) for part in PARTS))
    # Ordered by a hash, which no release of NumPy can change.
    return np.array(sorted(every, key=digest)[:50], np.int64)


def fitting(table: Ints, labels: Ints, keep: Bools) -> Floats:
    """Even odds over the classes that the kept parts allow. (C, P), (N,), (N, P) -> (N, C)."""
    place = 1 << np.arange(table.shape[1])
    differing = (table[:, None] != table[None]) @ place
    fits = (differing[labels] & (keep @ place)[:, None]) == 0
    even: Floats = fits / fits.sum(axis=1, keepdims=True)
    return even


def with_marker(prior: Floats, shown: Ints, kept: Bools, strength: float) -> Floats:
    """Bayes' rule for a marker that shows the class with probability `strength`, else any class."""
    classes = prior.shape[1]
    likelihood = (1 - strength) / classes + strength * (shown[:, None] == np.arange(classes))
    joint = prior * np.where(kept[:, None], likelihood, 1.0)
    posterior: Floats = joint / joint.sum(axis=1, keepdims=True)
    return posterior
