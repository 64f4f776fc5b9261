"""What only a fresh process shows: start-up time and peak memory."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.measure import Row, reference, side_by_side

# A thread watches the memory, since the kernel's own peak would count the parent's.
WATCHED = """
import sys, threading, time, psutil
import saigbench as sb

def watch(process=psutil.Process()):
    while not time.sleep(0.02):
        peak[0] = max(peak[0], process.memory_info().rss)

peak = [0]
threading.Thread(target=watch, daemon=True).start()
"""
_TIMED = """
work(2)
started = time.perf_counter()
work(int(sys.argv[1]))
print(time.perf_counter() - started, peak[0])
"""
_EVALUATION = """
def work(count):
    sb.evaluate(sb.task({name!r}), None, ["deeplift", "kernel-shap:rows=150"], samples=count)
"""


def python(*words: str) -> str:
    command = [sys.executable, "-W", "ignore", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def start_up() -> Iterator[Row]:
    words = ("--help", "list")
    commands = [partial(python, "-m", "saigbench", word) for word in words]
    *ours, torch = side_by_side(*commands, partial(python, "-c", "import torch"), rounds=3)
    for word, time in zip(words, ours, strict=True):
        yield Row(f"`saigbench {word}`", "`import torch`", time / torch, 0.5, f"{time:.2f} s")


def tenfold(what: str, set_up: str, memory_target: float) -> Iterator[Row]:
    """`set_up` is code that defines work(count)."""
    (time, memory), (more_time, more_memory) = (
        map(float, python("-c", WATCHED + set_up + _TIMED, count).split())
        for count in ("100", "1000")
    )
    yield Row(f"1,000 {what}: time", "100", more_time / time, 11, f"{more_time:.0f} s")
    detail = f"{more_memory / 1e6:.0f} MB"
    yield Row(f"1,000 {what}: peak memory", "100", more_memory / memory, memory_target, detail)


def many_inputs() -> Iterator[Row]:
    """Here the scores take the memory, since an input is three numbers."""
    reference("table")
    set_up = """
def work(count):
    repr(sb.evaluate(sb.task("table"), samples=count))
"""
    few, many = (
        float(python("-c", WATCHED + set_up + _TIMED, count).split()[1])
        for count in ("1000", "10000")
    )
    work = "10,000 inputs of `table`: peak memory"
    yield Row(work, "1,000", many / few, 1.5, f"{many / 1e6:.0f} MB")


def growth() -> Iterator[Row]:
    for name in ("series", "binary"):
        reference(name)
        yield from tenfold(f"inputs of `{name}`", _EVALUATION.format(name=name), 1.3)
