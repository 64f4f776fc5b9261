"""A unit is one model on one task, with one seed. A study has a list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from saigbench.core.options import Options
from saigbench.core.problem import Background
from saigbench.core.task import Task
from saigbench.explainers.explainer import Explainer
from saigbench.models import fitted
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.explainers import explainer_of
from saigbench.run.plan.settings import Settings
from saigbench.run.plan.subjects import Subject, subject_from
from saigbench.run.plan.sweeps import swept
from saigbench.run.plan.tasks import task_of
from saigbench.truth.shapley import Effort


@dataclass(frozen=True)
class Unit:
    task: Task
    subject: Subject
    seed: int
    explainers: Sequence[Explainer] = ()
    target: str | None = None
    """The class to explain. By default it is each input's predicted class."""
    background: Background | None = None
    """By default it is drawn from the task's training inputs."""
    background_rows: int = 100
    effort: Effort | None = None
    """For Shapley values, where both kinds of ground truth are scored."""
    step: int | None = None
    """Inputs per stored step, if that is to be fewer than `chunk`."""
    about: Options = field(default_factory=dict)
    """More fields for its record."""

    def __post_init__(self) -> None:
        model, task = None if self.subject.ours else self.subject.trained, self.task
        if fitted.wants_given(model, task.layout, lambda: task.as_given().layout):
            object.__setattr__(self, "task", task.as_given())

    @property
    def title(self) -> str:
        return f"{self.task.name} · {self.subject.name}"

    @property
    def chunk(self) -> int:
        """Inputs per step. It depends on the task alone, so that stored steps stay valid."""
        return max(2, min(100, 2**21 // self.task.layout.size))


def explainers_of(choices: Sequence[Choice]) -> tuple[list[Explainer], dict[str, Choice]]:
    """With one for each value of a sweep. And the choices, by the names that results show."""
    explainers, named = [], {}
    for choice in choices:
        for each, sweep, values in swept(choice):
            explainers.append(replace(explainer_of(each), sweep=sweep, swept=values))
            named[sweep or explainers[-1].name] = choice
    return explainers, named


def units_of(settings: Settings) -> tuple[list[Unit], dict[str, str]]:
    """And by name, what LaTeX tables print for the tasks, models and explainers that say so."""
    for_all, chosen = explainers_of(settings.explainers)
    names, units = [choice.name for choice in settings.models], []
    for choice in settings.tasks:
        task, (own, named) = task_of(choice, settings.image_size), explainers_of(choice.explainers)
        chosen |= named | {task.name: choice}
        explainers, target = [*own, *for_all], settings.target or choice.target
        models: list[Choice | None] = [*settings.models] or [choice.model]
        for model in models:
            several = model is not None and names.count(model.name) > 1
            for number in range(settings.seeds):
                seed, own_task = settings.seed + number, task.for_model(number)
                subject = subject_from(model, own_task, seed, settings, several)
                # A trained model is one model, so its task stays as it is for every seed.
                own_task = own_task if subject.trained is None else task
                units.append(Unit(own_task, subject, seed, explainers, target))
            chosen |= {units[-1].subject.name: model} if model else {}
    return units, {name: each.latex for name, each in chosen.items() if each.latex}
