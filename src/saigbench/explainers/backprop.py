"""What the methods that need gradients share."""

import numpy as np
import torch
from torch import nn

from saigbench.core.arrays import Bools, Floats, as_array, spans
from saigbench.core.errors import Inapplicable
from saigbench.core.model import Predictor, Target
from saigbench.explainers.request import Request


def network_of(model: Predictor) -> nn.Module:
    if model.network is None:
        raise Inapplicable("needs gradients, which only a torch module has")
    return model.network


def as_rows(request: Request, array: Floats) -> torch.Tensor:
    """One input or several as a fresh float32 batch on the model's device."""
    rows = torch.tensor(array, dtype=torch.float32, device=request.model.device)
    return rows.reshape(-1, *request.layout.shape).requires_grad_()


def output_and_gradient(
    target: Target, rows: torch.Tensor, source: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The output at `rows`, and its gradient toward the tensor that they were made from."""
    # The net gets a copy, since its first layer may work in place.
    outputs = target.traced(rows.clone())
    if not outputs.requires_grad:
        raise Inapplicable("needs gradients, and this net cuts them off")
    return outputs.detach(), torch.autograd.grad(outputs.sum(), source)[0]


def slopes(request: Request, points: Floats) -> Floats:
    """The gradient at versions of the inputs. (..., N, *shape) -> the same shape."""
    flat = points.reshape(-1, *request.layout.shape)
    found = np.empty(flat.shape, np.float32)
    for span in spans(len(flat), request.model.batch_size):
        rows = as_rows(request, flat[span])
        target = request.target[np.arange(span.start, span.stop) % len(request)]
        found[span] = as_array(output_and_gradient(target, rows, rows)[1])
    return found.reshape(points.shape)


class Completeness:
    """How far each attribution's sum is from f(x) - f(baseline)."""

    def __init__(self, at_inputs: Floats, at_baseline: Floats) -> None:
        self._change = at_inputs - at_baseline
        self._rounding = 1e-5 * np.maximum(np.abs(at_inputs), np.abs(at_baseline))

    @classmethod
    def measured(cls, request: Request, baselines: Floats) -> "Completeness":
        """From one baseline or several. Our check does not count toward the method's cost."""
        model, target = request.model, request.target
        with model.separate_count():
            scores = model(baselines.reshape(-1, *request.layout.shape).copy()).mean(axis=0)
            at_baseline = target.read(scores[None].repeat(len(request), axis=0))
            return cls(target(request.inputs.copy()), at_baseline)

    def _gaps(self, attributions: Floats) -> Floats:
        sums = attributions.reshape(len(attributions), -1).sum(axis=1, dtype=np.float64)
        return np.asarray(np.abs(sums - self._change))

    def holds(self, attributions: Floats, share: float) -> Bools:
        return np.asarray(self._gaps(attributions) <= share * np.abs(self._change) + self._rounding)

    def fails(self, attributions: Floats, share: float) -> Bools:
        # Where large terms cancel, the sum is judged against their size instead.
        size = np.abs(attributions).reshape(len(attributions), -1).sum(axis=1)
        large = self._gaps(attributions) > 0.1 * share * size
        return np.asarray(large & ~self.holds(attributions, share))

    def check(self, attributions: Floats, share: float, advice: str) -> None:
        if self.fails(attributions, share).any():
            raise Inapplicable(
                f"fails the completeness check: its sum is not f(x) - f(baseline). {advice}"
            )
