"""The methods that read gradients and need nothing more."""

from typing import Annotated

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Floats, spans
from saigbench.explainers.backprop import slopes
from saigbench.explainers.cost import flat, per_sample
from saigbench.explainers.request import Request, Rows, holding_fixed


@flat(2)
def gradient(request: Request) -> Floats:
    return slopes(request, request.inputs)


@flat(2)
def input_x_gradient(request: Request) -> Floats:
    return np.asarray(request.inputs * slopes(request, request.inputs))


@per_sample("samples", 2)
@holding_fixed
def smoothgrad(
    request: Request, *, samples: Rows = 50, noise: Annotated[float, Field(ge=0)] = 0.15
) -> Floats:
    """`noise` is a share of the input's range, as its authors advise, or of each column's."""

    def noisy(x: Floats, rng: np.random.Generator, count: int) -> Floats:
        scale = noise * request.modality.value_range(x, request.background.rows)
        return np.asarray(x + scale * rng.standard_normal((count, *x.shape)))

    found = []
    for part in request.split(samples):
        rngs, total = list(map(np.random.default_rng, part.seeds)), np.zeros(part.inputs.shape)
        for span in spans(samples, request.model.batch_size):
            count = span.stop - span.start
            points = [noisy(x, rng, count) for x, rng in zip(part.inputs, rngs, strict=True)]
            total += slopes(part, np.stack(points, axis=1)).sum(axis=0)
        found.append(total / samples)
    return np.concatenate(found)


@per_sample("samples", 2)
@holding_fixed
def gradient_shap(request: Request, *, samples: Rows = 50) -> Floats:
    """Expected gradients (Erion et al., 2021): from random background rows, at random points."""
    rows, found = request.background.rows, []
    for part in request.split(samples):
        # The same draws as Captum's GradientShap makes from the same seed.
        rngs = [np.random.RandomState(seed) for seed in part.seeds]
        drawn = np.stack([rng.choice(len(rows), samples) for rng in rngs], axis=1)
        along = np.stack([rng.uniform(size=samples) for rng in rngs], axis=1).astype(np.float32)
        total = np.zeros(part.inputs.shape)
        for span in spans(samples, request.model.batch_size):
            starts = rows[drawn[span]]
            paths = part.inputs - starts
            points = starts + np.einsum("sn,sn...->sn...", along[span], paths)
            total += (slopes(part, points) * paths).sum(axis=0)
        found.append(total / samples)
    return np.concatenate(found)
