"""Counting model evaluations inside a net, so that it does not matter how the net is called."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import nn

from saigbench.core.errors import InputError

Seen = Callable[[torch.Tensor | None], None]
"""Is told a layer's output, or None when the layer may run where that cannot be seen."""


@dataclass
class Count:
    """Rows per layer. A slice of a net counts as the whole, so the busiest layer is the cost."""

    forward: Counter[str] = field(default_factory=Counter)
    backward: Counter[str] = field(default_factory=Counter)
    known: bool = True

    def total(self, passes: Counter[str]) -> float:
        return max(passes.values(), default=0) if self.known else math.nan

    @property
    def evaluations(self) -> float:
        return self.total(self.forward) + self.total(self.backward)


class _Watched:
    """Stands in for a layer's `forward`. Unlike a hook, it also sees `layer.forward(x)`."""

    def __init__(self, forward: Callable[..., object], seen: Seen) -> None:
        self.__wrapped__, self.seen = forward, seen

    def __call__(self, *given: object, **named: object) -> object:
        output = self.__wrapped__(*given, **named)
        first = output[0] if isinstance(output, tuple) and output else output
        if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[attr-defined,no-untyped-call]
            self.seen(None)
        elif isinstance(first, torch.Tensor) and not first.is_nested:
            self.seen(first)
        return output

    def __deepcopy__(self, memo: dict[int, object]) -> "_Watched":
        return _Watched(copy.deepcopy(self.__wrapped__, memo), self.seen)

    def __reduce__(self) -> tuple[Any, ...]:
        self.seen(None)  # A pickled net runs in another process, or as a copy that is not watched.
        return partial, (self.__wrapped__,)


def _restore(layer: nn.Module, own: object) -> None:
    vars(layer).pop("forward", None)
    if own is not None:
        vars(layer)["forward"] = own


@contextmanager
def _watching(net: nn.Module, watchers: Mapping[str, Seen]) -> Iterator[None]:
    with ExitStack() as undo:
        for name, layer in net.named_modules():
            own = vars(layer).get("forward")
            if name in watchers and not isinstance(own, _Watched):
                undo.callback(_restore, layer, own)
                vars(layer)["forward"] = _Watched(layer.forward, watchers[name])
        yield


def _shapes(net: nn.Module, run: Callable[[], object]) -> dict[str, list[tuple[int, ...]]]:
    """Of what the net, and each layer with weights, gives during `run`."""
    shapes = defaultdict[str, list[tuple[int, ...]]](list)

    def note(name: str, output: torch.Tensor | None) -> None:
        shapes[name].append(() if output is None else tuple(output.shape))

    names = [
        name
        for name, layer in net.named_modules()
        if not isinstance(layer, torch.jit.ScriptModule) and (not name or has_weights(layer))
    ]
    with _watching(net, {name: partial(note, name) for name in names}):
        run()
    return shapes


def has_weights(net: nn.Module) -> bool:
    return next(net.parameters(), None) is not None


@dataclass(eq=False)
class Meter:
    layers: Mapping[str, int] = field(default_factory=dict)
    """Those that run once per pass and give a row per input, with the number of axes of a row."""
    count: Count = field(default_factory=Count)
    earlier: float = 0
    """The evaluations that are not in `count`: of the model checks, and of separate counts."""
    cap: float = math.inf

    @classmethod
    def of(cls, net: nn.Module, run: Callable[[int], object]) -> "Meter":
        """`run` passes so many rows through the net."""
        one, two = (_shapes(net, partial(run, rows)) for rows in (1, 2))
        return cls(
            {
                name: len(shapes[0]) - 1
                for name, shapes in one.items()
                if [shape[:1] for shape in shapes + two[name]] == [(1,), (2,)]
            }
        )

    @property
    def spent(self) -> float:
        """All evaluations so far. Within `separately`, the outer count is among `earlier`."""
        return self.earlier + self.count.evaluations

    def _check(self, more: int = 0) -> None:
        if self.spent + more > self.cap:
            raise InputError(
                "The model evaluations have reached max_evaluations, against the estimate. Raise "
                "it: with a folder (out=), the same call resumes."
            )

    def _seen(self, name: str, output: torch.Tensor | None) -> None:
        if output is None or _is_vectorised(output):
            self.count.known = False
            return
        rows = math.prod(output.shape[: max(0, output.ndim - self.layers[name])])
        self.count.forward[name] += rows
        if output.requires_grad:
            output.register_hook(partial(self._seen_backward, name, rows))

    def _seen_backward(self, name: str, rows: int, gradient: torch.Tensor | None) -> None:
        self.count.backward[name] += rows
        if gradient is not None and _is_vectorised(gradient):
            self.count.known = False

    @contextmanager
    def watching(self, net: nn.Module) -> Iterator[None]:
        with _watching(net, {name: partial(self._seen, name) for name in self.layers}):
            yield

    def add(self, forward: int = 0, backward: int = 0) -> None:
        """Passes through the whole model that `watching` does not see."""
        self._check(forward + backward)
        for name in self.layers or [""]:
            self.count.forward[name] += forward
            self.count.backward[name] += backward

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For passes that `add` has counted already, or that run only a net's first layer."""
        count, self.count = self.count, Count()
        try:
            yield
        finally:
            self.count = count

    @contextmanager
    def separately(self) -> Iterator[None]:
        outer, self.count = self.count, Count()
        self.earlier += outer.evaluations
        try:
            yield
        finally:
            self.earlier, self.count = self.spent - outer.evaluations, outer
        self._check()


def _is_vectorised(tensor: torch.Tensor) -> bool:
    """Under torch.func or vmap, a tensor's shape does not show how many rows it stands for."""
    inside = torch._C._functorch
    return inside.is_functorch_wrapped_tensor(tensor) or inside.is_legacy_batchedtensor(tensor)
