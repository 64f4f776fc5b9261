import json

import numpy as np
import pytest
import torch
import transformers as hf
from helpers import finding, photo_folder
from PIL import Image
from sklearn.linear_model import LogisticRegression

import saigbench as sb
from saigbench.core.errors import SaigbenchWarning
from saigbench.models import hub, tuning

pytestmark = pytest.mark.slow
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 8}
SCALE = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.25, 2.0], "size": 32}


def saved(folder, net=None, **processor):
    net = net or hf.ViTForImageClassification(hf.ViTConfig(**SMALL, intermediate_size=16))
    net.save_pretrained(folder)
    config = {"image_processor_type": "ViTImageProcessor"} | SCALE | processor
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return sb.task("photos", path=photo_folder(tmp_path_factory.mktemp("photos")), size=32)


@pytest.mark.parametrize("processor", [{}, {"do_normalize": False, "rescale_factor": 0.01}])
def test_features_are_those_of_the_models_own_processor_and_class_token(tmp_path, processor):
    folder = saved(tmp_path, **processor)
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    given = hf.AutoImageProcessor.from_pretrained(folder)(Image.fromarray(pixels))
    theirs = hf.ViTForImageClassification.from_pretrained(folder).vit(
        torch.tensor(np.array(given["pixel_values"])), interpolate_pos_encoding=True
    )
    ours = hub.pretrained(folder, (3, 32, 32), 2).backbone
    found = ours(torch.tensor(pixels / np.float32(255)).permute(2, 0, 1)[None])
    torch.testing.assert_close(found, theirs.last_hidden_state[:, 0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "build",
    [
        lambda: hf.Dinov2Model(hf.Dinov2Config(**SMALL)),
        lambda: hf.ResNetForImageClassification(
            hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
        ),
    ],
)
def test_a_local_model_is_fine_tuned_once(tmp_path, task, build, monkeypatch):
    torch.manual_seed(0)
    folder, batch = saved(tmp_path, build()), task.sample(32, split="train")
    model, inputs = sb.train(task, model="hub", id=folder), torch.tensor(batch.inputs)
    assert (model(inputs).argmax(dim=1).numpy() == batch.labels).mean() > 0.8
    monkeypatch.setattr(tuning, "fit", None)
    assert torch.equal(sb.train(task, model="hub", id=folder)(inputs), model(inputs))


STAGES = {"num_encoder_blocks": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}


@pytest.mark.parametrize(
    "build",
    [
        lambda: hf.Dinov2ForImageClassification(hf.Dinov2Config(**SMALL, num_labels=5)),
        lambda: hf.IJepaForImageClassification(
            hf.IJepaConfig(**SMALL, intermediate_size=16, image_size=32, num_labels=16)
        ),
        lambda: hf.PvtV2ForImageClassification(hf.PvtV2Config(**STAGES)),
    ],
)
def test_features_are_pooled_as_the_published_head_pools_them(tmp_path, build):
    net, images = build().eval(), torch.rand(2, 3, 32, 32)
    folder = saved(tmp_path, net, do_normalize=False)
    features = hub.pretrained(folder, (3, 32, 32), 2).backbone(images)
    torch.testing.assert_close(net.classifier(features), net(images).logits, atol=1e-4, rtol=1e-4)


def test_a_masked_autoencoder_sees_every_patch_and_draws_no_random_numbers(tmp_path):
    folder = saved(tmp_path, hf.ViTMAEModel(hf.ViTMAEConfig(**SMALL, intermediate_size=16)))
    net, image = hub.pretrained(folder, (3, 32, 32), 2), torch.rand(1, 3, 32, 32)
    state = torch.get_rng_state()
    assert torch.autograd.grad(net(image.requires_grad_())[0, 0], image)[0].all()
    assert torch.equal(state, torch.get_rng_state())


def test_another_preprocessor_is_not_taken_from_the_cache(tmp_path, task):
    net = hf.Dinov2Model(hf.Dinov2Config(**SMALL))
    first, second = (
        sb.train(task, model="hub", id=saved(tmp_path, net, image_mean=mean), scenes=100).head.bias
        for mean in ([0, 0, 0], [0.9, 0.1, 0.5])
    )
    assert not torch.allclose(first, second, atol=1e-2)


@pytest.mark.parametrize("name", ["./nets/vti", "nets/vti", "~/no/such/net", "vti", "a/b/c"])
def test_a_mistyped_folder_is_not_sent_to_the_hub(tmp_path, monkeypatch, name):
    (tmp_path / "nets").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "download", None)
    with pytest.raises(sb.InputError, match="There is no folder"):
        hub.locate(name)


