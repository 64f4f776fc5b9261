"""The flags of `saigbench review`. Heavy imports wait until it runs."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from saigbench.cli.exits import FAILED, MISSED, exit_codes
from saigbench.cli.flags import flag, spelled

commands, _option = typer.Typer(), partial(flag, None)


@commands.command()
def review(
    model: Annotated[str, Argument(help="A fitted model, as file.py:name, file.onnx or hub:ID.")],
    rows: Annotated[Path, _option("The rows to explain: a file, or a folder of images.", "FILE")],
    background: Annotated[
        Path | None, _option("Typical rows, such as the training set.", "FILE")
    ] = None,
    target: Annotated[
        str | None, _option("A class, or 'value'. By default, the predicted class.", "CLASS")
    ] = None,
    top: Annotated[int | None, _option("How many reasons must be right (3).", "N")] = None,
    explainer: Annotated[
        list[str] | None, _option("Repeatable. By default, those that fit the model.", "NAME")
    ] = None,
    attributions: Annotated[
        list[str] | None, _option("Repeatable. Stored attributions or reason codes.", "NAME=FILE")
    ] = None,
    require: Annotated[
        list[str] | None,
        _option(
            "Repeatable. NAME:top_set=0.8 or NAME:no_worse_than=DIR. Exit code 3 if missed.", "RULE"
        ),
    ] = None,
    kind: Annotated[
        str | None, _option("The question that ranks: removal (default) or shapley.", "NAME")
    ] = None,
    samples: Annotated[int | None, _option("Score this many rows, not all.", "N")] = None,
    seed: Annotated[int | None, _option("Draws the background and the samples (0).", "N")] = None,
    background_rows: Annotated[
        int | None, _option("How many background rows are drawn (100).", "N")
    ] = None,
    fixed: Annotated[
        list[str] | None, _option("Repeatable. A column that is never a reason.", "COLUMN")
    ] = None,
    group: Annotated[
        list[str] | None,
        _option("Repeatable. Columns that count as one: loan=Amount+Price.", "GROUP"),
    ] = None,
    parts: Annotated[
        str | None, _option("Series and texts: what is ranked, or file.py:function.", "NAME")
    ] = None,
    windows: Annotated[int | None, _option("Series: how many windows (8).", "N")] = None,
    fill: Annotated[
        str | None, _option("Series and texts: what replaces a removed part.", "NAME")
    ] = None,
    axes: Annotated[str | None, _option("Series: NCT (default), NTC or NT.", "ORDER")] = None,
    channels: Annotated[str | None, _option("Series: their channels, as x+y+z.", "NAMES")] = None,
    rate: Annotated[float | None, _option("Series: steps per second.", "HZ")] = None,
    id: Annotated[str | None, _option("A long table: what tells series apart.", "COLUMN")] = None,
    time: Annotated[str | None, _option("A long table: its time.", "COLUMN")] = None,
    label: Annotated[str | None, _option("A table of series: their class.", "COLUMN")] = None,
    text: Annotated[
        list[str] | None,
        _option("Texts to explain; twice for pairs. On a table: --keep-text.", "COLUMN"),
    ] = None,
    preprocess: Annotated[
        str | None, _option("Images: file.py:function, from a PIL image to an array.", "NAME")
    ] = None,
    drop: Annotated[
        list[str] | None, _option("Repeatable. A column that the model does not take.", "COLUMN")
    ] = None,
    index: Annotated[str | None, _option("The column that names the rows.", "COLUMN")] = None,
    keep_text: Annotated[
        list[str] | None, _option("Repeatable. A column to keep as it is typed.", "COLUMN")
    ] = None,
    missing: Annotated[list[str] | None, _option("Repeatable. A word for a gap.", "WORD")] = None,
    decimal: Annotated[
        str | None, _option("point or comma, where a file leaves it open.", "NAME")
    ] = None,
    output: Annotated[str | None, _option("auto (default), logit or probability.", "NAME")] = None,
    returns: Annotated[str | None, _option("What your function or net returns.", "NAME")] = None,
    budget: Annotated[int | None, _option("Model evaluations per row and method.", "N")] = None,
    one_question: Annotated[
        bool | None, _option("Leave out the question that does not rank.", None, "--one-question")
    ] = None,
    max_evaluations: Annotated[
        int | None, _option("Refuse a review that needs more model evaluations.", "N")
    ] = None,
    batch_size: Annotated[int | None, _option("The most rows in one model call.", "N")] = None,
    device: Annotated[str | None, _option("cpu (default), cuda, mps or auto.", "NAME")] = None,
    show_inputs: Annotated[
        bool | None,
        _option(
            "Keep inputs in the result. By default, all but your table's rows.",
            None,
            "--show-inputs/--hide-inputs",
        ),
    ] = None,
    out: Annotated[Path | None, _option("The result's folder (saigbench-review).", "DIR")] = None,
) -> None:
    """Find out whose top reasons are right, for your fitted model on your own rows."""
    flags = {key: value for key, value in locals().items() if value is not None}
    with exit_codes():
        from saigbench.cli import reviewing

        command = spelled("review", model, {k: v for k, v in flags.items() if k != "model"})
        failed, outcomes = reviewing.review(flags, require or [], command)
        for met, evidence in outcomes:
            typer.echo(f"Requirement {'met' if met else 'missed'}: {evidence}", err=not met)
        missed = not all(met for met, _ in outcomes)
        if missed or failed:
            raise typer.Exit(MISSED if missed else FAILED)
