"""What the methods that need gradients share."""

import numpy as np
import torch
from torch import nn

from saigbench.core.arrays import Floats
from saigbench.core.errors import Inapplicable
from saigbench.explainers.case import Case, Setting


class Scores(nn.Module):
    """The network's output as the truth sees it, in calls that respect the batch size."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        if setting.model.network is None:
            raise Inapplicable("needs gradients, which only a torch module has")
        self.network: nn.Module = setting.model.network
        self.softmax, self.batch_size = setting.model.softmax, setting.model.batch_size

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scores = torch.cat([self.network(rows) for rows in inputs.split(self.batch_size)])
        if not self.softmax:
            return scores
        # In float32 a confident class has probability exactly 1, and a gradient of noise.
        return (scores if scores.is_mps else scores.double()).softmax(dim=1)


def as_rows(case: Case, array: Floats) -> torch.Tensor:
    """One input or several as a fresh float32 batch on the model's device."""
    rows = torch.tensor(array, dtype=torch.float32, device=case.model.device)
    return rows.reshape(-1, *case.layout.shape).requires_grad_()


def as_array(attribution: torch.Tensor) -> Floats:
    return np.asarray(attribution.detach().cpu().numpy()[0])


class Completeness:
    """How far an attribution's sum is from f(x) - f(baseline)."""

    def __init__(self, case: Case, baseline: Floats) -> None:
        self._case = case
        ends = case.outputs(np.stack([case.input, baseline]))
        self._change, self._rounding = ends[0] - ends[1], 1e-5 * np.abs(ends).max()

    def holds(self, attribution: Floats, share: float) -> bool:
        gap = abs(attribution.sum(dtype=np.float64) - self._change)
        return bool(gap <= share * abs(self._change) + self._rounding)

    def check(self, attribution: Floats, share: float, cause: str) -> None:
        # Where large terms cancel, the sum is judged against their size instead.
        gap = abs(attribution.sum(dtype=np.float64) - self._change)
        if not self.holds(attribution, share) and gap > 0.1 * share * np.abs(attribution).sum():
            self._case.flags.append(
                f"completeness fails: its sum is not f(x) - f(baseline). {cause}"
            )
