"""The contests that a result is about: one per task, per question of a review, or per track."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.analysis.findings import Findings
from saigbench.analysis.reasons import Reasons
from saigbench.analysis.review_text import twins
from saigbench.analysis.tracks import FLOOR, Track
from saigbench.report import review, tables
from saigbench.scoring.controls import FLOORS


@dataclass(frozen=True)
class Ranking:
    title: str
    metric: str
    contest: Contest
    references: list[str] = field(default_factory=list)
    """Methods that restate the truth. They are shown, and do not compete."""
    rates: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Where a score is a share of rows, each one's interval."""

    @property
    def place(self) -> str:
        """As it follows "on" in a sentence."""
        return f"the {self.title}" if self.title.endswith(" track") else self.title

    @property
    def shown(self) -> list[str]:
        return [*self.contest.ranked, *(n for n in self.references if n in self.contest.means)]

    def interval(self, name: str) -> tuple[float, float]:
        return self.rates.get(name) or self.contest.interval(name)

    def score(self, value: float) -> tables.Cell:
        return tables.number(value, ".0%" if self.rates else ".2f")

    @cached_property
    def best(self) -> list[str]:
        """The best of the methods that beat the floor, and whoever ties with it."""
        means, above = self.contest.means, self.contest.above_floor
        return [name for name in above if abs(means[name] - means[above[0]]) < 1e-6]

    @property
    def _all_pairs(self) -> Contest:
        return replace(self.contest, focus=None) if self.contest.focused else self.contest

    @cached_property
    def close(self) -> list[str]:
        """Those that the best does not beat. Unless it is the focus, all pairs are tested."""
        if not self.best:
            return []
        wins = (self.contest if self.contest.focus == self.best[0] else self._all_pairs).wins
        return [
            n for n in self.contest.ranked if n not in self.best and (self.best[0], n) not in wins
        ]


def order(rankings: list[Ranking]) -> list[str]:
    """All methods, by the mean share of the others that each is behind where it has a score."""
    behind: dict[str, list[float]] = {}
    for ranking in rankings:
        for place, name in enumerate(ranking.shown):
            behind.setdefault(name, []).append(place / max(len(ranking.shown) - 1, 1))
    return sorted(behind, key=lambda name: sum(behind[name]) / len(behind[name]))


def of_boards(boards: list[Board], metric: str) -> list[Ranking]:
    scored = (board for board in boards if metric in board.contests)
    return [Ranking(tables.title(board), metric, board.contests[metric]) for board in scored]


def of_review(reasons: Reasons, metric: str) -> list[Ranking]:
    found = []
    for kind, title in review.HEADINGS.items():
        if contest := reasons.contests(kind).get(metric):
            references = twins(reasons, kind)
            rivals = tuple(name for name in contest.methods if name not in references)
            rated = contest.means if metric == "top_set" else ()
            rates = {name: review.rate(reasons, kind, name)[1:] for name in rated}
            # As in the review's verdict, the best rival is tested against each of the others.
            focus = next((name for name in contest.ranked if name in rivals), None)
            own = replace(contest, methods=rivals, focus=focus)
            found.append(Ranking(title, metric, own, references, rates))
    return found


def overall(track: Track, title: str) -> Ranking:
    """Its one blind control is each task's best."""
    scores = {name: each for name, each in track.overall.scores.items() if name not in FLOORS}
    scores |= {FLOORS[0]: scores[FLOOR]} if FLOOR in scores else {}
    return Ranking(title, track.boards[0].rank_by, replace(track.overall, scores=scores))


def main(findings: Findings) -> list[Ranking]:
    """By the metric that ranks. A track that was run in part has its tasks in its place."""
    manifest = findings.record.manifest
    metric, entrants = (
        manifest.settings["rank_by"],
        manifest.suite.entrants if manifest.suite else (),
    )
    if findings.reasons:
        return of_review(findings.reasons, metric)
    found = [] if findings.tracks else of_boards(findings.boards, metric)
    for track in findings.tracks:
        whole = overall(track, f"{track.name} track")
        complete = whole.contest.ranked and all(
            track.covered(name) in (0, len(track.tasks)) for name in entrants
        )
        found += [whole] if complete else of_boards(track.boards, metric)
    return found
