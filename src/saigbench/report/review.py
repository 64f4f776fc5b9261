"""A review's tables."""

import math

import numpy as np
from scipy.stats import binomtest

from saigbench.analysis.reasons import QUESTIONS, Reasons
from saigbench.core.truth import Kind
from saigbench.report.tables import Cell, Table, number

MOST_PICTURES = 30
HEADINGS: dict[Kind, str] = {
    "removal": "if this one value changes",
    "shapley": "its share of the score",
}


def heading(reasons: Reasons) -> str:
    unit, review = reasons.board.units[0], reasons.review
    target = "its predicted class" if review.target is None else f"'{review.target}'"
    target = "a high value" if unit.output == "value" else target
    return f"{unit.model}: the top {review.top} reasons for {target}, on {unit.samples:,} rows"


def rate(reasons: Reasons, kind: Kind, name: str) -> tuple[float, float, float]:
    """How often the top reasons are right, with Wilson's 95% interval."""
    contest = reasons.contests(kind).get("top_set")
    if not contest or name not in contest.means:
        return math.nan, math.nan, math.nan
    scores = contest.scores[name][np.isfinite(contest.scores[name])]
    low, high = binomtest(int(scores.sum()), len(scores)).proportion_ci(method="wilson")
    return float(scores.mean()), low, high


def _rate_cell(reasons: Reasons, kind: Kind, name: str) -> Cell:
    mean, low, high = rate(reasons, kind, name)
    twin = name in reasons.explainers and reasons.is_twin(name, kind)
    return number(mean, ".0%", "reference" if twin else f"[{100 * low:.0f}, {100 * high:.0f}]")


def answer(reasons: Reasons) -> Table:
    board, rows = reasons.board, []
    for name in reasons.explainers:
        shares = reasons.disagreements(name).mean(axis=0)
        wrong = [place for place in np.argsort(-shares, kind="stable")[:2] if shares[place]]
        rows.append(
            [
                Cell(name),
                *(_rate_cell(reasons, kind, name) for kind in QUESTIONS),
                number(1000 * board.cost(name, "seconds"), ",.1f"),
                Cell(", ".join(f"{reasons.components[each]} {shares[each]:.0%}" for each in wrong)),
                Cell(
                    ", ".join(
                        str(reasons.review.index[row]) for row in reasons.worst_rows(name)[:3]
                    )
                ),
            ]
        )
    contests = [(kind, reasons.contests(kind).get("top_set")) for kind in QUESTIONS]
    floors = [_rate_cell(reasons, k, c.floors[0] if c and c.floors else "") for k, c in contests]
    return Table(
        "leaderboard",
        ["explainer", *HEADINGS.values(), "ms a row", "most often wrong", "worst rows"],
        rows,
        f"How often the top {reasons.review.top} reasons are exactly right, with a 95% "
        "interval, under each of two questions about a column. "
        f"Wrong columns and worst rows go by {QUESTIONS[reasons.kind]}.",
        [[Cell("without the model"), *floors, Cell(""), Cell(""), Cell("")]],
    )


def worst_rows(reasons: Reasons, name: str) -> Table:
    sources = [(reasons.sums(name), reasons.kind), *((reasons.arrays[k], k) for k in QUESTIONS)]

    def told(row: int, values: np.ndarray, kind: Kind) -> Cell:
        chosen = reasons.chosen(values, kind)[row] if np.isfinite(values[row]).all() else ()
        return Cell("; ".join(reasons.described(row, each) for each in chosen))

    rows = [
        [Cell(str(reasons.review.index[row])), *(told(row, *source) for source in sources)]
        for row in reasons.worst_rows(name)
    ]
    header = ["row", f"{name} says", *(f"truth: {each}" for each in HEADINGS.values())]
    return Table("reasons", header, rows, "")


def by_importance(reasons: Reasons) -> list[int]:
    sizes = np.abs(reasons.arrays[reasons.kind]).mean(axis=0)
    return list(np.argsort(-sizes, kind="stable")[:MOST_PICTURES])


def features(reasons: Reasons) -> Table:
    truth = np.abs(reasons.arrays[reasons.kind]).mean(axis=0)
    wrong = [reasons.disagreements(name).mean(axis=0) for name in reasons.explainers]
    rows = [
        [Cell(reasons.components[at]), number(truth[at], ".3g")]
        + [number(shares[at], ".0%") for shares in wrong]
        for at in by_importance(reasons)
    ]
    caption = (
        f"The {len(rows)} most important columns: the mean size of their truth, and how often each "
        f"is a top reason for only one of explainer and truth, which is {QUESTIONS[reasons.kind]}."
    )
    return Table("features", ["column", "truth", *reasons.explainers], rows, caption)
