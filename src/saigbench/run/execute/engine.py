"""The engine: for each source, prepare, explain and score. Then merge what was found."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, product
from typing import Any, TypeVar

import numpy as np

from saigbench.core.arrays import Arrays, Floats
from saigbench.core.attributions import Explained
from saigbench.core.errors import InputError, describe
from saigbench.core.privacy import secrets
from saigbench.core.seeds import digest
from saigbench.explainers.explainer import Explainer
from saigbench.metrics.metric import Metric
from saigbench.metrics.reasons import BY_ORDER
from saigbench.modalities import modality_of
from saigbench.models.randomised import has_weights
from saigbench.record import REASON_CODES, ExplainerRecord, Record
from saigbench.run.execute import ahead, collect, steps
from saigbench.run.execute.sources import Prepared, Source, Tell
from saigbench.run.execute.study import Study
from saigbench.run.execute.work import Keyed, Step, Work, key_of
from saigbench.run.execute.workers import WorkerLost
from saigbench.run.folder import imported
from saigbench.scoring import sanity
from saigbench.scoring.controls import CONTROLS, MODEL_FREE, RunTruth
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.protocols.responses import Responses

Found = TypeVar("Found")


@dataclass(frozen=True)
class _Context:
    """What the steps of one unit share."""

    study: Study
    work: Work
    metrics: Keyed[dict[str, Metric]]
    explainers: Mapping[str, Keyed[Explainer]]
    unit: Prepared
    tell: Tell

    @property
    def budget(self) -> int | None:
        return self.unit.record.budget or self.study.settings.budget

    def each(
        self, function: Callable[[str, int], Found], names: Iterable[str]
    ) -> dict[str, list[Found]]:
        """`function(name, problem)`, for every name and every Problem."""
        pairs = list(product(names, self.unit.problems))
        found: dict[str, list[Found]] = {}
        for (name, _), result in zip(
            pairs, self.work.workers.each(lambda pair: function(*pair), pairs), strict=True
        ):
            found.setdefault(name, []).append(result)
        return found


def _asked(at: _Context, name: str, check: str, index: int) -> dict[str, Any]:
    assert at.unit.model is not None
    return {
        "explainer": at.explainers[name],
        "model": at.unit.model(),
        "question": at.unit.problem(index).question,
        "seed": at.unit.record.seed,
        "budget": at.budget,
        "check": check,
    }


def _discard_stale(at: _Context, names: Iterable[str], check: str = "") -> None:
    for name in (name for name in names if not at.explainers[name].value.built_in):
        asked, count = partial(_asked, at, name, check), len(at.unit.problems)
        # An answer that cannot be checked fails again below, where that is dealt with.
        with suppress(WorkerLost):
            at.work.discard_stale(steps.attributions, steps.attributions_hold, count, asked)


def _explain(at: _Context, name: str, index: int, check: str = "") -> Step:
    names, chunks = list(at.explainers), len(at.unit.problems)
    at.tell(
        f"{name}, {check}" if check else name, (names.index(name) + index / chunks) / len(names)
    )
    asked = _asked(at, name, check, index)
    try:
        return at.work.step(steps.attributions, **asked)
    except WorkerLost as error:
        found = vars(Explained.given(np.zeros(asked["question"].inputs.shape), str(error)))
        at.work.store.put(key := f"attributions-{digest(*found.values())}", found)
        return Step(key, found)
    except InputError as error:
        if not at.study.whole_tasks:
            raise
        return Step("", {"skipped": np.array(str(error).rstrip("."))})


def _explained(at: _Context) -> list[ExplainerRecord]:
    """A method that fails its own check on any input is skipped on all of them."""

    def outcome(name: str, index: int) -> tuple[str, str]:
        step = _explain(at, name, index)
        return step.key, str(step.arrays.get("skipped", ""))

    _discard_stale(at, at.explainers)
    # Users' explainers go first: they are the ones that can still turn out to be bad input.
    found = at.each(outcome, sorted(at.explainers, key=lambda n: at.explainers[n].value.built_in))
    first = at.unit.problem(0)
    return [
        ExplainerRecord(
            name=each.name,
            method=each.method,
            options=dict(each.settings(first.layout, at.budget, len(first.background.rows))),
            built_in=each.built_in,
            sweep=each.sweep,
            swept=dict(each.swept),
            skipped=next((reason for _, reason in found[each.name] if reason), ""),
            steps=[key for key, _ in found[each.name] if key],
        )
        for each in (keyed.value for keyed in at.explainers.values())
    ]


def _score(
    at: _Context,
    offered: Floats | str | None,
    index: int,
    run: RunTruth | None = None,
    only: Sequence[str] | None = None,
) -> str:
    settings = at.study.settings
    return at.work.step(
        steps.scores,
        offered=offered,
        problem=at.unit.problem(index),
        metrics=at.metrics,
        conventions=Conventions(settings.kind, settings.sign, settings.spread),
        seed=at.unit.record.seed,
        run=run,
        only=only,
    ).key


def _stored(at: _Context, keys: Mapping[str, list[str]]) -> collect.Results:
    """Read when they are needed, since all scores of a long run would take much memory."""
    return {name: map(at.work.store.get, own) for name, own in keys.items()}


def _controls(at: _Context, names: Sequence[str]) -> dict[str, list[str]]:
    truth = RunTruth.of(map(at.unit.problem, at.unit.problems)) if names else None
    return at.each(
        lambda name, i: _score(at, name, i, None if name in MODEL_FREE else truth), names
    )


def _sanity(at: _Context, names: Sequence[str]) -> tuple[dict[str, collect.Results], list[str]]:
    """The scores under each check that can be made, and a note on each of the others."""
    if not (at.study.settings.sanity and at.unit.model):
        return {}, []
    model = at.unit.model().value
    obstacles = {
        sanity.WEIGHTS: "" if has_weights(model) else "it needs a torch module",
        sanity.CLASS: "" if model.columns > 1 else "a regressor has no classes",
    }

    def again(check: str, name: str, index: int) -> str:
        return _score(at, _explain(at, name, index, check).arrays.get("attributions"), index)

    for check in (check for check, why in obstacles.items() if not why):
        _discard_stale(at, names, check)
    reruns = {
        c: _stored(at, at.each(partial(again, c), names)) for c, why in obstacles.items() if not why
    }
    return reruns, [
        f"The sanity check '{c}' was left out: {why}." for c, why in obstacles.items() if why
    ]


def _faithfulness(
    at: _Context, maps: Callable[[str, int], Floats | None], names: Sequence[str]
) -> collect.Results:
    if not (at.study.settings.faithfulness and (model := at.unit.model)):
        return {}

    def measured(name: str, index: int) -> Arrays:
        given = {"problem": at.unit.problem(index), "attributions": maps(name, index)}
        return at.work.step(
            steps.faithfulness, model=model(), seed=at.unit.record.seed, **given
        ).arrays

    return at.each(measured, names)


def _protocols(
    at: _Context, maps: Callable[[str, int], Floats | None], names: Sequence[str]
) -> tuple[list[Responses], collect.Results]:
    task, model, problem = at.unit.task, at.unit.model, at.unit.problem
    if not (at.study.settings.protocols and model and task and task.value.class_parts is not None):
        return [], {}
    shared = {"model": model(), "task": task, "seed": at.unit.record.seed}

    def respond(index: int) -> Responses:
        step = at.work.step(steps.protocol_responses, problem=problem(index), **shared)
        return Responses(**step.arrays)

    answered = at.work.workers.each(respond, at.unit.problems)

    def measured(name: str, index: int) -> Arrays:
        return at.work.step(
            steps.protocols,
            None if at.explainers[name].value.built_in else steps.never_holds,
            explainer=at.explainers[name],
            question=problem(index).question,
            answered=answered[index],
            explained=maps(name, index),
            budget=at.budget,
            **shared,
        ).arrays

    return answered, at.each(measured, names)


def _scored(at: _Context, known: set[str]) -> Record:
    """One unit's record. `known` names what the study's base has scores for in this unit."""
    unit, store = at.unit.record, at.work.store
    imports, notes = imported.fitting(store, unit, at.unit.problem, known)
    records = {each.name: each for each in [*_explained(at), *imports]}
    answered = [name for name, each in records.items() if not each.skipped]
    computed = [name for name in answered if name in at.explainers]

    def maps(name: str, index: int) -> Floats | None:
        return store.get(records[name].steps[index])["attributions"] if name in answered else None

    reruns, left_out = _sanity(at, computed)
    at.tell("scoring", 1)
    controls = [] if known else [name for name in CONTROLS if name not in records]
    only = {name: BY_ORDER for name, each in records.items() if each.method == REASON_CODES}
    scores = at.each(lambda name, i: _score(at, maps(name, i), i, only=only.get(name)), records)
    responses, protocols = _protocols(at, maps, computed)
    notes += [
        f"Your '{n}' stands in place of the control of that name." for n in records if n in CONTROLS
    ]
    unit = unit.but(
        explainers=list(records.values()), notes=list(dict.fromkeys(unit.notes + notes + left_out))
    )
    if unit.evaluations is not None and at.unit.model:
        spent = unit.evaluations + at.unit.model().value.meter.spent
        unit = unit.but(evaluations=None if np.isnan(spent) else int(spent))
    found = collect.Found(
        _stored(at, scores | _controls(at, controls)),
        reruns,
        _faithfulness(at, maps, answered),
        protocols,
        [] if known else responses,
    )
    return collect.record(at.study.base, replace(at.unit, record=unit), found, store)


def _unfit(record: Record, seeds: Sequence[int]) -> dict[str, str]:
    """Why each method that does not cover a task's models is skipped there."""
    reasons = {}
    for name in record.manifest.explainers:
        own = {
            u.seed: (u, e) for u in record.manifest.units for e in u.explainers if e.name == name
        }
        if lacking := ", ".join(str(seed) for seed in seeds if seed not in own):
            reasons[name] = f"it has no attributions yet for the seeds {lacking}"
        elif skipped := [each.skipped for _, each in own.values() if each.skipped]:
            reasons[name] = skipped[0]
        elif all(collect.raised(each) == unit.samples for unit, each in own.values()):
            unit, first = own[seeds[0]]
            reasons[name] = f"it raised on every input ({next(iter(first.errors))})"
            if not modality_of(unit.layout).numeric:
                reasons[name] += "; a function gets strings unless it has a parameter `embeddings`"
    return reasons


