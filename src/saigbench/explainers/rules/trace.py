"""Running a net so that a rule decides how each of its operations passes gradients back.

Operations are caught in torch's dispatcher. There a ReLU looks the same whether it is a module or
a function, reused, in place, scripted or exported. The net itself runs without gradients, and each
of its tensors has a twin on the same memory, which carries the graph that the rule builds.
"""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import enable_reentrant_dispatch
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from saigbench.core.errors import Inapplicable

Function = Callable[[Tensor], Tensor]
Backward = Callable[[Tensor], Sequence[Tensor | None]]
"""From the gradient of an operation's result to those of its operands."""


def _mapped(change: Callable[[Tensor], Tensor], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_mapped(change, each) for each in value)
    return change(value) if isinstance(value, Tensor) else value


def _is_live(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_live, value))
    return isinstance(value, Tensor) and value.requires_grad


def first(result: Any) -> Tensor:
    """An operation's value. What follows it, such as a pooling's indices, is bookkeeping."""
    value: Tensor = result[0] if isinstance(result, list | tuple) else result
    return value


def with_first(result: object, value: Tensor) -> object:
    return (value, *result[1:]) if isinstance(result, list | tuple) else value


class _Rerouted(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, value: list[Tensor], backward: Backward, *operands: Tensor) -> Tensor:
        ctx.rule = backward
        return value[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.rule(gradients[0])


def rerouted(value: Tensor, operands: Sequence[Tensor], backward: Backward) -> Tensor:
    """`value`, as a result of `operands` whose gradients `backward` gives."""
    result: Tensor = _Rerouted.apply([value], backward, *operands)  # type: ignore[no-untyped-call]
    return result


@dataclass(frozen=True)
class Call:
    """One operation on values that depend on the net's input."""

    operation: Any
    arguments: Sequence[Any]
    options: dict[str, object]

    @cached_property
    def name(self) -> str:
        return str(self.operation.overloadpacket.__name__).strip("_")

    @cached_property
    def live(self) -> list[int]:
        """The places of the arguments that depend on the input. The others are constants."""
        return [place for place, each in enumerate(self.arguments) if _is_live(each)]

    @property
    def operands(self) -> list[Tensor]:
        return [self.arguments[place] for place in self.live]

    def values(self) -> list[Tensor]:
        """Copies of the operands, which the net may yet overwrite."""
        return [each.detach().clone() for each in self.operands]

    def run(self) -> Any:
        """The result, with the plain gradient."""
        return self.operation(*self.arguments, **self.options)

    def at(self, *operands: Tensor) -> Tensor:
        """The value at other operands, in their float type."""
        kind = operands[0].dtype
        arguments = _mapped(lambda x: x.to(kind) if x.is_floating_point() else x, [*self.arguments])
        for place, operand in zip(self.live, operands, strict=True):
            arguments[place] = operand
        return first(self.operation(*arguments, **self.options))

    def rerouted(self, backward: Backward) -> object:
        """The result, with `backward` in place of the gradient."""
        with torch.no_grad():
            result = self.run()
        return with_first(result, rerouted(first(result), self.operands, backward))

    def refused(self, what: str) -> object:
        """The result. If the explained number turns out to depend on it, the method is skipped."""
        result, reason = self.run(), f"has no rule for {what}{_running_layer()}"

        def refuse(_: object) -> None:
            raise Inapplicable(reason)

        if (node := getattr(first(result), "grad_fn", None)) is not None:
            node.register_prehook(refuse)
        return result


def _running_layer() -> str:
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(layer := frame.f_locals.get("self"), nn.Module):
            return f", in {getattr(layer, 'original_name', type(layer).__name__)}"
        frame = frame.f_back
    return ""


Rule = Callable[[Call], object]


class Trace(TorchDispatchMode):
    """One pass of a batch through a net, under a rule."""

    inputs: Tensor
    outputs: Tensor

    def __init__(self, rule: Rule) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._rule, self._twins = rule, WeakIdKeyDictionary()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch would import its compiler, which takes seconds.

    def run(self, f: Function, rows: Tensor) -> "Trace":
        self.inputs = rows.detach().clone().requires_grad_()
        given = self._shown(self.inputs.clone())
        with _unfused(), torch.no_grad(), self:
            outputs = f(given)
        self.outputs = self.twin(outputs)
        if not self.outputs.requires_grad:
            raise Inapplicable("finds no torch operations that lead from the input to the output")
        return self

    def back(self, to: Sequence[Tensor], start: Tensor | float = 1) -> Sequence[Tensor]:
        """What reaches each tensor of `to` when `start` leaves each output."""
        return gradients(self.outputs, to, start)

    def twin(self, tensor: Tensor) -> Tensor:
        twin: Tensor | None = self._twins.get(tensor)
        if twin is not None:
            return twin
        return tensor.detach().clone() if tensor.is_inference() else tensor.detach()

    def _shown(self, twin: Tensor) -> Tensor:
        tensor = twin.data
        self._twins[tensor] = twin
        return tensor

    def __torch_dispatch__(
        self, func: Any, types: object, args: Any = (), kwargs: dict[str, object] | None = None
    ) -> object:
        name = func.overloadpacket.__name__
        if torch.Tag.inplace_view in func.tags and args[0] in self._twins:
            func(*args, **kwargs or {})  # The copy shares its tensor's values, but not its shape.
        with enable_reentrant_dispatch(), no_dispatch(), torch.enable_grad():
            operation = torch.ops.aten.alias.default if name == "detach" else func
            options = {key: _mapped(self.twin, each) for key, each in (kwargs or {}).items()}
            call = Call(operation, _mapped(self.twin, args), options)
            if not name.endswith("_"):
                return _mapped(self._shown, self._rule(call) if call.live else call.run())
            self._overwrite(call)
            return args[0]

    def _overwrite(self, call: Call) -> None:
        """Rules see an in-place operation as its plain form, followed by a copy."""
        target, *rest = call.arguments
        plain = getattr(
            getattr(torch.ops.aten, call.name, None), call.operation._overloadname, None
        )
        moves = (
            call.name in ("copy", "fill", "zero") or torch.Tag.inplace_view in call.operation.tags
        )
        if moves or not call.live or plain is None:
            call.run()
        else:
            target.copy_(self._rule(Call(plain, [target.clone(), *rest], call.options)))


@contextmanager
def _unfused() -> Iterator[None]:
    """Turn off the kernels that would run many operations as one."""
    with ExitStack() as undo:
        undo.callback(
            torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled()
        )
        torch.backends.mha.set_fastpath_enabled(False)
        undo.enter_context(sdpa_kernel(SDPBackend.MATH))
        undo.enter_context(torch.jit.optimized_execution(False))  # type: ignore[attr-defined]
        if "torch._dynamo" in sys.modules:  # Otherwise nothing has been compiled.
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        yield


def gradients(value: Tensor, to: Sequence[Tensor], weights: Tensor | float) -> Sequence[Tensor]:
    # Given the weights as an argument, autograd would import sympy, which takes seconds.
    total = (value * weights).sum()
    return torch.autograd.grad(total, to, retain_graph=True, materialize_grads=True)


def pulled_back(
    function: Callable[..., Tensor], at: Sequence[Tensor], weights: Callable[[Tensor], Tensor]
) -> Sequence[Tensor]:
    """The plain gradient of `function`, where its value v gets the gradient `weights(v)`."""
    with torch.enable_grad():
        points = [each.detach().requires_grad_() for each in at]
        value = function(*points)
        return gradients(value, points, weights(value.detach()))


@contextmanager
def with_gradients() -> Iterator[None]:
    """Whatever mode the caller is in."""
    with torch.inference_mode(False), torch.enable_grad():
        yield
