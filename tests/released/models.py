"""The fixed models and tasks behind tests/released. Only released names are used here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import saigbench as sb

BUILT_IN = [
    *("gradient", "integrated-gradients", "deeplift", "input-x-gradient", "smoothgrad"),
    *("gradient-shap", "guided-backprop", "lrp", "grad-cam", "occlusion"),
    *("tshap-window", "tshap-roi", "lore:neighbours=60,generations=2"),
    *(f"{name}:rows=200" for name in ("lime", "kernel-shap", "rise", "shapley-sampling")),
    *(f"{name}:rows=200" for name in ("captum-lime", "captum-kernel-shap", "shap-kernel")),
    "lime-reference:rows=200",
]


def net(task):
    """Its weights come from NumPy, so they are the same on every machine."""
    shape, classes = task.layout.shape, len(task.classes)
    conv = {2: nn.Conv1d, 3: nn.Conv2d}.get(len(shape))
    stem = [conv(shape[0], 4, 4, 4), nn.ReLU(), nn.Flatten()] if conv else []
    width = nn.Sequential(*stem)(torch.zeros(1, *shape)).shape[1]
    model = nn.Sequential(*stem, nn.Linear(width, 24), nn.ReLU(), nn.Linear(24, classes))
    rng = np.random.default_rng(0)
    for each in model.parameters():
        spread = each[0].numel() ** -0.5 if each.ndim > 1 else 0.1
        each.data = torch.tensor(rng.normal(0, spread, each.shape), dtype=torch.float32)
    return model.eval()


def tree(task):
    batch = task.sample(300, split="train")
    return DecisionTreeClassifier(max_depth=4, random_state=0).fit(batch.inputs, batch.labels)


def own_table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "b", "c"])
    frame = frame.assign(town=rng.choice(["Bath", "York"], 80), y=frame.a + frame.b > 0)
    return sb.task("data", data=frame, label="y", donors=4)


def own_series():
    series = np.random.default_rng(0).normal(size=(60, 1, 32))
    return sb.task("data", data=series, label=series[:, 0, 5] > 0, windows=4, donors=4)


def _run(task, model=net, explainers=BUILT_IN, **options):
    if (
        task.removal.borrows
    ):  # The release gave the data task's explainers the mean as their baseline.
        task.layout = replace(task.layout, baseline="mean")
    return sb.evaluate(task, model(task), explainers, samples=3, rank_by="part_rank", **options)


RUNS = {
    "binary": lambda: _run(sb.task("binary", size=32)),
    "colour": lambda: _run(sb.task("colour", size=32, rule="pair")),
    "series": lambda: _run(sb.task("series", length=64, rule="shortcut")),
    "table": lambda: _run(sb.task("table", features=5)),
    "bird-table": lambda: _run(sb.task("bird-table")),
    "own-table": lambda: _run(own_table()),
    "own-series": lambda: _run(own_series()),
    "tree": lambda: _run(sb.task("table", step="zero"), tree, ["shap-tree", "lime"]),
    "conventions": lambda: _run(
        sb.task("series", length=64),
        explainers=BUILT_IN[:3],
        kind="shapley",
        output="probability",
        sign="positive",
        spread="divide",
    ),
}


def funnybirds(sample):
    return _run(sb.task("funnybirds", path=sample, view="series", length=64))
