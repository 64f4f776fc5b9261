import numpy as np
import pytest
from matplotlib.path import Path

import saigbench as sb
from saigbench.core.task import training_keep
from saigbench.tasks.birds import geometry, rules

BIRDS = ("binary", "series", "colour", "bird-table")
RULES = ("classes", "pair", "roaming", "shortcut")
TASKS = [(name, {"rule": rule}) for name in BIRDS for rule in RULES]
TASKS += [("table", {}), ("table", {"step": "zero", "features": 7, "levels": 4})]
TASKS += [(name, {"rule": "secret"}) for name in (*BIRDS, "sensors")]
TASKS += [("colour", {"texture": True, "size": 40})]
TASKS += [("binary", {"size": 101}), ("series", {"length": 1251})]


@pytest.mark.parametrize(("name", "options"), TASKS)
@pytest.mark.slow
def test_masks_removals_and_scene_numbers_keep_their_invariants(name, options):
    task = sb.task(name, **options)
    sb.testing.check_task(task, 48)
    first = task.sample(8, seed=1).inputs
    for other in (task.sample(8, seed=2), task.sample(8, seed=1, split="train")):
        assert not np.array_equal(first, other.inputs)


@pytest.mark.parametrize("name", ["binary", "series", "colour"])
def test_a_removal_shows_what_was_beneath(name):
    batch = sb.task(name).sample(20)
    order = np.arange(batch.masks.shape[1])
    wings = np.broadcast_to(batch.masks[:, 4], batch.inputs.shape)
    # Whether the body is there shows through the wings' mask, which a fill value would hide.
    bare, bodiless = batch.render(order != 4), batch.render(~np.isin(order, (4, 5)))
    assert (bare != bodiless)[wings].any()


@pytest.mark.parametrize("name", ["binary", "series", "bird-table"])
def test_every_part_shows_in_every_scene_and_nothing_is_left_without_them(name):
    batch = sb.task(name).sample(300)
    assert batch.masks.reshape(300, batch.masks.shape[1], -1).any(axis=2).all()
    assert not batch.render(np.zeros(batch.masks.shape[1], bool)).any()


def test_half_the_training_scenes_lose_an_even_spread_of_components():
    lost = (~training_keep(0, 12_000, 6, 0, True)).sum(axis=1)
    np.testing.assert_allclose(np.bincount(lost) / 12_000, [0.5] + [1 / 12] * 6, atol=0.015)


@pytest.mark.parametrize("name", BIRDS)
def test_training_targets_are_even_over_the_classes_that_fit(name):
    task = sb.task(name)
    examples, batch = task.examples(0, 60, 3), task.sample(60, 3, "train")
    keep = training_keep(0, 60, len(task.components), 3, True)
    np.testing.assert_array_equal(examples.inputs, batch.render(keep))
    for target, kept, label in zip(examples.targets, keep[:, :5], batch.labels, strict=True):
        fits = np.array([(row == task.class_parts[label])[kept].all() for row in task.class_parts])
        np.testing.assert_allclose(target, fits / fits.sum(), rtol=1e-6)


def test_the_marker_shows_the_class_as_often_as_the_posterior_says():
    task = sb.task("bird-table", rule="shortcut", strength=0.6)
    batch = task.sample(4000)
    shown = batch.inputs[:, -50:].argmax(axis=1)
    posterior = batch.posterior(np.tile(np.arange(10) == 9, (4000, 1)))
    np.testing.assert_allclose(posterior[np.arange(4000), shown], 0.6 + 0.4 / 50)
    assert (shown == batch.labels).mean() == pytest.approx(0.608, abs=0.025)


def test_classes_are_distinct_and_a_pair_needs_both_its_parts():
    assert len(np.unique(rules.class_parts("classes"), axis=0)) == 50
    pairs = rules.class_parts("pair")
    assert len(np.unique(pairs, axis=0)) == 40
    for part in range(5):
        sure = rules.fitting(pairs, np.arange(40), np.tile(np.arange(5) != part, (40, 1))).max(1)
        np.testing.assert_array_equal(sure, np.where(pairs[:, part] > 0, 0.5, 1))


def _roaming_variants(batch):
    columns = np.char.find(batch.layout.columns, "kind=") >= 0
    return batch.inputs[:, columns].reshape(-1, 5, 5).argmax(axis=2)


def test_a_roaming_class_counts_second_variants_and_says_nothing_of_which_parts_tell():
    batch = sb.task("bird-table", rule="roaming").sample(9000)
    variants = _roaming_variants(batch)
    assert ((variants < 2).sum(axis=1) == 2).all()
    np.testing.assert_array_equal(batch.labels, (variants == 1).sum(axis=1))
    np.testing.assert_allclose(np.bincount(batch.labels) / 9000, 1 / 3, atol=0.02)
    np.testing.assert_allclose(np.eye(5)[variants].mean(axis=0), 0.2, atol=0.02)
    for label in range(3):
        np.testing.assert_allclose((variants[batch.labels == label] < 2).mean(0), 0.4, atol=0.03)


