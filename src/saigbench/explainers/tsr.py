"""Temporal saliency rescaling (Ismail, Gunady, Corrada Bravo and Feizi, 2020).

A time step's relevance is how far a saliency map moves when that step is hidden in all channels.
At the most relevant steps, each channel's is found in the same way. The two are multiplied.
"""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from saigbench.core.arrays import Floats, Ints, spans
from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.explainers.cost import Cost
from saigbench.explainers.gradients import gradient, input_x_gradient
from saigbench.explainers.integrated import integrals
from saigbench.explainers.request import Count, Request, each_input

_STEPS = 16
"""Of Integrated Gradients, which here runs hundreds of times per input."""


def _evaluations(layout: Layout, options: Options) -> int:
    channels, length = layout.shape
    windows = -(-length // options["width"])
    relevant = windows - int(np.ceil(options["quantile"] * (windows - 1)))
    maps = 1 + windows + (channels * relevant if channels > 1 else 0)
    return int(maps * (2 * _STEPS if options["method"] == "integrated-gradients" else 2))


@Cost(_evaluations, coarser=lambda layout: [{"width": n} for n in range(2, layout.shape[1])])
@each_input
def tsr(
    request: Request,
    *,
    method: Literal["gradient", "input-x-gradient", "integrated-gradients"] = "gradient",
    fill: Literal["zeros", "mean"] | None = None,
    quantile: Annotated[float, Field(ge=0, lt=1)] = 0.55,
    width: Count = 1,
) -> Floats:
    """`width` steps are hidden together. The default `fill` is zeros where the baseline is."""
    start = request.baseline(fill or ("zeros" if request.layout.baseline == "zeros" else "mean"))
    channels, length = request.layout.shape
    window_of = np.arange(length) // width

    def saliency(inputs: Floats) -> Floats:
        versions = replace(request[np.zeros(len(inputs), int)], inputs=inputs)
        if method == "integrated-gradients":
            return integrals(versions, start, _STEPS)
        return gradient(versions) if method == "gradient" else input_x_gradient(versions)

    def moved(owners: Ints, chosen: Ints) -> Floats:
        """How far the map moves when the features of each chosen owner are hidden."""
        found = np.zeros(len(chosen))
        for span in spans(len(chosen), request.model.batch_size):
            hidden = request.modality.hide(
                request.inputs, owners == chosen[span, None, None], start
            )
            found[span] = np.abs(saliency(hidden) - whole).sum(axis=(1, 2))
        return found

    whole, sizes = saliency(request.inputs), np.bincount(window_of)
    by_time = moved(window_of, np.arange(len(sizes)))
    # Ties at the threshold are kept, or a flat profile would lose every step.
    relevant = (by_time >= np.quantile(by_time, quantile)) & (by_time > 0)
    by_channel = np.where(relevant, by_time, 0)[None].repeat(channels, axis=0)
    if channels > 1:
        cells = np.arange(by_channel.size).reshape(by_channel.shape)
        by_channel[:, relevant] = moved(cells[:, window_of], cells[:, relevant].ravel()).reshape(
            channels, -1
        )
    return np.asarray((by_time * by_channel / sizes)[:, window_of])
