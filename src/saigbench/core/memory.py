"""Refuse a request that cannot fit, before anything is allocated."""

import psutil

from saigbench.core.errors import InputError


def check_fits(what: str, needed: float, fix: str) -> None:
    total = psutil.virtual_memory().total
    if needed > 0.8 * total:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{total / 1e9:,.1f} GB. {fix}"
        )
