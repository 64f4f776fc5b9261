"""The commands on a frozen suite. Heavy imports wait until one needs them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from saigbench.cli.exits import FAILED, exit_codes
from saigbench.cli.flags import spelled
from saigbench.core.errors import InputError
from saigbench.suite import SUITES

if TYPE_CHECKING:
    from saigbench.analysis.findings import Findings
    from saigbench.run.exchange import Which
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
    out: Annotated[Path | None, Option(help=f"The folder to write ({OUT}).", metavar="DIR")] = None,
    batch_size: Annotated[
        int | None, Option(help="The most rows in one model call.", metavar="N")
    ] = None,
) -> None:
    """Place your methods among the reference methods of a frozen suite. The first is the focus."""
    with exit_codes():
        from saigbench.cli.running import carried_out
        from saigbench.run.folder.ownership import opened
        from saigbench.run.plan.explainers import explainers_from
        from saigbench.run.running import default_folder
        from saigbench.suite import archive, entering

        flags = {"suite": suite, "explainer": explainer or [], "task": task or []}
        given = archive.opened(suite), explainers_from(explainer or []), task or None
        study = entering.study_of(*given, batch_size=batch_size)
        with opened(out or default_folder(OUT.name, study)) as folder:
            study = entering.study_of(
                *given, folder.store, batch_size, spelled("benchmark", None, flags)
            )
            findings = carried_out(study, folder)
        if findings.has_failures or study.explainers.keys() & set(findings.unranked):
            raise typer.Exit(FAILED)


@commands.command()
def compare(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Of benchmarks, or of reviews.")
    ],
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")] = Path(
        "saigbench-compare"
    ),
    focus: Annotated[
        str | None, Option(help="Test this method alone against the others.", metavar="NAME")
    ] = None,
) -> None:
    """Join several benchmarks on one suite, or show reviews of the same rows side by side."""
    with exit_codes():
        from saigbench.analysis.findings import Findings
        from saigbench.cli import output
        from saigbench.reviewing import comparing
        from saigbench.run.folder import records
        from saigbench.run.folder.ownership import opened
        from saigbench.suite.comparing import compared

        if out.resolve() in [each.resolve() for each in folders]:
            raise InputError(f"{out} is one of the folders to compare. Choose another with --out.")
        words = ["saigbench", "compare", *map(str, folders), *([f"--focus={focus}"] * bool(focus))]
        read = {path: records.read(path) for path in {p.resolve(): p for p in folders}.values()}
        if not next(iter(read.values())).manifest.top:
            record = compared(read, shlex.join(words), focus)
        elif focus:
            raise InputError("--focus is for benchmarks. Reviews are shown side by side.")
        else:
            record = comparing.compared(read, shlex.join(words))
        with opened(out) as folder:
            if folder.manifest and not folder.manifest.command.startswith("saigbench compare "):
                raise InputError(f"{out} holds other results. Choose another folder with --out.")
            records.write(folder, findings := Findings(record))
        output.show(findings, out)


@commands.command()
def build_suite(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, or one to resume in.")],
) -> None:
    """Train and measure v1's design again from nothing. The same command resumes."""
    with exit_codes():
        from saigbench.run import progress
        from saigbench.suite.building import build

        with progress.shown(progress.stderr()) as show:
            about = build(folder, progress=show).about
        typer.echo(f"Built the suite {about.name} (hash {about.hash}).")


def meant_by(folder: Path) -> "Suite | None":
    """For `export` and `score`: the suite of that name, or that of a benchmark's folder."""
    from saigbench.run.folder.ownership import MANIFEST, manifest_in
    from saigbench.suite import archive

    if (manifest := manifest_in(folder)) and manifest.suite:
        if (suite := archive.opened(manifest.suite.name)).about.hash != manifest.suite.hash:
            raise InputError(
                f"{folder} was made on a suite with hash {manifest.suite.hash}, but "
                f"{suite.about.name} here has {suite.about.hash}. Repeat its benchmark."
            )
        return suite
    named = str(folder) in SUITES or (folder / archive.MANIFEST).is_file()
    return archive.opened(str(folder)) if named and not (folder / MANIFEST).exists() else None


def export(suite: "Suite", which: "Which", to: Path) -> None:
    from saigbench.run import progress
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
) -> "Findings":
    from saigbench.cli.running import carried_out
    from saigbench.run.folder import records
    from saigbench.run.folder.ownership import MANIFEST, opened
    from saigbench.run.running import check_suite
    from saigbench.suite import exchange

    with opened(out or (source if (source / MANIFEST).exists() else OUT)) as folder:
        check_suite(folder, suite.record.manifest)
        earlier = records.read(folder.path) if (folder.path / MANIFEST).exists() else None
        study = exchange.study_of(suite, earlier, folder.store, which, file, name, axes)
        return carried_out(study, folder)
