"""Captum's Lime and KernelShap."""

from collections.abc import Iterable

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnLinearRegression
from captum.attr import KernelShap, Lime

from saigbench.core.arrays import Floats
from saigbench.core.layout import Baseline
from saigbench.explainers.masking import SegmentGame
from saigbench.explainers.request import Count, Request, Rows, each_input


class _LeastSquares(SkLearnLinearRegression):  # type: ignore[misc]
    """In float64. KernelSHAP's weights span six digits, and float32 drops the small ones."""

    def fit(self, train_data: Iterable[list[torch.Tensor]]) -> object:
        return super().fit([[part.double() for part in batch] for batch in train_data])


def surrogate_options(method: type, request: Request) -> dict[str, object]:
    """Captum's defaults, a Lasso and a kernel in input units, turn small effects into zeros."""

    def similarity(original: object, perturbed: object, kept: torch.Tensor, **_: object) -> float:
        return float(request.modality.closeness(np.asarray(kept.cpu().numpy().mean())))

    kernel = {} if issubclass(method, KernelShap) else {"similarity_func": similarity}
    return {"interpretable_model": _LeastSquares(), **kernel}


def _attribute(
    method: type[Lime], request: Request, rows: int, baseline: Baseline, segments: int | None
) -> Floats:
    game = SegmentGame(request, baseline, segments)
    # Captum sees one switch per segment. Given the input, it would copy a value to each feature.
    explainer = method(lambda keep: torch.from_numpy(game(keep.numpy() > 0.5)))
    vars(explainer).update(surrogate_options(method, request))
    values = explainer.attribute(
        torch.ones(1, game.players),
        n_samples=rows,
        perturbations_per_eval=request.model.batch_size,
        return_input_shape=False,
    )
    return game.spread(values.numpy().ravel())


@each_input
def captum_lime(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Count | None = None,
) -> Floats:
    return _attribute(Lime, request, rows, baseline, segments)


@each_input
def captum_kernel_shap(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Count | None = None,
) -> Floats:
    return _attribute(KernelShap, request, rows, baseline, segments)
