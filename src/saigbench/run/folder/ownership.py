"""saigbench writes and removes only the files that it has recorded as its own."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from saigbench.core import files, limits
from saigbench.core.errors import InputError
from saigbench.core.seeds import digest
from saigbench.record import COLUMNS, FORMAT, Manifest
from saigbench.report.exports import file_name
from saigbench.run.folder import imported, migration
from saigbench.run.folder.store import Store

MANIFEST, STEPS, REPORT, LEDGER = "run.json", "steps", "report.html", ".saigbench-files.json"
GALLERY, REASONS = "gallery.npz", "reasons.csv"
RESULTS = (MANIFEST, REPORT, "summary.csv", GALLERY, *(f"{each}.parquet" for each in COLUMNS))
PUBLISHED = ("tables", "figures")
_PENDING = "steps/pending"
"""New results wait here. They count once their run.json is there, which is written last."""
_PARTIAL = re.compile(rf"\.[0-9a-f]{{32}}{files.PARTIAL}")
_STEP = re.compile(rf"\.lock|pending|\w+-[0-9a-f]{{32}}\.(npz|json)|{_PARTIAL.pattern}")
_FORMAT_1_TABLES = ("leaderboard", "truth", "sensitivity", "faithfulness", "protocols")
_FORMAT_1_FIGURES = ("typical", "best", "worst", "cost", "agreement")


class NewerFormat(InputError):
    """A later saigbench wrote the folder."""


def current(folder: Path, name: str) -> Path:
    """Where a result file is, also if a run was killed while it moved its results into place."""
    pending = folder / _PENDING
    return (
        pending / name
        if (pending / MANIFEST).exists() and (pending / name).exists()
        else folder / name
    )


def manifest_of(path: Path) -> tuple[Manifest, dict[str, str]]:
    """The content of a run.json, and the checksums that it lists."""
    limits.check_bytes(path, path.stat().st_size)
    stored = dict(limits.parsed(json.loads, path.read_bytes(), path))
    if stored["format"] > FORMAT and "saigbench" in stored["libraries"]:
        raise NewerFormat(
            f"{path.parent} has format {stored['format']}, and this saigbench reads up to "
            f"{FORMAT}. Upgrade saigbench. The folder was not changed."
        )
    checksums = stored.pop("checksums", {})
    if (checksums or stored["format"] > 2) and checksums[MANIFEST] != digest(stored):
        raise ValueError("it has changed since it was written")
    return Manifest.model_validate(migration.manifest(stored)), checksums


def manifest_in(folder: Path) -> Manifest | None:
    """None if there is no readable run.json of ours. A newer format is refused."""
    try:
        return manifest_of(current(folder, MANIFEST))[0]
    except NewerFormat:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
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


class Owned:
    """A folder that may hold the user's files too, with a list of those that are ours."""

    def __init__(self, path: Path) -> None:
        self.path, self.owned = path, set[str]()
        with suppress(OSError, ValueError, TypeError):
            self.owned = set(
                map(str, limits.parsed(json.loads, (path / LEDGER).read_bytes(), LEDGER))
            )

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


class Folder(Owned):
    """A run's folder."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.store, self.manifest = Store(path / STEPS), manifest_in(path)
        if not self.owned and self.manifest:
            self.owned = _unrecorded(path, self.manifest)
        elif not self.owned and not all(_STEP.fullmatch(p.name) for p in (path / STEPS).glob("*")):
            self.check([STEPS])

    def commit(self, contents: Mapping[str, bytes]) -> None:
        """Replace the results, all of them or none, wherever the process is killed."""
        self.claim(contents)
        for name in sorted(contents, key=lambda name: name == MANIFEST):
            files.write(self.path / _PENDING / name, contents[name])
        self.settle()

    def settle(self) -> None:
        """Move complete results into place, and clear away what a killed run left half written."""
        pending = self.path / _PENDING
        complete = (pending / MANIFEST).exists()
        for path in sorted(pending.glob("*"), key=lambda each: each.name == MANIFEST):
            if complete and path.name in RESULTS:
                path.replace(self.path / path.name)
            elif path.name in RESULTS:
                path.unlink()
        for place in ("", STEPS, _PENDING, *PUBLISHED):
            for path in (self.path / place).glob(".*"):
                if _PARTIAL.fullmatch(path.name):
                    path.unlink()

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
        folder.settle()
        if folder.manifest and folder.manifest.format < 3:
            imported.migrate(folder.store, folder.manifest)
        yield folder
    finally:
        lock.release()
