"""From a model's name, or a user's untrained model, to a trained one."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from saigbench.core.catalogue import require
from saigbench.core.errors import InputError
from saigbench.core.options import Options, declared, resolve
from saigbench.core.task import Task
from saigbench.modalities import MODALITIES, modality_of
from saigbench.models import MODELS, tuning
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import users_net
from saigbench.models.small import default_recipe


def _train_own(model: object, job: Job, *, scenes: Scenes | None = None) -> object:
    if isinstance(model, nn.Module) and job.task.training.pretrained:
        return tuning.users_copy(model, job, scenes)
    if isinstance(model, nn.Module):
        return users_net(model, job, default_recipe(job, scenes))
    if hasattr(model, "fit") and hasattr(model, "get_params"):
        from saigbench.models.estimators import fit

        return fit(model, job, scenes)
    raise InputError(
        f"A {type(model).__name__} cannot be trained. Give a model's name, a torch module or a "
        "scikit-learn-style estimator."
    )


def reference(task: Task) -> str:
    """The model that a task gets unless the user names one."""
    return task.training.model or modality_of(task.layout).reference_model


def name_of(model: object, options: Options) -> str:
    """As results show it. "hub" alone would not say which model that was."""
    if not isinstance(model, str):
        return type(model).__name__
    return Path(options.get("id", "")).name or model


def check(model: object, task: Task, given: Options) -> Options:
    """Refuse what cannot be trained, before any long work. Returns the full options."""
    if not isinstance(model, str):
        return resolve("Training", _train_own, given)
    entry = MODELS.entry(model)
    if not task.layout.suits(entry.suits):
        suited = "; ".join(f"{each} tasks ({MODALITIES[each].tasks})" for each in entry.suits or ())
        raise InputError(f"The model '{model}' does not suit '{task.name}'. It suits {suited}.")
    trainer = _train_own if entry.package else MODELS.load(model)
    if task.training.pretrained and "pretrained" in declared(trainer):
        given = {"pretrained": True, **given}
    options = resolve(f"Model '{model}'", trainer, given)
    if options.get("pretrained"):
        require("pretrained", f"A pretrained {model}")
    return options


def train(model: object, job: Job, given: Options) -> object:
    options = check(model, job.task, given)
    if not isinstance(model, str):
        return _train_own(model, job, **options)
    if MODELS.entry(model).package:
        return _train_own(built(MODELS.load(model), job.task, job.seed), job, **options)
    return MODELS.load(model)(job, **options)


def before_tuning(model: object, job: Job, given: Options) -> object:
    """What a net for photographs was before it met a removal. None if it started from nothing."""
    if not isinstance(model, str):
        return model if isinstance(model, nn.Module) else None
    published = model == "hub" or check(model, job.task, given).get("pretrained")
    return train(model, replace(job, head_only=True), given) if published else None


def built(factory: Callable[..., object], task: Task | None, seed: int) -> object:
    """Call a user's factory, with the task if it asks for one. Its first weights are seeded."""
    wants_task = "task" in inspect.signature(factory).parameters
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return factory(task=task) if wants_task else factory()
