"""Methods that need gradients, on inputs that have none: they explain the net's embeddings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.model import Target
from saigbench.core.problem import Background
from saigbench.explainers.request import Request, each_input

SUMMED = (
    *("integrated-gradients", "input-x-gradient", "deeplift", "gradient-shap", "lrp"),
    *("attention-rollout", "attention-relevance", "captum-layer-ig"),
)
BY_NORM = ("gradient", "smoothgrad", "guided-backprop")
"""A token gets the length of its gradient. Before a layer norm, the gradient's sum is always 0."""


@each_input
def on_embeddings(
    request: Request, method: Callable[[Request], Floats], baseline: str, by_norm: bool
) -> Floats:
    """`method` meets a series with a step per token, whose mean background row is the baseline."""
    model, layout, embedded = request.model.embedded(request.input, baseline)
    x, start = embedded.vectors.swapaxes(1, 2)
    inner = replace(
        request,
        inputs=x[None].copy(),
        target=Target(model, request.target.columns),
        layout=layout,
        background=Background(start[None].copy(), start.copy()),
        memo={"embedded": embedded},
    )
    (found,) = method(inner)
    values = np.linalg.norm(found, axis=0) if by_norm else found.sum(axis=0, dtype=float)
    return request.modality.of_tokens(values, embedded.spans, request.input)
