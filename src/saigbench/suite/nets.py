"""A suite's net: its architecture's name, its options, and its weights in half precision."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from saigbench.core.arrays import Arrays
from saigbench.core.task import Task
from saigbench.models import frozen
from saigbench.models.recipe import channels_last, fold_batch_norms
from saigbench.models.recurrent import lstm_layers
from saigbench.models.small import cnn_layers, mlp_layers
from saigbench.models.transformer import TextTransformer
from saigbench.models.vit import VisionTransformer

_LAYERS = {each.__name__: each for each in (nn.Conv1d, nn.Conv2d, nn.Linear, nn.ReLU, nn.Flatten)}


def _listed(layers: Sequence[tuple[str, dict[str, Any]]]) -> nn.Module:
    """v1 lists each net's layers."""
    return nn.Sequential(*(_LAYERS[kind](**given) for kind, given in layers))


def _vit(shape: Sequence[int], classes: int) -> nn.Module:
    return fold_batch_norms(VisionTransformer(torch.zeros(2, *shape), classes, "convolutions"))


_ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "listed": _listed,
    "cnn": lambda shape, classes: fold_batch_norms(cnn_layers(shape, classes)),
    "mlp": mlp_layers,
    "lstm": lstm_layers,
    "vit": _vit,
    "transformer": TextTransformer,
    "resnet18-frozen": frozen.architecture,
}


def _learnt(net: nn.Module) -> nn.Module:
    """All of a net but its downloaded weights."""
    return net[-1] if isinstance(net, frozen.FrozenNet) else net


def described(name: str, net: nn.Module, task: Task) -> tuple[str, Arrays]:
    """The architecture as JSON, and the weights."""
    options: dict[str, object] = {"classes": len(task.classes)}
    if isinstance(net, TextTransformer):
        options["words"] = list(net.tokenizer.vocabulary)
    else:
        options["shape"] = task.layout.shape
    if isinstance(net, frozen.FrozenNet):
        options["sha256"] = frozen.published_hash()
    weights = {key: each.half().numpy() for key, each in _learnt(net).state_dict().items()}
    return json.dumps({"name": name, "options": options}), weights


def built(architecture: str, weights: Arrays) -> nn.Module:
    """In float32, with weights of its own: what one explainer does to it reaches no other."""
    about = json.loads(architecture)
    with torch.random.fork_rng(devices=[]):
        net = _ARCHITECTURES[about["name"]](**about["options"])
    tensors = {key: torch.from_numpy(each.astype(np.float32)) for key, each in weights.items()}
    _learnt(net).load_state_dict(tensors)
    return channels_last(net).eval()
