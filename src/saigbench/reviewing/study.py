"""From the arguments of a review to a `Study`, which the usual engine runs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from saigbench.core.errors import InputError
from saigbench.explainers.explainer import Explainer
from saigbench.models import calling
from saigbench.reviewing import cost, stored
from saigbench.reviewing.images import ImageRows
from saigbench.reviewing.rows import Given, RowOptions, Rows
from saigbench.reviewing.series import SeriesRows
from saigbench.reviewing.tables import TableRows
from saigbench.reviewing.texts import TextRows
from saigbench.run.execute.study import Study, new_study
from saigbench.run.plan.explainers import explainer_from
from saigbench.run.plan.settings import Settings
from saigbench.run.plan.subjects import subject_of
from saigbench.run.plan.units import Unit

KINDS: tuple[type[Rows], ...] = (
    ImageRows,
    TextRows,
    SeriesRows,
    TableRows,
)
"""The first that fits takes the rows."""


def rows_of(given: Given) -> Rows:
    kind = next(each for each in KINDS if each.fits(given))
    for name, field in RowOptions.model_fields.items():
        value = getattr(given.options, name)
        if value and value != field.default and name not in ("samples", *kind.takes):
            others = " and ".join(each.plural for each in KINDS if name in each.takes)
            raise InputError(
                f"{name}= does not apply to {kind.plural}, which these rows were taken for."
                + (f" It is for {others}." if others else "")
            )
    task = kind(given)
    if len(task.components) < 2:
        raise InputError("At least two columns or groups are needed, or there is nothing to rank.")
    task.warnings += tuple(dict.fromkeys(given.dialect.warnings))
    task.options = {**task.options, "background": len(task.background)}
    return task


def _explainers(asked: object, given: Given, task: Rows, top: int) -> Iterator[Explainer]:
    """From one explainer or stored answer, several, or a mapping that names them."""
    named: Iterable[tuple[object, object]] = [(None, asked)]
    if isinstance(asked, Mapping):
        named = asked.items()
    elif isinstance(asked, Iterable) and not isinstance(asked, str) and not hasattr(asked, "shape"):
        named = ((None, each) for each in asked)
    for name, each in named:
        if isinstance(each, Explainer):
            yield each
        elif isinstance(each, Mapping):
            yield from _explainers(each, given, task, top)
        elif stored.is_stored(each):
            unnamed = Path(each).stem if isinstance(each, str | PathLike) else "stored"
            yield stored.explainer_of(each, str(name or unnamed), task, top, given.dialect)
        else:
            yield explainer_from(each, None if name is None else str(name))


def study_of(
    given: Given,
    asked: object,
    settings: Settings,
    command: str = "",
    name: str | None = None,
    source: str = "",
    resumable: bool = True,
) -> Study:
    """`asked` holds the explainers. `name` and `source` are those of the model's file."""
    with calling.tally() as calls:
        task = rows_of(given)
        subject = subject_of(task.model, task, name=name, source=source)
    if subject.trained is None:
        raise InputError(
            f"{subject.name} is not a fitted model, and a review trains nothing. Fit it first."
        )
    top = settings.top or min(3, len(task.components) - 1)
    if top >= len(task.components):
        raise InputError(
            f"top is {top}, but there are {len(task.components)} columns or groups. Ask for fewer."
        )
    about = {
        "index": [each if isinstance(each, int) else str(each) for each in task.labels.tolist()],
        "rows_key": task.rows_key,
        "correlated": list(task.correlated),
        "whole_background": task.whole_background,
        "date": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "files": {
            what: Path(each).name
            for what, each in {"rows": given.rows, "background": given.background}.items()
            if isinstance(each, str | PathLike)
        },
    }
    changes = {"samples": len(task.inputs), "top": top, "rank_by": task.rank_by}
    changes["metrics"] = list(task.metrics)
    changes["second_question"] = settings.second_question and task.second_question
    if asked is None:
        asked, changes["budget"] = task.explainers(), settings.budget or task.budget
    explainers = list(_explainers(asked, given, task, top))
    settings = settings.model_copy(update=changes)
    unit = Unit(task, subject, settings.seed, explainers, settings.target, about=about)
    unit = replace(unit, background_rows=len(task.background))
    new_study(settings, [unit])  # Bad input is refused before an explainer is tried.
    unit, estimate = cost.planned(unit, settings, resumable or task.small_steps, sum(calls))
    # Once finished, a review runs the user's code again, and keeps no copy of their rows.
    return replace(new_study(settings, [unit], command), keep_steps=False, estimate=estimate)
