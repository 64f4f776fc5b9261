"""Captum's Lime, KernelShap and LayerIntegratedGradients."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnLinearRegression
from captum.attr import KernelShap, LayerIntegratedGradients, Lime

from saigbench.core.arrays import Floats, as_array
from saigbench.core.model import Embedded
from saigbench.explainers.cost import on_segments, per_sample
from saigbench.explainers.masking import SegmentGame, Spread
from saigbench.explainers.request import Baseline, Request, Rows, each_input
from saigbench.modalities.modality import Segments


class _LeastSquares(SkLearnLinearRegression):  # type: ignore[misc]
    """In float64. KernelSHAP's weights span six digits, and float32 drops the small ones."""

    def fit(self, train_data: Iterable[list[torch.Tensor]]) -> object:
        return super().fit([[part.double() for part in batch] for batch in train_data])


def centred(outputs: Callable[[torch.Tensor], Floats]) -> Callable[[torch.Tensor], torch.Tensor]:
    """Less the first output. Captum works in float32, where a large level would swamp effects."""
    first: list[Floats] = []

    def for_captum(rows: torch.Tensor) -> torch.Tensor:
        found = outputs(rows)
        if not first:
            first.append(found[0])
        return torch.from_numpy(found - first[0]).float().to(rows.device)

    return for_captum


def surrogate_options(method: type, request: Request) -> dict[str, object]:
    """Captum's defaults, a Lasso and a kernel in input units, turn small effects into zeros."""

    def similarity(original: object, perturbed: object, kept: torch.Tensor, **_: object) -> float:
        return float(request.modality.closeness(np.asarray(kept.cpu().numpy().mean())))

    kernel = {} if issubclass(method, KernelShap) else {"similarity_func": similarity}
    return {"interpretable_model": _LeastSquares(), **kernel}


def _values(method: type[Lime], request: Request, game: SegmentGame, rows: int) -> Floats:
    if game.players == 1:  # Captum's KernelShap has no coalition to draw.
        return np.diff(game(np.array([[False], [True]])))
    # Captum sees one switch per segment. Given the input, it would copy a value to each feature.
    explainer = method(centred(lambda keep: game(keep.numpy() > 0.5)))
    vars(explainer).update(surrogate_options(method, request))
    values = explainer.attribute(
        torch.ones(1, game.players),
        n_samples=rows,
        perturbations_per_eval=request.model.batch_size,
        return_input_shape=False,
    )
    return np.asarray(values.numpy().ravel())


@on_segments()
@each_input
def captum_lime(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
    spread: Spread = "shared",
) -> Floats:
    game = SegmentGame(request, baseline, segments)
    return game.spread(_values(Lime, request, game, rows), spread)


@on_segments()
@each_input
def captum_kernel_shap(
    request: Request,
    *,
    rows: Rows = 1000,
    baseline: Baseline = "zeros",
    segments: Segments = None,
    spread: Spread = "shared",
) -> Floats:
    game = SegmentGame(request, baseline, segments)
    return game.spread(_values(KernelShap, request, game, rows), spread)


@per_sample("n_steps", 2)
def captum_layer_ig(
    request: Request, *, baseline: Literal["mask", "padding"] = "mask", n_steps: Rows = 50
) -> Floats:
    """On token ids, at the net's layer of word embeddings. It runs within `on_embeddings`."""
    embedded: Embedded = request.memo["embedded"]
    found = LayerIntegratedGradients(request.target.traced, embedded.layer).attribute(
        embedded.ids[:1],
        embedded.ids[1:],
        n_steps=n_steps,
        internal_batch_size=request.model.batch_size,
    )
    return as_array(found.mT)
