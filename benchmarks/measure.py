"""What the benchmarks share: a fair clock, the reference models, and a row of the table."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

import saigbench as sb
from saigbench.core.attributions import Explained
from saigbench.core.model import Target
from saigbench.core.problem import Background
from saigbench.explainers.explainer import Explainer
from saigbench.explainers.running import explain
from saigbench.models.checking import Reading, checked


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    ratio: float
    target: float
    detail: str = ""
    faster: bool = False
    """Whether the ratio is theirs over ours, so that the target is the least."""
    sound: bool = True
    """Whether the row's other conditions hold."""

    def __str__(self) -> str:
        met = self.sound and (
            self.ratio >= self.target if self.faster else self.ratio <= self.target
        )
        ratio = f"{self.ratio:.1f}× faster" if self.faster else f"{self.ratio:.2f}×"
        target = f"{'≥' if self.faster else '≤'} {self.target:g}×"
        cells = [self.work, self.against, ratio, target, "yes" if met else "**no**", self.detail]
        return f"| {' | '.join(cells)} |"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each one's best time. They take turns, so that a busy spell slows them alike."""
    return list(np.min([[seconds(work) for work in works] for _ in range(rounds)], axis=0))


class Reference:
    """A task with its reference model."""

    def __init__(self, name: str, as_function: bool = False) -> None:
        self.task = sb.task(name)
        self.net = sb.train(self.task)
        self.batch = self.task.sample(256)
        inputs = self.batch.inputs
        model = self._function if as_function else self.net
        self.model = checked(model, self.task.layout, inputs[:8], Reading())
        self.background = Background(inputs[:100], inputs.mean(axis=0))
        self._rows = torch.from_numpy(inputs)
        sizes = (32, 64, 128, 256)
        with self.model.in_use():
            times = side_by_side(*(lambda size=size: self._passes(1024, size) for size in sizes))
        self._best_size = sizes[int(np.argmin(times))]

    def _function(self, inputs: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.net(torch.from_numpy(inputs)).numpy()

    def _passes(self, rows: int, size: int) -> None:
        with torch.no_grad():
            for start in range(0, rows, size):
                self.net(self._rows[: min(size, rows - start)])

    def bare(self, rows: int) -> None:
        """Forward passes on ready-made inputs, at the batch size that is fastest here."""
        self._passes(rows, self._best_size)

    def explain(self, method: str, count: int, seed: int = 0, **options: object) -> Explained:
        inputs, targets = self.batch.inputs[:count], self.batch.labels[:count]
        given = Target(self.model, targets), inputs, self.task.layout, self.background
        found = explain(Explainer.of(method, options), *given, seed=seed)
        if any(found.errors):
            raise RuntimeError(f"{method}: {max(found.errors)}")
        return found


reference = cache(Reference)
