"""Trained weights on disk as safetensors, so that a second run does not train again."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from saigbench.core import files
from saigbench.core.arrays import Array
from saigbench.core.seeds import digest
from saigbench.models.job import Job

Weights = dict[str, Array]
_CHECKSUM = "checksum"
_REVISION = 1
"""Raise this when training changes in a way that the recipe and the architecture do not show."""


def folder() -> Path:
    return Path(os.environ.get("SAIGBENCH_CACHE") or user_cache_path("saigbench"))


def _checksum(weights: Weights) -> Array:
    names = sorted(weights)
    return np.frombuffer(digest(names, *(weights[name] for name in names)).encode(), np.uint8)


def cached(name: str, job: Job, recipe: object, train: Callable[[], Weights]) -> Weights:
    """The weights that this recipe gives on the job's task and seed."""
    key = job.task.fingerprint(), job.seed, job.removals, job.device, recipe
    return stored(name, job, key, train)


def stored(name: str, job: Job, key: Sequence[object], compute: Callable[[], Weights]) -> Weights:
    """Arrays that depend on `key` alone."""
    if not job.cache:
        return compute()
    path = folder() / f"{name}-{digest(_REVISION, *key)}.safetensors"
    try:
        weights = load_file(path)
        if np.array_equal(weights.pop(_CHECKSUM), _checksum(weights)):
            return weights
    except (OSError, SafetensorError, KeyError):
        pass  # A missing or damaged file is made again.
    weights = {each: np.array(array, order="C") for each, array in compute().items()}
    files.write(path, save(weights | {_CHECKSUM: _checksum(weights)}))
    return weights
