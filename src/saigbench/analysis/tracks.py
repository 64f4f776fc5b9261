"""A suite's track: one overall ranking of its tasks."""

from dataclasses import replace

import numpy as np

from saigbench.analysis.board import Board
from saigbench.analysis.ranking import Ranking, Unranked
from saigbench.scoring.controls import CLASS_MAP, CLASS_TRUTH, MODEL_FREE

FLOOR = "floor"
"""In a track's ranking, each task's best model-free baseline."""


def covered(track: Ranking, name: str) -> int:
    """On how many of the tasks a method has scores."""
    return sum(name in task.means for task in track.tasks or [track])


def _unranked(name: str, tasks: list[Ranking], complete: bool) -> Unranked:
    reasons = [task.methods.get(name, "skipped") for task in tasks]
    if "over budget" in reasons:
        return "over budget"
    if len(set(reasons)) == 1 and reasons[0]:
        return reasons[0]
    return "" if complete and all(name in task.means for task in tasks) else "partial"


def overall(name: str, boards: list[Board], complete: bool, metric: str) -> Ranking:
    """A row holds one seed's inputs of every task, so tests count seeds and not tasks.

    A mean over some tasks would favour whoever skips the hard ones, so it takes all or none.
    `complete` says whether all of the track's tasks were run.
    """
    if boards[0].is_track:
        return boards[0].rankings[metric]
    tasks, scores = [replace(board.rankings[metric], name=board.task) for board in boards], {}
    complete = complete and all(task.baselines for task in tasks)
    for each in tasks[0].means if complete else ():
        is_baseline = each in MODEL_FREE and each not in tasks[0].methods
        if not is_baseline and all(each in task.means for task in tasks):
            scores[each] = np.hstack([task.scores[each] for task in tasks])
    if complete:
        scores[FLOOR] = np.hstack([task.scores[task.baselines[0]] for task in tasks])
    if CLASS_TRUTH in scores:
        # Where parts never move, the class average is the same as a map and as a list.
        maps = [task.scores.get(CLASS_MAP, task.scores[CLASS_TRUTH]) for task in tasks]
        scores[CLASS_MAP] = np.hstack(maps)
    names = dict.fromkeys(each for task in tasks for each in (*task.scored, *task.methods))
    return replace(
        tasks[0],
        scores=scores,
        methods={each: _unranked(each, tasks, complete) for each in names},
        name=name,
        about="track",
        tasks=tuple(tasks),
        baseline_names=(FLOOR,),
    )
