from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import saigbench as sb
from saigbench.tasks import noise
from saigbench.tasks.secret import SecretRule

TASKS = ("binary", "colour", "series", "bird-table", "sensors")
EVERY_BIRD = np.array(list(product(range(5), repeat=5)))
WHOLE = np.ones(EVERY_BIRD.shape, bool)


def test_effects_are_centred_and_equally_strong_and_two_pairs_interact():
    rule = SecretRule(7)
    np.testing.assert_allclose(rule.effects.mean(axis=1), 0, atol=1e-12)
    np.testing.assert_allclose(rule.effects.mean(axis=2), 0, atol=1e-12)
    np.testing.assert_allclose(rule.effects.std(axis=(1, 2)), 1)
    logits = rule.logits(EVERY_BIRD, WHOLE)
    # All seven terms are uncorrelated, so their variances add up.
    assert logits.var() == pytest.approx(0.8**2 * (5 + 2 * 0.5**2))
    assert len({part for pair in rule.products for part in pair}) == 4


@pytest.mark.parametrize("gone", range(5))
def test_without_a_part_the_logits_are_their_mean_over_its_variants(gone):
    rule = SecretRule(3)
    means = rule.logits(EVERY_BIRD, WHOLE).reshape(*[5] * 5, 3).mean(axis=gone, keepdims=True)
    without = rule.logits(EVERY_BIRD, WHOLE & (np.arange(5) != gone)).reshape(*[5] * 5, 3)
    np.testing.assert_allclose(without - means, 0, atol=1e-12)


def test_a_table_row_shows_the_variants_that_make_its_target():
    batch = sb.task("bird-table", rule="secret", rule_seed=5).sample(3000)
    kinds = batch.inputs[:, np.char.find(batch.layout.columns, "kind=") >= 0].reshape(-1, 5, 5)
    np.testing.assert_allclose(kinds.mean(axis=0), 0.2, atol=0.03)
    keep = np.random.default_rng(0).random((3000, 6)) < 0.7
    logits = SecretRule(5).logits(kinds.argmax(axis=2), keep[:, :5])
    np.testing.assert_allclose(batch.posterior(keep), softmax(logits, axis=1))
    np.testing.assert_array_equal(batch.labels, batch.posterior(keep | True).argmax(axis=1))


@pytest.mark.parametrize("name", TASKS)
def test_each_model_gets_the_next_rule_on_the_same_inputs(name):
    task, wanted = (sb.task(name, rule="secret", rule_seed=seed) for seed in (3, 5))
    third = task.for_model(2)
    assert (third.name, third.options) == (task.name, wanted.options)
    assert third.fingerprint() == wanted.fingerprint() != task.fingerprint()
    assert task.for_model(0).options["rule_seed"] == 3
    first, other = task.sample(40), third.sample(40)
    np.testing.assert_array_equal(first.inputs, other.inputs)
    assert (first.labels != other.labels).mean() > 0.4


def test_models_share_a_rule_that_is_no_secret():
    task = sb.task("series", rule="roaming")
    assert task.for_model(4) is task


def test_the_rule_reads_five_sensors_and_its_seed_says_which():
    unread = []
    for seed in range(8):
        batch = sb.task("sensors", rule_seed=seed).sample(10)
        whole = batch.posterior(np.ones((10, 6), bool))
        singles = (np.tile(keep, (10, 1)) for keep in ~np.eye(6, dtype=bool))
        (only,) = np.flatnonzero([np.allclose(batch.posterior(keep), whole) for keep in singles])
        unread.append(only)
    assert len(set(unread)) > 2


def test_each_sensor_holds_one_event_of_five_shapes_at_any_time():
    batch = sb.task("sensors").sample(200)
    during = batch.masks.any(axis=1)
    events = (batch.inputs - batch.render([False] * 6))[during].reshape(-1, 24)
    shapes = events / np.linalg.norm(events, axis=1, keepdims=True)
    np.testing.assert_allclose((shapes @ shapes[:50].T > 0.999).mean(axis=0), 0.2, atol=0.04)
    assert (during.argmax(axis=2).min(), during.argmax(axis=2).max()) == (0, 128 - 24)


def test_texture_lies_on_every_part_and_a_removal_shows_the_skys_own():
    flat, batch = (sb.task("colour", rule="secret", texture=on).sample(12) for on in (False, True))
    np.testing.assert_array_equal(flat.masks, batch.masks)
    np.testing.assert_array_equal(flat.labels, batch.labels)
    assert 0 <= batch.inputs.min() <= batch.inputs.max() <= 1
    for image, masks in zip(batch.inputs, batch.masks, strict=True):
        for pixels in (image[:, mask[0]] for mask in masks):
            assert np.unique(pixels, axis=1).shape[1] > 0.5 * pixels.shape[1]
    # No outline of the bird is left in the sky.
    assert np.abs(np.diff(batch.render([False] * 6), axis=3)).max() < 0.15


def test_texture_is_the_sum_of_its_grids_each_interpolated_on_its_own():
    from scipy.ndimage import zoom

    uniforms = np.random.default_rng(0).random((1, noise.TEXTURE_UNIFORMS))
    grids = np.split(2 * uniforms[0] - 1, [9, 34, 115])
    sides = zip(grids, (3, 5, 9, 17), strict=True)
    expected = sum(zoom(grid.reshape(n, n), 50 / n, order=1) for grid, n in sides)
    np.testing.assert_allclose(noise.texture(uniforms, 50)[0], expected, atol=1e-5)
