"""Running an explainer so that an input's result depends only on that input and the seed."""

import contextlib
import io
import random
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from saigbench.core.arrays import Floats, Ints, spans
from saigbench.core.attributions import Explained, arranged
from saigbench.core.errors import Inapplicable, InputError, describe
from saigbench.core.seeds import small_seed
from saigbench.explainers import custom
from saigbench.explainers.case import Case, Setting
from saigbench.explainers.explainer import Explainer

_thread_pools = cache(ThreadpoolController)


@contextlib.contextmanager
def _generators_restored() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def _seed_generators(seed: int) -> None:
    """Libraries draw from the global generators, so those are seeded too."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


def _next_draws() -> tuple[float, ...]:
    return np.random.random(), random.random(), torch.rand(()).item()  # noqa: NPY002


class _Answers:
    """Collects attributions, errors and costs for N inputs."""

    def __init__(self, setting: Setting, inputs: Floats) -> None:
        self._model = setting.model
        self.values = np.zeros(inputs.shape)
        self.errors = [""] * len(inputs)
        self.rows, self.seconds = np.zeros(len(inputs)), np.zeros(len(inputs))

    def attempt(self, span: slice, call: Callable[[], Any]) -> Any:
        """The call's result. If it raises, the error is recorded and returned."""
        count, rows, started = span.stop - span.start, self._model.rows, time.perf_counter()
        try:
            result, error = call(), ""
        except Inapplicable:
            raise
        except (Exception, SystemExit) as raised:
            result, error = raised, describe(raised)
        self.errors[span] = [error] * count
        self.rows[span] = (self._model.rows - rows) / count or np.nan
        self.seconds[span] = (time.perf_counter() - started) / count
        return result


def _built_in(
    explainer: Explainer, options: Mapping[str, Any], cases: list[Case], answers: _Answers
) -> None:
    # NumPy's idle threads spin, and take the cores from torch's: that tripled LIME's time.
    threads = None if cases[0].model.network is None else 1
    # Captum warns of every hook that it sets, and lime prints a progress bar of its own.
    with (
        _thread_pools().limit(limits=threads, user_api="blas"),
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        for index, case in enumerate(cases):
            _seed_generators(case.seed)
            result = answers.attempt(
                slice(index, index + 1),
                lambda case=case: explainer.function(case, **options),  # type: ignore[misc]
            )
            if isinstance(result, InputError):
                raise result
            if not answers.errors[index]:
                answers.values[index] = result


def _custom(
    explainer: Explainer, options: Mapping[str, Any], cases: list[Case], answers: _Answers
) -> None:
    """Batches while that is safe. One that raises is retried an input at a time, to fail only the
    inputs at fault, and so is one that draws random numbers, to give each input its own seed."""
    setting = cases[0].setting
    function = custom.as_function(explainer.function, setting, options)
    shared = setting.layout.modality == "image" or setting.layout.shape[0] == 1

    def answer(span: slice) -> bool:
        inputs = np.stack([case.input for case in cases[span]])
        targets = np.array([case.target for case in cases[span]], np.int64)
        _seed_generators(cases[span.start].seed)
        untouched = _next_draws()
        _seed_generators(cases[span.start].seed)
        result = answers.attempt(span, lambda: function(inputs, targets.copy()))
        if isinstance(result, BaseException):
            return False
        values = arranged(
            result,
            inputs.shape,
            targets,
            f"The explainer '{explainer.name}'",
            classes=setting.model.columns,
            shared=shared,
            prefer_input_order=True,
        )
        settled = len(inputs) == 1 or _next_draws() == untouched
        if settled:
            answers.values[span] = values
            custom.check_completeness(explainer.function, options, cases[span.start], values[0])
        return settled

    together = not custom.is_captum_class(explainer.function)
    for span in spans(len(cases), setting.model.batch_size):
        together = together and answer(span)
        if not together:
            for index in range(span.start, span.stop):
                answer(slice(index, index + 1))


def explain(
    explainer: Explainer,
    setting: Setting,
    inputs: Floats,
    targets: Ints,
    *,
    seed: int = 0,
    samples: Ints | None = None,
    budget: int | None = None,
) -> Explained:
    """`samples` numbers the inputs within their run. Raises Inapplicable if it is to be skipped."""
    if reason := explainer.unsuited(setting.layout):
        raise Inapplicable(reason)
    setting = replace(setting, memo={})
    numbers = range(len(inputs)) if samples is None else samples
    cases = [
        Case(setting, row.copy(), int(target), small_seed(seed, explainer.method, int(number)))
        for row, target, number in zip(inputs, targets, numbers, strict=True)
    ]
    answers, run = _Answers(setting, inputs), _built_in if explainer.built_in else _custom
    with setting.model.in_use(), _generators_restored():
        run(explainer, explainer.settings(setting.layout, budget), cases, answers)
    errors, flags = np.array(answers.errors), np.array([" ".join(case.flags) for case in cases])
    return Explained(answers.values, errors, flags, answers.rows, answers.seconds)
