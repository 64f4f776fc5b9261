"""Results from scores that are made up, so that what they should say is known."""

import numpy as np
import pandas as pd

import saigbench as sb
from saigbench.record import (
    COLUMNS,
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
        rows += [
            (task, "net", seed, sample, name, metric, value, "failed" if value == FAILED else "ok")
            for name, grid in scores.items()
            for (seed, sample), value in np.ndenumerate(grid)
            for metric in METRICS
        ]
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
    tables["scores"] = pd.DataFrame(rows, columns=COLUMNS["scores"])
    return Record(manifest, tables)


def result(scores, **options):
    return sb.Result(record({"one": scores}, **options))
