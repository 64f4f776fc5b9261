"""Choosing where torch computes."""

import torch

from saigbench.core.errors import InputError, unknown


def choose(device: str) -> str:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if device == "auto":
        return next(name for name, there in present.items() if there)
    if device not in present:
        raise unknown("device", device, ["auto", *present])
    if not present[device]:
        raise InputError(f"torch finds no {device} device here. Use the device 'cpu' or 'auto'.")
    return device
