"""A suite's tracks: several tasks, with one overall figure."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.record import Record, Row
from saigbench.scoring.controls import LOOKUP, LOOKUP_MAP

FLOOR = "floor"
"""In the overall contest, each task's best blind control."""


@dataclass(frozen=True)
class Track:
    name: str
    tasks: list[str]
    boards: list[Board]
    """Of those tasks that were run."""

    def covered(self, name: str) -> int:
        """On how many of the tasks a method or control has scores."""
        return sum(name in board.main.means for board in self.boards)

    @cached_property
    def overall(self) -> Contest:
        """A row holds one seed's inputs of every task, so tests count seeds and not tasks.

        A mean over some tasks would favour whoever skips the hard ones, so it takes all or none.
        """
        mains = [board.main for board in self.boards]
        whole = [name for name in mains[0].means if self.covered(name) == len(self.tasks)]
        scores = {name: np.hstack([main.scores[name] for main in mains]) for name in whole}
        if len(mains) == len(self.tasks):
            scores[FLOOR] = np.hstack([main.scores[main.floors[0]] for main in mains])
            # Where components never move, a map per class is the same as a list per class.
            maps = [main.scores.get(LOOKUP_MAP, main.scores[LOOKUP]) for main in mains]
            scores[LOOKUP_MAP] = np.hstack(maps)
        return replace(mains[0], scores=scores)

    @cached_property
    def methods(self) -> list[str]:
        """Best first, then those that fit only some of the tasks."""
        others = (name for board in self.boards for name in board.main.ranked)
        return list(dict.fromkeys([*self.overall.ranked, *others]))

    def rows(self) -> list[Row]:
        rows = []
        for name in self.methods:
            whole = name in self.overall.means
            low, high = self.overall.interval(name) if whole else (np.nan, np.nan)
            mean, group = self.overall.means.get(name, np.nan), self.overall.groups.get(name, "")
            rows.append(
                {"track": self.name, "explainer": name, "mean": mean, "low": low, "high": high}
                | {"group": group, "tasks": self.covered(name), "partial": not whole}
            )
        return rows


def tracks(record: Record, boards: list[Board]) -> list[Track]:
    listed = record.manifest.suite.tracks if record.manifest.suite else {}
    found = (Track(n, tasks, [b for b in boards if b.task in tasks]) for n, tasks in listed.items())
    return [track for track in found if track.boards]
