"""The commands on a frozen suite. Heavy imports wait until one needs them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from saigbench.cli.exits import FAILED, exit_codes
from saigbench.cli.flags import flag, spelled
from saigbench.core.errors import InputError
from saigbench.suite import DEFAULT, SUITES

if TYPE_CHECKING:
    from saigbench.analysis.findings import Findings
    from saigbench.run.exchange import Which
    from saigbench.suite.frozen import Suite

OUT = Path("saigbench-benchmark")
commands = typer.Typer()


@commands.command()
def benchmark(
    config: Annotated[
        Path | None, Argument(help="A TOML file. Flags override it.", show_default=False)
    ] = None,
    explainer: Annotated[
        list[str] | None, flag(None, "Repeatable. file.py:function, or lime:rows=500.", "NAME")
    ] = None,
    suite: Annotated[
        str | None, flag(None, f"{DEFAULT} (default), v1 or a folder.", "NAME")
    ] = None,
    track: Annotated[
        list[str] | None,
        flag(None, "Repeatable. By default, all the shipped ones.", "NAME", "--track", "--task"),
    ] = None,
    split: Annotated[
        str | None, flag(None, "test (default), or tune to choose options.", "NAME")
    ] = None,
    budget: Annotated[
        int | None, flag(None, "Model evaluations per input, in place of each track's own.", "N")
    ] = None,
    sanity: Annotated[
        bool, flag(None, "Rerun on random weights and for a wrong class.", None, "--sanity")
    ] = False,
    focus: Annotated[
        str | None, flag(None, "The method that the verdict is about (the first).", "NAME")
    ] = None,
    out: Annotated[Path | None, flag(None, f"The folder to write ({OUT}).", "DIR")] = None,
    device: Annotated[str | None, flag(None, "cpu (default), cuda, mps or auto.", "NAME")] = None,
    batch_size: Annotated[int | None, flag(None, "The most rows in one model call.", "N")] = None,
    jobs: Annotated[int | None, flag(None, "Start this many local workers.", "N")] = None,
    scheduler: Annotated[str | None, flag(None, "Use a running Dask scheduler.", "ADDRESS")] = None,
) -> None:
    """Place your methods among the reference methods of a frozen suite."""
    flags = {key: each for key, each in locals().items() if each is not None and each is not False}
    flags.pop("config", None)
    with exit_codes():
        from saigbench.cli.running import carried_out
        from saigbench.run.folder.ownership import opened
        from saigbench.run.running import default_folder
        from saigbench.suite import asking, entering

        entry, out = asking.entry_of(config, flags)
        study = entering.study_of(entry)
        with opened(out or default_folder(OUT.name, study)) as folder:
            study = entering.study_of(entry, folder.store, spelled("benchmark", config, flags))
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
    seed: Annotated[
        int | None, flag(None, "Draw other rules and inputs. Keep it secret, and large.", "N")
    ] = None,
    track: Annotated[
        list[str] | None, flag(None, "Repeatable. By default, all the shipped ones.", "NAME")
    ] = None,
) -> None:
    """Train, measure and tune a suite like v2 from nothing. The same command resumes."""
    with exit_codes():
        from saigbench.run import progress
        from saigbench.suite import building

        with progress.shown(progress.stderr()) as show:
            about = building.build(folder, building.asked(seed, track or []), show).about
        typer.echo(f"Built the suite {about.name} (hash {about.hash}).")


def meant_by(folder: Path, split: str | None) -> "Suite | None":
    """For `export` and `score`: the suite of that name, or that of a benchmark's folder."""
    from saigbench.run.folder.ownership import MANIFEST, manifest_in
    from saigbench.suite import archive

    if (manifest := manifest_in(folder)) and (used := manifest.suite):
        if (suite := archive.opened(used.name, split or used.split)).about.hash != used.hash:
            raise InputError(
                f"{folder} was made on a suite with hash {used.hash}, but "
                f"{suite.about.name} here has {suite.about.hash}. Repeat its benchmark."
            )
        return suite
    named = str(folder) in SUITES or (folder / archive.MANIFEST).is_file()
    if named and not (folder / MANIFEST).exists():
        return archive.opened(str(folder), split or "test")
    if split:
        raise InputError(f"--split is for a suite, and {folder} is none.")
    return None


def export(suite: "Suite", wanted: "list[Which]", to: Path) -> None:
    from saigbench.run import progress
    from saigbench.suite import exchange

    with progress.shown(progress.stderr()) as show:
        for line in exchange.export(suite, wanted, to, show):
            typer.echo(line)


def score(
    suite: "Suite",
    source: Path,
    out: Path | None,
    wanted: "list[Which]",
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
        study = exchange.study_of(suite, earlier, folder.store, wanted, file, name, axes)
        return carried_out(study, folder)
