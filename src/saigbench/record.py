"""What a run found. Every table, figure and sentence of a report derives from this alone."""

from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict

from saigbench.core.arrays import Array
from saigbench.core.layout import Layout

Row = dict[str, Any]
"""Of a table, by column."""
FORMAT = 2
UNIT = ["task", "model", "seed"]
COLUMNS = {
    "scores": [*UNIT, "sample", "explainer", "metric", "value", "status"],
    "variants": [*UNIT, "sample", "explainer", "metric", "value", "variant"],
    "agreement": [*UNIT, "explainer", "other", "metric", "total", "n"],
    "faithfulness": [*UNIT, "sample", "explainer", "metric", "value"],
    "protocols": [*UNIT, "explainer", "protocol", "value", "n", "threshold"],
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class MetricRecord(_Frozen):
    best: float
    worst: float

    @property
    def direction(self) -> int:
        return 1 if self.best > self.worst else -1


class ExplainerRecord(_Frozen):
    name: str
    method: str
    options: dict[str, object] = {}
    built_in: bool = False
    sweep: str = ""
    """The name of the sweep that it is part of, and below, its own values in that."""
    swept: dict[str, object] = {}
    skipped: str = ""
    errors: dict[str, int] = {}
    """Why inputs failed, and how many for each reason."""
    flags: dict[str, int] = {}
    """Format 1 only: the checks that it failed. Such a method is now skipped."""
    rows: float | None = None
    evaluations: float | None = None
    """Per input: `rows` counts forward passes, and this backward passes too."""
    seconds: float | None = None
    exact: float = 0
    """The share of inputs on which its component sums are the removal truth."""
    steps: list[str] = []


class ReviewRecord(_Frozen):
    """What a review asked of the user's own rows."""

    index: list[int | str]
    """The user's own label of each row."""
    rows_key: str
    target: str | None
    top: int
    correlated: list[tuple[str, str, float]] = []


class UnitRecord(_Frozen):
    """One trained model on one task."""

    task: str
    model: str
    seed: int
    layout: Layout
    components: list[str]
    classes: list[str]
    task_options: dict[str, object] = {}
    model_options: dict[str, object] = {}
    samples: int = 0
    shared_inputs: bool = False
    donors: bool = False
    fill: str = ""
    output: str = ""
    columns: int = 0
    """How many classes the model scores."""
    key: str = ""
    """Changes with the model, with how it is read, and with the seed."""
    model_key: str = ""
    """Of the model alone. Seeds that share it are more inputs, not more models."""
    inputs_key: str = ""
    review: ReviewRecord | None = None
    notes: list[str] = []
    warnings: list[str] = []
    figures: dict[str, float] = {}
    """What the audit measured."""
    explainers: list[ExplainerRecord] = []
    background: str = ""
    steps: list[str] = []
    """The Problems."""
    error: str = ""

    @property
    def index(self) -> list[int | str]:
        """The user's own label of each input, where they have one."""
        return self.review.index if self.review else []

    @property
    def rows_key(self) -> str:
        """Of the scored inputs."""
        return self.review.rows_key if self.review else self.inputs_key

    @property
    def correlated(self) -> list[tuple[str, str, float]]:
        return self.review.correlated if self.review else []


class Entrant(_Frozen):
    """Where a method that was added to a suite's leaderboard ran."""

    machine: str
    libraries: dict[str, str]


class SuiteRecord(_Frozen):
    name: str
    hash: str
    tracks: dict[str, list[str]]
    entrants: dict[str, Entrant] = {}
    """Every method but the reference methods."""


class Manifest(_Frozen):
    """The content of run.json."""

    format: int = FORMAT
    stamp: str = ""
    """Shared with the other files, so that a mix of two runs is noticed."""
    command: str = ""
    settings: dict[str, Any]
    libraries: dict[str, str]
    metrics: dict[str, MetricRecord]
    suite: SuiteRecord | None = None
    latex: dict[str, str] = {}
    """By name, what LaTeX tables print in its place."""
    units: list[UnitRecord] = []

    @property
    def top(self) -> int | None:
        """How many reasons count, where top reasons are scored."""
        return next((unit.review.top for unit in self.units if unit.review), None)

    @property
    def target(self) -> str | None:
        """The class that is explained, where the user named one."""
        return next((unit.review.target for unit in self.units if unit.review), None)


@dataclass(frozen=True)
class Record:
    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    """The frames of COLUMNS."""
    gallery: dict[str, Array] = field(default_factory=dict)
    """Arrays of a few cases, named "unit number/case/what"."""

    def arrays(self, unit: UnitRecord) -> dict[str, Array]:
        """What a report shows of one unit, named "group/what".

        The groups "typical", "best" and "worst" are one input each. They hold its `sample`,
        `truth`, each explainer's map as "by NAME", and unless they were left out, its `input` and
        `cells`. Where top reasons are scored, the group "parts" holds (inputs, parts) arrays.
        """
        place = next(str(n) for n, each in enumerate(self.manifest.units) if each is unit)
        names = {str(n): f"by {each.name}" for n, each in enumerate(unit.explainers)}
        found = {}
        for key, array in self.gallery.items():
            first, _, rest = key.partition("/")
            case, _, what = rest.partition("/")
            if first == "review":
                found[f"parts/{rest}"] = array
            elif first == place:
                found[f"{case}/{names.get(what, what)}"] = array
        return found
