"""The steps around the explainers: training data, truth and metrics."""

import math
import os
import time
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import ot
import quantus
from scipy.spatial.distance import cdist

import saigbench as sb
from benchmarks.measure import Row, reference, side_by_side
from saigbench.core.arrays import spans
from saigbench.core.task import Examples
from saigbench.metrics.metric import distribution
from saigbench.modalities.image import SIDE, Image, pooled
from saigbench.models import training
from saigbench.models.job import Job
from saigbench.run.plan.metrics import load_metrics
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.score import Answer, score
from saigbench.truth.measure import Scenes, pose


def _generating_share(task: sb.Task) -> float:
    drawing: list[float] = []
    marks: list[float] = []

    class Timed(Job):
        def examples(self, start: int, count: int) -> Examples:
            marks.append(time.perf_counter())
            found = super().examples(start, count)
            drawing.append(time.perf_counter() - marks[-1])
            return found

    job = Timed(task, 0, cache=False, progress=lambda _: marks.append(time.perf_counter()))
    training.train(training.reference(task), job, {"scenes": 4096})
    return sum(drawing) / (marks[-1] - marks[0] - sum(drawing))


def training_data() -> Iterator[Row]:
    for name in ("binary", "colour", "series", "table", "bird-table"):
        share = np.median([_generating_share(sb.task(name)) for _ in range(3)])
        yield Row(f"generating `{name}`", "the training that consumes it", share, 0.15)


def truth() -> Iterator[Row]:
    for name in ("binary", "colour", "series", "table", "bird-table"):
        subject = reference(name)
        batch, rows = subject.task.sample(1000), 1000 * (len(subject.task.components) + 1)
        ours, bare = side_by_side(
            partial(sb.ground_truth, subject.net, batch), partial(subject.bare, rows), rounds=3
        )
        work, detail = f"truth for 1,000 inputs of `{name}`", f"{1000 * ours:,.1f} ms"
        yield Row(work, "bare forward passes", ours / bare, 2, detail)


def metrics() -> Iterator[Row]:
    subject = reference("binary")
    chosen = {name: each for name, each in load_metrics().items() if name != "emd"}
    chunks = [
        pose(subject.model, Scenes(subject.task, 0, span.start, 100), subject.background, "removal")
        for span in spans(1000, 100)
    ]
    inputs = np.concatenate([chunk.inputs for chunk in chunks])
    maps = np.random.default_rng(0).normal(size=inputs.shape)
    peer = quantus.AUC(abs=True, disable_warnings=True)

    def score_all() -> None:
        for chunk, span in zip(chunks, spans(1000, 100), strict=True):
            score(Answer(maps[span], chunk), chunk, chosen, Conventions())

    given = {"x_batch": inputs, "y_batch": np.zeros(1000, int), "a_batch": maps, "s_batch": inputs}
    ours, theirs = side_by_side(
        score_all, partial(peer, model=None, channel_first=True, batch_size=1000, **given), rounds=3
    )
    work = "seven metrics on 1,000 inputs of `binary`"
    yield Row(work, "Quantus's AUC alone", ours / theirs, 1, f"{ours:.2f} s")


def emd() -> Iterator[Row]:
    subject, count = reference("binary"), 3
    methods = ("gradient", "deeplift", "lime", "rise")
    maps = np.concatenate([subject.explain(each, count).attributions for each in methods])
    truths = np.concatenate([sb.ground_truth(subject.net, subject.batch).maps[:count]] * 4)
    e, g = (distribution(np.abs(each[:, 0]))[0] for each in (maps, truths))
    (a, points), (b, _) = pooled(e, SIDE), pooled(g, SIDE)
    costs = cdist(points, points) / math.hypot(*(side - 1 for side in e.shape[1:]))

    distance = Image(subject.task.layout).distance

    def dense() -> list[float]:
        return [ot.emd2(*pair, costs, numItermax=10**7) for pair in zip(a, b, strict=True)]

    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        ours, theirs = side_by_side(partial(distance, e - g), dense, rounds=3)
    found = distance(e - g)
    error = np.abs(found - distance(e - g, e.shape[1]))
    detail = f"{1000 * ours / len(e):.0f} ms, one thread each; pooling 64 to {SIDE} moves a mean"
    detail += f" of {found.mean():.3f} by {error.mean():.4f}, at most {error.max():.4f}"
    same = np.allclose(found, dense(), atol=1e-8)
    yield Row("`emd` on `binary`", "POT, dense", theirs / ours, 1.5, detail, True, same)
