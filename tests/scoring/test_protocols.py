"""Cases worked out by hand. Parts are numbered beak 0, eye 1, feet 2, tail 3, wings 4."""

from collections import Counter

import numpy as np
import pytest
from helpers import small_net

import saigbench as sb
from saigbench.core.scenery import Scenery
from saigbench.scoring.protocols import checks, responses
from saigbench.scoring.protocols.checks import Importances

# Class 1 shares beak and eye with class 0, class 2 shares eye and feet, class 3 feet and tail.
TABLE = np.array([[0, 0, 0, 0, 0], [0, 0, 1, 1, 1], [1, 0, 0, 1, 1], [1, 1, 0, 0, 1]])
KEPT = np.arange(32)[:, None] >> np.arange(5) & 1
SCORES = (KEPT * np.arange(1.0, 6)) @ (TABLE[0] == TABLE).T
"""Each class's output is the weight of the kept parts that it shares with a bird of class 0."""


def scored(true, first, second):
    answered = responses.Responses(
        np.array([0]), SCORES[None], np.array([[15.0, 9.0]]), np.array([[1, 3]])
    )
    given = {0: true, 1: first, 3: second}
    found = {(0, k): Importances(np.array(v, float), sum(v), any(v)) for k, v in given.items()}
    return dict(zip(checks.NAMES, checks.per_image(answered, TABLE, found)[:, 0], strict=True))


def test_sufficient_sets_are_minimal_and_exist_for_the_last_class():
    assert responses.sufficient_sets(TABLE, 0) == [0b00101, 0b01001, 0b01010, 0b10000]
    assert responses.sufficient_sets(TABLE, 3) == [0b00010, 0b01001, 0b11000]


def test_rivals_are_the_first_two_with_disjoint_pairs_that_the_model_uses():
    assert responses.rivals(TABLE, 0, SCORES) == (1, 3)
    assert responses.rivals(TABLE[:3], 0, SCORES) == (-1, -1)
    assert responses.rivals(TABLE, 0, SCORES[:, [0, 3, 2, 1]]) == (-1, -1)


def test_protocols_by_hand():
    # Shares of the whole: beak 0.4, feet 0.3, the harmless object 0.2, the other object 0.1.
    found = scored([4, 0, 3, 0, 0, 2, 1], [5, 5, 9, 0, 0], [1, 1, 2, 2, 0])
    at = np.searchsorted(checks.THRESHOLDS, [0.1, 0.25, 0.35, 0.45])
    assert found["data_check"][at].tolist() == [1, 1, 0.5, 0]
    assert found["distractibility"][at].tolist() == [0, 1, 1, 1]
    assert found["target_sensitivity"][0] == 0.5
    assert found["single_deletion"][0] == pytest.approx(0.5 - 0.5 * 6 / np.sqrt(80))


def test_a_constant_explanation_is_uncorrelated_and_an_empty_one_scores_nothing():
    assert scored([1] * 7, [1] * 5, [1] * 5)["single_deletion"][0] == 0.5
    assert not np.any(list(scored([0] * 7, [0] * 5, [0] * 5).values()))


def test_each_region_is_grown_and_summed_on_its_own():
    left, right = np.zeros((2, 1, 20, 20), bool)
    left[0, 10, 9] = right[0, 10, 10] = True
    found = Importances.of(np.ones((3, 20, 20)), Scenery([[left, right]], [left], None))
    assert found.values.tolist() == [150, 75]


@pytest.mark.parametrize("name", ["colour", "bird-table", "series"])
@pytest.mark.slow
def test_an_explanation_is_computed_once_per_input_and_target(name):
    task, asked = sb.task(name), Counter()

    def counting(model, inputs, targets):
        asked.update(zip(map(bytes, inputs), targets, strict=True))
        return inputs

    found = sb.evaluate(task, small_net(task), [counting], samples=12, protocols=True).protocols
    assert len(asked) > 12
    assert set(asked.values()) == {1}
    assert found.protocol.nunique() == 8
    assert (found.set_index("protocol").n["background_independence"] == 0) == (name == "series")
