"""A rough time estimate, from a short rehearsal on this machine."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from saigbench.core.errors import Inapplicable
from saigbench.core.model import Target
from saigbench.explainers.running import explain
from saigbench.models import training
from saigbench.models.job import Job
from saigbench.run.execute.preparing import prepare
from saigbench.run.execute.sources import reading
from saigbench.run.execute.study import Study
from saigbench.run.plan.units import Unit

_ROWS, _FEW_ROWS, _AUDIT_ROWS = 200, 16, 2500


@dataclass(frozen=True)
class _Rehearsal(Job):
    """Trains on a few inputs, and notes how many the recipe asked for."""

    asked: list[int] = field(default_factory=list)

    @property
    def few(self) -> int:
        return 128 if self.task.layout.size > 2**15 else 256

    def scenes(self, endless: int, epochs: int, least: int = 0) -> int:
        self.asked.append(super().scenes(endless, epochs, least))
        return self.few


def _rehearse(study: Study, unit: Unit, samples: int) -> tuple[float, float, float]:
    """Seconds for training, for truth and for explaining: each measured small, and scaled up."""
    subject, training_seconds = unit.subject, 0.0
    if subject.trained is None:
        marks: list[tuple[float, float]] = []
        job = _Rehearsal(unit.task, unit.seed, device=study.settings.device, cache=False)
        job = replace(job, progress=lambda done: marks.append((time.perf_counter(), done)))
        given_scenes = subject.options.get("scenes")
        small = dict(subject.options) | ({"scenes": job.few} if given_scenes else {})
        started = time.perf_counter()
        model = training.train(subject.untrained, job, small)
        # From the first step on, where there are steps: setting up does not grow with the inputs.
        (first, done), last = marks[0] if marks else (started, 0), time.perf_counter()
        if len(marks) > 1:
            last, share = marks[-1][0], marks[-1][1] - done
        else:
            share = 1 - done
        # A recipe that never asked has not been cut short.
        scenes = given_scenes or max(job.asked, default=job.few)
        training_seconds = (last - first) / share * scenes / job.few
        unit = replace(unit, subject=replace(subject, trained=model, untrained=None))
    ready, per_input = prepare(unit, reading(unit, study.settings)), 0.0
    rows = ready.background.rows
    given = Target(ready.model, np.zeros(1, int)), rows[:1], unit.task.layout, ready.background
    for explainer in unit.explainers:
        full = explainer.expected_evaluations(unit.task.layout, study.settings.budget, len(rows))
        try:
            found = explain(
                explainer, *given, budget=min(full, _ROWS) if full and full > 2 else None
            )
        except Inapplicable:
            continue
        per_input += found.seconds[0] * np.nan_to_num(
            full / found.evaluations[0] if full else 1, nan=1
        )
    some = ready.background.rows[:_FEW_ROWS]
    with ready.model.in_use():
        started = time.perf_counter()
        ready.model(some.copy())
        per_row = (time.perf_counter() - started) / len(some)
    renders = len(unit.task.components) * unit.task.sample(1).draws + 1
    per_input *= 3 if study.settings.sanity else 1
    return training_seconds, per_row * (samples * renders + _AUDIT_ROWS), per_input * samples


def _span(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{max(1, round(seconds / 60))} min"


def estimate(study: Study) -> Iterator[str]:
    yield f"Time estimate on {study.settings.device}, from a rehearsal, if nothing is stored yet:"
    total, seeds = 0.0, study.settings.seeds
    for source in study.sources[::seeds]:
        assert source.unit is not None
        seconds = [seeds * each for each in _rehearse(study, source.unit, source.record.samples)]
        total += sum(seconds)
        train, truth, explaining = map(_span, seconds)
        yield f"  {source.unit.title}: training {train}, truth {truth}, explaining {explaining}"
    yield f"  about {_span(total)} in all. --samples, --train-size and --image-size shrink it."
