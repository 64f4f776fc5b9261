"""What a run found. Every table, figure and sentence of a report derives from this alone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict

from saigbench.core.arrays import Arrays
from saigbench.core.layout import Layout

Row = dict[str, Any]
"""Of a table, by column."""
UnitId = tuple[str, str, int]
FORMAT = 3
BUDGET_ALLOWANCE = 1.1
"""A method may spend this multiple of a budget, and still be ranked."""
UNIT = ["task", "model", "seed"]
COLUMNS = {
    "scores": [*UNIT, "sample", "explainer", "metric", "value", "status"],
    "variants": [*UNIT, "sample", "explainer", "metric", "value", "variant"],
    "agreement": [*UNIT, "explainer", "other", "metric", "total", "n"],
    "faithfulness": [*UNIT, "sample", "explainer", "metric", "value"],
    "protocols": [*UNIT, "explainer", "protocol", "value", "n", "threshold"],
}
NAMES = ["task", "model", "explainer", "other", "metric", "status", "variant", "protocol"]
"""The columns of text, which a `Record` holds as categories."""
_WHO = ["explainer", "other"]
IMPORTED = "imported"
"""The method of attributions that were made elsewhere."""
STORED, REASON_CODES = "stored", "reason codes"
"""The methods of answers that a review was given."""
_UNITS = {"logit": "logits", "probability": "probability", "value": "units of the prediction"}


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
    rows: float | None = None
    evaluations: float | None = None
    """Per input: `rows` counts forward passes, and this backward passes too."""
    seconds: float | None = None
    exact: float = 0
    """The share of inputs on which its sums over the parts are the ground truth by removal."""
    steps: list[str] = []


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
    budget: int | None = None
    """Model evaluations per input, where a suite states them track by track."""
    shared_inputs: bool = False
    """Whether the inputs are the user's own data, and so the same for every seed."""
    donors: bool = False
    fill: str = ""
    output: str = ""
    margin: bool = False
    """Whether the output is one margin between two classes."""
    columns: int = 0
    """How many classes the model scores."""
    model_key: str = ""
    """Of the model alone. Seeds that share it are more inputs, not more models."""
    rows_key: str = ""
    """Of the scored inputs."""
    index: list[int | str] = []
    """The user's own label of each input, where they have one."""
    files: dict[str, str] = {}
    """The names of those that the rows and the background came from."""
    date: str = ""
    command: str = ""
    """Its own, where results were joined."""
    whole_background: int = 0
    """How many rows the background rows were drawn from."""
    evaluations: int | None = None
    expected_evaluations: int | None = None
    """Of the model, in all: as counted while this result was made, and as estimated before."""
    correlated: list[tuple[str, str, float]] = []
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
    def id(self) -> UnitId:
        return self.task, self.model, self.seed

    @property
    def truth_unit(self) -> str:
        return "log-odds (margin)" if self.margin else _UNITS.get(self.output, "")


class Entrant(_Frozen):
    """Where a method that was added to a suite's leaderboard ran."""

    machine: str = ""
    libraries: dict[str, str] = {}


class CostPoint(_Frozen):
    """A reference method on one task, tuned for one budget: its mean score and 95% interval."""

    task: str
    explainer: str
    budget: int
    evaluations: float
    mean: float
    low: float
    high: float


class SuiteRecord(_Frozen):
    name: str
    hash: str
    tracks: dict[str, list[str]]
    """Each one's tasks. From v2 on, a track has one task, which bears the track's name."""
    tasks: dict[str, str] = {}
    """Such a task as the command line spells it."""
    on_request: list[str] = []
    """The tasks that need a download."""
    tuning_seeds: list[int] = []
    split: Literal["test", "tune"] = "test"
    curves: list[CostPoint] = []
    """Quality against cost."""
    entrants: dict[str, Entrant] = {}
    """Every method but the reference methods."""


class Manifest(_Frozen):
    """The content of run.json."""

    format: int = FORMAT
    stamp: str = ""
    """Tells this result from every other."""
    command: str = ""
    requirements: list[tuple[str, bool, str]] = []
    """Each one that was checked: its explainer, whether it was met, and the evidence."""
    study_key: str = ""
    """Of all that was asked, so that the same command finds its folder again."""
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
        return self.settings.get("top")

    @property
    def target(self) -> str | None:
        """The class that is explained, where the user named one."""
        return self.settings.get("target")

    @property
    def explainers(self) -> dict[str, ExplainerRecord]:
        """Each one by its name, as the last unit that has it records it."""
        return {each.name: each for unit in self.units for each in unit.explainers}


def exceeds(cost: float, budget: int) -> bool:
    """False of an unknown cost."""
    return cost > BUDGET_ALLOWANCE * budget


def _compact(frame: pd.DataFrame) -> pd.DataFrame:
    """A table has a row per input, explainer and metric, so text in each row would fill memory."""
    small = {}
    for name, dtype in frame.dtypes.items():
        if name in NAMES and not isinstance(dtype, pd.CategoricalDtype):
            small[name] = frame[name].astype("category")
        elif name in ("seed", "sample") and dtype.itemsize > 4:
            small[name] = pd.to_numeric(frame[name], downcast="integer")
    return frame.assign(**small) if small else frame


def plain(frame: pd.DataFrame) -> pd.DataFrame:
    """A record's table as users get it, with text and 64-bit integers."""
    text = dict.fromkeys(frame.select_dtypes("category"), str)
    return frame.astype(text | dict.fromkeys(frame.select_dtypes("integer"), "int64"))


@cache
def _empty(table: str) -> pd.DataFrame:
    return _compact(pd.DataFrame(columns=COLUMNS[table]))


