"""ResNet-18 and ResNet-50. Layers carry timm's names, so that its weights load as they are."""

import math
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field
from safetensors.torch import load_file
from torch import nn

from saigbench.core.errors import InputError
from saigbench.models import tuning
from saigbench.models.download import download
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import channels_last, fold_batch_norms, reference_net
from saigbench.models.small import default_recipe

Units = Annotated[int, Field(ge=1, le=4096)]
_DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Block(nn.Module):
    def __init__(self, channels: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        plan = [(width, 3, stride), (width, 3, 1)]
        if bottleneck:
            plan = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
        self.channels, self._path = channels, []
        for number, (out, kernel, step) in enumerate(plan, 1):
            conv = nn.Conv2d(self.channels, out, kernel, step, kernel // 2, bias=False)
            norm = nn.BatchNorm2d(out)
            layers = {f"conv{number}": conv, f"bn{number}": norm, f"act{number}": nn.ReLU()}
            for name, layer in layers.items():
                self.add_module(name, layer)
            self._path += list(layers)
            self.channels = out
        nn.init.zeros_(norm.weight)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1 or self.channels != channels:
            shortcut = nn.Conv2d(channels, self.channels, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(self.channels))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        *residual, activation = (getattr(self, name) for name in self._path)
        hidden = inputs
        for layer in residual:
            hidden = layer(hidden)
        outputs: torch.Tensor = activation(hidden + self.downsample(inputs))
        return outputs


def _entrance(channels: int) -> nn.Module:
    """From the task's channels in [0, 1] to the normalised RGB that ImageNet weights expect."""
    layer = nn.Conv2d(channels, 3, 1).requires_grad_(False)
    spread = torch.tensor(_IMAGENET_SPREAD)
    mix = torch.eye(3) if channels == 3 else torch.ones(3, channels) / channels
    layer.load_state_dict(
        {
            "weight": (mix / spread[:, None])[:, :, None, None],
            "bias": -torch.tensor(_IMAGENET_MEAN) / spread,
        }
    )
    return layer


def _head(features: int, hidden: int | None, classes: int) -> nn.Module:
    if hidden is None:
        return nn.Linear(features, classes)
    first, last = nn.Linear(features, hidden), nn.Linear(hidden, classes)
    # Each logit starts at its class's log-odds, or a short training would be spent on finding them.
    nn.init.constant_(last.bias, -math.log(max(classes - 1, 1)))
    return nn.Sequential(first, nn.ReLU(), last)


def architecture(name: str, channels: int, classes: int, head: int | None = None) -> nn.Sequential:
    layers = OrderedDict[str, nn.Module](
        entrance=_entrance(channels),
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        act1=nn.ReLU(),
        # Stored weights number the layers, so the padding keeps a place of its own.
        pad=nn.ZeroPad2d(1),
        maxpool=nn.MaxPool2d(3, 2),
    )
    channels = 64
    for stage, depth in enumerate(_DEPTHS[name]):
        blocks = []
        for number in range(depth):
            stride = 2 if stage and not number else 1
            blocks.append(Block(channels, 64 << stage, stride, name == "resnet50"))
            channels = blocks[-1].channels
        layers[f"layer{stage + 1}"] = nn.Sequential(*blocks)
    layers.update(
        pool=nn.AdaptiveAvgPool2d(1), flat=nn.Flatten(), fc=_head(channels, head, classes)
    )
    return nn.Sequential(layers)


def imagenet_file(name: str) -> Path:
    return download(f"timm/{name}.a1_in1k") / "model.safetensors"


def load_imagenet(name: str, module: nn.Module) -> None:
    """Replace every weight between the entrance and the head."""
    published = load_file(imagenet_file(name))
    weights = {
        key: own if key.startswith(("entrance.", "fc.")) else published[key]
        for key, own in module.state_dict().items()
    }
    module.load_state_dict(weights)


def _resnet(
    name: str, job: Job, scenes: int | None, pretrained: bool, head: int | None
) -> nn.Module:
    task = job.task
    if pretrained and task.training.pretrained:
        if head:
            raise InputError("On photographs, a pretrained net gets a linear head. Drop head=.")
        with torch.random.fork_rng(devices=[]):
            net = architecture(name, task.layout.shape[0], len(task.classes))
        load_imagenet(name, net)
        tuning.fine_tune(name, net, name, job, tuning.recipe(job, scenes, passes=3, rate=3e-4))
        return channels_last(fold_batch_norms(net)).eval()
    recipe = default_recipe(job, scenes or job.scenes(50_000, 10))
    # The ImageNet weights were trained with a binary cross-entropy, so ours is kept beside it.
    recipe = replace(recipe, rate=1e-3, odds=True, threads=None)
    if recipe.scenes < 20_000:  # Too few steps otherwise.
        recipe = replace(recipe, batch=32)
    return reference_net(
        f"{name}-pretrained" if pretrained else name,
        lambda: architecture(name, task.layout.shape[0], len(task.classes), head),
        job,
        recipe,
        lambda module: load_imagenet(name, module) if pretrained else None,
    )


def resnet18(
    job: Job, *, scenes: Scenes | None = None, pretrained: bool = False, head: Units | None = None
) -> nn.Module:
    return _resnet("resnet18", job, scenes, pretrained, head)


def resnet50(
    job: Job, *, scenes: Scenes | None = None, pretrained: bool = False, head: Units | None = None
) -> nn.Module:
    return _resnet("resnet50", job, scenes, pretrained, head)
