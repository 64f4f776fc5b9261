import numpy as np
import pytest
import shap
import torch

from saigbench import InputError
from saigbench.core.attributions import arranged

RNG = np.random.default_rng(0)
MAPS, TARGETS = RNG.normal(size=(5, 3, 4, 6)), np.array([0, 1, 1, 0, 1])


def read(values, shape=MAPS.shape, **options):
    return arranged(values, shape, TARGETS, "it", **{"classes": 2, "shared": True} | options)


@pytest.mark.parametrize(
    "given",
    [MAPS, MAPS.transpose(0, 2, 3, 1), MAPS.sum(1, keepdims=True), MAPS.sum(1), torch.tensor(MAPS)],
)
def test_every_layout_of_one_map_has_the_same_channel_sum(given):
    np.testing.assert_allclose(read(given).sum(axis=1), MAPS.sum(axis=1))


def test_a_class_axis_gives_the_targets_slice():
    per_class = [np.where((k == TARGETS)[:, None, None, None], MAPS, 99.0) for k in range(2)]
    last = np.stack(per_class, axis=-1)
    for given in (per_class, last, shap.Explanation(last, base_values=np.zeros((5, 2)))):
        np.testing.assert_array_equal(read(given), MAPS)


def test_a_shape_with_two_readings_is_refused_until_axes_settle_it():
    cube = RNG.normal(size=(5, 3, 3, 3))
    with pytest.raises(InputError, match=r"NCHW or NHWC.*--axes"):
        read(cube, cube.shape)
    np.testing.assert_array_equal(read(cube, cube.shape, axes="nhwc"), cube.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("shape", [(5, 4), (4, 3), (15,)])
def test_a_wrong_shape_is_refused_with_both_shapes(shape):
    with pytest.raises(InputError) as raised:
        read(np.ones(shape), (5, 3))
    assert str(shape) in str(raised.value)
    assert "(5, 3)" in str(raised.value)


def test_one_map_cannot_stand_for_channels_with_masks_of_their_own():
    with pytest.raises(InputError, match="shaped"):
        read(np.ones((5, 7)), (5, 3, 7), shared=False)
