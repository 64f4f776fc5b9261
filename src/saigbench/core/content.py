"""A key of what an object holds, so that stored steps go stale when it changes."""

import hashlib
from functools import lru_cache
from types import FunctionType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from saigbench.core.seeds import digest


@lru_cache(maxsize=1024)
def _class_key(kind: type) -> str:
    """Its name and its methods. cloudpickle would give a user's class a random name."""
    members = (member for each in kind.__mro__ for member in vars(each).values())
    methods = [each.__code__ for each in members if isinstance(each, FunctionType)]
    return digest(kind.__qualname__, content_key(methods) if methods else "")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes equal content as equal bytes, which a plain pickle does not. Nothing loads them."""

    def __init__(self, file: object) -> None:
        super().__init__(file)
        self._seen: dict[int, object] = {}

    def persistent_id(self, item: Any) -> object:
        if type(item) is str:
            return item.encode(errors="replace")
        if type(item) in (set, frozenset):
            return sorted(map(content_key, item))
        if isinstance(item, np.ndarray) and item.dtype.names:  # Its padding holds arbitrary bytes.
            return [item[name] for name in item.dtype.names]
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            return digest(item)
        return _class_key(item) if isinstance(item, type) else None

    def reducer_override(self, item: Any) -> object:
        if id(item) in self._seen:  # It is among the arguments from which it would be made again.
            return list, ()
        self._seen[id(item)] = item
        try:
            if hasattr(type(item), "detach") and hasattr(item, "numpy"):  # A tensor.
                return list, ([str(item.dtype), item.detach().cpu().double().numpy()],)
            if isinstance(item, FunctionType):
                return super().reducer_override(item)
            reduce = self.dispatch_table.get(type(item))
            return reduce(item) if reduce else item.__reduce_ex__(4)
        except Exception:  # A lock or a connection cannot be pickled, so it shows what it can.
            return list, ([type(item), getattr(item, "__dict__", None)],)


def content_key(*items: object) -> str:
    """It cannot see into files or imported modules, so the engine also checks stored results."""
    state = hashlib.sha256()
    _Pickler(SimpleNamespace(write=state.update)).dump(items)
    return state.hexdigest()[:32]
