"""Running a study from the command line, with progress."""

from pathlib import Path

from saigbench.analysis.findings import Findings
from saigbench.cli import output
from saigbench.core.options import Options
from saigbench.run import adding, progress, remaking, running
from saigbench.run.execute import workers
from saigbench.run.execute.estimate import estimate
from saigbench.run.execute.study import Study, new_study
from saigbench.run.execute.work import Work
from saigbench.run.folder import records
from saigbench.run.folder.ownership import Folder, opened
from saigbench.run.plan.settings import Settings, anchored
from saigbench.run.plan.units import units_of


def run_study(settings: Settings, command: str, given: Options, add: bool) -> Findings:
    """`given` holds the settings that the user gave."""
    # With full paths, so that `--add` and `export` find the files from anywhere.
    settings = settings.model_copy(update=anchored(settings, Path.cwd()))
    if add:
        records.read(settings.out)  # So that a folder which is no run is left as it is.
        with opened(settings.out) as folder:
            study = adding.study_of(records.read(folder.path), settings, given, command)
            if again := study.explainers.keys() & (
                folder.manifest.explainers if folder.manifest else ()
            ):
                progress.stderr().print(f"This replaces the scores of {', '.join(sorted(again))}.")
            return carried_out(study, folder)
    units, latex = units_of(settings)
    study = new_study(settings, units, command, latex)
    out = settings.out if "out" in given else running.default_folder(settings.out.name, study)
    with opened(out) as folder:
        findings = carried_out(study, folder)
    remaking.remember(findings.record.manifest, settings)
    return findings


def carried_out(study: Study, folder: Folder) -> Findings:
    settings, console = study.settings, progress.stderr()
    if settings.estimate:
        for line in estimate(study):
            print(line, flush=True)
    with (
        workers.started(settings.jobs, settings.scheduler) as pool,
        progress.shown(console) as show,
    ):
        work = Work(folder.store, pool, show, keep_going=True)
        findings = running.run_in(folder, study, work, console.print)
    for path in dict.fromkeys(folder.store.damaged):
        console.print(f"{path} was damaged, and has been computed again.")
    reused = set(work.reused) - set(work.computed)
    console.print(f"{len(work.computed)} steps computed, {len(reused)} reused.")
    output.show(findings, folder.path)
    return findings
