"""The exact Wasserstein-1 distance between two maps, over the input's diameter."""

from saigbench.core.arrays import Floats
from saigbench.core.layout import Layout
from saigbench.metrics.metric import Metric
from saigbench.modalities import modality_of


def wasserstein(e: Floats, g: Floats) -> Floats:
    """(N, channels, *grid). Channels are summed, and an axis of length 1 is no axis."""
    grid = [length for length in e.shape[2:] if length > 1]
    surplus = (e - g).sum(axis=1).reshape(len(e), *grid)
    return modality_of(Layout.of_shape((1, *grid))).distance(surplus)


EMD = Metric(wasserstein, best=0, worst=1, modalities=("image", "series"), spatial=True)
