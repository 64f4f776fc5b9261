"""A bird in words: a sentence for each part, in a shuffled order, among sentences of filler."""

import re
from typing import Literal

import numpy as np

from saigbench.core.arrays import Bools, Inputs
from saigbench.core.layout import Layout
from saigbench.core.seeds import uniform_rows
from saigbench.core.task import Batch, Split, Training
from saigbench.modalities.text import Text, cells_of, packed
from saigbench.tasks.secret import CLASSES, VARIANTS, RuleSeed, SecretRule, SecretTask

_NOUNS = {
    "beak": ("beak", "bill"),
    "eye": ("eye", "iris"),
    "foot": ("foot", "claw"),
    "tail": ("tail", "rump"),
    "wing": ("wing", "pinion"),
}
_ADJECTIVES = (
    ("red", "crimson", "scarlet"),
    ("blue", "navy", "cobalt"),
    ("green", "jade", "lime"),
    ("yellow", "golden", "lemon"),
    ("black", "dark", "sooty"),
)
"""Each variant's. All parts share them, and so does the filler, so a word means nothing alone."""
_CLAUSES = (
    "Its {noun} is {adjective}.",
    "The {noun} looks {adjective}.",
    "It has a {adjective} {noun}.",
    "Note the {adjective} {noun}.",
)
_FILLER = (
    "It sits on a {adjective} roof.",
    "The sky is {adjective}.",
    "A {adjective} kite drifts by.",
    "We saw it at dawn.",
    "It sang twice.",
)
_FILLERS, _LONGEST = 2, 44
_ALL = [
    *(
        clause.format(noun=noun, adjective=adjective)
        for nouns in _NOUNS.values()
        for adjectives in _ADJECTIVES
        for adjective in adjectives
        for noun in nouns
        for clause in _CLAUSES
    ),
    *(each.format(adjective=adjective) for each in _FILLER for adjective in np.ravel(_ADJECTIVES)),
]
"""By part, variant and wording. The filler comes last."""
_WORDINGS = 3 * 2 * len(_CLAUSES)
_FIRST_FILLER = len(_NOUNS) * VARIANTS * _WORDINGS
# A full stop is a cell too, so that it can go with its sentence.
_CELLS = packed(
    [
        cells_of((text,), [[found.span() for found in re.finditer(r"\w+|\.", text)]])
        for text in (*_ALL, *(f" {each}" for each in _ALL))
    ]
)


class BirdText(SecretTask):
    layout = Layout("text", (_LONGEST,), baseline="delete")
    components, classes = tuple(_NOUNS), CLASSES
    training = Training(graded=True)
    secret: SecretRule

    def __init__(self, *, rule: Literal["secret"] = "secret", rule_seed: RuleSeed = 0) -> None:
        self.secret = SecretRule(rule_seed)

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        parts, modality = len(_NOUNS), Text(self.layout)
        uniforms = uniform_rows(start, count, 3 * parts + 2 * _FILLERS, "bird-text", split, seed)
        variant, wording, filler, turn = np.split(uniforms, [parts, 2 * parts, 2 * parts + 2], 1)
        variants = (variant * VARIANTS).astype(np.int64)
        about = (np.arange(parts) * VARIANTS + variants) * _WORDINGS + wording * _WORDINGS
        others = _FIRST_FILLER + filler * (len(_ALL) - _FIRST_FILLER)
        order = turn.argsort(axis=1)
        sentences = np.take_along_axis(np.hstack([about, others]).astype(int), order, axis=1)
        sentences[:, 1:] += len(_ALL)  # These have a space before them.
        cells = _CELLS[sentences].reshape(count, -1)
        padding_last = (cells["piece"] == "").argsort(axis=1, kind="stable")[:, :_LONGEST]
        inputs = np.take_along_axis(cells, padding_last, axis=1)
        owners = np.take_along_axis(order, padding_last // _CELLS.shape[1], axis=1)
        masks = (owners[:, None] == np.arange(parts)[:, None]) & (inputs["piece"] != "")[:, None]

        def render(keep: Bools, draw: int) -> Inputs:
            return modality.hide(inputs, (masks & ~keep[:, :, None]).any(axis=1), inputs)

        return Batch(
            inputs,
            self.secret.labels(variants),
            masks,
            render,
            posterior=lambda keep: self.secret.posterior(variants, keep),
        )