def run(study: Study, work: Work) -> Record:
    metrics, known = Keyed(study.metrics, key_of(study.metrics)), study.base.scored()
    # Taken now: an explainer that counts its own calls must not change its key by running.
    keyed = {id(e): Keyed(e, key_of(e)) for source in study.sources for e in source.explainers}
    empty = Record(study.base.manifest.but(units=[]))

    def of_unit(title: str, count: int, numbered: tuple[int, Source]) -> Record:
        number, source = numbered

        def tell(doing: str, done: float) -> None:
            seed = f"seed {source.record.seed}, " if count > 1 else ""
            work.progress(title, seed + doing, (number + done) / count)

        explainers = {each.name: keyed[id(each)] for each in source.explainers}
        try:
            at = _Context(study, work, metrics, explainers, source.prepare(work, tell), tell)
            return _scored(at, known.get(source.record.id, set()))
        except Exception as error:
            # A unit that has scores already must not lose them to an error.
            if isinstance(error, InputError) or not work.keep_going or source.record.id in known:
                raise
            return empty.but(units=[source.record.but(error=describe(error))])

    def of_task(sources: Sequence[Source]) -> Record:
        title = " · ".join(sources[0].record.id[:2])
        units = work.workers.each(partial(of_unit, title, len(sources)), enumerate(sources))
        record = collect.one_gallery(empty.merge(*units))
        if study.whole_tasks:
            record = collect.skipping(record, _unfit(record, [s.record.seed for s in sources]))
        work.progress(title, "done", 1)
        return record

    if work.workers.local and study.settings.device == "cpu":
        ahead.fill_cache([each.unit for each in study.sources if each.unit], work.progress)
    tasks = [list(own) for _, own in groupby(study.sources, lambda each: each.record.id[:2])]
    record = study.base.merge(*work.workers.each(of_task, tasks))
    tried = [e for u in record.manifest.units for e in u.explainers if e.name in study.explainers]
    if study.whole_tasks and tried and all(each.skipped for each in tried):
        raise InputError(f"'{tried[0].name}' fits none of the tasks: {tried[0].skipped}.")
    given = [record.manifest.settings, [each.value.options for each in keyed.values()]]
    return collect.for_sharing(record, tuple(secrets(given))).but(stamp=uuid.uuid4().hex)
