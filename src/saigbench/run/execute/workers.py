"""Where steps run: in this process, or on a Dask cluster."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

import cloudpickle

from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, describe
from saigbench.run.execute.versions import code_key

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_ONE_AT_A_TIME = threading.Lock()


class WorkerLost(Exception):
    """A step killed its worker, also when it ran alone."""


class Workers:
    """In this process, one step after another."""

    local = True

    def call(self, step: Callable[[], Outcome]) -> Outcome:
        return step()

    def each(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        """Run pieces of the plan that do not depend on each other."""
        return [function(item) for item in items]


def _on_worker(payload: bytes, code: str) -> bytes:
    if code != code_key():
        raise InputError(
            "A worker has other versions of saigbench or its numerical libraries than this "
            "machine. Install the same versions on all of them."
        )
    # Steps seed the global generators, so two in one process would disturb each other.
    with _ONE_AT_A_TIME:
        return bytes(cloudpickle.dumps(cloudpickle.loads(payload)()))


class Cluster(Workers):
    """Each step carries all that it needs, so a lost worker costs only the step it was running.

    Threads here only wait for steps and store what comes back. Dask does the scheduling.
    """

    local = False

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._width = max(2, len(client.nthreads()))
        self._in_flight, self._queue = threading.BoundedSemaphore(2 * self._width), threading.Lock()

    def _submit(self, payload: bytes, places: int) -> bytes:
        with ExitStack() as taken:
            with self._queue:
                for _ in range(places):
                    taken.enter_context(self._in_flight)
            return bytes(self._client.submit(_on_worker, payload, code_key(), pure=False).result())

    def call(self, step: Callable[[], Outcome]) -> Outcome:
        from distributed import KilledWorker

        try:
            payload = cloudpickle.dumps(step)
        except Exception as error:
            raise InputError(
                f"A model or explainer cannot be sent to the workers ({describe(error)}). "
                "Open files and connections inside the function, or run without workers."
            ) from error
        # Dask blames every step that a dead worker held, so a blamed step runs again alone.
        for places in (1, 2 * self._width):
            with suppress(KilledWorker):
                outcome: Outcome = cloudpickle.loads(self._submit(payload, places))
                return outcome
        raise WorkerLost("it killed its worker, as a crash or a lack of memory does")

    def each(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        pool = ThreadPoolExecutor(self._width + 1)
        try:
            return list(pool.map(function, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def dask_setup(worker: object) -> None:
    """Dask calls this in each local worker. Ctrl-C is for the run to answer, with one line."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def started(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    if jobs == 1 and not scheduler:
        yield Workers()
        return
    require("dask", "Running on workers")
    import dask
    import distributed

    with ExitStack() as stack:
        config = {"admin.large-graph-warning-threshold": "1TB", "scheduler.allowed-failures": 0}
        stack.enter_context(dask.config.set({f"distributed.{k}": v for k, v in config.items()}))
        address = scheduler
        if not scheduler:
            threads = str(max(1, (os.cpu_count() or 1) // jobs))
            names = (f"{each}_NUM_THREADS" for each in ("OMP", "MKL", "OPENBLAS", "NUMBA"))
            cluster = distributed.LocalCluster(
                n_workers=jobs,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=None,
                silence_logs=logging.CRITICAL,
                preload=[__name__],
                env=dict.fromkeys(names, threads),
            )
            address = stack.enter_context(cluster).scheduler_address
        try:
            client = stack.enter_context(
                distributed.Client(address, timeout=15, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({describe(error)}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        yield Cluster(client)
