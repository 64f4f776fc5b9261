"""The model checks: what a model does on a few rows decides how it is read, or refuses it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, wraps
from inspect import isroutine
from typing import Literal

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import nn

from saigbench.core.arrays import Floats, spans
from saigbench.core.errors import InputError, unknown
from saigbench.core.layout import Layout
from saigbench.core.model import Output, label_text
from saigbench.core.problem import Background
from saigbench.modalities import modality_of
from saigbench.models import adapters, calling, outputs
from saigbench.models.adapters import network
from saigbench.models.adapters.adapted import Adapted, Call, tried
from saigbench.models.counting import Meter
from saigbench.models.predictor import Model, matrix, paired

_CPU_VALUES = 2**18
"""Input values per call on a CPU. Beyond this a net's activations fall out of the cache."""
_FEW = 8
_GIVES = {"probability": "probabilities", "logit": "class scores", "value": "values"}
Ask = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Reading:
    """How the user wants a model read and run."""

    output: Output | Literal["auto"] = "auto"
    returns: Output | None = None
    batch_size: int | None = None
    device: str = "cpu"
    target: str | None = None
    """The class or column that the user names, or "value". By default, the model's own choice."""


def _part(call: Call, part: str, rows: Floats) -> object:
    return network.contents(call(rows))[part]


def _precision(scores: object) -> float:
    """The share of an output that rounding may account for."""
    half = {"float16": 2**-10, "bfloat16": 2**-7}
    return 4 * half.get(str(getattr(scores, "dtype", "")).removeprefix("torch."), 2.5e-5)


def _check_repeatable(ask: Ask, rows: Floats, precision: float) -> None:
    first = ask(rows)
    allowed = precision * np.abs(first[np.isfinite(first)]).max(initial=0)

    def differs(found: Floats, expected: Floats) -> bool:
        return found.shape != expected.shape or bool((np.abs(found - expected) > allowed).any())

    if differs(ask(rows), first):
        raise InputError(
            "The model gave two outputs for the same rows, so its ground truth would be noise. "
            "Look for a random step with no seed, or for dropout that stays on in eval mode: "
            "write dropout(x, training=self.training)."
        )
    subsets = slice(None, None, -1), slice(2), slice(-1, None)
    if any(differs(ask(rows[each]), first[each]) for each in subsets):
        raise InputError(
            "A row's output depends on the other rows of its batch, so no row has a ground truth "
            "of its own. Look for a recurrent or attention layer without batch_first=True, or for "
            "batch statistics, as in a batch norm that tracks none."
        )


def _classes(found: Adapted, probe: Floats, scores: Floats) -> Adapted:
    """With each column's class. `predict` is kept only if it gives one of those per row."""
    name, width = type(found.native).__name__, scores.shape[1]
    if found.labels is None and found.predict and width == 2:
        # An outlier detector names no classes, and may have a threshold of its own.
        with suppress(InputError):
            chosen = np.ravel(tried(found.predict, probe))
            if chosen.dtype.kind in "biu" and {*chosen} <= {0, 1}:
                return replace(found, labels=(0, 1))
    if found.labels is None:
        return replace(found, predict=None)
    if len(classes := list(found.labels)) != width:
        raise InputError(
            f"{name} has {len(classes)} classes, but gives {width} scores a row. Hand over a "
            "function that returns one column per class."
        )
    if found.predict is None:
        return found
    chosen = np.ravel(np.asarray(tried(found.predict, probe), object))
    is_class = chosen[:, None] == np.array(classes, object)
    if len(chosen) != len(probe) or not is_class.any():
        return replace(found, predict=None)
    on_top = scores == scores.max(axis=1, keepdims=True)
    agreeing = on_top.T.astype(int) @ is_class
    order = linear_sum_assignment(-agreeing)[1]
    # Another order is taken only if it fits every row. Under a tuned threshold none does, and
    # where the rows are all of one class, any can be made to.
    if agreeing.trace() < len(probe) == agreeing[range(width), order].sum() and len({*chosen}) > 1:
        return replace(found, labels=[classes[each] for each in order])
    return found


def _is_plain(net: nn.Module, row: Floats, device: str, columns: int) -> bool:
    """Whether explainers can use the net as it is."""
    if network.float_type(net) != torch.float32:
        return False
    output = network.forward(net, torch.float32, device, row.copy())
    shape = output.shape if isinstance(output, torch.Tensor) else ()
    return shape == (1, columns) and output.dtype.itemsize >= 4  # type: ignore[attr-defined]


def _check_asked(returns: Output, width: int, how: Reading) -> None:
    if how.output not in ("auto", returns) and (returns, how.output) != ("logit", "probability"):
        option = "Leave out the target" if how.target == "value" else f"Use output='{returns}'"
        raise InputError(f"This model gives only {_GIVES[returns]}. {option}.")
    if returns == "value" and width > 1 and how.target in (None, "value"):
        raise InputError(
            f"The model predicts {width} values a row, such as one per step ahead. Pick one with "
            f"target= (--target), from 0 to {width - 1}, and returns='value'."
        )


def _retried(found: Adapted) -> Adapted:
    calls = {kind: calling.Retried(call) for kind, call in found.calls.items()}
    return replace(found, calls=calls, predict=found.predict and calling.Retried(found.predict))


def _for_explainers(model: object, meter: Meter) -> object:
    """The model as a user's explainer gets it. A function's calls are counted and retried."""
    if not (isroutine(model) or isinstance(model, partial)):
        return model
    retried = calling.Retried(model, has_answered=True)

    @wraps(model)
    def counted(rows: object, *more: object, **named: object) -> object:
        meter.add(forward=calling.count_of(rows))
        return retried(rows, *more, **named)

    return counted


