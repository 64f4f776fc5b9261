"""A small recurrent net for series."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import nn

from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import reference_net
from saigbench.models.small import default_recipe, for_task

_STRIDE, _WIDTH = 4, 64


class Recurrent(nn.Module):
    """An LSTM whose states are averaged over time. (N, features, T) -> (N, width)."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, width, batch_first=True)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.lstm(steps.mT)[0]
        return states.mean(dim=1)


def lstm_layers(shape: Sequence[int], classes: int) -> nn.Sequential:
    # The LSTM reads four steps at a time, which makes it four times as fast. The padding leaves no
    # step out, whatever the length.
    steps = nn.Conv1d(shape[0], _WIDTH, 2 * _STRIDE, _STRIDE, _STRIDE)
    head = [nn.Linear(_WIDTH, 128), nn.ReLU(), nn.Linear(128, classes)]
    return nn.Sequential(steps, Recurrent(_WIDTH, _WIDTH), *head)


def lstm(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    recipe = default_recipe(job, scenes)
    faster = replace(recipe, rate=3 * recipe.rate)
    return reference_net("lstm", lambda: for_task(lstm_layers, job), job, faster)
