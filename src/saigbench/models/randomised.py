"""A net's architecture with none of what it has learnt."""

import copy
from dataclasses import replace
from functools import partial

import torch

from saigbench.core.seeds import small_seed
from saigbench.models import counting
from saigbench.models.adapters import network
from saigbench.models.predictor import Model


def has_weights(model: Model) -> bool:
    return model.module is not None and counting.has_weights(model.module)


def randomised(model: Model, seed: int) -> Model:
    """A copy whose layers have reset themselves. Other parameters become noise of the same size."""
    assert model.module is not None
    # On the CPU, so that every device gets the same weights.
    net, native, tokenized = copy.deepcopy((model.module, model.native, model.tokenized))
    net.cpu()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(small_seed("random weights", seed))
        for each in net.parameters():
            each.copy_(torch.randn(each.shape) * each.square().mean().sqrt())
        for layer in net.modules():
            if callable(reset := getattr(layer, "reset_parameters", None)):
                reset()
    net.to(model.device)
    if tokenized:
        scores = tokenized.probabilities if model.returns == "probability" else tokenized
        return replace(model, native=native, call=scores, tokenized=tokenized, known={})
    call = partial(network.forward, net, torch.float32, model.device)
    return replace(model, native=native, network=net, call=call)
