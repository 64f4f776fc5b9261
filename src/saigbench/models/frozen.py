"""ResNet-18 with its ImageNet weights untouched, under a linear head that is fitted to the task.

The head is always fitted on the inputs of seed 0. So the net reads them once, and its features
serve any number of heads: one for each secret rule.
"""

import copy
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import nn

from saigbench.core.arrays import spans
from saigbench.core.catalogue import require
from saigbench.core.errors import InputError
from saigbench.core.memory import reuse_freed_blocks
from saigbench.core.seeds import digest
from saigbench.core.task import Examples
from saigbench.models import resnet, tuning
from saigbench.models.cache import Weights, cached, stored
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import channels_last, fold_batch_norms

_NAME, _BATCH = "resnet18", 32
_FEATURES, _STRIDE, _MOST_CELLS, _RIDGE = 512, 32, 3, 1000.0


class FrozenNet(nn.Sequential):
    """Its last layer is the head."""

    reads_background = True
    """It has not learnt to ignore what lies in no part."""


@cache
def published_hash() -> str:
    return hashlib.sha256(resnet.imagenet_file(_NAME).read_bytes()).hexdigest()


@cache
def _body(channels: int) -> nn.Sequential:
    published = resnet.architecture(_NAME, channels, 1)
    resnet.load_imagenet(_NAME, published)
    *layers, _pool, _flatten, _head = fold_batch_norms(published).children()
    return nn.Sequential(*layers)


def architecture(shape: Sequence[int], classes: int, sha256: str | None = None) -> FrozenNet:
    """The head reads a coarse map, since a mean over the image forgets which part has a colour."""
    require("pretrained", "A pretrained ResNet-18")
    if sha256 and sha256 != published_hash():
        raise InputError(
            f"{resnet.imagenet_file(_NAME)} is not the file on which the ground truth was "
            f"measured, whose SHA-256 is {sha256}. Delete it, so that it is downloaded again."
        )
    channels, *extent = shape
    rows, columns = (min(_MOST_CELLS, math.ceil(each / _STRIDE)) for each in extent)
    with torch.random.fork_rng(devices=[]):
        body, head = copy.deepcopy(_body(channels)), nn.Linear(_FEATURES * rows * columns, classes)
    return FrozenNet(*body, nn.AdaptiveAvgPool2d((rows, columns)), nn.Flatten(), head)


def _batches(job: Job, count: int) -> Iterator[Examples]:
    return (job.examples(span.start, span.stop - span.start) for span in spans(count, _BATCH))


@torch.no_grad()
def _features(body: nn.Module, job: Job, count: int) -> Weights:
    reuse_freed_blocks()
    body.to(job.device)
    found = []
    for batch in _batches(job, count):
        found.append(body(torch.from_numpy(batch.inputs).to(job.device)).cpu().numpy())
        job.progress(min(1, len(found) * _BATCH / count))
    body.cpu()
    return {"features": np.concatenate(found)}


def _ridge(features: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A ridge regression on the logits. (N, F), class probabilities (N, C) -> weights, bias."""
    logits = targets.log() - targets.log().mean(dim=1, keepdim=True)
    mean = features.mean(dim=0)
    centred = features - mean
    gram = centred.T @ centred + _RIDGE * centred.var() * torch.eye(len(mean))
    weight = torch.cholesky_solve(centred.T @ logits, torch.linalg.cholesky(gram)).T
    return weight, logits.mean(dim=0) - weight @ mean


def _head(body: nn.Module, job: Job, count: int) -> Weights:
    seen = [(digest(batch.inputs), batch.targets) for batch in _batches(job, count)]
    inputs, targets = zip(*seen, strict=True)
    key = job.device, repr(body), *inputs
    found = stored(f"{_NAME}-features", job, key, lambda: _features(body, job, count))
    fit = _ridge if job.task.training.graded else tuning.logistic
    weight, bias = fit(*map(torch.from_numpy, (found["features"], np.concatenate(targets))))
    return {"weight": weight.numpy(), "bias": bias.numpy()}


def resnet18_frozen(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    job, count = replace(job, seed=0), scenes or job.scenes(4000, 2)
    net = architecture(job.task.layout.shape, len(job.task.classes))
    channels_last(net).eval()
    key = count, repr(net), _RIDGE
    weights = cached(f"{_NAME}-frozen", job, key, lambda: _head(net[:-1], job, count))
    net[-1].load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    return net
