"""The options that run a method as other people's code does."""

import numpy as np
import pytest
from helpers import as_class_one, attribution, explained, linear, torch_linear
from sklearn.tree import DecisionTreeClassifier

from saigbench import Layout
from saigbench.core.errors import Inapplicable
from saigbench.explainers import rise
from saigbench.modalities import Series, modality_of

RNG = np.random.default_rng(0)


def blocks():
    image = np.zeros((1, 48, 48), np.float32)
    image[0, 4:20, 4:22] = image[0, 28:44, 24:44] = 1
    return image


def test_any_built_in_takes_magnitudes_or_the_other_sign():
    net, x = torch_linear([2.0, -3.0]), [1.0, 1.0]
    np.testing.assert_allclose(attribution("gradient", net, x, sign="abs"), [2, 3])
    np.testing.assert_allclose(attribution("occlusion", net, x, sign="negated"), [-2, 3])


def test_quickshift_gives_the_segments_of_the_lime_package_and_finer_ones_on_small_images():
    from lime.wrappers.scikit_image import SegmentationAlgorithm

    theirs = SegmentationAlgorithm("quickshift", kernel_size=4, max_dist=200, ratio=0.2)
    wide = np.tile(blocks(), 5)
    ours = modality_of(Layout.of_shape(wide.shape)).segments("quickshift", wide)
    np.testing.assert_array_equal(ours[0], theirs(np.dstack([wide[0].astype(float)] * 3)))
    assert modality_of(Layout("image", (1, 48, 48))).segments("quickshift", blocks()).max() > 20


@pytest.mark.parametrize("name", ["occlusion", "kernel-shap", "captum-kernel-shap"])
def test_each_input_is_cut_into_its_own_segments(name):
    images, weights = np.stack([blocks(), blocks()[:, ::-1]]), RNG.uniform(size=(1, 48, 48))
    found = explained(name, linear(weights), images, segments="quickshift").attributions
    for x, values in zip(images, found, strict=True):
        ids = modality_of(Layout.of_shape(x.shape)).segments("quickshift", x).ravel()
        expected = np.bincount(ids, (weights * x).ravel()) / np.bincount(ids)
        np.testing.assert_allclose(values.ravel(), expected[ids], atol=1e-4)
    with pytest.raises(Inapplicable, match="only on images"):
        explained(name, linear([1, 1]), [[1, 1]], segments="quickshift")


@pytest.mark.parametrize("name", ["occlusion", "lime", "shapley-sampling"])
def test_a_feature_in_no_segment_is_never_hidden(name, monkeypatch):
    monkeypatch.setattr(Series, "segments", lambda *_: np.array([[0, 0, -1, 1]]))
    model = as_class_one(lambda x: x[:, 0, 2] * (x[:, 0, 0] + 2 * x[:, 0, 3]))
    np.testing.assert_allclose(attribution(name, model, [[1, 1, 3, 1]]), [[1.5, 1.5, 0, 6]])


def test_a_segments_value_may_be_copied_to_its_features():
    layout = Layout("table", (3,), groups=(0, 0, 1))
    found = attribution("captum-lime", linear([1, 1, 1]), [1, 2, 4], layout=layout, spread="copied")
    np.testing.assert_allclose(found, [3, 3, 4], atol=1e-4)


def test_captums_kernel_shap_runs_with_far_fewer_samples_than_points():
    x, weights = RNG.uniform(size=(2, 1, 400))
    found = explained("captum-kernel-shap", linear(weights), [x], segments=400, rows=25)
    assert found.rows[0] == 25
    assert found.attributions.sum() == pytest.approx((x * weights).sum(), rel=1e-3)


@pytest.mark.parametrize("name", ["occlusion", "integrated-gradients"])
def test_centroids_weigh_each_class_alike(name):
    background = [[-4, 0], [1, 1], [2, 2], [3, 6]]  # The first is of class 0.
    options = {"background": background, "baseline": "centroids"}
    found = attribution(name, torch_linear([1.0, 2.0]), [5, 5], **options)
    np.testing.assert_allclose(found, [5 - (-4 + 2) / 2, 2 * (5 - (0 + 3) / 2)], rtol=1e-5)


@pytest.mark.parametrize(("length", "cells"), [(30, 4), (64, 8)])
def test_the_original_rise_stretches_its_grid_as_scikit_image_does(length, cells):
    from skimage.transform import resize

    grid, cell = RNG.integers(2, size=cells).astype(float), -(-length // cells)
    wide = resize(grid, [(cells + 1) * cell], order=1, mode="reflect", anti_aliasing=False)
    expected = [wide[shift : shift + length] for shift in range(cell)]
    np.testing.assert_allclose(rise._stretches(length, cells, True) @ grid, expected, atol=1e-6)


def test_the_original_rise_divides_by_the_expected_count():
    seen, weights = [], RNG.normal(size=(1, 20, 20))

    def model(masks):
        seen.append(masks.astype(float))
        return linear(weights)(masks)

    found = attribution("rise", model, np.ones((1, 20, 20)), rows=200, kept=0.1, original=True)
    masks = np.concatenate(seen)[-200:]
    expected = np.tensordot(linear(weights)(masks)[:, 1], masks, 1) / (200 * 0.1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_limes_weight_is_that_of_lying_in_the_inputs_quartile():
    # In the last column, the lowest quartile holds one value only.
    evenly = np.linspace(0, 1, 100)
    background = np.column_stack([evenly, evenly, np.maximum(evenly, 0.3) + 5])
    found = attribution("lime-tabular", linear([2, 1, 1]), [0.9, 0.1, 5.9], background=background)
    column = background[:, 2]
    expected = [2 * (7 / 8 - 3 / 8), 1 / 8 - 5 / 8, column[75:].mean() - column[:75].mean()]
    np.testing.assert_allclose(found, expected, atol=0.06)


def test_lores_path_reading_sums_the_drops_in_impurity():
    from saigbench.explainers.libraries.lore import along_path

    rows = np.array([[0, 0, 0]] * 4 + [[0, 0, 1]] * 2 + [[1, 0, 0], [1, 0, 1]], float)
    tree = DecisionTreeClassifier().fit(rows, rows[:, 0] * rows[:, 2])
    # Gini falls from 7/32 at the root, by way of 1/2, to 0.
    np.testing.assert_allclose(along_path(tree, rows[-1], True), [7 / 32 - 0.5, 0, 0.5])
