"""Captum's Lime and KernelShap."""

from typing import Any

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnLinearRegression
from captum.attr import KernelShap, Lime

from saigbench.core.arrays import Floats
from saigbench.core.task import Baseline
from saigbench.explainers.case import Case, Count, Rows
from saigbench.explainers.lime import closeness
from saigbench.explainers.masking import SegmentGame


def _attribute(
    method: Any, case: Case, rows: int, baseline: Baseline, segments: int | None, **options: Any
) -> Floats:
    game = SegmentGame(case, baseline, segments)
    explainer = method(lambda inputs: torch.from_numpy(case.outputs(inputs)), **options)
    # One value per segment: in the input's shape, Captum would copy it to every feature.
    values = explainer.attribute(
        torch.tensor(case.input)[None],
        torch.tensor(case.baseline(baseline))[None],
        feature_mask=torch.tensor(game.ids)[None],
        n_samples=rows,
        perturbations_per_eval=case.model.batch_size,
        return_input_shape=False,
    )
    return game.spread(values.numpy().ravel())


def captum_lime(
    case: Case, *, rows: Rows = 1000, baseline: Baseline = "zeros", segments: Count | None = None
) -> Floats:
    def similarity(original: Any, perturbed: Any, kept: torch.Tensor, **_: Any) -> float:
        return float(closeness(np.asarray(kept.numpy().mean()), case.layout.modality == "table"))

    # Captum's defaults, a Lasso and a kernel in input units, turn small effects into zeros.
    surrogate = SkLearnLinearRegression()
    options = {"interpretable_model": surrogate, "similarity_func": similarity}
    return _attribute(Lime, case, rows, baseline, segments, **options)


def captum_kernel_shap(
    case: Case, *, rows: Rows = 1000, baseline: Baseline = "zeros", segments: Count | None = None
) -> Floats:
    return _attribute(KernelShap, case, rows, baseline, segments)
