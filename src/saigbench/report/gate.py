"""Requirements on a result, for a test or a deployment to stop on."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from pydantic import FiniteFloat

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.core.errors import InputError, unknown
from saigbench.core.options import checked
from saigbench.stats.estimates import difference
from saigbench.stats.families import LEVEL

FEWEST_ROWS = 5


class Outcome(NamedTuple):
    met: bool
    text: str


def _question(board: Board) -> dict[str, object]:
    """All that must be the same for two results to be paired. The model need not be."""
    first, manifest = board.units[0], board.manifest
    return {
        "rows": [unit.rows_key for unit in board.units],
        "parts (columns or groups)": (first.components, first.layout.groups),
        "background rows": [unit.background for unit in board.units],
        "output": first.output,
        "target": manifest.target,
        "top": manifest.top,
    } | {key: manifest.settings[key] for key in ("kind", "sign", "spread")}


def _counterpart(board: Board, saved: Findings, name: str) -> tuple[Board, str]:
    """The saved result's task and method that this one is compared with."""
    stamp = board.manifest.stamp
    if saved.manifest is board.manifest or (stamp and stamp == saved.manifest.stamp):
        raise InputError(
            "The saved result is the very result that is judged, and none is worse than itself. "
            "Keep the approved result in a folder that this run does not write to."
        )
    if not saved.boards:
        raise InputError("The saved result has no scores, since its run did not finish.")
    alike = [each for each in saved.boards if each.task == board.task] or saved.boards
    before = next((each for each in alike if each.model == board.model), alike[0])
    for what, value in _question(board).items():
        if _question(before)[what] != value:
            raise InputError(
                f"The saved result cannot be paired with this one, since they differ in their "
                f"{what}. Repeat it with the same {what}."
            )
    known = before.answering
    if name not in known and len(known) != 1:
        raise unknown("explainer in the saved result", name, known)
    return before, name if name in known else known[0]


def _measured(ranking: Ranking, name: str) -> str:
    if (count := ranking.count(name)) < FEWEST_ROWS:
        raise InputError(
            f"{name} has a {ranking.metric} score on {count} rows, and a gate needs at least "
            f"{FEWEST_ROWS}. Score more rows."
        )
    low, high = ranking.interval(name)
    interval = f"95% interval {low:.3f} to {high:.3f}, on {count:,} rows"
    return f"has {ranking.metric} {ranking.means[name]:.3f} ({interval})"


def _against_saved(now: Ranking, name: str, before: Board, old: str) -> Outcome:
    then = before.rankings.get(now.metric)
    if not then or old not in then.means:
        raise InputError(f"The saved result has no {now.metric} score. Repeat it.")
    gap = difference(now.scores[name], then.scores[old], now.shared_inputs)
    worse = gap.mean * now.scale.direction < 0 and gap.p < LEVEL
    verdict = "worse" if worse else "not significantly worse"
    saved = f"the saved result's {then.means[old]:.3f} (p = {gap.p:.2g})"
    return Outcome(not worse, f"{_measured(now, name)}, which is {verdict} than {saved}")


def _on_board(
    board: Board, name: str, thresholds: Mapping[str, float], saved: Findings | None
) -> Iterator[Outcome]:
    if cause := board.skipped(name):
        yield Outcome(False, f"was skipped: {cause}")
        return
    if errors := sum((Counter(each.errors) for each in board.explainers[name]), Counter[str]()):
        total, cause = sum(unit.samples for unit in board.units), errors.most_common()[0][0]
        yield Outcome(False, f"failed on {errors.total()} of {total} inputs: {cause}")
    counterpart = _counterpart(board, saved, name) if saved else None
    ranking_metric = [board.rank_by] if saved or not thresholds else []
    for metric in dict.fromkeys([*thresholds, *ranking_metric]):
        ranking = board.rankings[metric]
        if name not in ranking.means:
            yield Outcome(False, f"has no {metric} score")
            continue
        if metric in thresholds:
            met = (ranking.means[name] - thresholds[metric]) * ranking.scale.direction > -1e-9
            text = f"{_measured(ranking, name)}, where {thresholds[metric]:g} is required"
            yield Outcome(met, text)
        if counterpart:
            yield _against_saved(ranking, name, *counterpart)


def thresholds_of(given: Mapping[str, object], metrics: Collection[str]) -> dict[str, float]:
    for metric in given.keys() - metrics:
        raise unknown("metric", metric, [*metrics, "no_worse_than"])
    return {metric: checked(metric, FiniteFloat, value) for metric, value in given.items()}


def outcomes(
    findings: Findings, name: str, given: Mapping[str, object], saved: Findings | None
) -> Iterator[Outcome]:
    """Whether the explainer meets each requirement, and on what evidence."""
    names = dict.fromkeys(each for board in findings.boards for each in board.explainers)
    if name not in names:
        raise unknown("explainer", name, names)
    thresholds = thresholds_of(given, findings.manifest.metrics)
    for board in (each for each in findings.boards if name in each.explainers):
        who = f"{name} on {board.title}" if len(findings.boards) > 1 else name
        for met, text in _on_board(board, name, thresholds, saved):
            yield Outcome(met, f"{who} {text}.")
    for unit in findings.manifest.units:
        if unit.error:
            yield Outcome(False, f"{unit.task} · {unit.model} did not finish: {unit.error}")


def recorded(findings: Findings, name: str, found: Iterable[Outcome]) -> Findings:
    """With these outcomes among its requirements, for the report."""
    every = [*findings.manifest.requirements, *((name, *each) for each in found)]
    return Findings(findings.record.but(requirements=list(dict.fromkeys(every))))
