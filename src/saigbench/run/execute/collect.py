"""From one unit's scores and attributions to its record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from saigbench.core.arrays import Array, Arrays, Bools, Floats
from saigbench.core.privacy import shareable, shareable_command
from saigbench.core.problem import Problem
from saigbench.core.seeds import digest
from saigbench.core.truth import Kind
from saigbench.metrics.metric import unit_peak
from saigbench.record import (
    COLUMNS,
    REASON_CODES,
    UNIT,
    ExplainerRecord,
    Manifest,
    Record,
    Row,
    UnitRecord,
    joined,
)
from saigbench.run.execute import gallery
from saigbench.run.execute.sources import Prepared
from saigbench.run.folder.store import Store
from saigbench.scoring import pooling, sanity
from saigbench.scoring.agreement import pair_totals
from saigbench.scoring.controls import OCCASIONAL
from saigbench.scoring.conventions import Conventions
from saigbench.scoring.protocols import checks
from saigbench.scoring.protocols.responses import Responses
from saigbench.scoring.score import OK, STATUSES, Answer
from saigbench.stats.choice import HALVES

_ALL_ZERO, _NOT_FINITE = "the attribution is all zero", "the attribution is not finite"
Results = Mapping[str, Iterable[Arrays]]
"""By explainer or control, a step's result for each Problem."""


@dataclass(frozen=True)
class Found:
    scores: Results
    reruns: Mapping[str, Results]
    """The scores under each sanity check."""
    faithfulness: Results
    protocols: Results
    responses: Sequence[Responses]


def _whole(results: Results, axis: int) -> Iterator[tuple[str, Arrays]]:
    """Each explainer's steps, joined along their axis of inputs."""
    for name, steps in results.items():
        found = list(steps)
        yield name, {key: np.concatenate([each[key] for each in found], axis) for key in found[0]}


def _cells(grid: Floats, gaps: bool = True) -> Arrays:
    """The sample, metric and value of each entry of (metrics, N). `gaps` keeps the NaN."""
    sample, metric = np.nonzero(gaps | ~np.isnan(grid.T))
    small = np.min_scalar_type(-max(grid.shape))
    return {
        "sample": sample.astype(small),
        "metric": metric.astype(np.int16),
        "value": grid[metric, sample],
    }


def _long(cells: list[Arrays], metrics: list[str], **labels: Sequence[str]) -> pd.DataFrame:
    """One table of several grids' cells. Each grid has one of each label."""
    found = {key: np.concatenate([each[key] for each in cells]) for key in cells[0]}
    counts = [len(each["value"]) for each in cells]
    named = {column: pd.Categorical(each).repeat(counts) for column, each in labels.items()}
    named["metric"] = pd.Categorical.from_codes(found["metric"], metrics)
    return pd.DataFrame(found | named, copy=False)


def _score_tables(manifest: Manifest, results: Found) -> dict[str, pd.DataFrame]:
    """All of a unit's explainers go into one frame, since a frame each would be slow."""
    directions = np.array([each.direction for each in manifest.metrics.values()])
    names = [*Conventions.of(manifest.settings).variants(), *pooling.VARIANTS]
    scores, statuses, metrics = {}, [], list(manifest.metrics)
    variants: dict[tuple[str, str], Arrays] = {}
    for name, found in _whole(results.scores, 2):
        summed, averaged = found["values"], found["averaged"]
        if name in OCCASIONAL and np.isnan(summed[0]).all():
            continue
        pairs = zip(summed, averaged, strict=True)
        own, *others = (pooling.chosen(*both, directions) for both in pairs)
        others += [np.where(np.isnan(averaged[0]), np.nan, summed[0]), averaged[0]]
        scores[name] = _cells(own)
        for variant, each in zip(names, others, strict=True):
            variants[name, variant] = _cells(each, gaps=False)
        statuses.append(found["statuses"][0].T)
    for check, reruns in results.reruns.items():
        for name, found in _whole(reruns, 2):
            own = pooling.chosen(found["values"][0], found["averaged"][0], directions)
            # A rerun that fails shows nothing, and must not pass for a score that is gone.
            answered = np.where(found["statuses"][0] == OK, own, np.nan)
            variants[name, sanity.PREFIX + check] = _cells(answered, gaps=False)
    if not scores:
        return {}
    main = _long(list(scores.values()), metrics, explainer=list(scores))
    who, how = zip(*variants, strict=True)
    other = _long(list(variants.values()), metrics, explainer=who, variant=how)
    status = pd.Categorical.from_codes(np.ravel(statuses), STATUSES)
    return {"scores": main.assign(status=status), "variants": other}


