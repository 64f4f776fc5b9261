"""The engine knows nothing of inputs but what their Modality tells it."""

import numpy as np
import pytest

import saigbench as sb
from saigbench.core import layout
from saigbench.modalities import MODALITIES
from saigbench.modalities.table import Table

WORTH = {"up": 2.0, "down": -1.0, "far": 5.0, "back": -3.0}


class Moves(Table):
    """Lists of words, of any length."""

    blends = False

    def given(self, inputs, samples=None):
        return [[word for word in row if word] for row in inputs.tolist()]

    def lengths(self, inputs):
        return (inputs != "").sum(axis=1)

    def segments(self, *how):
        return np.arange(self.layout.size)

    def mean(self, batches):
        return np.full(self.layout.shape, "")

    def model_free(self, name, inputs, background):
        return None


class Walks(sb.Task):
    components, classes = ("first", "second", "third", "fourth"), ("behind", "ahead")

    def __init__(self):
        self.layout = sb.Layout("moves", (4,), dtype="U4")

    def draw(self, start, count, seed, split):
        rngs = [np.random.default_rng([seed, start + number]) for number in range(count)]
        words = np.array([rng.permutation(list(WORTH)) for rng in rngs])
        words[np.arange(start, start + count) % 2 == 1, -1] = ""
        masks = np.eye(4, dtype=bool) & (words != "")[:, None]
        return sb.Batch(words, np.ones(count, int), masks, lambda k, draw: np.where(k, words, ""))


def distance(walks):
    return np.array([sum(WORTH.get(word, 0) for word in walk) for walk in walks]) + 9


def test_inputs_of_any_dtype_and_length_are_explained_stored_and_scored(monkeypatch, tmp_path):
    monkeypatch.setitem(layout.AXES, "moves", {"L": "length"})
    monkeypatch.setitem(MODALITIES, "moves", Moves)
    monkeypatch.setattr("saigbench.report.page.page", lambda findings: "")

    def exact(model, inputs, targets):
        return np.array([[WORTH[word] for word in walk] for walk in inputs])

    for _ in range(2):
        result = sb.evaluate(
            Walks(), distance, [exact, "occlusion"], 6, target="value", out=tmp_path
        )
        scores = result.scores.query(
            "metric == 'effect_fit' and explainer in ['exact', 'occlusion']"
        )
        assert scores.value.tolist() == pytest.approx([1] * 12)
