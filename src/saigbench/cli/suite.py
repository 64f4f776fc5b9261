"""The commands on a frozen suite. Heavy imports wait until one needs them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from saigbench.cli.exits import FAILED, exit_codes
from saigbench.core.errors import InputError
from saigbench.suite import SUITES

if TYPE_CHECKING:
    from saigbench.run.execute.exchange import Which
    from saigbench.suite.frozen import Suite

OUT = Path("saigbench-benchmark")
commands = typer.Typer()


@commands.command()
def benchmark(
    explainer: Annotated[
        list[str] | None,
        Option(help="Repeatable. file.py:function, or lime:rows=500.", metavar="NAME"),
    ] = None,
    suite: Annotated[str, Option(help="A suite's name or folder.", metavar="NAME")] = "v1",
    task: Annotated[
        list[str] | None, Option(help="Repeatable. All the suite's by default.", metavar="NAME")
    ] = None,
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")] = OUT,
    batch_size: Annotated[
        int | None, Option(help="The most rows in one model call.", metavar="N")
    ] = None,
) -> None:
    """Place your methods among the reference methods of a frozen suite. The first is the focus."""
    with exit_codes():
        from saigbench.cli import progress
        from saigbench.cli.output import finish
        from saigbench.run.folder.ownership import opened
        from saigbench.run.plan.explainers import explainers_from
        from saigbench.suite import archive
        from saigbench.suite.entering import Entry

        methods, tasks = explainer or [], task or []
        entry = Entry(archive.opened(suite), explainers_from(methods), task or None, batch_size)
        flags = [f"--explainer={each}" for each in methods] + [f"--task={each}" for each in tasks]
        command = shlex.join(["saigbench", "benchmark", f"--suite={suite}", *flags])
        with opened(out) as folder:
            console = progress.stderr()
            if dropped := entry.dropped_from(folder):
                console.print(
                    f"This will take {', '.join(dropped)} off the leaderboard in {out}. To keep "
                    "that, stop now, choose another --out, and join the two with saigbench compare."
                )
            with progress.shown(console) as show:
                record = entry.scored_in(folder, show, command)
            findings = finish(folder, record)
        if findings.has_failures or any(
            each.name in findings.unranked for each in entry.explainers
        ):
            raise typer.Exit(FAILED)


@commands.command()
def compare(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of benchmarks.")],
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")] = Path(
        "saigbench-compare"
    ),
    focus: Annotated[
        str | None, Option(help="Test this method alone against the others.", metavar="NAME")
    ] = None,
) -> None:
    """Join several benchmarks on one suite into one leaderboard."""
    with exit_codes():
        from saigbench.cli.output import finish
        from saigbench.run.folder.ownership import opened
        from saigbench.suite.joining import compared

        if out.resolve() in [each.resolve() for each in folders]:
            raise InputError(f"{out} is one of the folders to compare. Choose another with --out.")
        words = ["saigbench", "compare", *map(str, folders), *([f"--focus={focus}"] * bool(focus))]
        record = compared(folders, shlex.join(words), focus)
        with opened(out) as folder:
            if folder.manifest and not folder.manifest.command.startswith("saigbench compare "):
                raise InputError(f"{out} holds other results. Choose another folder with --out.")
            finish(folder, record)


@commands.command()
def build_suite(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, or one to resume in.")],
) -> None:
    """Train and measure v1's design again from nothing. The same command resumes."""
    with exit_codes():
        from saigbench.cli import progress
        from saigbench.suite.building import build

        with progress.shown(progress.stderr()) as show:
            about = build(folder, progress=show).about
        typer.echo(f"Built the suite {about.name} (hash {about.hash}).")


def meant_by(folder: Path) -> "Suite | None":
    """For `export` and `score`: the suite of that name, or that of a benchmark's folder."""
    from saigbench.run.folder.ownership import MANIFEST, manifest_in
    from saigbench.suite import archive
    from saigbench.suite.joining import suite_of

    if (manifest := manifest_in(folder)) and manifest.suite:
        return suite_of(manifest, folder)
    named = str(folder) in SUITES or (folder / archive.MANIFEST).is_file()
    return archive.opened(str(folder)) if named and not (folder / MANIFEST).exists() else None


def export(suite: "Suite", which: "Which", to: Path) -> None:
    from saigbench.cli import progress
    from saigbench.suite import exchange

    with progress.shown(progress.stderr()) as show:
        for line in exchange.export(suite, which, to, show):
            typer.echo(line)


def score(
    suite: "Suite",
    source: Path,
    out: Path | None,
    which: "Which",
    file: Path,
    name: str,
    axes: str | None,
) -> None:
    from saigbench.cli.output import finish
    from saigbench.run.folder.ownership import MANIFEST, opened
    from saigbench.suite.exchange import add_attributions

    with opened(out or (source if (source / MANIFEST).exists() else OUT)) as folder:
        if finish(folder, add_attributions(suite, folder, which, file, name, axes)).has_failures:
            raise typer.Exit(FAILED)
