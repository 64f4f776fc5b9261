"""A small recurrent net for series."""

from dataclasses import replace

import torch
from torch import nn

from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import reference_net
from saigbench.models.small import default_recipe, entrance

_STRIDE, _WIDTH = 4, 64


class Recurrent(nn.Module):
    """An LSTM whose states are averaged over time. (N, features, T) -> (N, width)."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, width, batch_first=True)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.lstm(steps.mT)[0]
        return states.mean(dim=1)


def lstm(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    def build() -> nn.Module:
        # The LSTM reads four steps at a time, which makes it four times as fast. The padding
        # leaves no step out, whatever the length.
        steps = nn.Conv1d(job.task.layout.shape[0], _WIDTH, 2 * _STRIDE, _STRIDE, _STRIDE)
        head = [nn.Linear(_WIDTH, 128), nn.ReLU(), nn.Linear(128, len(job.task.classes))]
        return nn.Sequential(*entrance(job), steps, Recurrent(_WIDTH, _WIDTH), *head)

    recipe = default_recipe(job, scenes)
    return reference_net("lstm", build, job, replace(recipe, rate=3 * recipe.rate))