def _other_tables(results: Found) -> dict[str, pd.DataFrame]:
    rows = (
        [row | {"explainer": ""} for row in checks.of_model(results.responses)]
        if results.responses
        else []
    )
    for name, found in _whole(results.protocols, 1):
        rows += [row | {"explainer": name} for row in checks.of_explainer(found["values"])]
    tables = {"protocols": pd.DataFrame(rows)}
    if grids := {name: _cells(found["values"]) for name, found in _whole(results.faithfulness, 1)}:
        from saigbench.scoring.faithfulness import NAMES

        tables["faithfulness"] = _long(list(grids.values()), list(NAMES), explainer=list(grids))
    return tables


def _in_unit(frame: pd.DataFrame | None, where: Row) -> pd.DataFrame:
    if frame is None:
        return pd.DataFrame()
    texts = {key: pd.Categorical([where[key]]).repeat(len(frame)) for key in ("task", "model")}
    return frame.assign(**texts, seed=where["seed"])


def _per_input(found: Arrays, answer: Answer, problem: Problem, kind: Kind) -> Arrays:
    finite = np.isfinite(found["attributions"].reshape(len(problem), -1)).all(axis=1)
    unusable = np.where(finite, _ALL_ZERO, _NOT_FINITE)
    errors = np.where(answer.usable, "", np.where(found["errors"] != "", found["errors"], unusable))
    # Where nothing moves the output, zeros are the right answer, and no score is given anyway.
    errors[(errors == _ALL_ZERO) & ~problem.defined(kind)] = ""
    gaps = np.abs(unit_peak(answer.sums) - unit_peak(problem.removal)).max(axis=1)
    costs = {name: found[name] for name in ("rows", "evaluations", "seconds") if name in found}
    return costs | {
        "errors": errors,
        "exact": np.where(problem.defined("removal"), gaps < 1e-4, np.nan),
    }


def _described(explainer: ExplainerRecord, inputs: Arrays) -> ExplainerRecord:
    """With its faults, and its mean costs."""
    errors: Array = inputs.pop("errors")
    known = {name: values[np.isfinite(values)] for name, values in inputs.items()}
    means = {name: float(values.mean()) for name, values in known.items() if len(values)}
    return explainer.but(errors=dict(Counter(filter(None, errors.tolist()))), **means)


def raised(explainer: ExplainerRecord) -> int:
    """On how many inputs it gave no attribution at all."""
    return sum(n for why, n in explainer.errors.items() if why not in (_ALL_ZERO, _NOT_FINITE))


def _averaged(base: Record, unit: UnitRecord, variants: pd.DataFrame) -> dict[str, Bools]:
    """Whether effect_rank averages each explainer's even and odd inputs, or sums them."""
    earlier = base.tables["variants"]
    earlier = earlier[(earlier["task"] == unit.task) & (earlier["seed"] == unit.seed)]
    both = joined("variants", [earlier[earlier["model"] == unit.model], variants])
    ways = pooling.choices(both, "effect_rank", 1)
    return dict(zip(ways["explainer"], (ways[list(HALVES)] == "mean").to_numpy(), strict=True))


