"""Progress: bars on a terminal, and lines in a log."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

_LINE_EVERY = 15.0
"""Seconds."""


def stderr() -> Console:
    return Console(stderr=True, markup=False, highlight=False, soft_wrap=True, emoji=False)


@contextmanager
def shown(console: Console, brief: bool = False) -> Iterator[Callable[[str, str, float], None]]:
    """A function of a piece of work's name, what it is doing, and how much of that is done.

    A `brief` display leaves no trace of quick work.
    """
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[doing]}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    ids: dict[str, bars.TaskID] = {}
    ended = threading.Event()

    def update(name: str, doing: str, done: float) -> None:
        if name not in ids:
            if not (console.is_terminal or brief):
                console.print(f"{name}: started")
            ids[name] = display.add_task(name, total=1.001, doing=doing)
        display.update(ids[name], completed=done, doing=doing)
        if doing == "done" and done == 1:
            elapsed = next(each.elapsed for each in display.tasks if each.id == ids[name])
            display.remove_task(ids.pop(name))
            if not brief:
                console.print(f"{name}: done in {elapsed:.0f} s")

    def log() -> None:
        # On a thread of its own, since one step can take minutes and reports nothing meanwhile.
        while not console.is_terminal and not ended.wait(_LINE_EVERY):
            for each in display.tasks:
                state = f"{each.fields['doing']}, {each.completed:.0%}"
                console.print(f"{each.description}: {state}, after {each.elapsed:.0f} s")

    logger = threading.Thread(target=log, daemon=True)
    logger.start()
    try:
        with display:
            yield update
    finally:
        ended.set()
        logger.join()