def joined(table: str, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table of all their rows."""
    filled = [_compact(each[COLUMNS[table]]) for each in frames if len(each)]
    if len(filled) < 2:
        return filled[0].reset_index(drop=True) if filled else _empty(table).copy()
    # Columns stay categorical only where all frames have the same categories.
    shared = {
        name: pd.CategoricalDtype(sorted({n for each in filled for n in each[name].cat.categories}))
        for name in COLUMNS[table]
        if name in NAMES
    }
    return pd.concat([each.astype(shared) for each in filled], ignore_index=True)


@dataclass(frozen=True)
class Record:
    manifest: Manifest
    tables: dict[str, pd.DataFrame] = field(
        default_factory=lambda: {name: joined(name, []) for name in COLUMNS}
    )
    gallery: dict[UnitId, Arrays] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", {k: _compact(v) for k, v in self.tables.items()})

    def arrays(self, unit: UnitRecord) -> Arrays:
        """What a report shows of one unit, named "group/what".

        The groups "typical", "best" and "worst" are one input each. They hold its `sample`,
        `truth`, each explainer's map as "by NAME", and unless they were left out, its `input` and
        `cells`. Where top reasons are scored, the group "parts" holds (inputs, parts) arrays, and
        the groups "row N" hold the worst inputs, unless those are a table's rows.
        """
        return self.gallery.get(unit.id, {})

    def but(self, **changes: object) -> "Record":
        """With these changes to its manifest."""
        return replace(self, manifest=self.manifest.but(**changes))

    def scored(self) -> dict[UnitId, set[str]]:
        """The explainers and controls that have scores in each unit."""
        found: dict[UnitId, set[str]] = {}
        scores = self.tables["scores"]
        first = scores.loc[scores["sample"] == 0, [*UNIT, "explainer"]]
        for task, model, seed, name in set(zip(*(first[c].tolist() for c in first), strict=True)):
            found.setdefault((task, model, seed), set()).add(name)
        return found

    def merge(self, *others: "Record") -> "Record":
        """With the others' units and scores. Under one name in one unit, the later scores count.

        This is the one way in which a method joins a result.
        """
        records, taken = list[Record](), dict[UnitId, set[str]]()
        for record in reversed([self, *others]):
            own = record.scored()
            lost = {unit: names & taken.get(unit, set()) for unit, names in own.items()}
            records.insert(0, record.without(lost))
            taken |= {unit: names | taken.get(unit, set()) for unit, names in own.items()}
        units: dict[UnitId, UnitRecord] = {}
        gallery: dict[UnitId, Arrays] = {}
        for record in records:
            for unit in record.manifest.units:
                earlier = units[unit.id].explainers if unit.id in units else []
                units[unit.id] = unit.but(explainers=[*earlier, *unit.explainers])
                gallery[unit.id] = gallery.get(unit.id, {}) | record.arrays(unit)
        tables = {name: joined(name, [each.tables[name] for each in records]) for name in COLUMNS}
        suites = [each.manifest.suite for each in records if each.manifest.suite]
        entrants = {name: where for suite in suites for name, where in suite.entrants.items()}
        curves = list(dict.fromkeys(point for suite in suites for point in suite.curves))
        suite = suites[0].but(entrants=entrants, curves=curves) if suites else None
        return Record(self.manifest.but(units=list(units.values()), suite=suite), tables, gallery)

    def without(self, names: Mapping[UnitId, Collection[str]]) -> "Record":
        """Less these explainers of these units."""
        gone = [(*unit, name) for unit, own in names.items() for name in own]
        if not gone:
            return self
        tables = dict(self.tables)
        for name, frame in tables.items():
            for column in frame.columns.intersection(_WHO):
                frame = frame[~pd.MultiIndex.from_frame(frame[[*UNIT, column]]).isin(gone)]
            tables[name] = frame
        units, gallery = [], {}
        for unit in self.manifest.units:
            own = names.get(unit.id, ())
            units.append(unit.but(explainers=[e for e in unit.explainers if e.name not in own]))
            arrays = self.arrays(unit).items()
            gallery[unit.id] = {k: v for k, v in arrays if k.partition("/by ")[2] not in own}
        return Record(self.manifest.but(units=units), tables, gallery)

    def on(self, column: Literal["task", "seed"], kept: Collection[object]) -> "Record":
        """With the units of these tasks, or of these seeds."""
        units = [unit for unit in self.manifest.units if getattr(unit, column) in kept]
        tables = {name: frame[frame[column].isin(kept)] for name, frame in self.tables.items()}
        return Record(self.manifest.but(units=units), tables, self.gallery)

    def renamed(self, names: Mapping[str, str]) -> "Record":
        """With explainers under other names."""

        def new(name: str) -> str:
            return names.get(name, name)

        units, gallery = [], dict[UnitId, Arrays]()
        for unit in self.manifest.units:
            own = [each.but(name=new(each.name), sweep=new(each.sweep)) for each in unit.explainers]
            units.append(unit.but(explainers=own))
            for key, array in self.arrays(unit).items():
                group, by, name = key.partition("/by ")
                gallery.setdefault(unit.id, {})[group + by + new(name)] = array
        tables = {
            name: frame.assign(**{c: frame[c].map(new) for c in frame.columns.intersection(_WHO)})
            for name, frame in self.tables.items()
        }
        suite = self.manifest.suite
        if suite:
            suite = suite.but(entrants={new(name): each for name, each in suite.entrants.items()})
        return Record(self.manifest.but(units=units, suite=suite), tables, gallery)
