"""`saigbench run`."""

from pathlib import Path

from saigbench.analysis.findings import Findings
from saigbench.cli import progress
from saigbench.cli.output import finish
from saigbench.core.errors import InputError
from saigbench.core.options import Options
from saigbench.run.execute import earlier, workers
from saigbench.run.execute.adding import Addition
from saigbench.run.execute.estimate import estimate
from saigbench.run.execute.runner import Runner
from saigbench.run.folder import records
from saigbench.run.folder.ownership import Folder, opened
from saigbench.run.plan.settings import Settings, anchored
from saigbench.run.plan.study import Study, Unit, study_of


def run_study(settings: Settings, command: str, added: Options | None = None) -> bool:
    """Whether everything ran. With --add, `added` holds the settings that the user gave."""
    # Stored with full paths, so that `saigbench export` finds the files from anywhere.
    settings = settings.model_copy(update=anchored(settings, Path.cwd()))
    if added is None:
        return not carried_out(study_of(settings, command)).has_failures
    record = records.read(settings.out)
    addition = Addition(record, earlier.additions(record.manifest, settings, added), command)
    return not carried_out(addition.study, addition).has_failures


def _notice(folder: Folder, study: Study, addition: Addition | None) -> str:
    if not addition:
        return earlier.replaced(folder.manifest, study) if folder.manifest else ""
    if not folder.manifest or folder.manifest.stamp != addition.record.manifest.stamp:
        raise InputError(f"Another saigbench has just changed {folder.path}. Repeat the command.")
    return f"This replaces the scores of {', '.join(addition.again)}." * bool(addition.again)


def carried_out(study: Study, addition: Addition | None = None) -> Findings:
    settings = study.settings
    console = progress.stderr()
    with opened(settings.out) as folder:
        if notice := _notice(folder, study, addition):
            console.print(notice, markup=False, highlight=False, soft_wrap=True)
        if settings.estimate:
            for line in estimate(study):
                print(line, flush=True)
        with (
            workers.started(settings.jobs, settings.scheduler) as pool,
            progress.shown(console) as show,
        ):

            def tell(unit: Unit, doing: str, done: float) -> None:
                show(f"{unit.task.name} · {unit.subject.name} · seed {unit.seed}", doing, done)

            runner = Runner(study, folder.store, pool, tell, keep_going=True)
            record = addition.run(runner) if addition else runner.run()
        for path in dict.fromkeys(folder.store.damaged):
            console.print(f"{path} was damaged, and has been computed again.")
        earlier_steps = set(runner.reused) - set(runner.computed)
        console.print(f"{len(runner.computed)} steps computed, {len(earlier_steps)} reused.")
        return finish(folder, record)
