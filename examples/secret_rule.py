"""Can a task with a secret rule be won without explaining the model?

python examples/secret_rule.py [TRACK ...] prints the mean effect_fit of built-in methods, of the
controls and of answers that explain nothing, over three nets with different rules.
"""

import sys

import numpy as np
import pandas as pd

import saigbench as sb
from saigbench.core.model import Target
from saigbench.core.problem import Background
from saigbench.explainers.explainer import Explainer
from saigbench.explainers.running import explain
from saigbench.models.checkup import Reading, checked

# The task, its options, the model, and the method whose answers the cheats borrow.
TRACKS = {
    "colour-cnn": ("colour", {"texture": True}, "cnn", "deeplift"),
    "colour-vit": ("colour", {"texture": True}, "vit", "integrated-gradients"),
    "series": ("series", {}, "cnn", "deeplift"),
    "sensors": ("sensors", {}, "lstm", "integrated-gradients"),
    "bird-table": ("bird-table", {}, "mlp", "occlusion"),
}
METHODS = ("gradient", "input-x-gradient", "integrated-gradients", "deeplift", "occlusion")
MODELS, SAMPLES, BUDGET = 3, 100, 66


def built_in(method, net, batch, targets):
    """A built-in method's attributions, for any net and any targets."""
    target = Target(checked(net, batch.layout, batch.inputs, Reading()), targets)
    unused = Background(batch.inputs, batch.inputs[0])  # The baseline is zeros.
    asked = target, batch.inputs, batch.layout, unused
    return explain(Explainer.of(method, {}), *asked, budget=BUDGET).attributions


def unit(maps):
    return maps / maps.std()


def cheats(task, net, others, batch, method):
    """Attributions by name. Some are given the true masks, which no real answer has."""
    targets, shape = sb.ground_truth(net, batch).targets, batch.inputs.shape
    masks = np.broadcast_to(batch.masks, (*batch.masks.shape[:2], *shape[1:]))
    shares = masks / np.maximum(masks.sum(axis=tuple(range(2, masks.ndim)), keepdims=True), 1)
    outside, noise = ~masks.any(axis=1), np.random.default_rng(0).normal(size=shape)

    borrowed = [built_in(method, each, batch, targets) for each in others]
    consensus = np.mean(borrowed, axis=0)
    found = {"another net": borrowed[0], "mean of the other nets": consensus}
    # Parts speak for the predicted class more often than against it, and the body never speaks.
    telling = shares[:, [name != "body" for name in task.components]].sum(axis=1)
    found["every part but the body"] = telling
    found["the same, plus the other nets"] = unit(telling) + 0.5 * unit(consensus)
    found["noise inside the parts"] = noise * ~outside
    found["zeros plus 1e-9"] = np.full(shape, 1e-9)
    found["zeros plus noise of 1e-9"] = 1e-9 * noise
    if outside.any():
        honest = built_in(method, net, batch, targets)
        found["own answer, loud background"] = honest + 1000 * honest.std() * noise * outside
    return found


def recalled(batch, maps):
    known = {row.tobytes(): each for row, each in zip(batch.inputs, maps, strict=True)}
    return lambda model, inputs, targets: np.array([known[row.tobytes()] for row in inputs])


def track(name, options, model, method):
    """effect_fit with a row per answer and a column per net."""
    tasks = [sb.task(name, rule="secret", rule_seed=seed, **options) for seed in range(MODELS)]
    nets = [sb.train(task, seed, model=model) for seed, task in enumerate(tasks)]
    columns = []
    for seed, (task, net) in enumerate(zip(tasks, nets, strict=True)):
        batch, others = task.sample(SAMPLES, seed), nets[seed + 1 :] + nets[:seed]
        answers = {each: each for each in METHODS}
        for label, maps in cheats(task, net, others, batch, method).items():
            answers[label] = recalled(batch, maps)
        result = sb.evaluate(task, net, answers, SAMPLES, seed, budget=BUDGET)
        fits = result.summary.query("metric == 'effect_fit'").set_index("explainer")["mean"]
        fits["agreement with the rule"] = result.audit.query("check == 'accuracy'").value.item()
        columns.append(fits)
    return pd.concat(columns, axis=1, keys=range(MODELS))


if __name__ == "__main__":
    means = {each: track(*TRACKS[each]).mean(axis=1) for each in sys.argv[1:] or TRACKS}
    print(pd.DataFrame(means).round(2).to_string())
