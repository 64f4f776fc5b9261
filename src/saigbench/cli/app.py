"""Arguments and exit codes. Heavy imports wait until a command needs them."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from saigbench.cli import review
from saigbench.cli import suite as suites
from saigbench.cli.exits import FAILED, exit_codes
from saigbench.cli.flags import flag, spelled
from saigbench.core.errors import InputError
from saigbench.version import __version__

app = typer.Typer(
    help="Score feature-attribution methods against what a model really does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(suites.commands)
app.add_typer(review.commands)


_WHAT, _TRUTH, _HOW = "What to compare", "Truth and scoring", "How to run"
Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
Source = Annotated[Path, Argument(metavar="DIR", help="A run folder, or a suite such as v2.")]
WhichTask = Annotated[
    list[str] | None,
    Option("--task", "--track", help="Where there are several. For a suite, repeatable."),
]
WhichSplit = Annotated[str | None, Option("--split", help="Of a suite: test (default) or tune.")]
WhichModel = Annotated[str | None, Option("--model", help="The model, if the task has several.")]
WhichSeed = Annotated[
    list[int] | None,
    Option("--seed", help="The seed. By default a run's first, or all of a suite's."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"saigbench {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    config: Annotated[
        Path | None, Argument(help="A TOML file. Flags override it.", show_default=False)
    ] = None,
    preset: Annotated[
        str | None, flag(_WHAT, "quick (default), standard, photos, or the paper's.", "NAME")
    ] = None,
    task: Annotated[
        list[str] | None, flag(_WHAT, "Repeatable. With options: table:step=zero.", "NAME")
    ] = None,
    explainer: Annotated[
        list[str] | None,
        flag(_WHAT, "Repeatable. A name, lime:rows=500, or file.py:function.", "NAME"),
    ] = None,
    model: Annotated[
        list[str] | None, flag(_WHAT, "Repeatable. A name, file.py:name or file.onnx.", "NAME")
    ] = None,
    data: Annotated[
        Path | None,
        flag(_WHAT, "A table, a file of series, or a photo folder.", "PATH"),
    ] = None,
    label: Annotated[
        str | None, flag(_WHAT, "The column of --data that holds the class.", "COLUMN")
    ] = None,
    id: Annotated[
        str | None, flag(_WHAT, "In a long table of series, what tells them apart.", "COLUMN")
    ] = None,
    time: Annotated[str | None, flag(_WHAT, "In a long table, the time.", "COLUMN")] = None,
    samples: Annotated[int | None, flag(_WHAT, "Inputs per task and seed (100).", "N")] = None,
    seeds: Annotated[
        int | None, flag(_WHAT, "How many seeds, each with its own model (1).", "N")
    ] = None,
    seed: Annotated[int | None, flag(_WHAT, "The first seed (0).", "N")] = None,
    budget: Annotated[
        int | None, flag(_WHAT, "Model evaluations per input for every sampling method.", "N")
    ] = None,
    train: Annotated[
        bool,
        flag(_WHAT, "Train your torch module, instead of using it as it is.", None, "--train"),
    ] = False,
    train_size: Annotated[
        int | None, flag(_WHAT, "Training inputs, for every model that is trained.", "N")
    ] = None,
    image_size: Annotated[
        int | None, flag(_WHAT, "Pixels a side, for birds and photographs.", "N")
    ] = None,
    kind: Annotated[str | None, flag(_TRUTH, "removal (default) or shapley.", "NAME")] = None,
    output: Annotated[
        str | None, flag(_TRUTH, "auto (default), logit or probability.", "NAME")
    ] = None,
    returns: Annotated[
        str | None, flag(_TRUTH, "What your model returns: logit or probability.", "NAME")
    ] = None,
    sign: Annotated[str | None, flag(_TRUTH, "abs (default) or positive.", "NAME")] = None,
    spread: Annotated[str | None, flag(_TRUTH, "copy (default) or divide.", "NAME")] = None,
    rank_by: Annotated[
        str | None, flag(_TRUTH, "The verdict's metric (effect_fit).", "METRIC")
    ] = None,
    metric: Annotated[
        list[str] | None, flag(_TRUTH, "Repeatable. One more metric, such as sim_minmax.", "NAME")
    ] = None,
    target: Annotated[
        str | None, flag(_TRUTH, "The class to explain. By default, the predicted one.", "CLASS")
    ] = None,
    only_correct: Annotated[
        bool,
        flag(_TRUTH, "Score only the inputs that the model gets right.", None, "--only-correct"),
    ] = False,
    focus: Annotated[
        str | None, flag(_TRUTH, "Test this explainer against each of the others.", "NAME")
    ] = None,
    protocols: Annotated[
        bool, flag(_TRUTH, "Add FunnyBirds' protocols.", None, "--protocols")
    ] = False,
    faithfulness: Annotated[
        bool, flag(_TRUTH, "Test Quantus's metrics against the truth.", None, "--faithfulness")
    ] = False,
    sanity: Annotated[
        bool, flag(_TRUTH, "Rerun on random weights and for a wrong class.", None, "--sanity")
    ] = False,
    out: Annotated[Path | None, flag(_HOW, "The run folder (saigbench-run).", "DIR")] = None,
    show_inputs: Annotated[
        bool | None,
        flag(
            _HOW,
            "Keep inputs in the result. By default, all but your table's rows.",
            None,
            "--show-inputs/--hide-inputs",
        ),
    ] = None,
    add: Annotated[
        bool, flag(_HOW, "Add --explainer to the run in --out, and keep the rest.", None, "--add")
    ] = False,
    device: Annotated[str | None, flag(_HOW, "cpu (default), cuda, mps or auto.", "NAME")] = None,
    batch_size: Annotated[
        int | None, flag(_HOW, "The most rows in one model call (256; more for estimators).", "N")
    ] = None,
    jobs: Annotated[int | None, flag(_HOW, "Start this many local workers.", "N")] = None,
    scheduler: Annotated[str | None, flag(_HOW, "Use a running Dask scheduler.", "ADDRESS")] = None,
    estimate: Annotated[
        bool, flag(_HOW, "Print a time estimate first.", None, "--estimate")
    ] = False,
) -> None:
    """Train models, run explainers and score them. The same command resumes a broken run."""
    flags = {
        key: value for key, value in locals().items() if value is not None and value is not False
    }
    flags.pop("config", None)
    flags |= {} if show_inputs is None else {"show_inputs": show_inputs}
    with exit_codes():
        from saigbench.run.plan.settings import combine, normal, read_config

        command, filed = spelled("run", config, flags), read_config(config) if config else {}
        flags.pop("add", None)
        settings = combine(filed, flags)
        from saigbench.cli.running import run_study

        if run_study(settings, command, {**filed, **normal(flags)}, add).has_failures:
            raise typer.Exit(FAILED)


@app.command()
def report(
    folder: Folder,
    metric: Annotated[
        list[str] | None,
        flag(
            None, "Repeatable. The exported tables' columns; by default the one that ranks.", "NAME"
        ),
    ] = None,
    details: Annotated[
        bool, flag(None, "Print every table, and not just the answer.", None, "--details")
    ] = False,
) -> None:
    """Rebuild the report from stored results, with LaTeX and Markdown tables and PDF figures."""
    with exit_codes():
        from saigbench.cli.output import rebuild

        rebuild(folder, metric or [], details)


@app.command()
def show(
    task: Annotated[str, Argument(help="A task, with options as in binary:rule=pair.")],
    out: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg file; TASK.png by default.")
    ] = None,
    samples: Annotated[int, Option(min=1, max=20, help="How many inputs.")] = 4,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Draw a task's samples, masks and removals."""
    with exit_codes():
        from saigbench.cli.output import show_task

        show_task(task, out, samples, seed)


