"""The default reference models: plain sequences of linear layers and ReLUs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import nn

from saigbench.modalities import modality_of
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import Recipe, reference_net

_WIDTHS = (16, 32, 48, 64)


class Standardise(nn.Module):
    """Centre and scale each column or channel, for data that comes in its own units."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, inputs: torch.Tensor) -> None:
        super().__init__()
        axes = [0, *range(2, inputs.ndim)]
        spread = inputs.std(axes, keepdim=True)
        self.register_buffer("mean", inputs.mean(axes, keepdim=True))
        self.register_buffer("spread", torch.where(spread > 0, spread, 1))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (inputs - self.mean) / self.spread


def entrance(job: Job) -> list[nn.Module]:
    if job.task.layout.baseline == "zeros":
        return []
    return [
        Standardise(
            torch.from_numpy(job.examples(0, 200 if job.task.training.pretrained else 2000).inputs)
        )
    ]


def default_recipe(job: Job, scenes: int | None) -> Recipe:
    task, modality = job.task, modality_of(job.task.layout)
    if task.training.noisy:
        # Real data is small and noisy: stop early and decay hard, or the net learns the noise.
        count, rows = scenes or job.scenes(200_000, 60, 20_000), task.available("train") or 1
        return Recipe(count, rate=3e-3, decay=modality.weight_decay(rows))
    if task.training.graded:
        return Recipe(scenes or job.scenes(task.training.scenes or 40_000, 20), 2, on_logits=True)
    if task.training.needs_every_cue and len(task.classes) == 3:
        # Three classes are soon learnt. With each logit firmly capped, neutral parts add nothing.
        passes = min(8, modality.training(3).get("passes", 1))
        return Recipe(scenes or job.scenes(30_000, 20), passes, odds=True, smoothing=0.2)
    # Where the class survives any single removal, a capped logit would leave no truth to measure.
    smoothing = 0.05 if task.training.needs_every_cue else 0.0
    recipe = Recipe(scenes or job.scenes(100_000, 20), smoothing=smoothing)
    return replace(recipe, **modality.training(len(task.classes)))


def cnn_layers(shape: Sequence[int], classes: int) -> nn.Sequential:
    channels, *extent = shape
    layers, image = list[nn.Module](), len(extent) == 2
    for depth in range(16):
        if min(extent) < (8 if image else 32) and depth:
            break
        width = _WIDTHS[min(depth, len(_WIDTHS) - 1)]
        # The stride divides the kernel, or gradients would show a checkerboard of our making.
        if image:
            layers += [nn.Conv2d(channels, width, 4, 2, 1, bias=False), nn.BatchNorm2d(width)]
        else:
            layers += [nn.Conv1d(channels, width, 6, 2, 2, bias=False), nn.BatchNorm1d(width)]
        layers.append(nn.ReLU())
        channels, extent = width, [each // 2 for each in extent]
    features = channels * math.prod(extent)
    head = [nn.Flatten(), nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, classes)]
    return nn.Sequential(*layers, *head)


def mlp_layers(shape: Sequence[int], classes: int) -> nn.Sequential:
    hidden = [nn.Linear(math.prod(shape), 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(128, classes))


def for_task(layers: Callable[[Sequence[int], int], nn.Sequential], job: Job) -> nn.Module:
    return nn.Sequential(*entrance(job), *layers(job.task.layout.shape, len(job.task.classes)))


def cnn(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    return reference_net("cnn", lambda: for_task(cnn_layers, job), job, default_recipe(job, scenes))


def mlp(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    return reference_net("mlp", lambda: for_task(mlp_layers, job), job, default_recipe(job, scenes))
