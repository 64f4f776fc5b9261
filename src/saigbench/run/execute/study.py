"""What the engine is asked to do. Whatever can be refused is refused here, before any long work."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from torch import nn

from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, unknown
from saigbench.core.memory import check_fits
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer, check_distinct
from saigbench.metrics.metric import Metric
from saigbench.modalities import modality_of
from saigbench.models.devices import choose
from saigbench.record import ExplainerRecord, Manifest, MetricRecord, Record
from saigbench.run.execute.sources import Source, of_task
from saigbench.run.execute.versions import libraries
from saigbench.run.plan.metrics import load_metrics
from saigbench.run.plan.settings import FREE, Settings
from saigbench.run.plan.units import Unit
from saigbench.scoring.controls import CONTROLS, RESERVED


@dataclass(frozen=True)
class Study:
    base: Record
    """What the new scores join. For a new run, it holds the settings and nothing else."""
    settings: Settings
    sources: Sequence[Source]
    whole_tasks: bool = False
    """Whether a method is skipped on a task unless it fits the task and answers for every seed.
    Otherwise an answer of the wrong shape is an error, and a method that raises has failed."""
    keep_steps: bool = True
    """Whether a later run may reuse the steps, once this one has finished."""
    estimate: str = ""
    """Of its cost, to be shown before it starts."""

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those of the base, which are fewer in an older folder or a suite."""
        wanted = self.base.manifest.metrics
        known = load_metrics(wanted, self.settings.top)
        if lacking := sorted(wanted.keys() - known.keys()):
            raise InputError(f"This run has the metrics {lacking}. Install their package first.")
        return {name: known[name] for name in wanted}

    @property
    def explainers(self) -> dict[str, Explainer]:
        return {each.name: each for source in self.sources for each in source.explainers}

    @property
    def key(self) -> str:
        """The same for the same command on the same data, however it is carried out."""
        asked = self.settings.model_dump(mode="json", exclude=FREE, fallback=repr)
        units = [
            (s.record.id, s.record.rows_key, s.record.task_options.get("content"), s.record.steps)
            for s in self.sources
            if s.explainers or not self.explainers
        ]
        return digest(asked, list(self.explainers), units)


def focused(focus: str | None, explainers: Iterable[Explainer | ExplainerRecord]) -> str | None:
    """The focus under its full name. A sweep may be named as its method is."""
    names = dict.fromkeys(name for each in explainers for name in (each.name, each.sweep) if name)
    if focus is None or focus in names:
        return focus
    meant = [name for name in names if name.startswith(f"{focus} (best ")]
    if len(meant) != 1:
        raise unknown("explainer to focus on", focus, names)
    return meant[0]


def _check_sizes(settings: Settings, sources: Sequence[Source], metrics: int) -> None:
    scores = sum(each.record.samples * (len(each.explainers) + len(CONTROLS)) for each in sources)
    check_fits(
        f"A run of {scores:,} explanations", 300.0 * scores * metrics, "Lower samples or seeds."
    )
    # A net on a CPU gets small batches, whatever the batch size.
    models = (each.unit.subject.trained for each in sources if each.unit)
    if settings.device != "cpu" or any(not isinstance(each, nn.Module | None) for each in models):
        size, widest = settings.batch_size or 256, max(s.record.layout.size for s in sources)
        needed = 64.0 * widest * min(size, 1_000_000)
        check_fits(f"A batch of {size:,} inputs", needed, "Lower batch_size.")


def new_study(
    settings: Settings,
    units: Sequence[Unit],
    command: str = "",
    latex: Mapping[str, str] | None = None,
) -> Study:
    focus = focused(settings.focus, (each for unit in units for each in unit.explainers))
    settings = settings.model_copy(update={"focus": focus, "device": choose(settings.device)})
    metrics = load_metrics([settings.rank_by, *settings.metrics], settings.top)
    sources = [of_task(unit, settings) for unit in units]
    ids = [each.record.id for each in sources]
    for unit, each in zip(units, ids, strict=True):
        check_distinct([explainer.name for explainer in unit.explainers], RESERVED)
        if ids.count(each) > 1:
            raise InputError(f"'{each[0]}' with '{each[1]}' is listed twice. Rename one with as=.")
        if settings.faithfulness and not modality_of(unit.task.layout).numeric:
            raise InputError(f"Quantus's metrics need numbers, which '{each[0]}' does not have.")
        if not unit.task.layout.suits(metrics[settings.rank_by].modalities):
            raise InputError(f"{settings.rank_by} does not apply to '{each[0]}'. Rank by another.")
    if settings.faithfulness:
        require("quantus", "The test of faithfulness metrics")
    if settings.protocols and all(unit.task.class_parts is None for unit in units):
        raise InputError(
            "FunnyBirds' protocols need a bird task, or the funnybirds task. They do not apply "
            "under the rules roaming and secret, whose classes have no fixed parts."
        )
    _check_sizes(settings, sources, len(metrics))
    manifest = Manifest(
        command=command,
        settings=settings.model_dump(mode="json", fallback=repr),
        libraries=libraries(),
        latex=dict(latex or {}),
        metrics={n: MetricRecord(best=each.best, worst=each.worst) for n, each in metrics.items()},
    )
    return Study(Record(manifest), settings, sources)
