"""What the commands print and write."""

from pathlib import Path

from rich.console import Console

from saigbench.analysis.findings import Findings
from saigbench.core import files
from saigbench.core.errors import unknown
from saigbench.report import drawing, exports, publish, samples, terminal
from saigbench.run.folder import records
from saigbench.run.folder.ownership import REPORT, opened
from saigbench.run.plan.settings import validated
from saigbench.run.plan.tasks import task_of

_PICTURES = (".png", ".pdf", ".svg")


def show(findings: Findings, folder: Path, details: bool = False) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = terminal.WIDTH
    terminal.show(console, findings, details)
    print(f"\nReport: {folder / REPORT}")


def rebuild(path: Path, metrics: list[str], details: bool = False) -> None:
    records.read(path)  # So that a folder which is no run is left as it is.
    with opened(path) as folder:
        publish.check(findings := Findings(records.read(path)), metrics)
        records.present(folder, findings, metrics)
    show(findings, path, details)
    print(f"Tables: {path / 'tables'}\nFigures: {path / 'figures'}")


def show_task(spelled: str, out: Path | None, count: int, seed: int) -> None:
    if out and out.suffix.lower() not in _PICTURES:
        raise unknown("kind of picture", out.suffix, _PICTURES)
    task = task_of(validated({"tasks": [spelled]}).tasks[0])
    batch = task.sample(min(count, task.available("test") or count), seed)
    out = out or Path(f"{exports.file_name(task.name) or 'task'}.png")
    picture = drawing.encoded(samples.picture(task, batch), out.suffix.lower()[1:])
    files.write_own(out, picture, drawing.MARK)
    print(out)
