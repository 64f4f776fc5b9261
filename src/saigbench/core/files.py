"""Writing files so that a crash or a full disk leaves the old content or the new, never half."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from saigbench.core.errors import InputError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once the block has finished."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. What was stored before is kept. "
            "Free some space or choose another folder, and run the same command again."
        ) from error


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_own(path: Path, content: str | bytes, mark: str) -> None:
    """Under a name that the user gave. Files of ours hold `mark`, and no others are replaced."""
    if os.path.lexists(path) and not (path.is_file() and mark.encode() in path.read_bytes()):
        raise InputError(
            f"{path} exists, and saigbench did not make it. Move it, or choose another name."
        )
    write(path, content)
