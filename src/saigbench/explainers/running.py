"""Every explainer is batched, seeded, counted and timed here, and nowhere else."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController
from torch import nn

from saigbench.core.arrays import Floats, Inputs, Ints, spans
from saigbench.core.attributions import Explained
from saigbench.core.errors import Inapplicable, InputError, describe
from saigbench.core.layout import Layout
from saigbench.core.model import Target
from saigbench.core.problem import Background
from saigbench.core.seeds import small_seed
from saigbench.explainers import generators
from saigbench.explainers.explainer import Explainer
from saigbench.explainers.request import Request
from saigbench.modalities import modality_of

_thread_pools = cache(ThreadpoolController)
_NOISY = r"(captum|deap|lime|lore_sa|pytorch_lightning|saigbench|shap|sklearn)\b"
"""Libraries that warn of their own workings, as Captum does of every hook that it sets."""


def explain(
    explainer: Explainer,
    target: Target,
    inputs: Inputs,
    layout: Layout,
    background: Background,
    *,
    seed: int = 0,
    samples: Ints | None = None,
    budget: int | None = None,
) -> Explained:
    """`samples` numbers the inputs within their run. Raises Inapplicable if it is to be skipped."""
    modality, numbers = modality_of(layout), np.arange(len(inputs)) if samples is None else samples
    seeds = np.array([small_seed(seed, explainer.method, int(number)) for number in numbers])
    lengths, places, groups = modality.lengths(inputs), [], []
    # Inputs of one length are explained together, so that no explainer meets padding. With
    # baseline=line, each input has its own baseline, and is explained alone.
    alone = explainer.settings(layout).get("baseline") == "line"
    kinds = np.arange(len(inputs)) if alone else lengths
    for kind in np.unique(kinds):
        places.append(rows := np.flatnonzero(kinds == kind))
        length = int(lengths[rows[0]])
        own = replace(layout, shape=(*layout.shape[:-1], length))
        given = inputs[rows, ..., :length], target[rows], seeds[rows], numbers[rows], own
        request = Request(*given, modality.resized(background, length))
        found = _answers(explainer.bound(own, budget, len(background.rows)), request)
        padding = [(0, 0)] * (inputs.ndim - 1) + [(0, inputs.shape[-1] - length)]
        groups.append(vars(replace(found, attributions=np.pad(found.attributions, padding))))
    order = np.argsort(np.concatenate(places))
    return Explained(**{k: np.concatenate([each[k] for each in groups])[order] for k in groups[0]})


@contextmanager
def _restored(net: nn.Module | None) -> Iterator[None]:
    """Take back the hooks and gradients that an explainer leaves in a net."""
    with ExitStack() as undo:
        for layer in net.modules() if net is not None else ():
            for name, hooks in vars(layer).items():
                if "hook" in name and isinstance(hooks, dict):
                    undo.callback(hooks.update, hooks.copy())
                    undo.callback(hooks.clear)
                elif name == "_is_full_backward_hook":
                    undo.callback(vars(layer).update, {name: hooks})
            for weights in layer.parameters(recurse=False):
                undo.callback(setattr, weights, "requires_grad", weights.requires_grad)
                undo.callback(setattr, weights, "grad", weights.grad)
                weights.grad = None
        yield


def _answers(method: Callable[[Request], Floats], request: Request) -> Explained:
    model, count = request.model, len(request)
    errors = [""] * count
    values, (rows, evaluations, seconds) = np.zeros(request.inputs.shape), np.zeros((3, count))

    def answered(span: slice) -> bool:
        """False if the batch must be repeated one input at a time: either it raised, and only the
        inputs at fault may fail, or it drew random numbers, and each input needs its own seed."""
        part = request[np.arange(span.start, span.stop)]  # A copy, which the explainer may change.
        generators.seed(int(part.seeds[0]))
        untouched = generators.next_draws()
        generators.seed(int(part.seeds[0]))
        started, error = time.perf_counter(), ""
        with model.separate_count():
            try:
                values[span] = method(part)
            except (Inapplicable, InputError):
                raise
            except (Exception, SystemExit) as raised:
                values[span], error = 0, describe(raised)
            # No call was seen, as for TreeSHAP. That does not make the answer free.
            rows[span] = model.rows / len(part) or np.nan
            evaluations[span] = model.evaluations / len(part) or np.nan
        seconds[span] = (time.perf_counter() - started) / len(part)
        errors[span] = [error] * len(part)
        return len(part) == 1 or (not error and generators.next_draws() == untouched)

    # NumPy's idle threads spin, and take the cores from the model's: that tripled LIME's time.
    one_thread = _thread_pools().limit(limits=1, user_api="blas")
    with (
        one_thread,
        model.in_use(),
        _restored(model.module),
        generators.restored(),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module=_NOISY)
        together = True
        for span in spans(count, model.batch_size):
            together = together and answered(span)
            for index in () if together else range(span.start, span.stop):
                answered(slice(index, index + 1))
    return Explained(values, np.array(errors), rows, evaluations, seconds)
