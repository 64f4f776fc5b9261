import numpy as np
import pytest
import torch
from helpers import attribution, finding
from torch import nn

import saigbench as sb
from saigbench.models import resnet
from saigbench.models.recipe import fold_batch_norms

pytestmark = pytest.mark.slow


def test_deeplift_is_complete_and_lrp_conserves_on_resnet50():
    torch.manual_seed(0)
    model, x = resnet.architecture("resnet50", 1, 50), sb.task("binary").sample(8).inputs
    # Blocks start as identities, which would hide a fault in their residual paths.
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.2, 0.6)
            layer.momentum = 1.0
    model(torch.tensor(x))
    rows = torch.tensor(np.stack([x[0], x.mean(axis=0)]))
    expected = model.eval()(rows).detach()
    model = fold_batch_norms(model)
    torch.testing.assert_close(model(rows), expected, atol=1e-4, rtol=1e-4)
    found = attribution("deeplift", model, x[0], background=x, baseline="mean")
    assert found.sum() == pytest.approx(float(expected[0, 1] - expected[1, 1]), abs=1e-4)
    assert attribution("lrp", model, x[0]).any()


def test_resnet_weights_keep_the_names_under_which_they_were_released():
    names = list(fold_batch_norms(resnet.architecture("resnet18", 1, 50)).state_dict())
    assert {name.split(".")[0] for name in names} == {"0", "1", "5", "6", "7", "8", "11"}
    assert {"5.0.conv1.bias", "6.0.downsample.0.weight"} <= set(names)


def test_a_head_with_a_hidden_layer_starts_at_even_odds():
    model = resnet.architecture("resnet18", 1, 50, head=128).eval()
    assert model.fc[0].out_features == 128
    odds = model(torch.tensor(sb.task("binary").sample(2).inputs)).sigmoid()
    assert odds.mean().item() == pytest.approx(1 / 50, rel=0.1)


def test_pretrained_resnet18_loads_every_weight_of_its_backbone():
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        published = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")
    model = resnet.architecture("resnet18", 1, 50)
    resnet.load_imagenet("resnet18", model)
    own = {
        key: value
        for key, value in model.state_dict().items()
        if not key.startswith(("entrance", "fc"))
    }
    assert own.keys() == {key for key in published if not key.startswith("fc")}
    assert all(torch.equal(value, published[key]) for key, value in own.items())


@pytest.mark.parametrize("kernels", [84, pytest.param(168, marks=pytest.mark.thorough)])
def test_multirocket_has_graded_truth_as_ours_and_as_aeons_classifier(kernels):
    """With --thorough, numba compiles aeon's transform, as it does for users."""
    from aeon.classification.convolution_based import MultiRocketClassifier

    task = sb.task("series", length=64)
    ours = sb.train(task, model="multirocket", kernels=kernels, scenes=600)
    theirs = sb.train(task, model=MultiRocketClassifier(kernels), scenes=600)
    for model in (ours, theirs):
        truth = sb.ground_truth(model, task.sample(10))
        assert truth.output == "logit"
        assert len(np.unique(truth.values.round(5))) > 50
        assert (truth.targets == task.sample(10).labels).mean() > 0.5
    calibrated = sb.train(task, model="multirocket", kernels=kernels, scenes=600, calibrated=True)
    truth = sb.ground_truth(calibrated, batch := task.sample(100))
    assert truth.output == "probability"
    assert (truth.targets == batch.labels).mean() > 0.5
    again = sb.train(task, model="multirocket", kernels=kernels, scenes=600)
    np.testing.assert_array_equal(
        *(each.decision_function(task.sample(3).inputs) for each in (ours, again))
    )


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_tree_models_learn_the_table_and_skip_gradients(name):
    result = sb.evaluate(sb.task("table"), name, ["gradient", "shap-tree"], samples=5)
    assert finding(result, "accuracy").value > 0.97
    assert result.costs.skipped.tolist() == ["needs gradients, which only a torch module has", ""]
