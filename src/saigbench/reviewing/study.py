"""From the arguments of a review to a `Study`, which the usual engine runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from saigbench.core.errors import InputError
from saigbench.core.limits import MOST_REVIEWED
from saigbench.core.task import Task
from saigbench.explainers.explainer import Explainer
from saigbench.models.adapters import columns, estimator
from saigbench.reviewing import data, fitting
from saigbench.reviewing.rows import Rows, some
from saigbench.run.execute.study import Study, new_study
from saigbench.run.plan.explainers import explainers_from
from saigbench.run.plan.presets import PRESETS
from saigbench.run.plan.settings import Settings
from saigbench.run.plan.subjects import Subject
from saigbench.run.plan.units import Unit
from saigbench.tasks.own.dialect import Dialect
from saigbench.tasks.own.parts import Parts, Windows

_TREES = ("shap-tree", "shap-tree:mode=path")
_NETS = ("deeplift", "integrated-gradients", "gradient-shap", "gradient")
_ANY = ("kernel-shap", "lime", "occlusion")


class RowOptions(BaseModel):
    """Which of the user's rows are scored, and what their parts are."""

    model_config = ConfigDict(frozen=True)
    samples: int | None = Field(None, ge=1, le=MOST_REVIEWED)
    groups: Mapping[str, Sequence[str | int]] = {}
    parts: Parts = "both"
    windows: Windows | None = None
    drop: Sequence[str] = ()
    index: str | None = None


def _defaults(model: object) -> list[str]:
    """Those that may fit. One that turns out not to is skipped, with the reason."""
    trees = _TREES if estimator.is_estimator(model) and find_spec("shap") else ()
    nets = _NETS if hasattr(model, "parameters") else ()
    return [*trees, *nets, *_ANY]


def _check_columns(model: object, rows: data.Data) -> None:
    if isinstance(rows, pd.DataFrame) and (names := columns.column_names(model)):
        places = columns.places(names, list(map(str, rows.columns)))
        unused = [name for place, name in enumerate(rows.columns) if place not in places]
        if unused and None not in places:
            raise InputError(
                f"The model was not fitted on the column '{unused[0]}'. Leave it out with drop= "
                "(--drop), or make it the rows' index with index= (--index)."
            )


def study_of(
    subject_for: Callable[[Task], Subject],
    rows: object,
    background: object,
    explainers: list[Explainer] | None,
    options: RowOptions,
    settings: Settings,
    dialect: Dialect,
    command: str = "",
) -> Study:
    ours, theirs = data.loaded(rows, background, options.drop, options.index, dialect)
    if len(ours) > MOST_REVIEWED and not options.samples:
        raise InputError(
            f"There are {len(ours):,} rows, and the limit is {MOST_REVIEWED:,}. Set samples=."
        )
    count = min(len(ours), options.samples or MOST_REVIEWED)
    labels = ours.index if isinstance(ours, pd.DataFrame) else pd.RangeIndex(len(ours))
    ours, labels = (some(each, count, "rows", settings.seed) for each in (ours, labels.to_numpy()))
    groups = {name: list(map(str, members)) for name, members in options.groups.items()}
    choices = settings.seed, groups, options.parts, options.windows
    task = Rows(ours, theirs, *choices)
    if (subject := subject_for(task)).trained is None:
        raise InputError(
            f"{subject.name} is not a fitted model, and a review trains nothing. Fit it first."
        )
    names = columns.column_names(subject.trained)
    if respelled := fitting.for_model(subject.trained, names, ours, theirs, dialect):
        ours, theirs = respelled
        task = Rows(ours, theirs, *choices)
    task.warnings += tuple(dict.fromkeys(dialect.warnings))
    _check_columns(subject.trained, ours)
    top = settings.top or min(3, len(task.components) - 1)
    if top >= len(task.components):
        raise InputError(
            f"top is {top}, but there are {len(task.components)} columns or groups. Ask for fewer."
        )
    about = {
        "index": [
            each if isinstance(each, int) else str(each) for each in pd.Index(labels).tolist()
        ],
        "rows_key": data.key(ours),
        "correlated": task.correlated,
    }
    settings = settings.model_copy(update={"samples": count, "top": top, "rank_by": "top_set"})
    if explainers is None:
        preset = (
            PRESETS["photos"] if task.removal.paint else {"explainers": _defaults(subject.trained)}
        )
        explainers = explainers_from(preset["explainers"])
        settings = settings.model_copy(update={"budget": settings.budget or preset.get("budget")})
    unit = Unit(task, subject, settings.seed, explainers, settings.target, about=about)
    # Once finished, a review runs the user's code again, and keeps no copy of their rows.
    return replace(new_study(settings, [unit], command), keep_steps=False)
