"""Building a suite from nothing: train, round, measure the truth, run the reference methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import nn

from saigbench.core import files
from saigbench.core.arrays import Arrays
from saigbench.core.errors import InputError
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.models import training
from saigbench.models.job import Job
from saigbench.record import Record, SuiteRecord, UnitRecord
from saigbench.run.execute import ahead, engine
from saigbench.run.execute.preparing import background_of
from saigbench.run.execute.sources import of_task
from saigbench.run.execute.study import Study, new_study
from saigbench.run.execute.work import Progress, Work, quiet
from saigbench.run.folder.ownership import STEPS
from saigbench.run.folder.store import Store
from saigbench.run.plan.settings import Settings, validated
from saigbench.run.plan.units import Unit, units_of
from saigbench.suite import archive, nets
from saigbench.suite.frozen import Suite

_MARK = ".saigbench-suite"


@dataclass(frozen=True)
class Design:
    tracks: Mapping[str, Sequence[str]]
    methods: Sequence[str]
    metrics: Sequence[str]
    rank_by: str
    seeds: int
    samples: int


V1 = Design(
    tracks={
        "paper": ("binary", "series", "table"),
        "local": ("colour:rule=roaming", "series:rule=roaming", "bird-table:rule=roaming"),
    },
    methods=(
        *("gradient", "input-x-gradient", "integrated-gradients", "smoothgrad", "gradient-shap"),
        *("deeplift", "lrp", "guided-backprop", "grad-cam"),
        *("lime", "kernel-shap", "shapley-sampling", "occlusion", "rise"),
        *("tshap-window", "tshap-roi"),
    ),
    # Without emd, which would take longer on the images than all else in a benchmark.
    metrics=(
        *("sim", "kl", "auc"),
        *("effect_rank", "part_rank", "part_rank_mean", "top_part", "sign_agreement"),
    ),
    rank_by="effect_rank",
    seeds=10,
    samples=20,
)


def _named(group: str, arrays: Arrays) -> Arrays:
    return {f"{group}/{name}": array for name, array in arrays.items()}


def _frozen(unit: Unit, settings: Settings, work: Work) -> tuple[UnitRecord, str, Arrays]:
    """A unit's record, its net's layers, and its arrays. All is measured on the rounded weights."""
    trained = training.train(
        unit.subject.untrained, Job(unit.task, unit.seed), unit.subject.options
    )
    assert isinstance(trained, nn.Sequential)
    layers, weights = nets.described(trained)
    key = digest(layers, *weights.values())
    rounded = replace(
        unit, subject=replace(unit.subject, trained=nets.built(layers, weights), key=key)
    )
    prepared = of_task(rounded, settings).prepare(work, lambda doing, done: None)
    (problem,) = map(prepared.problem, prepared.problems)
    first = unit.task.draw(0, 1, unit.seed, "test")
    removed = np.concatenate(
        [first.render(keep) for keep in ~np.eye(first.masks.shape[1], dtype=bool)]
    )
    record = prepared.record.but(steps=[f"problem-{problem.key}"], background="")
    arrays = _named("weights", weights) | _named("problem", problem.arrays())
    return record, layers, arrays | {"removed": removed}


def _posed(design: Design, work: Work) -> Suite:
    """The suite without any scores."""
    tasks = [task for tasks in design.tracks.values() for task in tasks]
    asked = {"seeds": design.seeds, "samples": design.samples, "rank_by": design.rank_by}
    settings = validated({"tasks": tasks, "metrics": design.metrics} | asked)
    units, records, arrays = units_of(settings)[0], [], {}
    for task in tasks:
        own, found = [unit for unit in units if unit.task.name == task], []
        ahead.fill_cache(own, work.progress)
        # One background for all of a task's models: ten would not fit the suite's 20 MB.
        background = background_of(own[0])
        for number, unit in enumerate(own):
            work.progress(unit.title, f"training seed {unit.seed}", number / len(own))
            record, layers, of_unit = _frozen(replace(unit, background=background), settings, work)
            records.append(record)
            found.append(of_unit)
        arrays[task] = {name: np.stack([each[name] for each in found]) for name in found[0]}
        arrays[task] |= _named("background", {"rows": background.rows, "mean": background.mean})
        arrays[task]["layers"] = np.array(layers)
        work.progress(own[0].title, "done", 1)
    manifest = new_study(settings, units).base.manifest
    manifest = manifest.but(
        settings=settings.model_dump(mode="json", exclude={"tasks", "out"}),
        metrics={name: manifest.metrics[name] for name in design.metrics},
        suite=SuiteRecord(name="", hash="", tracks={n: list(t) for n, t in design.tracks.items()}),
        units=records,
    )
    return Suite(Record(manifest), arrays)


def build(folder: Path, design: Design = V1, progress: Progress = quiet) -> Suite:
    """Trained nets stay in the cache, and all other steps in the folder, so it resumes."""
    if folder.is_file() or (any(folder.glob("*")) and not (folder / STEPS / _MARK).exists()):
        raise InputError(f"{folder} holds something else. Choose a new or an empty folder.")
    files.write(folder / STEPS / _MARK, "")
    work = Work(Store(folder / STEPS), progress=progress)
    suite, methods = _posed(design, work), [Explainer.of(each) for each in design.methods]
    manifest = suite.record.manifest
    sources = [suite.source(unit, methods) for unit in manifest.units]
    record = engine.run(
        Study(suite.record, validated(manifest.settings), sources, whole_tasks=True), work
    )
    # Times and steps are this machine's.
    units = [
        unit.but(explainers=[each.but(seconds=None, steps=[]) for each in unit.explainers])
        for unit in record.manifest.units
    ]
    archive.write(replace(suite, record=record.but(units=units, stamp="")), folder)
    return archive.opened(folder)
