"""Quantus's faithfulness metrics, which need no truth, on the attributions that we scored."""

import warnings

import numpy as np
import torch

from saigbench.core.arrays import Floats
from saigbench.core.model import Predictor
from saigbench.core.problem import Problem
from saigbench.core.seeds import small_seed
from saigbench.explainers import generators
from saigbench.scoring.score import Answer

NAMES = ("faithfulness_correlation", "faithfulness_estimate", "pixel_flipping")
_STEPS = 32


class _AsModule(torch.nn.Module):
    def __init__(self, model: Predictor, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.predictor, self.shape = model, shape

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self.predictor(rows.reshape(-1, *self.shape)))


def faithfulness(model: Predictor, problem: Problem, attributions: Floats, seed: int) -> Floats:
    """Higher is better for all three. NaN for an unusable or constant map. -> (3, N).

    Features are set to zero, in about 32 steps, and attributions keep their signs.
    """
    import quantus

    shape, size = problem.inputs.shape[1:], problem.inputs[0].size
    step = next(each for each in range(max(1, size // _STEPS), 0, -1) if size % each == 0)
    common = {"perturb_baseline": 0.0, "abs": False, "normalise": False, "disable_warnings": True}
    common["return_aggregate"] = False
    metrics = (
        quantus.FaithfulnessCorrelation(nr_runs=100, subset_size=max(1, size // 10), **common),
        quantus.FaithfulnessEstimate(features_in_step=step, **common),
        quantus.PixelFlipping(features_in_step=step, **common),
    )
    scores = np.full((len(metrics), len(attributions)), np.nan)
    flat = attributions.reshape(len(attributions), -1)
    rows = np.flatnonzero(Answer(attributions, problem).usable & (flat != flat[:, :1]).any(axis=1))
    if not len(rows):
        return scores
    # Quantus refuses maps that are all negative. No score moves if a constant is added to a map.
    maps = flat[rows] - np.minimum(flat[rows].max(axis=1, keepdims=True), 0)
    with model.in_use(), generators.restored(), warnings.catch_warnings(action="ignore"):
        for index, metric in enumerate(metrics):
            # Quantus draws from the global generator. Every explainer meets the same subsets.
            np.random.seed(small_seed("quantus", seed, problem.samples[0]))  # noqa: NPY002
            found = metric(
                model=_AsModule(model, shape).eval(),
                x_batch=problem.inputs[rows].reshape(len(rows), 1, size),
                y_batch=problem.targets[rows],
                a_batch=maps[:, None],
                channel_first=True,
                softmax=False,
                device="cpu",
                batch_size=len(rows),
            )
            values = np.asarray(found, float)
            # Pixel flipping gives the output after each step; the lower its curve, the better.
            scores[index, rows] = -values.mean(axis=1) if values.ndim == 2 else values
    return scores
