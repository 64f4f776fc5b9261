"""A run writes and removes only the files that it has recorded as its own."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from saigbench.core import files
from saigbench.core.errors import InputError
from saigbench.record import COLUMNS, FORMAT, Manifest
from saigbench.report.exports import file_name
from saigbench.run.folder import imported
from saigbench.run.folder.store import Store

MANIFEST, STEPS, REPORT, LEDGER = "run.json", "steps", "report.html", ".saigbench-files.json"
RESULTS = (MANIFEST, REPORT, "summary.csv", "gallery.npz", *(f"{each}.parquet" for each in COLUMNS))
PUBLISHED = ("tables", "figures")
_PARTIAL = re.compile(rf"\.[0-9a-f]{{32}}{files.PARTIAL}")
_STEP = re.compile(rf"\.lock|\w+-[0-9a-f]{{32}}\.(npz|json)|{_PARTIAL.pattern}")
_FORMAT_1_TABLES = ("leaderboard", "truth", "sensitivity", "faithfulness", "protocols")
_FORMAT_1_FIGURES = ("typical", "best", "worst", "cost", "agreement")


def manifest_in(path: Path) -> Manifest | None:
    """None if there is no readable run.json of ours. A newer format is refused."""
    with suppress(OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        stored = json.loads((path / MANIFEST).read_bytes())
        if stored["format"] > FORMAT and "saigbench" in stored["libraries"]:
            raise InputError(
                f"{path} has format {stored['format']}, and this saigbench reads up to {FORMAT}. "
                "Upgrade saigbench. The folder was not changed."
            )
        with suppress(ValueError):
            return Manifest.model_validate(stored)
    return None


def _unrecorded(path: Path, manifest: Manifest) -> set[str]:
    """The files of a run that has no ledger, as in format 1. Its run.json gives their names."""
    boards = dict.fromkeys(f"{u.task} {u.model}" for u in manifest.units if not u.error)
    stems = [f"{number}-{file_name(title)}" for number, title in enumerate(boards, 1)]
    tables = [f"{stem}-{each}" for stem in stems for each in _FORMAT_1_TABLES]
    names = [f"tables/{each}.{kind}" for each in [*tables, "ranks"] for kind in ("tex", "md")]
    names += [f"figures/{stem}-{each}.pdf" for stem in stems for each in _FORMAT_1_FIGURES]
    published = (path / names[0]).exists() and stems
    return {*RESULTS, *(name for name in names if published and (path / name).exists())}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.store, self.manifest = path, Store(path / STEPS), manifest_in(path)
        try:
            self.owned = set(map(str, json.loads((path / LEDGER).read_bytes())))
        except (OSError, ValueError, TypeError):
            self.owned = _unrecorded(path, self.manifest) if self.manifest else set()
            steps = [each.name for each in (path / STEPS).glob("*")]
            if not self.manifest and not all(map(_STEP.fullmatch, steps)):
                self.check([STEPS])

    def check(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.owned and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path} holds a {name} of something else, which saigbench would have to "
                    "replace. Move it, or choose another folder."
                )

    def _record(self, owned: set[str]) -> None:
        files.write(self.path / LEDGER, json.dumps(sorted(owned), indent=1))
        self.owned = owned

    def claim(self, names: Collection[str]) -> None:
        """Before the files are written, so that a crash leaves none of ours unrecorded."""
        self.check(names)
        self._record(self.owned | set(names))

    @property
    def published(self) -> set[str]:
        return {name for name in self.owned if str(Path(name).parent) in PUBLISHED}

    def publish(self, contents: Mapping[str, str | bytes]) -> None:
        """Write tables and figures, in place of the earlier ones."""
        self.claim(contents)
        for name, content in contents.items():
            files.write(self.path / name, content)
        for name in (stale := self.published - contents.keys()):
            (self.path / name).unlink(missing_ok=True)
        self._record(self.owned - stale)


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    """The folder, with the sole right to write there. A clash is refused before anything is."""
    Folder(path).check(RESULTS)
    lock = FileLock(path / STEPS / ".lock", timeout=0)
    try:
        (path / STEPS).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another saigbench is working in {path}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {path}: {error.strerror}. Choose another folder."
        ) from None
    try:
        folder = Folder(path)
        folder.claim([])
        for leftover in (each for at in ("", STEPS, *PUBLISHED) for each in (path / at).glob(".*")):
            if _PARTIAL.fullmatch(leftover.name):
                leftover.unlink()
        if folder.manifest and folder.manifest.format == 1:
            imported.migrate(folder.store, folder.manifest)
        yield folder
    finally:
        lock.release()
