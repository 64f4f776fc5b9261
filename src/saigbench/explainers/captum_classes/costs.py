"""What Captum's classes cost. A subclass may work otherwise, so its cost is not known."""

import numpy as np
import torch
from captum import attr

from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.explainers.cost import Cost, fewer_segments, flat, on_segments, per_sample, players
from saigbench.modalities import modality_of
from saigbench.modalities.modality import Segments


def groups(layout: Layout, options: Options) -> int:
    """How many groups of features are hidden. By default, each feature is one."""
    if options.get("feature_mask") is not None:
        return len(torch.as_tensor(options["feature_mask"]).unique())
    cut = options.get("segments") or modality_of(layout).own_parts
    return players(layout, options) if cut else layout.size


def one_window(layout: Layout, segments: Segments) -> tuple[int, ...]:
    """The shape of one segment. On a table it is one column, since groups differ in size."""
    modality = modality_of(layout)
    first = np.nonzero(modality.segments(segments) == 0)
    return tuple(int(axis.max()) + 1 for axis in first) if modality.grid else (1,)


def _windows(layout: Layout, options: Options) -> int:
    shape, strides = options.get("sliding_window_shapes"), options.get("strides")
    if shape is None:
        shape = one_window(layout, options.get("segments"))
        strides = strides or shape
    return int(np.prod(np.ceil(np.subtract(layout.shape, shape) / np.array(strides or 1)) + 1))


def _orders(layout: Layout, options: Options) -> int:
    return int(options["n_samples"] * groups(layout, options) + 1)


COSTS: dict[type, Cost] = {
    attr.Deconvolution: flat(2),
    attr.DeepLift: flat(4),
    attr.FeatureAblation: Cost(lambda *given: groups(*given) + 1, coarser=fewer_segments),
    attr.GradientShap: per_sample("n_samples", 2),
    attr.GuidedBackprop: flat(2),
    attr.InputXGradient: flat(2),
    attr.IntegratedGradients: Cost(
        lambda _, options: 2 * options.get("n_steps", 50), "n_steps", 4096
    ),
    attr.KernelShap: on_segments("n_samples"),
    attr.Lime: on_segments("n_samples"),
    attr.Occlusion: Cost(lambda *given: _windows(*given) + 1, coarser=fewer_segments),
    attr.Saliency: flat(2),
    attr.ShapleyValueSampling: Cost(_orders, "n_samples", coarser=fewer_segments),
}
