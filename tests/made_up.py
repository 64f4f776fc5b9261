"""Results from scores that are made up, so that what they should say is known."""

import numpy as np
import pandas as pd

import saigbench as sb
from saigbench.record import (
    COLUMNS,
    CostPoint,
    Entrant,
    ExplainerRecord,
    Manifest,
    MetricRecord,
    Record,
    SuiteRecord,
    UnitRecord,
)
from saigbench.scoring.controls import CONTROLS

SCALE = MetricRecord(best=1, worst=-1)
METRICS = ("fit", "sim")
FAILED = -1.0


def noisy(seeds=1, inputs=40, **means):
    """Each mean is met exactly. `random` is a model-free baseline."""
    noise = np.random.default_rng(0).normal(0, 0.1, (len(means), seeds, inputs))
    noise -= noise.mean(axis=2, keepdims=True)
    return {name: mean + each for (name, mean), each in zip(means.items(), noise, strict=True)}


def record(tasks, *, spent=None, entrants=None, accuracy=None, latex=None, **settings):
    """`tasks` holds each task's scores by name. With `entrants`, the tasks are a suite's track."""
    rows, units = [], []
    for task, scores in tasks.items():
        for name, grid in scores.items():
            seed, sample = np.indices(grid.shape).reshape(2, -1)
            own = {"task": task, "model": "net", "seed": seed, "sample": sample, "explainer": name}
            own |= {
                "value": grid.ravel(),
                "status": np.where(grid == FAILED, "failed", "ok").ravel(),
            }
            rows += [own | {"metric": metric} for metric in METRICS]
        seeds, inputs = scores["random"].shape
        same = {"task": task, "model": "net", "layout": sb.Layout("table", (3,)), "output": "logit"}
        same |= {"components": ["a"], "classes": ["0", "1"], "samples": inputs}
        same["figures"] = {"accuracy": (accuracy or {}).get(task, 1.0)}
        same["explainers"] = [
            ExplainerRecord(name=name, method=name, evaluations=(spent or {}).get(name))
            for name in scores
            if name not in CONTROLS
        ]
        units += [UnitRecord(seed=seed, **same) for seed in range(seeds)]
    joined = dict.fromkeys(entrants or (), Entrant(machine="", libraries={}))
    suite = SuiteRecord(name="s", hash="0", tracks={"all": list(tasks)}, entrants=joined)
    manifest = Manifest(
        settings={"rank_by": "fit", "kind": "removal", "sign": "abs", "spread": "copy"} | settings,
        libraries={},
        metrics=dict.fromkeys(METRICS, SCALE),
        suite=suite if entrants else None,
        latex=latex or {},
        units=units,
    )
    tables = {name: pd.DataFrame(columns=columns) for name, columns in COLUMNS.items()}
    tables["scores"] = pd.DataFrame(
        {
            column: np.concatenate([np.broadcast_to(r[column], len(r["seed"])) for r in rows])
            for column in COLUMNS["scores"]
        }
    )
    return Record(manifest, tables)


def benchmark(tracks, entrants=(), *, split="test", about=None, **options):
    """A suite whose tracks are one task each, with budgets of 64, 128 and so on.

    `about` holds further fields of a method's record. A method that is in `spent` and no entrant
    has a curve: at a quarter of the budget, it costs a quarter and scores 0.1 less.
    """
    made = record(tracks, **options)
    budgets = {name: 64 * number for number, name in enumerate(tracks, 1)}
    units = [
        unit.but(
            budget=options.get("budget") or budgets[unit.task],
            explainers=[each.but(**(about or {}).get(each.name, {})) for each in unit.explainers],
        )
        for unit in made.manifest.units
    ]
    curves = [
        CostPoint(
            task=track,
            explainer=name,
            budget=budgets[track] // share,
            evaluations=cost / share,
            **dict.fromkeys(["mean", "low", "high"], scores[name].mean() - less),
        )
        for track, scores in tracks.items()
        for name, cost in options.get("spent", {}).items()
        if name in scores and name not in entrants
        for share, less in ((4, 0.1), (1, 0))
    ]
    suite = SuiteRecord(
        name="s",
        hash="0f",
        tracks={name: [name] for name in tracks},
        split=split,
        curves=curves,
        entrants=dict.fromkeys(entrants, Entrant()),
    )
    return made.but(units=units, suite=suite)


def result(scores, **options):
    return sb.Result(record({"one": scores}, **options))
