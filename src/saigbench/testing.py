"""Conformance checks for your own task or explainer. Each raises AssertionError with the cause."""

import numpy as np
import torch

from saigbench.core.errors import Inapplicable, InputError
from saigbench.core.model import Target
from saigbench.core.problem import Background
from saigbench.core.seeds import generator
from saigbench.core.task import Batch, Task
from saigbench.explainers.running import explain
from saigbench.modalities import modality_of
from saigbench.models import checking
from saigbench.run.plan.explainers import explainer_from
from saigbench.tasks import create
from saigbench.tasks.table import Table

__all__ = ["check_explainer", "check_task"]


def _expect(holds: object, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def _check_shapes(task: Task, batch: Batch) -> None:
    count, inputs = len(batch.labels), batch.inputs
    if modality_of(task.layout).numeric:
        _expect(inputs.dtype == np.float32, f"inputs are {inputs.dtype}, not float32")
        _expect(np.isfinite(inputs).all(), "inputs are not finite")
    expected = (count, *task.layout.shape)
    _expect(inputs.shape == expected, f"inputs are shaped {inputs.shape}, not {expected}")
    _expect(batch.labels.dtype == np.int64, f"labels are {batch.labels.dtype}, not int64")
    _expect(np.isin(batch.labels, range(len(task.classes))).all(), "a label is not a class number")
    _expect(batch.masks.shape[1] == len(task.components), "there is not one mask per part")
    _expect(batch.masks.sum(axis=1).max() <= 1, "masks overlap")


def _check_removals(task: Task, batch: Batch, outside: float) -> None:
    count, parts = batch.masks.shape[:2]
    whole = batch.render(np.ones(parts, bool))
    _expect(np.array_equal(whole, batch.inputs), "keeping every part changes the input")
    singles = [np.tile(keep, (count, 1)) for keep in ~np.eye(parts, dtype=bool)]
    for index, keep in enumerate([*singles, *(generator("check").random((8, count, parts)) < 0.5)]):
        rendered = batch.render(keep)
        _expect(
            np.array_equal(rendered, batch.render(keep)), "the same removal renders differently"
        )
        numeric = modality_of(task.layout).numeric
        change = np.abs(rendered - batch.inputs) if numeric else rendered != batch.inputs
        inside = np.einsum("nk,nk...->n...", ~keep, batch.masks)
        _expect(
            (change * ~inside).sum() <= outside * change.sum(),
            "a removal changes the input outside the masks of what was removed",
        )
        if index < parts and not task.removal.borrows:
            _expect(change.any(), f"removing '{task.components[index]}' never changes an input")
        if batch.posterior:
            _expect(np.allclose(batch.posterior(keep).sum(axis=1), 1), "a posterior's sum is not 1")


def check_task(task: Task, samples: int = 16, *, outside: float = 0.0) -> None:
    """Shapes, disjoint masks, removals that stay in their masks, and inputs that repeat.

    `outside` is the share of a removal's change that may fall outside its mask.
    """
    count = min(samples, create.checked(task).available("test") or samples)
    batch = task.sample(count, seed=1)
    _check_shapes(task, batch)
    _check_removals(task, batch, outside)
    half = np.arange(len(task.components)) % 2 == 0
    for start, length in ((0, max(1, count // 2)), (count - 1, 1)):
        again, rows = task.draw(start, length, 1, "test"), slice(start, start + length)
        same = np.array_equal(again.inputs, batch.inputs[rows])
        same &= np.array_equal(again.render(half), batch.render(half)[rows])
        _expect(same, "an input depends on which others are drawn with it")
    targets = task.examples(0, count, 1).targets
    _expect(targets.shape == (count, len(task.classes)), "training targets are not (N, classes)")


def check_explainer(explainer: object, task: Task | None = None, model: object = None) -> None:
    """That it answers in the right shape, with finite values, whatever it is batched with.

    By default it explains a small untrained net on a table.
    """
    task = task or Table(features=6)
    if model is None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            layers = (
                torch.nn.Linear(task.layout.size, 16),
                torch.nn.ReLU(),
                torch.nn.Linear(16, len(task.classes)),
            )
            model = torch.nn.Sequential(torch.nn.Flatten(), *layers)
    inputs = task.sample(min(4, task.available("test") or 4)).inputs
    background = task.examples(0, 100, 0, removals=False).inputs
    try:
        checked, layout = (
            checking.checked(model, task.layout, inputs, checking.Reading(), len(task.classes)),
            task.layout,
        )
        with checked.in_use():
            target = Target(checked, checked.predicted(inputs, before := checked(inputs)))
        chosen = explainer_from(explainer)
        known = Background(background, modality_of(task.layout).mean([background]))
        together = explain(chosen, target, inputs, layout, known)
        last = np.array([len(inputs) - 1])
        alone = explain(chosen, target[last], inputs[last], layout, known, samples=last)
    except (InputError, Inapplicable) as error:
        raise AssertionError(str(error)) from None
    _expect(not any(together.errors), f"it raised {max(together.errors, key=len)}")
    _expect(np.isfinite(together.attributions).all(), "its attributions are not finite")
    _expect(together.attributions.any(), "its attributions are all zero")
    # Scores do not depend on scale, so neither does this.
    a, b = (
        each / (np.abs(each).max() or 1)
        for each in (together.attributions[-1], alone.attributions[0])
    )
    _expect(
        np.allclose(a, b, atol=1e-4),
        "an input's attribution depends on its batch, or on a generator that saigbench cannot seed",
    )
    with checked.in_use():
        _expect(np.allclose(checked(inputs), before), "it changes the model")
