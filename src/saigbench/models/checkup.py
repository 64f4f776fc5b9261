"""The check-up: what a model does on a few rows decides how it is read, or that it is refused."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import nn

from saigbench.core.arrays import Floats, spans
from saigbench.core.errors import InputError, describe, unknown
from saigbench.core.layout import Layout
from saigbench.core.model import Output, label_text
from saigbench.modalities import modality_of
from saigbench.models import adapters
from saigbench.models.adapters import network
from saigbench.models.adapters.adapted import Adapted, Call
from saigbench.models.counting import Meter
from saigbench.models.predictor import Model, matrix

_CPU_VALUES = 2**18
"""Input values per call on a CPU. Beyond this a net's activations fall out of the cache."""
_FEW = 8
_WHOLE_NUMBERS = (
    "The model gives one whole number a row, which was taken for a score. If it is a class, these "
    "scores are wrong: hand over the model itself, or a function that gives a score per class."
)
Ask = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Reading:
    """How the user wants a model read and run."""

    output: Output | Literal["auto"] = "auto"
    returns: Output | None = None
    batch_size: int | None = None
    device: str = "cpu"
    decides: bool = True
    target: str | None = None
    """The class that the user names, or "value". By default the model's own choice is explained."""


def _tried(call: Call, rows: Floats) -> object:
    try:
        return call(rows.copy())
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The model failed on inputs shaped {rows.shape} ({describe(error)}). "
            "Check that it was made for this data."
        ) from error


def _part_with_scores(output: object, rows: int, classes: int | None) -> tuple[str, list[str]]:
    """Which part of a list, tuple, dict or object holds the scores, and any doubt of that."""
    parts, widths = network.contents(output), {}
    for name, part in parts.items():
        with suppress(InputError, ValueError, TypeError, RuntimeError):
            widths[name] = max(2, matrix(part, rows).shape[1])
    fitting = [name for name in widths if widths[name] == classes] or list(widths) or list(parts)
    if len(fitting) == 1:
        return fitting[0], []
    return fitting[0], [
        f"Several parts of the model's output may be its scores: {', '.join(fitting)}. The first "
        "is explained. To explain another, return it alone."
    ]


def _part(call: Call, part: str, rows: Floats) -> object:
    return network.contents(call(rows))[part]


def _precision(scores: object) -> float:
    """The share of an output that rounding may account for."""
    half = {"float16": 2**-10, "bfloat16": 2**-7}
    return 4 * half.get(str(getattr(scores, "dtype", "")).removeprefix("torch."), 2.5e-5)


def _check_steady(ask: Ask, rows: Floats, precision: float) -> None:
    first = ask(rows)
    allowed = precision * np.abs(first[np.isfinite(first)]).max(initial=0)

    def differs(found: Floats, expected: Floats) -> bool:
        return found.shape != expected.shape or bool((np.abs(found - expected) > allowed).any())

    if differs(ask(rows), first):
        raise InputError(
            "The model gave two outputs for the same rows, so its truth would be noise. The usual "
            "cause is dropout that stays on in eval mode: write dropout(x, training=self.training)."
        )
    companies = slice(None, None, -1), slice(2), slice(-1, None)
    if any(differs(ask(rows[each]), first[each]) for each in companies):
        raise InputError(
            "A row's output depends on the other rows of its batch, so no row has a truth of its "
            "own. Look for a recurrent or attention layer without batch_first=True, or for batch "
            "statistics, as in a batch norm that tracks none."
        )


def _recognised(
    seen: Floats, stated: Output | None, precision: float, squashed: Callable[[], bool]
) -> tuple[Output, list[str]]:
    """What output is that does not say what it is."""
    within_unit = bool(((seen >= -precision) & (seen <= 1 + precision)).all())
    if stated == "probability" and not within_unit:
        raise InputError("returns='probability' was given, but the output leaves [0, 1].")
    if stated or not within_unit:
        return stated or "logit", []
    if (seen.shape[1] > 1 and np.allclose(seen.sum(axis=1), 1, 0, precision)) or squashed():
        return "probability", []
    return "logit", [
        "The model's output stays within [0, 1], and was taken for logits. If it holds "
        "probabilities, these scores are wrong: pass returns='probability', or else 'logit'."
    ]


def _column_labels(
    found: Adapted, probe: Floats, scores: Floats, decides: bool
) -> tuple[object, ...] | None:
    """The class of each column, mended where the model's own `predict` shows another order."""
    labels = found.labels()
    if labels is None:
        return None
    name, classes = type(found.native).__name__, list(labels)
    if len(classes) != scores.shape[1]:
        raise InputError(
            f"{name} has {len(classes)} classes, but gives {scores.shape[1]} scores a row. Hand "
            "over a function that returns one column per class."
        )
    if found.predict is None:
        return tuple(classes)
    chosen = np.ravel(_tried(found.predict, probe)).astype(object)  # type: ignore[call-overload]
    on_top = scores >= scores.max(axis=1, keepdims=True) - 1e-9
    agreeing = on_top.T.astype(int) @ (chosen[:, None] == np.array(classes, object))
    # An SVM's votes and its margins part on a few rows, so a few may differ.
    for order in (np.arange(len(classes)), linear_sum_assignment(-agreeing)[1]):
        # Where the probe holds one class alone, any order can be made to fit.
        if (order != np.arange(len(order))).any() and agreeing.any(axis=0).sum() < 2:
            break
        if agreeing[np.arange(len(classes)), order].sum() >= 0.9 * len(probe):
            return tuple(classes[each] for each in order)
    if not decides:
        return tuple(classes)
    raise InputError(
        f"{name}.predict does not choose the class with the largest score, as with a tuned "
        "threshold. Name the class to explain with saigbench.review(target=...), or hand over "
        "a function whose largest score is your decision, such as the margin less the threshold."
    )


