"""Doing a step, or reusing it. Its key comes from all of its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from saigbench.core.arrays import Arrays
from saigbench.core.content import content_key
from saigbench.core.seeds import digest
from saigbench.run.execute.versions import code_key, libraries
from saigbench.run.execute.workers import Workers
from saigbench.run.folder.store import Store

UNKEYED = ("batch_size",)
"""The arguments, and fields of arguments, that cannot change a step's result."""
Value = TypeVar("Value")
Progress = Callable[[str, str, float], None]
"""Told a piece of work's name, what it is doing, and how much of that is done."""


def quiet(name: str, doing: str, done: float) -> None:
    """The Progress that shows nothing."""


@dataclass(frozen=True)
class Keyed(Generic[Value]):
    """An argument whose key is taken once. A model or an explainer may change by being called."""

    value: Value
    key: str


def key_of(value: object) -> str:
    if isinstance(key := getattr(value, "key", None), str):
        return key
    if is_dataclass(value) and type(value).__module__.startswith("saigbench."):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Mapping):
        return digest([(k, key_of(v)) for k, v in value.items() if k not in UNKEYED])
    return content_key(value)


class Step(NamedTuple):
    key: str
    arrays: Arrays


@dataclass
class Work:
    """Where steps run, and where they are stored."""

    store: Store
    workers: Workers = field(default_factory=Workers)
    progress: Progress = quiet
    keep_going: bool = False
    """Whether a unit that raises is recorded, and the others finished."""
    computed: list[str] = field(default_factory=list)
    reused: list[str] = field(default_factory=list)
    _numbers: "count[int]" = field(default_factory=count)

    def call(self, function: Callable[..., Value], /, **arguments: object) -> Value:
        plain = {k: v.value if isinstance(v, Keyed) else v for k, v in arguments.items()}
        return self.workers.call(partial(function, **plain))

    def _key(self, function: Callable[..., Arrays], arguments: Mapping[str, object]) -> str:
        if not self.store.lasting:
            return f"{function.__name__}-{next(self._numbers)}"
        return f"{function.__name__}-{digest(code_key(), libraries(), key_of(arguments))}"

    def discard_stale(
        self,
        function: Callable[..., Arrays],
        still_holds: Callable[..., bool],
        count: int,
        arguments: Callable[[int], Mapping[str, object]],
    ) -> None:
        """Discard `count` steps of one function, unless the first and last stored ones repeat."""
        keys = [
            self._key(function, arguments(n)) for n in range(count if self.store.lasting else 0)
        ]
        stored = [n for n, key in enumerate(keys) if self.store.has(key)]
        for n in dict.fromkeys(stored[:1] + stored[-1:]):
            found = self.store.find(keys[n])
            if found and not self.call(still_holds, stored=found, **arguments(n)):
                for key in keys:
                    self.store.discard(key)

    def step(
        self,
        function: Callable[..., Arrays],
        still_holds: Callable[..., bool] | None = None,
        /,
        **arguments: object,
    ) -> Step:
        """`function(**arguments)`, unless that is stored.

        A key cannot see all that a user's code depends on. For such code, the stored result is
        used only if `still_holds(stored=..., **arguments)`.
        """
        found = self.store.find(key := self._key(function, arguments))
        # An error may have been transient, so a step that met one is tried again.
        if (
            found
            and not any(found.get("errors", ()))
            and (not still_holds or self.call(still_holds, stored=found, **arguments))
        ):
            self.reused.append(key)
        else:
            self.store.put(key, found := self.call(function, **arguments))
            self.computed.append(key)
        return Step(key, found)
