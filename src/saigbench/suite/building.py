"""Building a suite from nothing: train, round, measure the truth, run the reference methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import nn

from saigbench.core import files
from saigbench.core.arrays import Arrays
from saigbench.core.errors import InputError
from saigbench.core.problem import Background
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.models import checkup, training
from saigbench.models.job import Job
from saigbench.record import Manifest, MetricRecord, Record, SuiteRecord, UnitRecord
from saigbench.run.execute import ahead, steps
from saigbench.run.execute.runner import Runner, outlined
from saigbench.run.execute.versions import libraries
from saigbench.run.folder.ownership import STEPS
from saigbench.run.folder.store import Store
from saigbench.run.plan.settings import validated
from saigbench.run.plan.study import Study, Unit, study_of
from saigbench.scoring.controls import CONTROLS
from saigbench.suite import archive, nets
from saigbench.suite.frozen import Suite, SuiteStore
from saigbench.suite.scoring import Progress, Scorer, quiet
from saigbench.truth.measure import Scenes
from saigbench.truth.reference import Reference

_MARK = ".saigbench-suite"


@dataclass(frozen=True)
class Design:
    tracks: Mapping[str, Sequence[str]]
    methods: Sequence[str]
    metrics: Sequence[str]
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
    seeds=10,
    samples=20,
)


def _named(group: str, arrays: Arrays) -> Arrays:
    return {f"{group}/{name}": array for name, array in arrays.items()}


def _frozen(runner: Runner, unit: Unit, background: Background) -> tuple[UnitRecord, str, Arrays]:
    """A unit's record, its net's layers, and its arrays. All is measured on the rounded weights."""
    task, study = unit.task, runner.study
    trained = training.train(unit.subject.untrained, Job(task, unit.seed), unit.subject.options)
    assert isinstance(trained, nn.Sequential)
    layers, weights = nets.described(trained)
    key = digest(layers, *weights.values())
    model = checkup.checked(
        nets.built(layers, weights), task.layout, background.rows[:32], study.reading
    )
    ready = steps.Ready(model, key, background, None, None, [])
    scenes = Scenes(task, unit.seed, 0, study.settings.samples)
    content = [key, task.fingerprint(), background.key, scenes.key()]

    def stored(kind: str, *call: object) -> Arrays:
        name = runner.step(kind, lambda: content, lambda: runner.workers.call(*call))  # type: ignore[arg-type]
        return runner.store.get(name)

    kind = study.settings.kind
    sample = Reference(**stored("reference", steps.reference_sample, model, unit, 0, kind))
    problem = stored("problem", steps.problem, model, scenes, background, kind, None, sample)
    figures = stored("audit", steps.behaviour, unit, ready)
    first = scenes.draw(1)
    removed = np.concatenate(
        [first.render(keep) for keep in ~np.eye(first.masks.shape[1], dtype=bool)]
    )
    record = outlined(unit, scenes.count).but(
        key=digest(key, unit.seed),
        model_key=key,
        output=model.output,
        columns=model.columns,
        figures={name: float(value) for name, value in figures.items()},
        steps=[f"problem-{digest(background.key, *problem.values())}"],
    )
    return (
        record,
        layers,
        _named("weights", weights) | _named("problem", problem) | {"removed": removed},
    )


def _posed(design: Design, study: Study, store: Store, progress: Progress) -> Suite:
    """The suite without any scores."""
    runner, units, arrays = Runner(study, store), [], {}
    tracks = {name: list(tasks) for name, tasks in design.tracks.items()}
    for task in (task for tasks in tracks.values() for task in tasks):
        own, found = [unit for unit in study.units if unit.task.name == task], []

        def training_on(unit: Unit, doing: str, done: float) -> None:
            progress(
                f"{unit.task.name}, models", f"training seed {unit.seed}", unit.seed / design.seeds
            )

        ahead.fill_cache(own, training_on)
        # One background for all of a task's models: ten would not fit the suite's 20 MB.
        background = steps.background_of(own[0])
        for unit in own:
            training_on(unit, "training", 0)
            record, layers, of_unit = _frozen(runner, unit, background)
            units.append(record)
            found.append(of_unit)
        arrays[task] = {name: np.stack([each[name] for each in found]) for name in found[0]}
        arrays[task] |= _named("background", {"rows": background.rows, "mean": background.mean})
        arrays[task]["layers"] = np.array(layers)
        progress(f"{task}, models", "done", 1)
    scored = {name: study.metrics[name] for name in design.metrics}
    manifest = Manifest(
        settings=study.settings.model_dump(mode="json", exclude={"tasks", "out"}),
        libraries=libraries(),
        metrics={n: MetricRecord(best=m.best, worst=m.worst) for n, m in scored.items()},
        suite=SuiteRecord(name="", hash="", tracks=tracks),
        units=units,
    )
    return Suite(Record(manifest, {}), arrays)


def _for_any_machine(record: Record) -> Record:
    """Without times and steps, which are this machine's. Maps that are only drawn are halved."""
    units = [
        unit.but(explainers=[each.but(seconds=None, steps=[]) for each in unit.explainers])
        for unit in record.manifest.units
    ]
    gallery = {
        key: array.astype(np.float16) if key.rpartition("/")[2].isdigit() else array
        for key, array in record.gallery.items()
    }
    return replace(record, manifest=record.manifest.but(units=units), gallery=gallery)


def build(folder: Path, design: Design = V1, progress: Progress = quiet) -> Suite:
    """Trained nets stay in the cache, and all other steps in the folder, so it resumes."""
    if folder.is_file() or (any(folder.glob("*")) and not (folder / STEPS / _MARK).exists()):
        raise InputError(f"{folder} holds something else. Choose a new or an empty folder.")
    files.write(folder / STEPS / _MARK, "")
    tasks = [task for tasks in design.tracks.values() for task in tasks]
    study = study_of(validated({"tasks": tasks, "seeds": design.seeds, "samples": design.samples}))
    suite, plans = _posed(design, study, Store(folder / STEPS), progress), []
    scorer = Scorer(SuiteStore(suite, folder / STEPS), [*map(Explainer.of, design.methods)])
    for task in tasks:
        plans += scorer.plans(task, scorer.explained(task, progress), CONTROLS)
        progress(task, "done", 1)
    archive.write(replace(suite, record=_for_any_machine(scorer.record(plans))), folder)
    return archive.opened(folder)
