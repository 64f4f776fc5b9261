"""Where the classes of time_interpret (`tint.attr`) depart from Captum's, which they extend."""

import logging
from importlib import import_module
from typing import Any

from torch import Tensor, nn

_LAST_STEP = "scores only the last time step, and needs a model with an output at every step"
_UNFIT = {
    "Retain": "trains a model of its own, and explains that",
    "TemporalAugmentedOcclusion": _LAST_STEP,
    "TemporalOcclusion": _LAST_STEP,
}
_TIME_FIRST = {"ExtremalMask", "SequentialIntegratedGradients", "TemporalIntegratedGradients"}


def _names(kind: type) -> set[str]:
    return {each.__name__ for each in kind.__mro__ if each.__module__.startswith("tint.")}


def provides(kind: type) -> bool:
    return kind.__module__.startswith("tint.")


def unfit(kind: type) -> str:
    return next((reason for name, reason in _UNFIT.items() if name in _names(kind)), "")


def reads_time_first(kind: type) -> bool:
    return bool(_names(kind) & _TIME_FIRST)


class _ChannelsFirst(nn.Module):
    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, series: Tensor) -> Any:
        return self.net(series.mT.contiguous())


def time_first(explainer: Any, rows: Tensor, given: dict[str, Any]) -> Tensor:
    """The class gets (N, time, channels), and the model still gets (N, channels, time)."""
    explainer.forward_func = _ChannelsFirst(explainer.forward_func)
    if isinstance(baselines := given.get("baselines"), Tensor):
        given = given | {"baselines": baselines.mT.contiguous()}
    found: Tensor = explainer.attribute(rows.mT.contiguous(), **given)
    return found.mT


def quiet_trainer(kind: type, device: str) -> dict[str, object]:
    """Its default trainer writes logs and checkpoints into the working directory."""
    if "ExtremalMask" not in _names(kind):
        return {}
    lightning = import_module("pytorch_lightning")
    logging.getLogger(lightning.__name__).setLevel(logging.WARNING)
    trainer = lightning.Trainer(
        max_epochs=100,
        accelerator=device.partition(":")[0],
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    return {"trainer": trainer}