def _is_plain(net: nn.Module, row: Floats, device: str, columns: int) -> bool:
    """Whether explainers can use the net as it is, and its rows can be counted."""
    if isinstance(net, torch.jit.ScriptModule) or network.float_type(net) != torch.float32:
        return False
    output = network.forward(net, torch.float32, device, row)
    shape = output.shape if isinstance(output, torch.Tensor) else ()
    return shape == (1, columns) and output.dtype.itemsize >= 4  # type: ignore[attr-defined]


def _examined(
    found: Adapted, layout: Layout, probe: Floats, how: Reading, classes: int | None
) -> Model:
    wanted = next((way for way in found.calls if way == how.output), next(iter(found.calls)))
    call, net, few = found.calls[wanted], found.network, min(_FEW, how.batch_size or _FEW)
    first = _tried(call, probe[:few])
    part, doubts = _part_with_scores(first, len(probe[:few]), classes)
    call = partial(_part, call, part) if part else call

    def ask(rows: Floats, size: int = few) -> Floats:
        calls = (rows[span] for span in spans(len(rows), size))
        return np.concatenate([matrix(_tried(call, each), len(each)) for each in calls])

    _check_steady(ask, probe[:few], precision := _precision(network.contents(first)[part]))
    seen = ask(probe)
    if wanted is None:
        stated = how.returns or ("value" if how.output == "value" else None)
        squashed = partial(network.ends_in_sigmoid, found, probe[:2], part)
        wanted, more = _recognised(seen, stated, precision, squashed)
        doubts += more
        whole = seen.shape[1] == 1 and not stated and getattr(first, "dtype", float) == np.int64
        doubts += [_WHOLE_NUMBERS] * bool(whole)
        if names := [str(name) for name in getattr(first, "columns", ())]:
            found = replace(found, labels=lambda: names if len(names) > 1 else None)
    if wanted == "value" and seen.shape[1] > 1:
        raise InputError(f"A regressor must give one value a row, not {seen.shape[1]}.")
    if how.output not in ("auto", wanted) and (wanted, how.output) != ("logit", "probability"):
        gives = {"probability": "probabilities", "logit": "class scores", "value": "values"}[wanted]
        raise InputError(f"This model gives only {gives}. Use output='{wanted}'.")
    columns = max(seen.shape[1], 1 if wanted == "value" else 2)
    # A call on a DataFrame, or of an estimator, costs milliseconds however few rows it has.
    roomy = max(256, _CPU_VALUES // layout.size) if found.inner or layout.cells else 256
    batch_size = how.batch_size or roomy
    work, meter = 1000 * layout.size, Meter()
    if net is not None:
        work = 20 * layout.size + sum(each.numel() for each in net.parameters())
        if not _is_plain(net, probe[:1], found.device, columns):
            net = network.Columns(net, part, wanted)
        call = partial(network.forward, net, torch.float32, found.device)
        meter = Meter.of(net, lambda rows: call(probe[[0] * rows]))
        if found.device == "cpu":
            batch_size = min(batch_size, max(16, _CPU_VALUES // layout.size))
    paired = np.hstack([-seen, seen] if wanted == "logit" else [1 - seen, seen])
    return Model(
        modality=modality_of(layout),
        native=found.native if net is None else net,
        network=net,
        inner=found.inner,
        call=call,
        returns=wanted,
        output=wanted if how.output == "auto" else how.output,
        labels=_column_labels(
            found,
            probe,
            paired if seen.shape[1] < columns else seen,
            how.decides and not how.target,
        ),
        columns=columns,
        lone=seen.shape[1] < columns,
        device=found.device,
        batch_size=batch_size,
        work=work,
        meter=meter,
        signature=ask(probe[:: -(-len(probe) // _FEW)], 2),
        warnings=tuple(doubts),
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

    `rows` are the inputs that will be explained, where they are known.
    """
    with torch.inference_mode(False):
        if isinstance(model, nn.Module) and (wide := network.widened(model)) is not model:
            with suppress(InputError):  # A net that casts to half precision itself stays as it is.
                return checked(wide, layout, probe, how, classes)
        found = adapters.adapted(model, layout, probe, how.device)
    net = found.network
    with nullcontext() if net is None else network.held(net, found.device):
        return _examined(found, layout, probe, how, classes)


def column_of(model: Model, wanted: str) -> int:
    """The column of a class that the user names: by the model's own labels, else by number."""
    if model.output == "value":
        if wanted != "value":
            raise InputError(f"A regressor has no class '{wanted}'. Leave out the target.")
        return 0
    names = [label_text(each) for each in model.labels or range(model.columns)]
    alike = [name for name in names if name.casefold() == label_text(wanted).casefold()]
    if wanted not in names and len(alike) != 1:
        raise unknown("class", wanted, names)
    return names.index(wanted if wanted in names else alike[0])
