from functools import partial

import numpy as np
import pytest
import torch
from helpers import explained
from nets import Net, Vit, with_head
from torch import nn

import saigbench as sb
from saigbench.core.errors import Inapplicable

METHODS = ["deeplift", "lrp", "guided-backprop", "grad-cam"]
ATTENTION = ["attention-rollout", "attention-relevance"]
IMAGES = np.random.default_rng(0).uniform(size=(5, 1, 4, 6)).astype(np.float32)


def cnn(outputs=3):
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 4, 2), nn.ReLU(), nn.Conv2d(4, 4, 2), nn.ReLU()]
    return with_head(layers, torch.tensor(IMAGES), outputs)


@pytest.mark.parametrize("name", METHODS + ATTENTION)
def test_an_answer_follows_its_own_target_whatever_the_batch(name):
    net, targets = Vit("module") if name in ATTENTION else cnn(), np.array([0, 2, 1, 1, 0])
    together = explained(name, net, IMAGES, target=targets)
    alone = explained(name, net, IMAGES, target=targets, wrap={"batch_size": 1})
    assert together.attributions.any()
    np.testing.assert_allclose(together.attributions, alone.attributions, atol=1e-6)
    assert together.rows.tolist() == [2 if name == "deeplift" else 1] * 5


@pytest.mark.parametrize("name", METHODS + ATTENTION)
def test_a_model_that_is_no_torch_module_is_skipped(name):
    with pytest.raises(Inapplicable, match="only a torch module"):
        explained(name, lambda x: x[:, 0, 0], IMAGES)


@pytest.mark.parametrize("name", METHODS)
def test_a_lone_margin_is_explained_in_its_own_units(name):
    net, pair = cnn(outputs=1), cnn(outputs=2)
    both = {key: torch.cat([-each, each]) for key, each in net[-1].state_dict().items()}
    pair[-1].load_state_dict(both)
    found, expected = (
        explained(name, each, IMAGES, target=[0, 1, 0, 1, 1]) for each in (net, pair)
    )
    np.testing.assert_allclose(found.attributions, expected.attributions, atol=1e-6)


@pytest.mark.parametrize("ending", [nn.Softmax(dim=1), nn.Sigmoid()])
def test_lrp_is_skipped_on_probabilities(ending):
    with pytest.raises(Inapplicable, match="defined on logits"):
        explained("lrp", cnn().append(ending), IMAGES, wrap={"returns": "probability"})


def test_a_layer_keeps_its_name_in_a_net_that_had_to_be_wrapped():
    packed = Net(lambda m, x: {"logits": m.body(x)}, body=cnn())
    cam = partial(explained, "grad-cam", inputs=IMAGES, target=[0, 1, 2, 0, 2])
    found = cam(packed, layer="body.1").attributions
    np.testing.assert_allclose(found, cam(cnn(), layer="1").attributions)
    assert not np.allclose(found, cam(cnn()).attributions)
    with pytest.raises(sb.InputError, match=r"Did you mean 'body\.1'"):
        cam(packed, layer="bodi.1")


def test_the_user_hears_that_grad_cam_read_bare_patch_embeddings():
    with pytest.warns(sb.SaigbenchWarning, match="one block"):
        assert explained("grad-cam", Vit("module", depth=1), IMAGES).attributions.any()


@pytest.mark.slow
def test_deeplift_sums_and_lrp_is_steady_on_microsofts_resnet50():
    from transformers import AutoModelForImageClassification

    try:
        net = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")
    rows = np.random.default_rng(0).uniform(size=(1, 3, 32, 32)).astype(np.float32)
    with torch.no_grad():
        ends = net(torch.tensor(np.r_[rows, 0 * rows])).logits[:, 1]
    found = explained("deeplift", net, rows).attributions
    assert found.sum() == pytest.approx(float(ends[0] - ends[1]), abs=1e-3)
    relevance = explained("lrp", net, np.r_[rows, rows + 1e-5]).attributions.reshape(2, -1)
    assert np.corrcoef(relevance)[0, 1] > 0.95
