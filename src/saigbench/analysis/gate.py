"""Requirements on a result, for a test or a deployment to stop on."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from pydantic import FiniteFloat

from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.analysis.findings import Findings
from saigbench.core.errors import InputError, unknown
from saigbench.core.options import checked
from saigbench.stats.estimates import difference
from saigbench.stats.families import LEVEL


def _question(board: Board) -> dict[str, object]:
    """All that must be the same for two results to be paired. The model need not be."""
    first = board.units[0]
    found: dict[str, object] = {
        key: board.manifest.settings[key] for key in ("kind", "sign", "spread")
    }
    found |= {"components": first.components, "output": first.output}
    if review := first.review:
        return found | {"rows": review.rows_key, "target": review.target, "top": review.top}
    return found | {"rows": [(unit.seed, unit.inputs_key) for unit in board.units]}


def _saved_twin(board: Board, saved: Findings, name: str) -> tuple[Board, str]:
    alike = [each for each in saved.boards if each.task == board.task] or saved.boards
    before = next((each for each in alike if each.model == board.model), alike[0])
    for what, value in _question(board).items():
        if _question(before).get(what) != value:
            raise InputError(
                f"The saved result has other {what} than this one, so they cannot be paired. "
                f"Repeat it with the same {what}."
            )
    known = before.main.ranked
    if name not in known and len(known) != 1:
        raise unknown("explainer in the saved result", name, known)
    return before, name if name in known else known[0]


def _drop(now: Contest, before: Contest, name: str, old: str) -> str:
    gap = difference(now.scores[name], before.scores[old], now.shared_inputs)
    worse = gap.mean * now.metric.direction < 0 and gap.p < LEVEL
    return f"fell from {before.means[old]:.3f} to {now.means[name]:.3f} (p = {gap.p:.2g})" * worse


def _missed(
    board: Board, name: str, thresholds: Mapping[str, float], saved: Findings | None
) -> Iterator[str]:
    if reason := board.skipped(name):
        yield f"was skipped: {reason}"
        return
    errors = {why: n for each in board.explainers[name] for why, n in each.errors.items()}
    if errors:
        failed = sum(sum(each.errors.values()) for each in board.explainers[name])
        total = sum(unit.samples for unit in board.units)
        yield f"failed on {failed} of {total} inputs: {max(errors, key=errors.__getitem__)}"
    for metric in thresholds or [board.rank_by]:
        if np.isnan(mean := board.contests[metric].means.get(name, np.nan)):
            yield f"has no {metric} score"
        elif (mean - thresholds.get(metric, mean)) * board.contests[
            metric
        ].metric.direction < -1e-9:
            yield f"has {metric} {mean:.3f}, where {thresholds[metric]:g} is required"
    if saved:
        before, old = _saved_twin(board, saved, name)
        for metric in dict.fromkeys([board.rank_by, *thresholds]):
            pair = board.contests[metric], before.contests.get(metric)
            if pair[1] and name in pair[0].means and (drop := _drop(pair[0], pair[1], name, old)):
                yield f"is worse than the saved result: {metric} {drop}"


def thresholds_of(given: Mapping[str, object], metrics: Collection[str]) -> dict[str, float]:
    for metric in given.keys() - metrics:
        raise unknown("metric", metric, [*metrics, "no_worse_than"])
    return {metric: checked(metric, FiniteFloat, value) for metric, value in given.items()}


def misses(
    findings: Findings, name: str, given: Mapping[str, object], saved: Findings | None
) -> list[str]:
    """Each requirement that the explainer misses, as a sentence."""
    boards = [board for board in findings.boards if name in board.explainers]
    if not boards:
        raise unknown(
            "explainer", name, dict.fromkeys(n for b in findings.boards for n in b.explainers)
        )
    thresholds = thresholds_of(given, findings.record.manifest.metrics)
    where = {b: f" on {b.task} · {b.model}" * (len(findings.boards) > 1) for b in boards}
    found = [
        f"{name}{where[b]} {text}." for b in boards for text in _missed(b, name, thresholds, saved)
    ]
    units = findings.record.manifest.units
    return found + [f"{u.task} · {u.model} did not finish: {u.error}" for u in units if u.error]
