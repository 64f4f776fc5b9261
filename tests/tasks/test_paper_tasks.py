import numpy as np
import pytest
from scipy import ndimage

import saigbench as sb
from saigbench.tasks import contour


@pytest.mark.parametrize(
    ("given", "weights"), [(None, [1 / 2, 1 / 4, 1 / 6]), ("0.5,0.25,0.125", [1 / 2, 1 / 4, 1 / 8])]
)
def test_a_threshold_cuts_the_sum_of_the_weights_as_given(given, weights):
    batch = sb.task("table", levels=100, threshold=0.6, weights=given).sample(2000)
    np.testing.assert_array_equal(batch.labels, np.sin(np.pi / 2 * batch.inputs) @ weights > 0.6)
    np.testing.assert_allclose(batch.inputs - batch.render([False] * 3), 1 / 99, atol=1e-6)


@pytest.mark.parametrize("threshold", [-0.1, 0.92])
def test_a_threshold_that_leaves_one_class_is_refused(threshold):
    with pytest.raises(sb.InputError, match=r"from 0 to 0\.917"):
        sb.task("table", threshold=threshold)


def test_a_fixed_body_is_in_every_image_and_in_no_part():
    task = sb.task("binary", body="fixed", rule="shortcut")
    sb.testing.check_task(task)
    assert task.components == ("beak", "eye", "feet", "tail", "wings", "marker")
    fixed, removable = task.sample(5), sb.task("binary", rule="shortcut").sample(5)
    np.testing.assert_array_equal(fixed.masks, removable.masks[:, [0, 1, 2, 3, 4, 6]])
    np.testing.assert_array_equal(fixed.render([False] * 6), removable.render(np.arange(7) == 5))
    assert task.examples(0, 100, 0).inputs.any(axis=(1, 2, 3)).all()


def test_a_contour_skips_holes_and_smaller_pieces_and_passes_a_thin_line_twice():
    rows = ["#......", "..###..", "..#.###", "..###.."]
    silhouette = np.array([list(row) for row in rows]) == "#"
    assert contour.trace(silhouette).tolist() == [
        *([1, 2], [2, 2], [3, 2], [3, 3], [3, 4]),
        *([2, 5], [2, 6], [2, 5], [1, 4], [1, 3]),
    ]
    assert contour.trace(np.ones((1, 1), bool)).tolist() == [[0, 0]]


def test_contours_match_opencvs():
    cv2 = pytest.importorskip("cv2")
    for noise in np.random.default_rng(0).random((100, 12, 12)):
        pieces, _ = ndimage.label(noise < 0.5, np.ones((3, 3)))
        largest = (pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()).astype(np.uint8)
        (theirs,), _ = cv2.findContours(largest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        np.testing.assert_array_equal(contour.trace(noise < 0.5), theirs[:, 0, ::-1])


def test_a_traced_series_is_the_silhouettes_contour_around_the_whole_birds_centroid():
    task = sb.task("series", outline="traced", length=300)
    sb.testing.check_task(task, 4, outside=1)
    series, images = task.sample(2), sb.task("binary", size=256, body="fixed").sample(2)
    centre = ndimage.center_of_mass(images.inputs[1, 0])
    for keep in ~np.eye(5, dtype=bool):
        pixels = contour.trace(images.render(keep)[1, 0] > 0)
        places = np.arange(300) * len(pixels) // 300
        expected = np.linalg.norm(pixels[places] - centre, axis=1) / 32
        np.testing.assert_allclose(series.render(keep)[1, 0], expected, rtol=1e-6)
    rows, columns = contour.resampled(images.inputs[1, 0] > 0, 300).T
    np.testing.assert_array_equal(series.masks[1, :, 0], images.masks[1, :, 0][:, rows, columns])
    assert series.masks.any(axis=(2, 3)).all()


def test_a_marker_that_no_contour_would_show_is_refused():
    with pytest.raises(sb.InputError, match="outline='rays'"):
        sb.task("series", outline="traced", rule="shortcut")
