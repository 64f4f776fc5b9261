"""Training reference nets ahead of a run, side by side. Each keeps one core busy, and no more."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait

import torch

from saigbench.modalities import modality_of
from saigbench.models import training
from saigbench.models.job import Job
from saigbench.run.execute.work import Progress
from saigbench.run.plan.units import Unit


def fill_cache(units: list[Unit], progress: Progress) -> None:
    """An error is left for the unit's own turn, which meets it again and records it."""
    waiting = [
        unit
        for unit in units
        if unit.subject.trained is None
        and unit.subject.untrained == modality_of(unit.task.layout).reference_model
    ]
    cores, stopped = torch.get_num_threads(), threading.Event()
    if min(cores, len(waiting)) < 2:
        return

    def train(unit: Unit) -> None:
        def watch(done: float) -> None:
            if stopped.is_set():
                raise CancelledError
            progress(unit.title, "training", done)

        job = Job(unit.task, unit.seed, progress=watch)
        training.train(unit.subject.untrained, job, unit.subject.options)

    pool = ThreadPoolExecutor(min(cores, 8))
    try:
        wait([pool.submit(train, unit) for unit in waiting])
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
