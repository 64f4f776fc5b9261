"""What a run found. Every table, figure and sentence of a report derives from this alone."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pydantic import BaseModel

from saigbench.core.arrays import Array
from saigbench.core.task import Layout

FORMAT = 1
UNIT = ["task", "model", "seed"]
COLUMNS = {
    "scores": [*UNIT, "sample", "explainer", "metric", "value", "status"],
    "variants": [*UNIT, "sample", "explainer", "metric", "value", "variant"],
    "agreement": [*UNIT, "explainer", "other", "metric", "total", "n"],
    "faithfulness": [*UNIT, "sample", "explainer", "metric", "value"],
    "protocols": [*UNIT, "explainer", "protocol", "value", "n", "threshold"],
}


class MetricRecord(BaseModel):
    best: float
    worst: float

    @property
    def direction(self) -> int:
        return 1 if self.best > self.worst else -1


class ExplainerRecord(BaseModel):
    name: str
    method: str
    options: dict[str, Any] = {}
    built_in: bool = False
    skipped: str = ""
    errors: dict[str, int] = {}
    """Why inputs failed, and how many for each reason."""
    flags: dict[str, int] = {}
    rows: float | None = None
    seconds: float | None = None
    exact: float = 0
    """The share of inputs on which its component sums are the removal truth."""
    steps: list[str] = []


class UnitRecord(BaseModel):
    """One trained model on one task."""

    task: str
    model: str
    seed: int
    layout: Layout
    components: list[str]
    classes: list[str]
    task_options: dict[str, Any] = {}
    model_options: dict[str, Any] = {}
    samples: int = 0
    shared_inputs: bool = False
    donors: bool = False
    output: str = ""
    columns: int = 0
    """How many classes the model scores."""
    key: str = ""
    """Changes with the scenes and with the model's weights."""
    notes: list[str] = []
    warnings: list[str] = []
    figures: dict[str, float] = {}
    """What the audit measured."""
    explainers: list[ExplainerRecord] = []
    steps: list[str] = []
    error: str = ""


class Manifest(BaseModel):
    """The content of run.json."""

    format: int = FORMAT
    stamp: str = ""
    """Shared with the other files, so that a mix of two runs is noticed."""
    command: str = ""
    settings: dict[str, Any]
    libraries: dict[str, str]
    metrics: dict[str, MetricRecord]
    units: list[UnitRecord]


@dataclass
class Record:
    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    """The frames of COLUMNS."""
    gallery: dict[str, Array] = field(default_factory=dict)
    """Arrays of a few cases, named "unit number/case/what"."""