def _examined(
    found: Adapted, layout: Layout, probe: Floats, how: Reading, classes: int | None
) -> Model:
    returns = next((way for way in found.calls if way == how.output), next(iter(found.calls)))
    call, net, few = found.calls[returns], found.network, min(_FEW, how.batch_size or _FEW)
    stated = "value" if how.output == "value" else how.returns
    first = tried(call, probe[:few].copy())
    part = outputs.part_with_scores(first, len(probe[:few]), classes, stated)
    call = partial(_part, call, part) if part else call

    def ask(rows: Floats, size: int = few) -> Floats:
        calls = (rows[span].copy() for span in spans(len(rows), size))
        return np.concatenate([matrix(tried(call, each), len(each)) for each in calls])

    _check_repeatable(ask, probe[:few], precision := _precision(network.contents(first).get(part)))
    seen = ask(probe, (how.batch_size or len(probe)) if net is None else few)
    if returns is None:
        returns = outputs.kind_of(
            seen,
            stated,
            precision=precision,
            classes=len(found.labels) if found.labels else classes,
            named=how.target is not None,
            ending=partial(network.ending, found, probe[:2], part),
        )
    if len(names := [str(name) for name in getattr(first, "columns", ())]) > 1:
        found = replace(found, labels=found.labels or names)
    _check_asked(returns, seen.shape[1], how)
    output = returns if how.output == "auto" else how.output
    lone = seen.shape[1] == 1 and returns != "value"
    scores = paired(seen, returns) if lone else seen
    found = replace(found, predict=None) if returns == "value" else _classes(found, probe, scores)
    # A call on a DataFrame, or of an estimator, costs milliseconds however few rows it has.
    usual = max(256, _CPU_VALUES // layout.size) if found.inner or layout.cells else 256
    batch_size, work, meter = how.batch_size or usual, 1000 * layout.size, Meter()
    native = found.native
    if tokenized := found.tokenized:  # It cuts a batch up by itself.
        batch_size, work = (
            how.batch_size or 1024,
            sum(map(torch.numel, tokenized.module.parameters())),
        )
        meter = Meter.of(tokenized.module, lambda rows: call(probe[[0] * rows]))
    if net is not None and isinstance(native, nn.Module):
        work, dtype = 20 * layout.size + sum(map(torch.numel, net.parameters())), torch.float32
        scripted = isinstance(native, torch.jit.ScriptModule)
        if scripted or not _is_plain(net, probe[:1], found.device, scores.shape[1]):
            dtype, inner = network.float_type(net), net is not native
            net = network.Columns(net, part, returns)
            native = network.Columns(native, part, returns) if inner else net
        call = partial(network.forward, net, dtype, found.device)
        meter = Meter.of(net, lambda rows: call(probe[[0] * rows]))
        if found.device == "cpu":
            batch_size = min(batch_size, max(16, _CPU_VALUES // layout.size))
    return Model(
        modality=modality_of(layout),
        native=_for_explainers(native, meter),
        network=net,
        inner=found.inner,
        tokenized=found.tokenized,
        call=call,
        predict=found.predict,
        returns=returns,
        output=output,
        labels=None if found.labels is None else tuple(found.labels),
        columns=scores.shape[1],
        scale=2 if lone and output == "logit" else 1,
        device=found.device,
        batch_size=batch_size,
        work=work,
        meter=meter,
        signature=ask(probe[:: -(-len(probe) // _FEW)], 2),
    )


def checked(
    model: object,
    layout: Layout,
    probe: Floats,
    how: Reading,
    classes: int | None = None,
    rows: Floats | None = None,
) -> Model:
    """`probe` holds a few dozen inputs, on which the model shows what it does.

    `rows` are inputs that will be explained. A wrapper must agree with its inner estimator on them.
    """
    if how.target == "value":
        how = replace(how, output="value")
    with torch.inference_mode(False):
        if isinstance(model, nn.Module) and (wide := network.widened(model)) is not model:
            with suppress(InputError):  # A net that casts to half precision itself stays as it is.
                return checked(wide, layout, probe, how, classes)
        both = probe if rows is None else np.concatenate([probe, rows])
        found = adapters.adapted(model, layout, both, how.device)
    if found.tokenized:
        with network.held(found.tokenized.module, found.device):
            return _examined(found, layout, probe, how, classes)
    if found.network is None:
        return _examined(_retried(found), layout, probe, how, classes)
    # A net takes one length at a time. It is examined at one, and then tried at the others.
    modality = modality_of(layout)
    lengths = modality.lengths(probe)
    even = modality.resized(Background(probe, probe[0]), lengths[0]).rows
    with network.held(found.network, found.device):
        ready = _examined(found, layout, even, how, classes)
        if np.ptp(lengths):
            tried(ready, probe)
    return ready


def column_of(model: Model, wanted: str, classes: Sequence[str] = ()) -> int:
    """The column that the user names: by the model's labels, the data's classes, or its number."""
    if model.output == "value" and model.columns == 1:
        if wanted not in ("value", "0"):
            raise InputError(f"A regressor has no class '{wanted}'. Leave out the target.")
        return 0
    if model.labels is None and model.output != "value" and wanted in classes[: model.columns]:
        return classes.index(wanted)
    names = [label_text(each) for each in model.labels or range(model.columns)]
    alike = [name for name in names if name.casefold() == label_text(wanted).casefold()]
    if wanted not in names and len(alike) != 1:
        raise unknown("column of the output" if model.output == "value" else "class", wanted, names)
    return names.index(wanted if wanted in names else alike[0])
