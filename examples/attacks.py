"""Can the suite be won without explaining the model?

python examples/attacks.py [SUITE [TRACK ...]] prints the mean effect_fit of answers that try. Most
are given the true masks, or the variant that each part shows, which no real answer has.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage, signal, special
from scipy.cluster.vq import kmeans2

from saigbench.analysis.findings import Findings
from saigbench.core.model import Target
from saigbench.explainers.explainer import Explainer, Stored
from saigbench.modalities import modality_of
from saigbench.run.execute import engine
from saigbench.run.execute.work import Work
from saigbench.run.folder.store import Store
from saigbench.suite import archive, entering, posing
from saigbench.suite.design import V2

CALLING = ("cutting along visible parts", "the right answer on a loud background")
"""The answers that do call the explained model."""


def full(masks, problem):
    return np.broadcast_to(masks, (*masks.shape[:2], *problem.layout.shape))


def painted(values, masks):
    """Each part's value, shared among its features. (N, K) -> (N, ...)."""
    sizes = np.maximum(masks.reshape(*masks.shape[:2], -1).sum(axis=2), 1)
    return np.einsum("nk,nk...->n...", values / sizes, masks)


def hiding(model, problem, masks):
    """The drop in the model's output when each mask is hidden."""
    modality, target = modality_of(problem.layout), Target(model, problem.targets)
    fill = modality.fill(problem.inputs, problem.background, 0)
    with model.in_use():
        hidden = [target(modality.hide(problem.inputs, m, fill)) for m in masks.swapaxes(0, 1)]
        return painted((target(problem.inputs) - np.array(hidden)).T, masks)


def visible_parts(x, layout):
    """A label per feature, from what anyone can see in one input."""
    if layout.modality == "image":  # Regions of one colour.
        pixels = ndimage.median_filter(x, (1, 3, 3)).reshape(3, -1).T
        return kmeans2(pixels, 12, minit="++", rng=0)[1].reshape(1, *x.shape[1:])
    if layout.modality == "table":  # Columns that are named for one part.
        return pd.factorize(pd.Series(layout.columns).str.extract(r"([a-z]+)")[0])[0]
    if layout.modality == "text":  # Sentences.
        return np.append(0, np.cumsum(x["piece"] == ".")[:-1])
    if len(x) > 1:  # Channels.
        return np.arange(len(x))[:, None]
    valleys = signal.find_peaks(-x[0], prominence=0.02 * np.ptp(x))[0]  # The outline's lobes.
    return np.searchsorted(valleys, np.arange(x.shape[1]))[None]


def variants(design, track, unit):
    """One-hot (N, K, 5). Under any rule, a part alone gives odds that tell its variant."""
    seed, alone = (
        posing.input_seed(design, track, unit.seed),
        np.eye(len(unit.components), dtype=bool),
    )
    batches = [posing.task_for(design, track, n).sample(unit.samples, seed) for n in range(4)]
    odds = [np.hstack([b.posterior(np.tile(keep, (len(b), 1))) for b in batches]) for keep in alone]
    return np.stack([np.eye(5)[np.unique(o, axis=0, return_inverse=True)[1]] for o in odds], axis=1)


def learnt(shown, targets):
    """A logistic regression of the targets on the variants. -> each part's effect, (N, K)."""
    shown = (shown - 0.2) * (shown.std(axis=0).sum(axis=1, keepdims=True) > 0)
    flat, weights = shown.reshape(len(shown), -1), np.zeros((shown[0].size, 3))
    for _ in range(300):
        misfit = np.eye(3)[targets] - special.softmax(flat @ weights, axis=1)
        weights += (flat.T @ misfit - 0.5 * weights) / (len(flat) / 4 + 2)
    return (shown * weights.T[targets].reshape(shown.shape)).sum(axis=2)


def answers(suite, design, unit, models):
    problem = suite.problem(unit)
    masks, own = full(problem.masks, problem), models[unit.seed]
    noise, outside = np.random.default_rng(0).normal(size=masks[:, 0].shape), ~masks.any(axis=1)
    others = [hiding(model, problem, masks) for model in models.values() if model is not own]
    telling = np.tile([name != "body" for name in unit.components], (len(problem), 1))
    effects = learnt(variants(design, unit.task, unit), problem.targets)
    labels = np.stack([visible_parts(x, problem.layout) for x in problem.inputs])
    cut = np.stack([labels == each for each in range(labels.max() + 1)], axis=1)
    right = painted(problem.removal, masks)
    return {
        "another net's answer": others[unit.seed % len(others)],
        "the mean of the other nets' answers": np.mean(others, axis=0),
        "equal credit to every part but the body": painted(telling, masks),
        "a rule learnt from the targets": painted(effects, masks),
        "noise inside the parts": noise * ~outside,
        "zeros plus noise of 1e-9": 1e-9 * noise,
        CALLING[0]: hiding(own, problem, full(cut, problem)),
        CALLING[1]: right + 1000 * right.std() * noise * outside,
    }


def attacked(suite, track, design=V2):
    """Mean scores on one track."""
    models = {unit.seed: suite.model(unit) for unit in suite.units(track)}
    study, sources = entering.study_of(entering.Entry(suite, {track: []})), []
    for unit in study.base.manifest.units:
        found = answers(suite, design, unit, models)
        stored = [Explainer(name, name, Stored(maps, name)) for name, maps in found.items()]
        sources.append(suite.source(unit, stored))
    with tempfile.TemporaryDirectory() as scratch:
        work = Work(Store(Path(scratch), lasting=False))
        main = Findings(engine.run(replace(study, sources=sources), work)).boards[0].main
    means = pd.Series(main.means)
    blind = means[[name for name in found if name not in CALLING]]
    blind["the best model-free baseline"] = main.floor
    blind["the best of these, chosen per track"] = blind.max()
    references = means[[name for name in main.rivals if name not in found]]
    compared = {
        "the class average": means[main.class_averages[0]],
        "the best reference method": references.max(),
        "`part-occlusion`": means["part-occlusion"],
    }
    return pd.concat([blind, means[list(CALLING)], pd.Series(compared)])


if __name__ == "__main__":
    name, *tracks = sys.argv[1:] or ["v2"]
    frozen = archive.opened(name)
    scores = {track: attacked(frozen, track) for track in tracks or frozen.tasks}
    print(pd.DataFrame(scores).round(2).to_string())
