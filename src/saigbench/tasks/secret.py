"""The secret rule: random effects of each part on each class, different for every model.

Where all models learn one rule, an answer can score well by knowing the task. Here it has to know
the model.
"""

import copy
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from scipy.special import softmax

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.seeds import generator
from saigbench.core.task import Task

RuleSeed = Annotated[int, Field(ge=0, lt=2**63)]
VARIANTS, CLASSES = 5, ("0", "1", "2")
_READ, _PAIRS = 5, 2
_PAIR_SCALE, _LOGIT_SCALE = 0.5, 0.8


def _standardised(table: Floats) -> Floats:
    """Centred along every axis, with a standard deviation of 1."""
    for axis in range(table.ndim):
        table = table - table.mean(axis=axis, keepdims=True)
    return np.asarray(table / table.std())


class SecretRule:
    """Reads five of an input's parts, each of which shows one of five variants."""

    def __init__(self, seed: int, parts: int = _READ) -> None:
        self.seed, self.parts = seed, parts
        rng = generator("secret rule", seed)

        def drawn(*shape: int) -> Floats:
            return _standardised(rng.standard_normal(shape))

        read = rng.permutation(parts)[:_READ].tolist()
        self.effects = np.zeros((parts, VARIANTS, len(CLASSES)))
        """Of each part alone, by its variant and the class. A part that is not read has 0."""
        self.effects[read] = [drawn(VARIANTS, len(CLASSES)) for _ in read]
        self.products: dict[tuple[int, int], Floats] = {}
        """Of two parts together, by the variant of each and the class."""
        for pair in range(_PAIRS):
            factors = drawn(VARIANTS), drawn(VARIANTS), drawn(len(CLASSES))
            product = _PAIR_SCALE * np.einsum("a,b,c->abc", *factors)
            self.products[read[2 * pair], read[2 * pair + 1]] = product

    def logits(self, variants: Ints, keep: Bools) -> Floats:
        """The sum over the parts that are kept. Both arrays are (N, parts). -> (N, classes)."""
        alone = self.effects[np.arange(self.parts), variants]
        total = alone.sum(axis=1, where=keep[:, :, None])
        for (first, second), product in self.products.items():
            both = keep[:, first] & keep[:, second]
            total[both] += product[variants[both, first], variants[both, second]]
        return np.asarray(_LOGIT_SCALE * total)

    def posterior(self, variants: Ints, keep: Bools) -> Floats:
        return np.asarray(softmax(self.logits(variants, keep), axis=1))

    def labels(self, variants: Ints) -> Ints:
        return np.asarray(self.logits(variants, np.ones(variants.shape, bool)).argmax(axis=1))


class SecretTask(Task):
    """A task that can have a secret rule. It takes the option `rule_seed`."""

    secret: SecretRule | None = None

    def for_model(self, number: int) -> Self:
        if self.secret is None or number == 0:
            return self
        task, seed = copy.copy(self), self.secret.seed + number
        task.secret = SecretRule(seed, self.secret.parts)
        task.options = {**self.options, "rule_seed": seed}
        return task
