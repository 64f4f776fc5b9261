import numpy as np
import pytest
from scipy import stats

from saigbench.stats.estimates import difference, estimate, p_in_every_seed
from saigbench.stats.families import holm, letters

TRIALS = 3000


def simulated(rng, seed_effect, seeds=3, input_effect=0.0):
    shared = input_effect * rng.normal(size=100)
    return shared + seed_effect * rng.normal(size=(seeds, 1)) + rng.normal(size=(seeds, 100))


def test_one_seed_gives_the_textbook_t_interval_and_paired_test():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 30))
    assert estimate(a).interval == pytest.approx(stats.ttest_1samp(a[0], 0).confidence_interval())
    assert difference(a, b).p == pytest.approx(stats.ttest_rel(a[0], b[0]).pvalue)


@pytest.mark.parametrize("seed_effect", [0, 0.1, 0.3, 1])
def test_three_seeds_cover_the_answer_without_a_wide_interval(seed_effect):
    rng, covered, widths = np.random.default_rng(1), 0, np.zeros(2)
    for _ in range(TRIALS):
        scores = simulated(rng, seed_effect)
        low, high = estimate(scores).interval
        covered += low <= 0 <= high
        widths += high - low, 2 * 4.302653 * scores.mean(axis=1).std(ddof=1) / np.sqrt(3)
    assert covered / TRIALS >= 0.93
    assert widths[0] <= 1.5 * widths[1]


def test_seeds_that_share_their_inputs_still_cover_the_answer():
    rng = np.random.default_rng(2)
    found = [estimate(simulated(rng, 0.05, input_effect=3), True).interval for _ in range(TRIALS)]
    assert np.mean([low <= 0 <= high for low, high in found]) >= 0.93


@pytest.mark.parametrize(("seeds", "seed_effect"), [(1, 0), (3, 0), (3, 0.3), (3, 3)])
def test_equal_explainers_are_rarely_called_different(seeds, seed_effect):
    rng = np.random.default_rng(3)
    p = [difference(*(simulated(rng, seed_effect, seeds) for _ in "ab")).p for _ in range(TRIALS)]
    assert np.mean(np.less(p, 0.05)) <= 0.06


@pytest.mark.parametrize(
    ("seeds", "seed_effect", "gap"), [(1, 0, 0.28), (3, 0, 0.35), (3, 0.2, 0.74), (5, 0.2, 0.38)]
)
def test_the_documented_difference_is_found_four_times_in_five(seeds, seed_effect, gap):
    rng = np.random.default_rng(4)
    p = [estimate(gap + simulated(rng, seed_effect, seeds)).p for _ in range(TRIALS)]
    assert np.mean(np.less(p, 0.05)) == pytest.approx(0.8, abs=0.03)


def test_a_difference_in_every_seed_is_as_sure_as_its_weakest_seed():
    a, b = np.random.default_rng(7).normal(size=(2, 3, 50))
    ahead = a + np.array([[3], [0.5], [9]])
    assert p_in_every_seed(ahead, b) == pytest.approx(stats.ttest_rel(ahead[1], b[1]).pvalue)
    assert p_in_every_seed(a + np.array([[3], [-3], [9]]), b) == 1
    assert p_in_every_seed(a + np.array([[3], [np.nan], [9]]), b) == 1


def test_rounding_and_two_lucky_inputs_prove_nothing():
    scores = np.random.default_rng(5).uniform(size=(1, 100))
    assert difference(scores + 1e-9, scores).p == 1
    assert difference(np.ones((1, 2)), np.zeros((1, 2))).p == 0.5


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_letters_are_shared_exactly_by_pairs_that_cannot_be_told_apart():
    rng, names = np.random.default_rng(6), list("pqrstu")
    pairs = [(a, b) for a in names for b in names if a < b]
    for _ in range(50):
        different = [pair for pair in pairs if rng.random() < 0.4]
        found = letters(names, different)
        assert [(a, b) for a, b in pairs if not set(found[a]) & set(found[b])] == different
