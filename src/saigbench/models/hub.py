"""An image model from the Hugging Face hub or a local folder, fine-tuned under a new head."""

import inspect
import re
import warnings
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn

from saigbench.core.content import content_key
from saigbench.core.errors import InputError, SaigbenchWarning, describe
from saigbench.models import tuning
from saigbench.models.download import download
from saigbench.models.job import Job, Scenes

NO_CODE = {"local_files_only": True, "trust_remote_code": False}
_FLAT = ("black", "red", "lime", "blue")


class Backbone(nn.Module):
    """Images in [0, 1] -> a vector each: what the net's own head reads, if it has one."""

    mix: torch.Tensor
    shift: torch.Tensor

    def __init__(self, net: Any, mix: torch.Tensor, shift: torch.Tensor) -> None:
        super().__init__()
        self.net, self.patch = net, getattr(net.config, "patch_size", None)
        self.register_buffer("mix", mix[:, :, None, None])
        self.register_buffer("shift", shift)
        # A classifier hands the keywords that it does not name on to its body.
        bodies = net, *net.children()
        self.takes = [
            name for each in bodies for name in inspect.signature(each.forward).parameters
        ]
        self.has_class_token = any(
            name.endswith(("cls_token", "class_embedding")) for name, _ in net.named_parameters()
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        pixels = nn.functional.conv2d(images, self.mix, self.shift)
        keywords: dict[str, object] = {"interpolate_pos_encoding": True}
        if isinstance(self.patch, int):
            rows, columns = (-(-side // self.patch) for side in pixels.shape[2:])
            if (size := (rows * self.patch, columns * self.patch)) != pixels.shape[2:]:
                # The net would otherwise ignore the pixels beyond its last whole patch.
                pixels = nn.functional.interpolate(pixels, size, mode="bilinear")
            # A masked autoencoder sorts its patches by this, and shuffles them without it.
            order = torch.arange(rows * columns, device=pixels.device)
            keywords["noise"] = order.expand(len(pixels), -1)
        taken = {name: value for name, value in keywords.items() if name in self.takes}
        return self._pooled(self.net(pixel_values=pixels, return_dict=True, **taken))

    def _pooled(self, found: Mapping[str, torch.Tensor]) -> torch.Tensor:
        if (vectors := found.get("logits", found.get("pooler_output"))) is not None:
            return vectors.flatten(1)
        hidden = found["last_hidden_state"]
        if hidden.ndim == 4:  # A map, (N, channels, height, width).
            return hidden.mean(dim=(2, 3))
        return hidden[:, 0] if self.has_class_token else hidden.mean(dim=1)


def locate(name: str, wanted: str = "*processor_config.json") -> Path:
    """The folder that holds the model, downloaded if need be."""
    local = Path(name).expanduser()
    # A path must not be sent to the hub, as it would be if it were mistyped.
    is_id = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not local.parent.is_dir()
    if not (is_id or local.is_dir()):
        raise InputError(
            f"There is no folder '{name}'. A model on the Hugging Face hub is named owner/model, "
            "where owner is no folder here."
        )
    folder = download(name, wanted=wanted) if is_id else local
    if not (folder / "config.json").is_file():
        raise InputError(f"'{name}' has no config.json. Save the model with save_pretrained.")
    if not any(folder.glob("model*.safetensors")):
        raise InputError(
            f"'{name}' has no model.safetensors. Other formats can run code as they load, and are "
            "refused. Choose a model with safetensors weights, or convert one that you trust."
        )
    return folder


@contextmanager
def quietly() -> Iterator[None]:
    """transformers reports each head that it drops, and draws a bar over ours."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _normalisation(folder: Path, name: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The matrix and shift that the model's own processor applies to a colour.

    They are read off four flat images, which also catches a swap of channels or an odd scale.
    """
    from transformers import AutoImageProcessor

    if not any(folder.glob("*processor_config.json")):
        text = (
            f"'{name}' has no preprocessor_config.json, so it gets pixels from 0 to 1 as they are."
        )
        warnings.warn(text, SaigbenchWarning, stacklevel=2)
        return torch.eye(3), torch.zeros(3)
    processor = AutoImageProcessor.from_pretrained(folder, **NO_CODE)
    flat = [Image.new("RGB", (32, 32), colour) for colour in _FLAT]
    seen = processor(flat, return_tensors="pt")["pixel_values"].float()
    black, *primaries = seen[:, :, seen.shape[2] // 2, seen.shape[3] // 2]
    return torch.stack([each - black for each in primaries], dim=1), black


def _without_head(net: Any) -> Any:
    """A classifier that gives what its last layer reads, however it pools its features."""
    body = {layer for each in net.children() if hasattr(each, "config") for layer in each.modules()}
    for name, layer in list(net.named_modules()):
        is_head = isinstance(layer, nn.Linear) and layer.out_features == net.config.num_labels
        if is_head and layer not in body:
            net.set_submodule(name, nn.Identity())
    return net


def _net(folder: Path, name: str) -> Any:
    from transformers import AutoConfig, AutoModel, AutoModelForImageClassification

    config = AutoConfig.from_pretrained(folder, **NO_CODE)
    classifies = any("ForImageClassification" in each for each in config.architectures or ())
    if hasattr(config, "mask_ratio"):  # A masked autoencoder hides patches in eval mode too.
        config.mask_ratio = 0.0
    net, report = (AutoModelForImageClassification if classifies else AutoModel).from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        # Fused attention never forms its weights, and the attention methods need them.
        attn_implementation="eager",
        output_loading_info=True,
        **NO_CODE,
    )
    net = _without_head(net) if classifies else net
    lacking = set(report["missing_keys"]) & set(net.state_dict())
    if missing := [key for key in lacking if not key.startswith("pooler.")]:
        raise InputError(
            f"'{name}' lacks weights that its config.json needs, such as {min(missing)}."
        )
    if lacking:  # A pooler with random weights would only add noise.
        net.pooler = None
    net = net if classifies else getattr(net, "vision_model", net)
    if "pixel_values" not in inspect.signature(net.forward).parameters:
        raise InputError(f"'{name}' is a {type(net).__name__}, which takes no images.")
    return net


def pretrained(name: str, shape: tuple[int, ...], classes: int) -> nn.Sequential:
    """The published net with an untrained head, for inputs shaped (C, H, W)."""
    folder = locate(name)
    try:
        with quietly():
            net = _net(folder, name)
            mix, shift = _normalisation(folder, name)
        if shape[0] != 3:
            mix = mix @ torch.ones(3, shape[0]) / shape[0]
        backbone = Backbone(net, mix, shift).eval()
        with torch.no_grad():
            width = backbone(torch.zeros(2, *shape)).shape[1]
    except InputError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise InputError(
                f"'{name}' needs code of its own, which saigbench never runs. Choose a model that "
                "transformers knows, or build it yourself and pass it as a torch module."
            ) from None
        raise InputError(
            f"'{name}' does not work as an image model at {shape[1]} × {shape[2]} pixels "
            f"({describe(error)})."
        ) from error
    return nn.Sequential(OrderedDict(backbone=backbone, head=nn.Linear(width, classes)))


def hub(job: Job, *, id: str, scenes: Scenes | None = None) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        net = pretrained(id, job.task.layout.shape, len(job.task.classes))
    recipe = tuning.recipe(job, scenes, passes=1, rate=3e-5)
    # The cache's key covers the loaded weights and the preprocessor's scaling, a buffer.
    published = content_key(net[0].state_dict(), (locate(id) / "config.json").read_bytes())
    tuning.fine_tune("hub", net, published, job, recipe)
    return net
