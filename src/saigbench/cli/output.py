"""What the commands print and write."""

from pathlib import Path

from rich.console import Console

from saigbench.core import files
from saigbench.core.errors import unknown
from saigbench.report import drawing, exports, terminal
from saigbench.report.page import page
from saigbench.report.publish import publish, was_published
from saigbench.report.samples import picture
from saigbench.run import folder as run_folder
from saigbench.run.settings import validated
from saigbench.run.tasks import task_of
from saigbench.scoring.findings import Findings
from saigbench.scoring.record import Record

_PICTURES = (".png", ".pdf", ".svg")


def _present(folder: Path, findings: Findings, for_paper: bool = False) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 120
    for line in terminal.lines(findings, console.width):
        console.print(line, soft_wrap=hasattr(line, "plain"))
    files.write(folder / run_folder.REPORT, page(findings))
    # Tables and figures of an earlier run must not pass for this one's.
    if for_paper or was_published(folder):
        publish(findings, folder)
    print(f"\nReport: {folder / run_folder.REPORT}")


def finish(folder: Path, record: Record) -> Findings:
    findings = Findings(record)
    run_folder.write(folder, findings)
    _present(folder, findings)
    return findings


def rebuild(folder: Path) -> None:
    run_folder.read(folder)
    with run_folder.opened(folder):
        _present(folder, Findings(run_folder.read(folder)), for_paper=True)
    print(f"Tables: {folder / 'tables'}\nFigures: {folder / 'figures'}")


def show_task(spelled: str, out: Path | None, samples: int, seed: int) -> None:
    if out and out.suffix.lower() not in _PICTURES:
        raise unknown("kind of picture", out.suffix, _PICTURES)
    task = task_of(validated({"tasks": [spelled]}).tasks[0])
    batch = task.sample(min(samples, task.available("test") or samples), seed)
    out = out or Path(f"{exports.file_name(task.name) or 'task'}.png")
    files.write(out, drawing.encoded(picture(task, batch), out.suffix.lower()[1:]))
    print(out)
