"""Building a suite from nothing, a track at a time."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from saigbench.core import files
from saigbench.core.errors import InputError, unknown
from saigbench.core.seeds import digest
from saigbench.record import Record
from saigbench.run.execute.versions import code_key
from saigbench.run.execute.work import Progress, Work, quiet
from saigbench.run.folder.ownership import STEPS
from saigbench.run.folder.store import Store
from saigbench.suite import archive, posing, tuning
from saigbench.suite.design import V2, Design
from saigbench.suite.frozen import Suite

_MARK = ".saigbench-suite"


def asked(seed: int | None, tracks: Sequence[str], design: Design = V2) -> Design:
    """The design with another seed, and some of its tracks."""
    for name in tracks:
        if name not in design.tracks:
            raise unknown("track", name, design.tracks)
    wanted = tracks or [name for name, each in design.tracks.items() if not each.on_request]
    return replace(
        design,
        name=design.name if seed is None else f"{design.name}, seed {seed}",
        tracks={name: each for name, each in design.tracks.items() if name in wanted},
    )


def _track(design: Design, name: str, work: Work) -> Suite:
    """It is stored as a suite of its own, so a finished track is never built twice."""
    track = design.tracks[name]
    key = digest(asdict(replace(design, tracks={name: track})), code_key())
    folder = work.store.folder / f"track-{key}"
    if not (folder / archive.MANIFEST).exists():
        suite = posing.posed(design, name, work)
        archive.write(tuning.with_references(suite, design.methods, track.budgets, work), folder)
    work.progress(name, "done", 1)
    return archive.whole(folder)


def build(folder: Path, design: Design, progress: Progress = quiet) -> Suite:
    """Trained nets stay in the cache, and all other steps in the folder, so it resumes."""
    mark = folder / STEPS / _MARK
    if folder.is_file() or (any(folder.glob("*")) and not mark.exists()):
        raise InputError(f"{folder} holds something else. Choose a new or an empty folder.")
    if (folder / archive.MANIFEST).exists():
        held = archive.whole(folder).about.tracks
        if mark.read_text() != digest(design.name) or held.keys() - design.tracks.keys():
            raise InputError(
                f"{folder} holds a suite with another seed or other tracks. Choose a new folder."
            )
    files.write(mark, digest(design.name))
    work = Work(Store(folder / STEPS), progress=progress)
    tracks = {name: _track(design, name, work) for name in design.tracks}
    record = Record.merge(*(each.record for each in tracks.values()))
    assert record.manifest.suite
    about = record.manifest.suite.but(
        name="",
        hash="",
        tracks={name: [name] for name in tracks},
        tasks={name: each.task for name, each in design.tracks.items()},
        on_request=[name for name, each in design.tracks.items() if each.on_request],
    )
    archive.write(Suite(record.but(suite=about), lambda task: tracks[task].arrays(task)), folder)
    return archive.opened(folder)