def test_the_roaming_posterior_is_the_share_of_each_class_among_birds_that_look_alike():
    batch = sb.task("bird-table", rule="roaming").sample(20_000)
    keep = np.array([True, False, True, True, False, True])
    seen = np.minimum(_roaming_variants(batch), 2)[:, keep[:5]]
    posterior = batch.posterior(np.tile(keep, (len(batch), 1)))
    for look in np.unique(seen, axis=0):
        alike = (seen == look).all(axis=1)
        shares = np.bincount(batch.labels[alike], minlength=3) / alike.sum()
        assert np.abs(posterior[alike] - shares).max() < 0.04


@pytest.mark.parametrize("name", ["binary", "series", "colour"])
def test_telling_variants_stand_out_no_more_than_neutral_ones(name):
    batch = sb.task(name, rule="roaming").sample(400)
    telling = sb.task(name, rule="roaming")._flock(0, 400, 0, "test").variants[:, :5] < 2
    contrast = np.abs(batch.inputs - batch.inputs.mean(axis=0)).sum(axis=1).reshape(400, -1)
    masks = batch.masks[:, :5].reshape(400, 5, -1)
    means = np.einsum("nkd,nd->nk", masks, contrast) / np.maximum(masks.sum(axis=2), 1)
    assert means[telling].mean() / means[~telling].mean() == pytest.approx(1, abs=0.2)


def test_pixels_match_an_independent_point_in_polygon_test():
    polygons = sb.task("colour")._flock(0, 3, 0, "test").polygons
    covered = geometry.cover(polygons, 50)
    x, y = np.meshgrid(np.arange(50) / 25 - 0.98, 0.98 - np.arange(50) / 25)
    for scene, points in enumerate(polygons.points):
        for index in range(len(polygons.owner)):
            own = points[polygons.polygon == index]
            inside = Path(np.c_[own.real, own.imag]).contains_points(np.c_[x.ravel(), y.ravel()])
            np.testing.assert_array_equal(covered[scene].ravel() >> index & 1, inside)


def test_rays_measure_a_square_as_trigonometry_does():
    square = np.array([[1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]])
    found = geometry.reach(geometry.Polygons(square, np.zeros(4, int), np.zeros(1, int)), 1, 64)
    angles = np.arange(64) * 2 * np.pi / 64 - np.radians(55)
    expected = 1 / np.maximum(abs(np.cos(angles)), abs(np.sin(angles)))
    np.testing.assert_allclose(found[0, 0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "weights"),
    [(None, [6, 3, 2]), ([0.5, 0.25, 0.125], [4, 2, 1]), ("0.1, -0.7, 0", [1, -7, 0])],
)
def test_the_table_follows_its_formula(given, weights):
    def total(rows):
        return np.sin(np.pi / 2 * rows) @ weights

    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 10)] * 3), axis=-1).reshape(-1, 3)
    batch = sb.task("table", weights=given).sample(500)
    np.testing.assert_array_equal(batch.labels, total(batch.inputs) > np.median(total(grid)))
    assert batch.inputs.min() > 0
    np.testing.assert_allclose(batch.inputs - batch.render([False] * 3), 1 / 9, atol=1e-6)
    assert not sb.task("table", step="zero").sample(9).render([False] * 3).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.task("binry"), "Did you mean 'binary'.*series, table"),
        (lambda: sb.task("table", steps="zero"), "Did you mean 'step'.*features, levels"),
        (lambda: sb.task("table", step="half"), "'level' or 'zero'"),
        (lambda: sb.task("table", weights=[1, 2]), "2 weights for 3 features"),
        (lambda: sb.task("table", weights=[0, 0, 0]), "all 0"),
        (lambda: sb.task("table", weights="1,nan,2"), "finite"),
        (lambda: sb.task("binary", size=4000), "512"),
        (lambda: sb.task("binary", strength=0.5), "rule='shortcut'"),
        (lambda: sb.task("series", rule_seed=2), "rule='secret'"),
        (lambda: sb.task("sensors", rule_seed=-1), "greater than or equal to 0"),
        (lambda: sb.task("table").sample(0), "1 or more"),
        (lambda: sb.task("table").sample(3, split="dev"), "train, test"),
        (lambda: sb.task("table").sample(3).render([True]), r"\(3,\) or \(3, 3\)"),
        (lambda: sb.task("colour", size=512).sample(10**6), "needs about .* GB"),
    ],
)
def test_bad_input_names_the_valid_choices(call, message):
    with pytest.raises(sb.InputError, match=message):
        call()
