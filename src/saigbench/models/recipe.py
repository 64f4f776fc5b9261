"""Training a torch module on a task's inputs and removals."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from saigbench.core.arrays import spans
from saigbench.core.errors import InputError, describe
from saigbench.core.memory import reuse_freed_blocks
from saigbench.core.seeds import small_seed
from saigbench.models.cache import Weights, cached
from saigbench.models.job import Job

_POOL_VALUES = 2**22
_GLOBAL_GENERATOR = threading.RLock()


@dataclass(frozen=True)
class Recipe:
    scenes: int
    passes: int = 1
    """How often each input is used. Above 1 where drawing an input costs as much as learning it."""
    batch: int = 64
    rate: float = 4e-3
    decay: float = 0.01
    odds: bool = False
    """Add a binary cross-entropy per class, so that each logit is also its class's log-odds."""
    smoothing: float = 0.0
    """Label smoothing. It caps the logit of a class that is certain, so that a part which adds
    no information adds nothing to the logit either."""
    on_logits: bool = False
    """Fit the logits to the targets' logarithms, centred over the classes. That is sooner learnt
    than by cross-entropy, which also leaves the logits' common level free. No target may be 0."""
    threads: int | None = 1
    """Sums round differently on more threads. With one, workers train the very same weights."""


@contextmanager
def _seeded(job: Job) -> Iterator[None]:
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.manual_seed(small_seed("training", job.seed))
        yield


@contextmanager
def _on_threads(threads: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _batches(
    job: Job, recipe: Recipe, order: torch.Generator
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Whole batches, from pools of inputs that are small enough to keep memory flat."""
    pool = recipe.batch * max(1, min(128, _POOL_VALUES // job.task.layout.size // recipe.batch))
    for span in spans(recipe.scenes // recipe.batch * recipe.batch, pool):
        examples = job.examples(span.start, span.stop - span.start)
        inputs = torch.from_numpy(examples.inputs).to(job.device)
        targets = torch.from_numpy(examples.targets).to(job.device)
        for _ in range(recipe.passes):
            for rows in torch.randperm(len(inputs), generator=order).split(recipe.batch):
                yield inputs[rows], targets[rows]


def logits_of(module: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    """A column per class, from a lone output or the `logits` of a transformers model too."""
    output = module(inputs)
    logits: torch.Tensor = getattr(output, "logits", output).reshape(len(inputs), -1)
    return torch.cat([-logits / 2, logits / 2], dim=1) if logits.shape[1] == 1 else logits


def _loss(logits: torch.Tensor, targets: torch.Tensor, recipe: Recipe) -> torch.Tensor:
    if recipe.on_logits:
        wanted = targets.log()
        return nn.functional.mse_loss(logits, wanted - wanted.mean(dim=1, keepdim=True))
    targets = (1 - recipe.smoothing) * targets + recipe.smoothing / logits.shape[1]
    loss = nn.functional.cross_entropy(logits, targets)
    if recipe.odds and logits.shape[1] > 2:
        each = nn.functional.binary_cross_entropy_with_logits(logits, targets)
        loss = loss + each * logits.shape[1]
    return loss


@torch.enable_grad()
def fit(
    module: nn.Module, job: Job, recipe: Recipe, order: torch.Generator, train_mode: bool = True
) -> nn.Module:
    """Without `train_mode`, batch norms keep their statistics, and nothing drops out."""
    reuse_freed_blocks()
    steps = recipe.scenes // recipe.batch * recipe.passes
    module.to(job.device).train(train_mode)
    optimiser = torch.optim.AdamW(
        module.parameters(), weight_decay=recipe.decay, fused=job.device != "mps"
    )
    for step, (inputs, targets) in enumerate(_batches(job, recipe, order)):
        # The rate climbs for the first tenth of the steps, then falls evenly to nothing.
        done = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = recipe.rate * min(done / 0.1, (1 - done) / 0.9)
        loss = _loss(logits_of(module, inputs), targets, recipe)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        job.progress(done)
    optimiser.zero_grad()
    return module.cpu().eval()


def fold_batch_norms(module: nn.Module) -> nn.Module:
    """Merge each batch norm into the convolution registered before it. For our own nets only."""
    for parent in list(module.eval().modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d):
                assert isinstance(layer, nn.Conv1d | nn.Conv2d)
                setattr(parent, name, fuse_conv_bn_eval(layer, norm))
                if isinstance(parent, nn.Sequential):
                    delattr(parent, norm_name)
                else:
                    setattr(parent, norm_name, nn.Identity())
    return nn.Sequential(*module) if isinstance(module, nn.Sequential) else module


def channels_last(module: nn.Module) -> nn.Module:
    if any(isinstance(layer, nn.GroupNorm) for layer in module.modules()):
        return module  # torch 2.13 crashes in its backward pass, where its input needs no gradient.
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return module


def reference_net(
    name: str,
    build: Callable[[], nn.Module],
    job: Job,
    recipe: Recipe,
    start: Callable[[nn.Module], None] = lambda module: None,
) -> nn.Module:
    """Train one of our own architectures, or load it. `start` may set the first weights."""

    def train() -> Weights:
        start(untrained)
        trained = fold_batch_norms(fit(channels_last(untrained), job, recipe, order))
        return {key: value.numpy() for key, value in trained.state_dict().items()}

    with _on_threads(recipe.threads):
        with _seeded(job):
            untrained = build()
            # From here on our nets need no global generator, so several can train side by side.
            order = torch.default_generator.clone_state()
        module = fold_batch_norms(copy.deepcopy(untrained))
        weights = cached(name, job, [repr(untrained), asdict(recipe)], train)
    module.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
    return channels_last(module).eval()


def users_net(untrained: nn.Module, job: Job, recipe: Recipe, train_mode: bool = True) -> nn.Module:
    """Train a copy of a user's architecture, starting from the weights that it has."""
    with _on_threads(recipe.threads), _seeded(job):
        module = copy.deepcopy(untrained)
        try:
            return fit(module, job, recipe, torch.default_generator, train_mode)
        except (RuntimeError, ValueError, AttributeError, TypeError) as error:
            raise InputError(
                f"The module could not be trained ({describe(error)}). It must turn inputs shaped "
                f"{('N', *job.task.layout.shape)} into {len(job.task.classes)} logits each."
            ) from error
