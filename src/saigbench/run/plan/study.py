"""From names to objects. Whatever can be refused is refused here, before any long work."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from torch import nn

from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, unknown
from saigbench.core.memory import check_fits
from saigbench.core.task import Task
from saigbench.explainers.explainer import Explainer, check_distinct
from saigbench.metrics import METRICS, ON_REQUEST
from saigbench.metrics.metric import Metric
from saigbench.metrics.reasons import top_set_of
from saigbench.models import fitted
from saigbench.models.checkup import Reading
from saigbench.models.devices import choose
from saigbench.record import ReviewRecord
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.explainers import explainer_of
from saigbench.run.plan.settings import Settings
from saigbench.run.plan.subjects import Subject, subject_from
from saigbench.run.plan.sweeps import swept
from saigbench.run.plan.tasks import task_of
from saigbench.scoring.controls import CONTROLS, RESERVED
from saigbench.scoring.conventions import Conventions


@dataclass(frozen=True)
class Unit:
    task: Task
    subject: Subject
    seed: int
    review: ReviewRecord | None = None

    def __post_init__(self) -> None:
        model, task = self.subject.trained, self.task
        if fitted.wants_given(model, task.layout, lambda: task.as_given().layout):
            object.__setattr__(self, "task", task.as_given())

    @property
    def chunk(self) -> int:
        """Inputs per step. It depends on the task alone, so that stored steps stay valid."""
        return max(2, min(100, 2**21 // self.task.layout.size))


@dataclass
class Study:
    settings: Settings
    units: list[Unit]
    explainers: list[Explainer]
    command: str = ""
    latex: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        settings = self.settings
        device = choose(settings.device)
        review = self.units[0].review if self.units else None
        decides = review is None or review.target is None
        self.reading = Reading(
            settings.output, settings.returns, settings.batch_size, device, decides
        )
        self.conventions = Conventions(settings.kind, settings.sign, settings.spread)
        self.metrics = load_metrics(review, [settings.rank_by])
        sweeps = dict.fromkeys(each.sweep for each in self.explainers if each.sweep)
        self.settings = among(settings, [*(each.name for each in self.explainers), *sweeps])
        if settings.faithfulness:
            require("quantus", "The test of faithfulness metrics")
        names = [(unit.task.name, unit.subject.name, unit.seed) for unit in self.units]
        for unit, name in zip(self.units, names, strict=True):
            if names.count(name) > 1:
                raise InputError(
                    f"'{name[0]}' with '{name[1]}' is listed twice. Rename one with as=."
                )
            if not unit.task.layout.suits(self.metrics[settings.rank_by].modalities):
                raise InputError(
                    f"{settings.rank_by} does not apply to '{name[0]}'. Rank by another."
                )
        if settings.protocols and all(unit.task.class_parts is None for unit in self.units):
            raise InputError(
                "FunnyBirds' protocols need a bird task, or the funnybirds task. They do not apply "
                "under rule=roaming, whose classes have no fixed parts."
            )
        scores = sum(self.samples(unit) for unit in self.units) * (
            len(self.explainers) + len(CONTROLS)
        )
        needed = 4 * 300.0 * scores * len(self.metrics)
        check_fits(f"A run of {scores:,} explanations", needed, "Lower samples or seeds.")
        widest = max((unit.task.layout.size for unit in self.units), default=0)
        needed = 64.0 * widest * min(settings.batch_size or 256, 1_000_000)
        if device != "cpu" or any(
            not isinstance(u.subject.trained, nn.Module | None) for u in self.units
        ):
            check_fits(
                f"A batch of {settings.batch_size or 256:,} inputs", needed, "Lower batch_size."
            )

    def samples(self, unit: Unit) -> int:
        return min(self.settings.samples, unit.task.available("test") or self.settings.samples)


def among(settings: Settings, names: list[str], reserved: tuple[str, ...] = RESERVED) -> Settings:
    """With the focus under its full name. `names` are of all explainers and sweeps."""
    check_distinct(names, reserved)
    if settings.focus in (None, *names):
        return settings
    # A sweep may be named as its method is.
    meant = [name for name in names if name.startswith(f"{settings.focus} (best ")]
    if len(meant) != 1:
        raise unknown("explainer to focus on", settings.focus, names)
    return settings.model_copy(update={"focus": meant[0]})


def load_metrics(
    review: ReviewRecord | None = None, requested: Collection[str] = ON_REQUEST
) -> dict[str, Metric]:
    names = [name for name in METRICS.entries if name in requested or name not in ON_REQUEST]
    metrics = {name: METRICS.load(name) for name in names}
    for name, metric in metrics.items():
        if not isinstance(metric, Metric):
            raise InputError(f"The metric '{name}' must be a saigbench.metrics.Metric.")
    return {"top_set": top_set_of(review.top)} | metrics if review else metrics


def study_of(settings: Settings, command: str = "") -> Study:
    explainers = [
        replace(explainer_of(each), sweep=name, swept=values)
        for choice in settings.explainers
        for each, name, values in swept(choice)
    ]
    names = [choice.name for choice in settings.models]
    units = []
    entries = dict.fromkeys(each.sweep or each.name for each in explainers)
    # Two of one name make this fall short, and the Study refuses them.
    chosen: dict[str, Choice | None] = dict(zip(entries, settings.explainers, strict=False))
    for choice in settings.tasks:
        task = task_of(choice, settings.image_size)
        models: list[Choice | None] = [*settings.models] or [choice.model]
        for model in models:
            for seed in range(settings.seed, settings.seed + settings.seeds):
                several = model is not None and names.count(model.name) > 1
                units.append(Unit(task, subject_from(model, task, seed, settings, several), seed))
            chosen |= {task.name: choice, units[-1].subject.name: model}
    latex = {name: each.latex for name, each in chosen.items() if each and each.latex}
    return Study(settings, units, explainers, command, latex)
