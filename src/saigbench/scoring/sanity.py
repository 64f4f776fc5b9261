"""The sanity checks: an explainer runs again with random weights, and for a wrong class."""

import numpy as np

from saigbench.core.arrays import Ints
from saigbench.core.problem import Question
from saigbench.core.seeds import generator

WEIGHTS, CLASS = CHECKS = "random weights", "wrong class"
PREFIX = "sanity="
"""Of the reruns' names in the table of variants."""


def wrong_targets(question: Question, columns: int, seed: int) -> Ints:
    """For each input, any other column, evenly."""
    steps = [generator(CLASS, seed, sample).integers(1, columns) for sample in question.samples]
    return np.asarray((question.targets + steps) % columns)
