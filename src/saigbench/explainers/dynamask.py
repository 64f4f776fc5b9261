"""Dynamask (Crabbé and van der Schaar, 2021): the points that keep the output when the rest fade.

A mask is fitted by gradient descent with momentum. Its loss is the squared change in the explained
output, plus the distance to the nearest mask of 0s and 1s with the given area, whose weight grows.
"""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from saigbench.core.arrays import Floats, as_array
from saigbench.explainers.backprop import as_rows, output_and_gradient
from saigbench.explainers.cost import Cost
from saigbench.explainers.request import Count, Request

_RATE, _MOMENTUM = 0.1, 0.9
_FIRST_AREA_WEIGHT = 1e-3
"""It grows to 1 by the last step."""


def faded(x: Tensor, mask: Tensor, width: int | None) -> Tensor:
    """Toward the mean of `width` steps to either side, or of the whole channel."""
    if width is None or width >= x.shape[2]:
        return torch.lerp(x.mean(dim=2, keepdim=True), x, mask)
    means = functional.avg_pool1d(x, 2 * width + 1, 1, width, count_include_pad=False)
    return torch.lerp(means, x, mask)


def blurred(x: Tensor, mask: Tensor, width: int | None) -> Tensor:
    """By a Gaussian whose standard deviation is `width` where the mask is 0."""
    width = width or 2
    reach = min(4 * width, x.shape[2] - 1)
    distances = torch.arange(-reach, reach + 1, device=x.device)
    near, inside = (
        functional.pad(each, (reach, reach)).unfold(2, len(distances), 1)
        for each in (x, torch.ones_like(x))
    )
    deviations = width * (1 - mask[..., None]) + 1e-3
    weights = inside * torch.exp(-((distances / deviations) ** 2) / 2)
    return (weights * near).sum(dim=3) / weights.sum(dim=3)


def _nearest_binary(mask: Tensor, area: float) -> Tensor:
    """1 at the largest values. Ties at the border get 0, or their order in memory would decide."""
    flat = mask.flatten(1)
    kept = min(max(1, round(area * flat.shape[1])), flat.shape[1] - 1)
    border = flat.topk(kept + 1).values[:, -1]
    return (mask > border[:, None, None]).to(mask.dtype)


@Cost(lambda layout, options: 2 * options["steps"] + 1, "steps")
def dynamask(
    request: Request,
    *,
    area: Annotated[float, Field(gt=0, lt=1)] = 0.1,
    steps: Count = 250,
    perturbation: Literal["fade", "blur"] = "fade",
    width: Count | None = None,
    smoothness: Annotated[float, Field(ge=0)] = 0.0,
) -> Floats:
    perturbed, x = (
        faded if perturbation == "fade" else blurred,
        as_rows(request, request.inputs).detach(),
    )
    whole = torch.tensor(request.target(request.inputs.copy()), dtype=x.dtype, device=x.device)
    mask, velocity, scale = torch.full_like(x, 0.5), torch.zeros_like(x), torch.zeros_like(whole)
    for step in range(steps):
        mask.requires_grad_()
        outputs, slope = output_and_gradient(request.target, perturbed(x, mask, width), mask)
        mask = mask.detach()
        # The error is measured against the steepest slope so far, so the output's units are of no
        # consequence, and one rate suits every model.
        scale = torch.maximum(scale, slope.square().sum(dim=(1, 2)))
        error = torch.where(scale > 0, (outputs.to(x.dtype) - whole) / scale, 0)
        weight = _FIRST_AREA_WEIGHT ** (1 - step / steps)
        rises = functional.pad(mask.diff().sign(), (1, 1))
        gradient = (
            2 * error[:, None, None] * slope
            + 2 * weight * (mask - _nearest_binary(mask, area))
            - smoothness * rises.diff()
        )
        velocity = _MOMENTUM * velocity + gradient
        mask = (mask - _RATE * velocity).clamp(0, 1)
    return as_array(mask)
