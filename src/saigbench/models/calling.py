"""Calling a model that is no torch module: it may be a service, which can fail for a moment."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from saigbench.core.errors import InputError, describe

_WAITS = (0, 0.05, 0.25, 1, 3)
"""Seconds before each further try."""
_DATA_ERRORS = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)
"""Errors that the rows may have caused, so that waiting would not help. Reading a service's error
page as an answer raises these too, so they are tried again at once."""
_tally: ContextVar[list[int] | None] = ContextVar("tally", default=None)


@contextmanager
def tally() -> Iterator[list[int]]:
    """The rows of each call within this. It counts the model checks, which have no Meter yet."""
    token = _tally.set(calls := list[int]())
    try:
        yield calls
    finally:
        _tally.reset(token)


def note(rows: Any) -> None:
    if (calls := _tally.get()) is not None:
        calls.append(count_of(rows))


def count_of(rows: Any) -> int:
    return int(rows.shape[0] if getattr(rows, "shape", ()) else len(rows))


@dataclass(eq=False)
class Retried:
    call: Callable[..., Any]
    has_answered: bool = False
    """Before the first answer, an error most likely means that the model does not fit the rows."""

    def __call__(self, rows: Any, *more: object, **named: object) -> Any:
        waits = iter(_WAITS)
        while True:
            try:
                answer = self.call(rows, *more, **named)
            except InputError:
                raise
            except Exception as error:
                transient = self.has_answered and not isinstance(error, _DATA_ERRORS)
                if (wait := next(waits, None)) is not None:
                    time.sleep(wait if transient else 0)
                    continue
                if not transient:
                    raise
                raise InputError(
                    f"The model failed {len(_WAITS) + 1} times in a row ({describe(error)}). With "
                    "a folder (out=), the same call resumes from the last finished batch."
                ) from error
            self.has_answered = True
            note(rows)
            return answer
