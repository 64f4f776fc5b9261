"""Torch modules, whatever they wrap their scores in."""

import copy
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain

import torch
from torch import nn
from torch.export import ExportedProgram

from saigbench.core.arrays import Floats
from saigbench.core.model import Output
from saigbench.models import calling
from saigbench.models.adapters.adapted import Adapted, Call
from saigbench.models.devices import exact

_RESHAPING = ("View", "Squeeze", "Unsqueeze", "Reshape", "ToCopy", "Clone", "Select", "Alias")
_LINEAR = ("Addmm", "Addmv", "Mm", "Mv", "Convolution")


def float_type(module: nn.Module) -> torch.dtype:
    types = (each.dtype for each in module.parameters() if each.is_floating_point())
    return next(types, torch.float32)


def forward(module: nn.Module, dtype: torch.dtype, device: str, rows: Floats) -> object:
    calling.note(rows)
    with torch.no_grad():
        return module(torch.as_tensor(rows, dtype=dtype, device=device))


def _fixed_rows(module: nn.Module) -> int | None:
    """The batch size that is built into a net which was exported without dynamic shapes."""
    nodes = module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ()
    example = next((node.meta.get("val") for node in nodes if node.op == "placeholder"), None)
    return example.shape[0] if example is not None and isinstance(example.shape[0], int) else None


class _AnyRows(nn.Module):
    def __init__(self, module: nn.Module, size: int) -> None:
        super().__init__()
        self.module, self.size = module, size

    def forward(self, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        padded = torch.cat([rows, rows.new_zeros(-len(rows) % self.size, *rows.shape[1:])])
        found = [contents(self.module(some)) for some in padded.split(self.size)]
        joined = {name: torch.cat([torch.as_tensor(f[name]) for f in found]) for name in found[0]}
        return {name or "logits": each[: len(rows)] for name, each in joined.items()}


class AsGiven(nn.Module):
    """A net that gets our inputs in the form that the user gave them."""

    def __init__(self, module: nn.Module, given: Call) -> None:
        super().__init__()
        self.module, self.given, self.training = module, given, module.training

    def forward(self, rows: Floats) -> object:
        return self.module(self.given(rows))


def on_device(module: nn.Module, device: str) -> nn.Module:
    """The module itself, or a copy if it is elsewhere or can give no gradients."""
    place = torch.empty(0, device=device).device
    if any(
        each.device != place or each.is_inference()
        for each in chain(module.parameters(), module.buffers())
    ):
        return copy.deepcopy(module).to(device)
    return module


def adapted(model: nn.Module | ExportedProgram, device: str, given: Call | None) -> Adapted:
    module = on_device(model.module() if isinstance(model, ExportedProgram) else model, device)
    if size := _fixed_rows(module):
        module = _AnyRows(module, size)
    net = AsGiven(module, given) if given else module
    call = partial(forward, net, float_type(net), device)
    return Adapted(module, {None: call}, network=net, device=device)


def widened(module: nn.Module) -> nn.Module:
    """A half-precision net in float32: the same weights, so that rounding hides no effect."""
    return copy.deepcopy(module).float() if float_type(module).itemsize < 4 else module


def contents(output: object) -> dict[str, object]:
    """The parts of a model's output that may be its scores. What is named `logits` is."""
    named = output if isinstance(output, Mapping) else getattr(output, "__dict__", {})
    if (logits := named.get("logits", getattr(output, "logits", None))) is not None:
        return {"logits": logits}
    if isinstance(output, Mapping):
        return {str(key): each for key, each in output.items()}
    # A function may give its scores as a list of rows, but a net never does.
    if isinstance(output, list | tuple) and (
        isinstance(output, tuple) or any(map(torch.is_tensor, output))
    ):
        return {f"item {index}": each for index, each in enumerate(output)}
    return {"": output}


def ending(found: Adapted, rows: Floats, part: str) -> Output | None:
    """What a net's last operation says of its output.

    It is read from the gradient graph, so that a module, a function and a method all count.
    """
    if (module := found.network) is None:
        return None
    given = torch.tensor(rows, dtype=float_type(module), device=found.device, requires_grad=True)
    step = getattr(contents(module(given.clone()))[part], "grad_fn", None)
    while step is not None and step.name().startswith(_RESHAPING):
        step = step.next_functions[0][0]
    if step is not None and step.name().startswith("Sigmoid"):
        return "probability"
    return "logit" if step is not None and step.name().startswith(_LINEAR) else None


class Columns(nn.Module):
    """A net that takes rows of any float type and gives a plain column per class."""

    def __init__(self, module: nn.Module, part: str, returns: Output) -> None:
        super().__init__()
        self.module, self.part, self.returns = module, part, returns
        self.float_type, self.training = float_type(module), module.training

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        found = contents(self.module(inputs.to(self.float_type)))[self.part]
        scores = torch.as_tensor(found).reshape(len(inputs), -1)
        scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
        if scores.shape[1] > 1 or self.returns == "value":
            return scores
        pair = [-scores / 2, scores / 2] if self.returns == "logit" else [1 - scores, scores]
        return torch.cat(pair, dim=1)


def _train(module: nn.Module, mode: bool) -> None:
    with suppress(NotImplementedError):  # An exported net has its mode built in.
        module.train(mode)


@contextmanager
def held(module: nn.Module, device: str) -> Iterator[None]:
    """In eval mode, uncompiled, with gradients allowed."""
    with ExitStack() as undo:
        for layer in module.modules():
            undo.callback(setattr, layer, "training", layer.training)
        undo.callback(_train, module, module.training)
        _train(module, False)
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        if "torch._dynamo" in sys.modules:  # Otherwise nothing has been compiled.
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        undo.enter_context(exact(module, device))
        yield
