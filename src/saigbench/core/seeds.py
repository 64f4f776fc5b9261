"""Seeds and keys derived from names, so that no result depends on the order of work."""

import hashlib
import json

import numpy as np

from saigbench.core.arrays import Floats


def digest(*parts: object) -> str:
    """A stable 128-bit key of arrays and JSON-like values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).tobytes())
        else:
            state.update(json.dumps(part, sort_keys=True, default=_plain).encode())
        state.update(b"\0")
    return state.hexdigest()[:32]


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def generator(*names: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*names), 16))


def small_seed(*names: object) -> int:
    """A 31-bit seed, for libraries that take no more."""
    return int(digest(*names), 16) % 2**31


def uniform_rows(start: int, count: int, width: int, *names: object) -> Floats:
    """Rows start..start + count of an endless table of uniform numbers. -> (count, width).

    Row i is the same however the table is cut into requests.
    """
    stream = np.random.PCG64(int(digest(*names), 16)).advance(int(start) * width)
    return np.random.Generator(stream).random((count, width))
