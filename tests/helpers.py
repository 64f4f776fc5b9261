from itertools import permutations

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn

from saigbench.core.layout import Layout
from saigbench.core.model import Target
from saigbench.core.problem import Background
from saigbench.explainers.explainer import Explainer
from saigbench.explainers.running import explain
from saigbench.models.checking import Reading, checked


def as_class_one(value):
    """A model whose output for class 1 is value(inputs)."""
    return lambda inputs: np.stack([np.zeros(len(inputs)), value(inputs.astype(float))], axis=1)


def linear(weights):
    weights = np.asarray(weights, float)
    return as_class_one(lambda x: x.reshape(len(x), -1) @ weights.ravel())


def torch_linear(weights, bias=0.0):
    """Class 1 has these weights and class 0 has none."""
    weights = torch.tensor(np.asarray(weights), dtype=torch.float32).ravel()
    layer = nn.Linear(len(weights), 2)
    layer.weight.data = torch.stack([0 * weights, weights])
    layer.bias.data = torch.tensor([0.0, bias])
    return nn.Sequential(nn.Flatten(), layer)


def explained(
    name,
    model,
    inputs,
    *,
    layout=None,
    background=None,
    target=1,
    wrap=None,
    budget=None,
    **options,
):
    inputs = np.asarray(inputs, np.float32)
    layout = layout or Layout.of_shape(inputs.shape[1:])
    background = np.asarray(0 * inputs if background is None else background, np.float32)
    model = checked(model, layout, inputs, Reading(**{"returns": "logit"} | (wrap or {})))
    target = Target(model, np.broadcast_to(target, len(inputs)))
    known = Background(background, background.mean(axis=0))
    return explain(Explainer.of(name, options), target, inputs, layout, known, budget=budget)


def attribution(name, model, x, **options):
    """For one input, which must meet no error."""
    found = explained(name, model, np.asarray(x)[None], **options)
    assert found.errors[0] == ""
    return found.attributions[0]


def brute_shapley(worth, players):
    """By the definition: the mean gain over every order. worth(keep) may return an array."""
    known, orders = {}, list(permutations(range(players)))

    def cached(members):
        if members not in known:
            known[members] = worth(np.isin(np.arange(players), list(members)))
        return known[members]

    values = [0.0] * players
    for order in orders:
        for place, player in enumerate(order):
            before = frozenset(order[:place])
            values[player] += (cached(before | {player}) - cached(before)) / len(orders)
    return np.array(values).T


def small_net(task, seed=0):
    torch.manual_seed(seed)
    size, classes = task.layout.size, len(task.classes)
    if task.layout.modality == "table":
        return nn.Sequential(nn.Linear(size, 16), nn.ReLU(), nn.Linear(16, classes))
    conv = nn.Conv2d if task.layout.modality == "image" else nn.Conv1d
    stem = nn.Sequential(conv(task.layout.shape[0], 4, 8, 8), nn.ReLU(), nn.Flatten())
    width = stem(torch.zeros(1, *task.layout.shape)).shape[1]
    return nn.Sequential(*stem, nn.Linear(width, classes))


def means(result, metric):
    summary = result.summary
    return summary[summary.metric == metric].set_index("explainer")["mean"]


def finding(result, check):
    return result.audit[result.audit.check == check].iloc[0]


def assert_same_scores(first, second, tolerance=1e-4, keys=("task", "seed", "explainer")):
    order = [*keys, "sample", "metric"]
    a, b = (each.sort_values(order).reset_index(drop=True) for each in (first, second))
    pd.testing.assert_frame_equal(a[[*order, "status"]], b[[*order, "status"]])
    np.testing.assert_allclose(a.value, b.value, atol=tolerance)


def photo_folder(root, count=20, seed=0):
    """Noise of mixed sizes in two classes, each with a patch of the colour that names it."""
    rng = np.random.default_rng(seed)
    for name, colour in {"blue": (0, 0, 255), "red": (255, 0, 0)}.items():
        (root / name).mkdir(parents=True)
        for number in range(count):
            pixels = rng.integers(60, 200, (32, rng.integers(32, 40), 3), np.uint8)
            top, left = rng.integers(4, 16, 2)
            pixels[top : top + 14, left : left + 14] = colour
            Image.fromarray(pixels).save(root / name / f"{number}.png")
    return root
