"""One track of a new suite, before any method runs: its nets, inputs and ground truth."""

from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from saigbench.core.arrays import Arrays
from saigbench.core.problem import Background
from saigbench.core.seeds import digest
from saigbench.core.task import Task
from saigbench.models import training
from saigbench.models.job import Job
from saigbench.record import Manifest, MetricRecord, Record, SuiteRecord, UnitRecord
from saigbench.run.execute.preparing import background_of
from saigbench.run.execute.sources import of_task
from saigbench.run.execute.versions import libraries
from saigbench.run.execute.work import Work
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.metrics import load_metrics
from saigbench.run.plan.settings import validated
from saigbench.run.plan.subjects import Subject
from saigbench.run.plan.tasks import task_of
from saigbench.run.plan.units import Unit
from saigbench.suite import nets, rounding
from saigbench.suite.design import Design
from saigbench.suite.frozen import Suite


def task_for(design: Design, name: str, number: int) -> Task:
    """With one model's rule. No two models share one, or each would give the other away."""
    split, place = design.place(number)
    rule = {"rule_seed": design.seed(split, name, place)}
    choice = Choice.model_validate(design.tracks[name].task)
    return task_of(choice.model_copy(update={"options": choice.options | rule}))


def input_seed(design: Design, name: str, number: int) -> int:
    """Tracks of one task share their inputs."""
    return design.seed("inputs", design.tracks[name].task, *design.place(number))


def _named(group: str, arrays: Arrays) -> Arrays:
    return {f"{group}/{name}": array for name, array in arrays.items()}


def _posed(
    design: Design, name: str, number: int, background: Background, work: Work
) -> tuple[UnitRecord, str, Arrays]:
    """A unit's record, its architecture and its arrays. All is measured on the rounded weights."""
    track, task = design.tracks[name], task_for(design, name, number)
    done = number / (design.models + design.tuning_models)
    work.progress(name, f"training model {number}", done)
    job = Job(task, task.options["rule_seed"])  # type: ignore[arg-type]
    trained = training.train(track.model, job, track.model_options)
    assert isinstance(trained, nn.Module)
    architecture, weights = nets.described(track.model, trained, task)
    net, key = nets.built(architecture, weights), digest(architecture, *weights.values())
    subject = Subject(track.model, net, track.model, key=key, ours=True)
    unit = Unit(rounding.Rounded(task), subject, input_seed(design, name, number))
    source = of_task(replace(unit, background=background), validated({"samples": track.samples}))
    prepared = source.prepare(work, lambda doing, share: work.progress(name, doing, done))
    (problem,) = map(prepared.problem, prepared.problems)
    record = prepared.record.but(
        task=name,
        seed=number,
        # A hidden suite's rules stay hidden when its inputs are exported.
        task_options={key: value for key, value in task.options.items() if key != "rule_seed"},
        budget=max(track.budgets),
        steps=[f"problem-{problem.key}"],
        background="",
    )
    arrays = problem.arrays() | {"inputs": rounding.stored(problem.inputs, task.layout)}
    return record, architecture, _named("weights", weights) | _named("problem", arrays)


def _manifest(design: Design, name: str, units: list[UnitRecord]) -> Manifest:
    track, known = design.tracks[name], load_metrics(design.metrics)
    settings = validated({"rank_by": design.metrics[0], "metrics": design.metrics})
    return Manifest(
        settings=settings.model_dump(mode="json", exclude={"tasks", "out", "samples", "seeds"}),
        libraries=libraries(),
        metrics={n: MetricRecord(best=known[n].best, worst=known[n].worst) for n in design.metrics},
        suite=SuiteRecord(
            name="",
            hash="",
            tracks={name: [name]},
            tasks={name: track.task},
            on_request=[name] if track.on_request else [],
            tuning_seeds=list(range(design.models, design.models + design.tuning_models)),
        ),
        units=units,
    )


def posed(design: Design, name: str, work: Work) -> Suite:
    task = rounding.Rounded(task_for(design, name, 0))
    # One background for all of a task's models, since one each would take too much room.
    seed = design.seed("background", design.tracks[name].task)
    background = background_of(Unit(task, Subject("", ours=True), seed))
    numbers = range(design.models + design.tuning_models)
    found = map(partial(_posed, design, name, background=background, work=work), numbers)
    units, architectures, per_unit = zip(*found, strict=True)
    (architecture,) = set(architectures)
    arrays = {key: np.stack([each[key] for each in per_unit]) for key in per_unit[0]}
    shared = {"rows": rounding.stored(background.rows, task.layout), "mean": background.mean}
    arrays |= _named("background", shared) | {"architecture": np.array(architecture)}
    return Suite(Record(_manifest(design, name, list(units))), lambda task: arrays)
