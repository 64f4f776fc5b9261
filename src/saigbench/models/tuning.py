"""Fine-tuning a pretrained net: first a head on whole images, then its later half with removals.

A random head would send large, meaningless gradients into the published weights, so it is fitted
first. That also gives the audit the net as it was before it met a removal, at no further cost.
"""

import copy
from dataclasses import asdict, replace

import torch
from torch import nn

from saigbench.core.arrays import spans
from saigbench.core.content import content_key
from saigbench.core.memory import reuse_freed_blocks
from saigbench.core.seeds import small_seed
from saigbench.models.cache import Weights, cached
from saigbench.models.job import Job
from saigbench.models.recipe import Recipe, channels_last, fit, logits_of, users_net

_HEAD_INPUTS, _PER_CLASS, _PENALTY = 2000, 20, 30.0
_BATCH = 32


def recipe(job: Job, scenes: int | None, passes: int, rate: float) -> Recipe:
    return Recipe(
        scenes or job.scenes(20_000, passes, 320 * passes), batch=_BATCH, rate=rate, threads=None
    )


def logistic(features: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A ridge logistic regression. (N, F), class probabilities (N, C) -> weights (C, F), bias."""
    mean = features.mean(dim=0)
    spread = (features - mean).std().clamp(min=1e-6)
    scaled = (features - mean) / spread
    weight = torch.zeros(targets.shape[1], features.shape[1], requires_grad=True)
    bias = torch.zeros(targets.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = nn.functional.cross_entropy(scaled @ weight.T + bias, targets, reduction="sum")
        total = (misfit + _PENALTY / 2 * weight.square().sum()) / len(features)
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)
    unscaled = weight.detach() / spread
    return unscaled, bias.detach() - unscaled @ mean


def _head(net: nn.Sequential, job: Job, count: int) -> Weights:
    reuse_freed_blocks()
    body, features, targets = net[:-1].to(job.device), [], []
    for span in spans(count, _BATCH):
        examples = replace(job, removals=False).examples(span.start, span.stop - span.start)
        with torch.no_grad():
            features.append(body(torch.from_numpy(examples.inputs).to(job.device)).cpu())
        targets.append(torch.from_numpy(examples.targets))
        job.progress(span.stop / count)
    body.cpu()
    weight, bias = logistic(torch.cat(features), torch.cat(targets))
    return {"weight": weight.numpy(), "bias": bias.numpy()}


def _later_half(net: nn.Module, job: Job, recipe: Recipe) -> Weights:
    """Early layers hold edges and textures that need no change, and cost most to train."""
    named = list(net.named_parameters())
    frozen = [each for _, each in named[: len(named) // 2] if each.requires_grad]
    for each in frozen:
        each.requires_grad_(False)
    order = torch.Generator().manual_seed(small_seed("training", job.seed))
    fit(net, job, recipe, order, train_mode=False)
    for each in frozen:
        each.requires_grad_(True)
    return {name: each.detach().numpy() for name, each in named[len(named) // 2 :]}


def _load(module: nn.Module, weights: Weights) -> None:
    module.load_state_dict({k: torch.from_numpy(v) for k, v in weights.items()}, strict=False)


def fine_tune(name: str, net: nn.Sequential, published: object, job: Job, recipe: Recipe) -> None:
    """`net` ends in an untrained linear layer. `published` identifies its other weights."""
    channels_last(net).eval()
    count = max(_HEAD_INPUTS, _PER_CLASS * len(job.task.classes))
    count = min(count, recipe.scenes, job.task.available("train") or count)
    # A step of fine-tuning costs about two forward passes.
    share = count / (count + 2 * recipe.scenes)
    first = replace(job, removals=False, progress=lambda done: job.progress(share * done))
    second = replace(job, progress=lambda done: job.progress(share + (1 - share) * done))
    key = [published, count, _PENALTY]
    _load(net[-1], cached(f"{name}-head", first, key, lambda: _head(net, first, count)))
    if not job.head_only:
        key.append(asdict(recipe))
        _load(net, cached(name, second, key, lambda: _later_half(net, second, recipe)))


def _knows_classes(net: nn.Module, job: Job) -> bool:
    examples, chance = replace(job, removals=False).examples(0, 64), 1 / len(job.task.classes)
    try:
        with torch.no_grad():
            logits = logits_of(copy.deepcopy(net).cpu().eval(), torch.from_numpy(examples.inputs))
    except (RuntimeError, ValueError, AttributeError):
        return False  # Training meets the same fault, and explains it.
    right = logits.argmax(dim=1).numpy() == examples.targets.argmax(axis=1)
    return bool(right.mean() > chance + 0.3 * (1 - chance))


def users_copy(net: nn.Module, job: Job, scenes: int | None) -> nn.Module:
    """A net that already tells the classes apart is trained briefly, at a low rate."""
    knows = _knows_classes(net, job)
    chosen = recipe(job, scenes, 3, 1e-4) if knows else recipe(job, scenes, 10, 1e-3)

    def train() -> Weights:
        state = users_net(net, job, chosen, train_mode=not knows).state_dict()
        return {key: value.numpy() for key, value in state.items() if torch.is_tensor(value)}

    tuned = copy.deepcopy(net).cpu().eval()
    _load(tuned, cached("own", job, [content_key(net, net.state_dict()), asdict(chosen)], train))
    return tuned