def record(base: Record, prepared: Prepared, results: Found, store: Store) -> Record:
    """Its explainers are also compared with those that `base` has stored attributions of."""
    unit, conventions = prepared.record, Conventions.of(base.manifest.settings)
    where = dict(zip(UNIT, unit.id, strict=True))
    frames = _score_tables(base.manifest, results) | _other_tables(results)
    tables = {name: joined(name, [_in_unit(frames.pop(name, None), where)]) for name in COLUMNS}
    new = {each.name: each for each in unit.explainers if not each.skipped}
    earlier = (e for u in base.manifest.units if u.id == unit.id for e in u.explainers)
    stored = {
        e.name: e for e in earlier if not e.skipped and e.steps and all(map(store.has, e.steps))
    }
    averaged = _averaged(base, unit, tables["variants"]) if len(stored | new) > 1 else {}
    shown = gallery.Gallery(base, unit, tables["scores"])
    seen: dict[str, list[Arrays]] = {name: [] for name in new}
    pairs: list[Row] = []
    inputs = []
    for index in prepared.problems:
        problem = prepared.problem(index)
        found = {name: store.get(each.steps[index]) for name, each in (stored | new).items()}
        answers = {name: Answer(each["attributions"], problem) for name, each in found.items()}
        for name in new:
            seen[name].append(_per_input(found[name], answers[name], problem, conventions.kind))
        valued = {
            n: each for n, each in answers.items() if (stored | new)[n].method != REASON_CODES
        }
        totals = pair_totals(valued, problem, conventions.sign, averaged)
        pairs += [row | where for row in totals if row["explainer"] in new or row["other"] in new]
        shown.add(problem, {name: found[name]["attributions"] for name in new})
        inputs.append(digest(problem.inputs))
    described = {name: _described(new[name], each) for name, each in _whole(seen, 0)}
    unit = unit.but(
        rows_key=unit.rows_key or digest(inputs),
        explainers=[described.get(each.name, each) for each in unit.explainers],
    )
    tables["agreement"] = joined("agreement", [pd.DataFrame(pairs)])
    return Record(base.manifest.but(units=[unit]), tables, {unit.id: shown.arrays()})


def one_gallery(record: Record) -> Record:
    """Of a task's seeds, the first one's examples are shown."""
    first = next((unit for unit in record.manifest.units if not unit.error), None)
    return replace(record, gallery={first.id: record.arrays(first)} if first else {})


def skipping(record: Record, reasons: Mapping[str, str]) -> Record:
    """With these explainers skipped in every unit, each for its reason."""
    scores, units = record.tables["scores"], record.manifest.units
    blank = scores[scores["explainer"].isin(list(reasons))].assign(value=np.nan, status="skipped")
    skipped = [
        unit.but(
            explainers=[
                e.but(skipped=reasons[e.name], errors={})
                for e in unit.explainers
                if e.name in reasons
            ]
        )
        for unit in units
    ]
    empty = Record(record.manifest.but(units=skipped))
    return (
        record.merge(replace(empty, tables=empty.tables | {"scores": blank})) if reasons else record
    )


def for_sharing(record: Record, hidden: tuple[str, ...]) -> Record:
    """With no full path, and none of the `hidden` secrets, in what the user or their code wrote."""

    def cleaned(part: Manifest | UnitRecord | ExplainerRecord, *names: str) -> Row:
        return {name: shareable(getattr(part, name), hidden) for name in names}

    def errors(explainer: ExplainerRecord) -> dict[str, int]:
        """Two errors may differ only in what is taken out."""
        counts = Counter[str]()
        for text, count in explainer.errors.items():
            counts[shareable(text, hidden)] += count
        return dict(counts)

    units = [
        unit.but(
            **cleaned(unit, "task_options", "model_options", "notes", "warnings", "error"),
            explainers=[
                each.but(**cleaned(each, "options", "swept", "skipped"), errors=errors(each))
                for each in unit.explainers
            ],
        )
        for unit in record.manifest.units
    ]
    command = shareable_command(record.manifest.command, hidden)
    return record.but(**cleaned(record.manifest, "settings"), command=command, units=units)