def test_other_weights_in_the_same_folder_are_not_taken_from_the_cache(tmp_path, task):
    heads = []
    for _ in range(2):
        torch.manual_seed(len(heads))
        folder = saved(tmp_path, hf.Dinov2Model(hf.Dinov2Config(**SMALL)))
        heads.append(sb.train(task, model="hub", id=folder, scenes=100).head.weight)
    assert not torch.allclose(*heads, atol=1e-2)


def test_pixels_beyond_the_last_whole_patch_still_count(tmp_path):
    net, image = hub.pretrained(saved(tmp_path), (1, 36, 36), 2), torch.rand(1, 1, 36, 36)
    (gradient,) = torch.autograd.grad(net(image.requires_grad_())[0, 0], image)
    assert gradient.all()


def test_pickled_weights_are_refused(tmp_path, task):
    folder = saved(tmp_path)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(sb.InputError, match=r"has no model\.safetensors"):
        sb.train(task, model="hub", id=folder)


def test_a_models_own_code_is_never_run(tmp_path, task):
    folder, ran = saved(tmp_path), tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(ran)!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(own))
    with pytest.raises(sb.InputError, match="needs code of its own"):
        sb.train(task, model="hub", id=folder)
    assert not ran.exists()


def test_missing_weights_and_a_missing_processor_do_not_pass_in_silence(tmp_path):
    folder, config = saved(tmp_path), tmp_path / "config.json"
    (tmp_path / "preprocessor_config.json").unlink()
    with pytest.warns(SaigbenchWarning, match="no preprocessor_config"):
        hub.pretrained(folder, (3, 32, 32), 2)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 3}))
    with pytest.raises(sb.InputError, match="lacks weights"):
        hub.pretrained(folder, (3, 32, 32), 2)


@pytest.mark.parametrize(
    "model", [{"model": "hub", "id": "facebook/dinov2-small"}, {"model": "resnet18"}]
)
def test_without_a_network_a_download_fails_in_one_line(tmp_path, task, monkeypatch, model):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(sb.InputError, match=r"^Could not download .* needs no download\.$"):
        sb.train(task, **model)


def test_the_head_is_the_logistic_regression_that_scikit_learn_finds():
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    features = 5 + 3 * (rng.normal(size=(90, 4)) + np.eye(4)[labels])
    scaled = (features - features.mean(axis=0)) / (features - features.mean(axis=0)).std(ddof=1)
    expected = LogisticRegression(C=1 / 30, tol=1e-8).fit(scaled, labels).predict_proba(scaled)
    rows = torch.tensor(features, dtype=torch.float32)
    weight, bias = tuning.logistic(rows, torch.eye(3)[labels])
    np.testing.assert_allclose((rows @ weight.T + bias).softmax(dim=1), expected, atol=1e-3)


def test_a_hub_transformer_is_named_audited_and_scored_by_its_attention(tmp_path, task):
    model = sb.train(task, model="hub", id=saved(tmp_path / "tiny"), scenes=100)
    methods = ["attention-rollout", "attention-relevance", "grad-cam"]
    result = sb.evaluate(task, model, methods, samples=2)
    assert result.costs[["model", "skipped"]].to_numpy().tolist() == [["tiny", ""]] * 3
    assert finding(result, "training cost").text.startswith("Before it was fine-tuned")
