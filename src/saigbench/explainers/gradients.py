"""Captum's methods that read gradients and need nothing more."""

from typing import Annotated

import numpy as np
from captum.attr import GradientShap, GuidedBackprop, InputXGradient, Saliency
from pydantic import Field
from torch import nn

from saigbench.core.arrays import Floats
from saigbench.core.errors import Inapplicable
from saigbench.explainers.backprop import Scores, as_array, as_rows
from saigbench.explainers.case import Case, Rows


def gradient(case: Case) -> Floats:
    method = Saliency(Scores(case.setting))
    return as_array(method.attribute(as_rows(case, case.input), case.target, abs=False))


def input_x_gradient(case: Case) -> Floats:
    method = InputXGradient(Scores(case.setting))
    return as_array(method.attribute(as_rows(case, case.input), case.target))


def smoothgrad(
    case: Case, *, samples: Rows = 50, noise: Annotated[float, Field(ge=0)] = 0.15
) -> Floats:
    """`noise` is a share of the input's range, as its authors advise. A table's columns each have
    their own range, so noise is added here and not by Captum's NoiseTunnel, which has one scale."""
    table = case.layout.modality == "table"
    extent = np.ptp(case.setting.background, axis=0) if table else np.ptp(case.input)
    noisy = case.input + noise * extent * case.rng().standard_normal((samples, *case.input.shape))
    slopes = Saliency(Scores(case.setting)).attribute(as_rows(case, noisy), case.target, abs=False)
    return as_array(slopes.mean(dim=0, keepdim=True))


def gradient_shap(case: Case, *, samples: Rows = 50) -> Floats:
    method = GradientShap(Scores(case.setting))
    inputs, background = as_rows(case, case.input), as_rows(case, case.setting.background)
    return as_array(method.attribute(inputs, background.detach(), samples, target=case.target))


def guided_backprop(case: Case) -> Floats:
    scores = Scores(case.setting)
    if not any(isinstance(layer, nn.ReLU) for layer in scores.modules()):
        raise Inapplicable("needs ReLU modules; without them it is the plain gradient")
    return as_array(GuidedBackprop(scores).attribute(as_rows(case, case.input), case.target))