@app.command()
def export(
    folder: Source,
    to: Annotated[Path, Option(help="The folder to write.", metavar="FOLDER")],
    task: WhichTask = None,
    model: WhichModel = None,
    seed: WhichSeed = None,
    split: WhichSplit = None,
    run_code: Annotated[
        bool,
        flag(
            None, "Run the Python files that the run names, if you trust them.", None, "--run-code"
        ),
    ] = False,
) -> None:
    """Write a run's inputs, targets, training data and model, to be explained elsewhere."""
    with exit_codes():
        from saigbench.run import exchange

        wanted = exchange.Which.each(task, model, seed)
        if suite := suites.meant_by(folder, split):
            suites.export(suite, wanted, to)
            return
        for line in exchange.export(folder, exchange.Which.only(wanted), to, run_code):
            typer.echo(line)


@app.command()
def score(
    folder: Source,
    file: Annotated[
        Path,
        Argument(help="Attributions as .npy, .npz, CSV or Parquet. For a suite, also a folder."),
    ],
    name: Annotated[str, Option(help="What results call this explainer.")],
    task: WhichTask = None,
    model: WhichModel = None,
    seed: WhichSeed = None,
    split: WhichSplit = None,
    axes: Annotated[str | None, Option(help="The order of the file's axes, such as NHWC.")] = None,
    out: Annotated[
        Path | None, Option(help="For a suite: the benchmark's folder.", metavar="DIR")
    ] = None,
) -> None:
    """Add attributions made elsewhere to a run."""
    with exit_codes():
        from saigbench.cli.running import carried_out
        from saigbench.run import exchange
        from saigbench.run.folder import ownership, records

        wanted, given = exchange.Which.each(task, model, seed), (file, name, axes)
        if suite := suites.meant_by(folder, split):
            findings = suites.score(suite, folder, out, wanted, *given)
        elif out:
            raise InputError(f"--out is for a suite. A run's scores are added to {folder} itself.")
        else:
            records.read(folder)  # So that a folder which is no run is left as it is.
            with ownership.opened(folder) as opened:
                which = exchange.Which.only(wanted)
                study = exchange.study_of(records.read(folder), opened.store, which, *given)
                findings = carried_out(study, opened)
        if findings.has_failures:
            raise typer.Exit(FAILED)


@app.command("list")
def list_all() -> None:
    """List the tasks, models, explainers and metrics."""
    from saigbench.core.catalogue import installed
    from saigbench.explainers import EXPLAINERS
    from saigbench.metrics import METRICS
    from saigbench.models import MODELS
    from saigbench.tasks import TASKS

    for catalogue in (TASKS, MODELS, EXPLAINERS, METRICS):
        typer.secho(f"{catalogue.kind.capitalize()}s", bold=True)
        for name, entry in catalogue.entries.items():
            notes = [", ".join(entry.suits)] if entry.suits else []
            if entry.extra and not installed(entry.extra):
                notes.append(f'needs pip install ".[{entry.extra}]"')
            typer.echo(
                f"  {name:<21} {entry.summary}" + (f" ({'; '.join(notes)})" if notes else "")
            )


def main() -> None:
    # A console that lacks an arrow or a letter shows a question mark instead of stopping the run.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    app(prog_name="saigbench")
