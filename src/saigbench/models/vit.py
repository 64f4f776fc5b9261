"""A small vision transformer: square patches, a class token and plain softmax attention."""

from dataclasses import replace
from typing import Literal

import torch
from torch import nn

from saigbench.core.errors import InputError
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import reference_net
from saigbench.models.small import Standardise, default_recipe

_PATCHES, _WIDTH, _DEPTH, _HEADS = 8, 64, 3, 4
Stem = Literal["linear", "convolutions"]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        weights = torch.softmax(query * query.shape[-1] ** -0.5 @ key.mT, dim=-1)
        mixed: torch.Tensor = self.out((weights @ value).transpose(1, 2).flatten(2))
        return mixed


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), Attention(width, heads))
        hidden = [nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)]
        self.mlp = nn.Sequential(nn.LayerNorm(width), *hidden)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        tokens = tokens + self.attend(tokens)
        outputs: torch.Tensor = tokens + self.mlp(tokens)
        return outputs


def _convolutions(channels: int, patch: tuple[int, int]) -> nn.Module:
    """A token per patch, from up to three strided convolutions that also see around it."""
    layers: list[nn.Module] = []
    for width in (16, 32):
        if patch[0] % 2 == patch[1] % 2 == 0:
            layers += [nn.Conv2d(channels, width, 4, 2, 1, bias=False), nn.BatchNorm2d(width)]
            layers.append(nn.ReLU())
            channels, patch = width, (patch[0] // 2, patch[1] // 2)
    last = nn.Conv2d(channels, _WIDTH, (patch[0] + 2, patch[1] + 2), patch, 1, bias=False)
    return nn.Sequential(*layers, last, nn.BatchNorm2d(_WIDTH), nn.ReLU())


class VisionTransformer(nn.Module):
    def __init__(self, examples: torch.Tensor, classes: int, stem: Stem = "linear") -> None:
        """`examples` (N, C, H, W) give the inputs' shape and scale."""
        super().__init__()
        _, channels, height, width = examples.shape
        self.entrance = Standardise(examples)
        patch = height // _PATCHES, width // _PATCHES
        if stem == "linear":
            self.patches: nn.Module = nn.Conv2d(channels, _WIDTH, patch, patch)
            depth, spread = _DEPTH, 0.5
        else:  # The convolutions take the place of a block.
            self.patches, depth, spread = _convolutions(channels, patch), _DEPTH - 1, 0.3
        self.class_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.positions = nn.Parameter(spread * torch.randn(1, _PATCHES**2, _WIDTH))
        self.blocks = nn.Sequential(*(Block(_WIDTH, _HEADS) for _ in range(depth)))
        self.head = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, classes))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        patches = self.patches(self.entrance(images)).flatten(2).mT + self.positions
        tokens = torch.cat([self.class_token.expand(len(images), -1, -1), patches], dim=1)
        logits: torch.Tensor = self.head(self.blocks(tokens)[:, 0])
        return logits


def vit(job: Job, *, scenes: Scenes | None = None, stem: Stem | None = None) -> nn.Module:
    """On a graded task the stem is convolutional: a linear one learns small parts too slowly."""
    graded = job.task.training.graded
    chosen: Stem = stem or ("convolutions" if graded else "linear")
    _, height, width = job.task.layout.shape
    if height % _PATCHES or width % _PATCHES:
        raise InputError(
            f"The model 'vit' cuts images into {_PATCHES} × {_PATCHES} patches, and these are "
            f"{height} × {width}. Choose a size that {_PATCHES} divides."
        )

    def build() -> nn.Module:
        return VisionTransformer(
            torch.from_numpy(job.examples(0, 64).inputs), len(job.task.classes), chosen
        )

    if graded:
        recipe = replace(default_recipe(job, scenes or job.scenes(30_000, 20)), batch=32, rate=3e-3)
        return reference_net("vit", build, job, recipe)
    # With no convolutions to guide it, it needs as many inputs on an easy rule as on a hard one.
    recipe = default_recipe(job, scenes or job.scenes(100_000, 20))
    return reference_net("vit", build, job, replace(recipe, rate=2e-3))
