"""ResNet-18 with its ImageNet weights untouched, under a linear head that is fitted to the task.

The head is always fitted on the inputs of seed 0. So the net reads them once, and its features
serve any number of heads: one for each secret rule.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from saigbench.core.arrays import spans
from saigbench.core.memory import reuse_freed_blocks
from saigbench.core.seeds import digest
from saigbench.core.task import Examples
from saigbench.models import tuning
from saigbench.models.cache import Weights, cached, stored
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import channels_last, fold_batch_norms
from saigbench.models.resnet import architecture, load_imagenet

_NAME, _BATCH = "resnet18", 32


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


def _head(body: nn.Module, job: Job, count: int) -> Weights:
    seen = [(digest(batch.inputs), batch.targets) for batch in _batches(job, count)]
    inputs, targets = zip(*seen, strict=True)
    found = stored(
        f"{_NAME}-features", job, (job.device, *inputs), lambda: _features(body, job, count)
    )
    weight, bias = tuning.logistic(
        torch.from_numpy(found["features"]), torch.from_numpy(np.concatenate(targets))
    )
    return {"weight": weight.numpy(), "bias": bias.numpy()}


def resnet18_frozen(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    job, count = replace(job, seed=0), scenes or job.scenes(4000, 2)
    with torch.random.fork_rng(devices=[]):
        published = architecture(_NAME, job.task.layout.shape[0], len(job.task.classes))
    load_imagenet(_NAME, published)
    *body, head = channels_last(fold_batch_norms(published)).children()
    weights = cached(f"{_NAME}-frozen", job, count, lambda: _head(nn.Sequential(*body), job, count))
    head.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    net = nn.Sequential(*body, head).eval()
    net.reads_background = True  # type: ignore[assignment]
    return net
