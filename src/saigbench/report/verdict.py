"""The answer. Whatever a result says about a method's standing is written here."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from saigbench.analysis.audit import larger_budget
from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking, Standing, Unranked
from saigbench.analysis.tracks import covered
from saigbench.record import REASON_CODES, STORED
from saigbench.report import checks, doubts, words
from saigbench.report.words import listed

_BASELINES = "the model-free baselines"
_NO_PLACE: dict[Unranked, str] = {
    "reference": "it computes this ground truth itself",
    "skipped": "it was skipped",
    "failed": "it failed on every input",
    "over budget": "it spent more than the budget",
    "swept": "it is one value of a sweep",
    "partial": "it fits only some of the tasks",
    "no score": "it has no score",
}


def figure(ranking: Ranking, name: str) -> str:
    mean = f"{words.score(ranking, ranking.means[name])} {words.interval(ranking, name)}".strip()
    if ranking.is_rate:
        return f"is right on {mean} of the inputs ({ranking.metric})"
    return f"scores {mean} on {ranking.metric}"


def _place(ranking: Ranking, name: str) -> str:
    places = [ranking.standings[each].place for each in ranking.rivals]
    place = ranking.standings[name].place
    return f"{'joint place' if places.count(place) > 1 else 'place'} {place} of {len(places)}"


def _against_controls(ranking: Ranking, standing: Standing) -> str:
    if not ranking.baselines:
        return ""
    baselines = f"{_BASELINES} ({words.score(ranking, ranking.floor)})"
    if not standing.above_baselines:
        return f"It is not shown to beat {baselines}."
    if not ranking.class_averages:
        return f"It beats {baselines}."
    average = (
        f"the class average ({words.score(ranking, ranking.means[ranking.class_averages[0]])})"
    )
    return (
        f"It beats {baselines}{' and' if standing.above_class_average else ', but not'} {average}."
    )


def _against_methods(ranking: Ranking, standing: Standing) -> Iterator[str]:
    relations = {
        "beats": standing.beats,
        "is beaten by": standing.beaten_by,
        "cannot be told apart from": standing.level_with,
    }
    yield from (f"It {verb} {listed(names)}." for verb, names in relations.items() if names)
    # Too few models rarely show a difference for all models, so say what holds on these.
    if ranking.models > 1 and not (standing.beats and standing.above_baselines):
        within = ranking.on_each_model.standings[standing.name]
        more = [name for name in within.beats if name in standing.level_with]
        if within.above_baselines and not standing.above_baselines:
            more.insert(0, _BASELINES)
        if more:
            yield f"On each of these {ranking.models} models, though, it beats {listed(more)}."


def _about(ranking: Ranking, name: str) -> tuple[str, str]:
    """A method's figure and place, and then how it compares with the other methods."""
    standing = ranking.standings[name]
    if standing.place:
        tied = [n for n in standing.level_with if ranking.standings[n].place == standing.place]
        place = f"{_place(ranking, name)} with {listed(tied)}" if tied else _place(ranking, name)
        first = f"{name} {figure(ranking, name)}, in {place}."
        return (
            f"{first} {_against_controls(ranking, standing)}",
            " ".join(_against_methods(ranking, standing)),
        )
    if standing.unranked == "partial":
        fitting = [task for task in ranking.tasks if name in task.rivals]
        places = listed([f"{_place(task, name)} on {task.name}" for task in fitting])
        tasks = f"{covered(ranking, name)} of the {len(ranking.tasks)} tasks"
        return (
            f"{name} fits {tasks}, so it has no overall figure.",
            places and f"It is in {places}.",
        )
    scored = f" {figure(ranking, name)}, but" if name in ranking.means else ""
    return f"{name}{scored} has no place: {_NO_PLACE[standing.unranked]}.", ""


def _no_winner(ranking: Ranking) -> tuple[str, str]:
    if not ranking.rivals:
        return f"No method has a place on {ranking.metric}.", ""
    floor = words.score(ranking, ranking.floor)
    text = f"No method is shown to beat {_BASELINES} ({floor}) on {ranking.metric}. "
    text += f"The highest score is {words.score(ranking, ranking.means[ranking.rivals[0]])}."
    if within := [name for name in ranking.rivals if name in ranking.on_each_model.above_baselines]:
        few = "but they are too few to speak for other models. Add seeds."
        return text, f"On each of these {ranking.models} models {listed(within)} did, {few}"
    return text, ""


def answer(ranking: Ranking, own: Sequence[str]) -> list[str]:
    """A line or two about each of the user's own methods, or else about the best or only one."""
    names = [name for name in own if name in ranking.standings]
    names = names or (ranking.best[:1] if ranking.rivals[1:] else ranking.rivals)
    *lines, last = [line for name in names for line in _about(ranking, name)] or _no_winner(ranking)
    references = [n for n in ranking.tested if n not in ranking.rivals and n not in names]
    if references:
        compute, have = ("compute", "have") if references[1:] else ("computes", "has")
        last += f" {listed(references)} {compute} this ground truth, and {have} no place."
    return [line.strip() for line in [*lines, last] if line]


def _in_brief(board: Board, name: str) -> str:
    """A method on a track of one task, in one line."""
    main = board.main
    values = (n for n, (each, *_) in board.explainers.items() if name in (n, each.sweep))
    if name not in main.means or main.methods[name] == "failed":
        if cause := next(filter(None, map(board.skipped, values)), ""):
            return f"{name} was skipped: {cause}."
        return _about(main, name)[0] if name in main.methods else f"{name} was not run here."
    standing, spent = main.standings[name], board.cost(name, "evaluations")
    budget = f" of {board.budget:,}" if board.budget else ""
    facts = [
        f"{name} {words.score(main, standing.mean)} {words.interval(main, name)}".strip(),
        _place(main, name) if standing.place else f"no place ({_NO_PLACE[standing.unranked]})",
        "unknown cost" if math.isnan(spent) else f"{spent:,.0f}{budget} evaluations",
    ]
    others = {"beaten by": standing.beaten_by, "level with": standing.level_with}
    said = [f"{relation} {listed(names, 3)}" for relation, names in others.items() if names]
    if standing.beats and not said:
        said.append("beats every other method")
    if standing.place and main.baselines and not standing.above_baselines:
        said.append(f"not shown to beat {_BASELINES}")
    elif standing.place and main.class_averages and not standing.above_class_average:
        said.append("not shown to beat the class average")
    return f"{'; '.join([', '.join(facts), *said])}."


def _on_a_track(findings: Findings, board: Board) -> list[str]:
    main = board.main
    lines = [_in_brief(board, name) for name in findings.own or main.best[:1]]
    for sweep in (each for each in board.sweeps if findings.tuning and each.best in main.means):
        options = words.options_text(sweep.values[sweep.best])
        over = ", but is over the budget" if main.methods[sweep.best] == "over budget" else ""
        score = words.score(main, main.means[sweep.best])
        lines.append(f"Best options of {sweep.name}: {options}, which scores {score}{over}.")
    return lines or answer(main, ())


def answers(findings: Findings) -> dict[str, list[str]]:
    """By the title of each ranking."""
    if findings.by_track:
        return {board.title: _on_a_track(findings, board) for board in findings.boards}
    return {words.title(each): answer(each, findings.own) for each in findings.rankings}


def _on(count: int, total: int, kinds: str) -> str:
    if count < total:
        return f" on {count} of {total} {kinds}"
    return {1: "", 2: f" on both {kinds}"}.get(total, f" on all {total} {kinds}")


def _headline(findings: Findings) -> str:
    rankings = findings.rankings
    if not any(each.rivals for each in rankings):
        return "No method has a place"
    for name in findings.own[:1]:
        if not (placed := [each for each in rankings if name in each.rivals]):
            return f"{name} has no place"
        if len(rankings) == 1:
            return f"{name} is in {_place(placed[0], name)}"
        if findings.by_track:
            own = {each.standings[name].place or 0 for each in placed}
            where = f"by {placed[0].metric}{_on(len(placed), len(rankings), 'tracks')}"
            return f"{name} is in {'places' if len(own) > 1 else 'place'} {words.span(own)} {where}"
        places = [f"{_place(each, name)} ({words.title(each)})" for each in placed]
        return f"{name} is in {listed(places, 8)}"
    if not (wins := Counter(name for each in rankings for name in each.best)):
        return f"No method is shown to beat {_BASELINES}"
    best = [name for name, count in wins.items() if count == max(wins.values())]
    won, total = [each for each in rankings if best[0] in each.best], len(rankings)
    kinds = words.tasks(findings) if rankings[0].about == "task" else f"{rankings[0].about}s"
    if len(best) > 1 and len(won) < total:
        return f"No one method is best{_on(total, total, kinds)}"
    text = f"{listed(best)} {'score' if best[1:] else 'scores'} best{_on(len(won), total, kinds)}"
    if any(each.standings[best[0]].place != 1 for each in won):
        return f"{text}, among those that beat {_BASELINES}"
    return f"{text}, alone or in a tie" if any(set(each.best) - set(best) for each in won) else text


def headline(findings: Findings) -> str:
    return f"{words.TUNING}: {_headline(findings)}" if findings.tuning else _headline(findings)


def subject(findings: Findings) -> str:
    """What was measured, as a heading."""
    manifest, boards = findings.manifest, findings.boards
    if manifest.suite:
        split = ", tuning split" if findings.tuning else ", test split" if findings.by_track else ""
        return f"Suite {manifest.suite.name}{split} (hash {manifest.suite.hash})"
    if not manifest.top or not boards:
        return listed([board.title for board in boards])
    unit = boards[0].units[0]
    target = "its predicted class" if manifest.target is None else f"'{manifest.target}'"
    target = "a high value" if unit.output == "value" else target
    reasons = "reason" if manifest.top == 1 else f"{manifest.top} reasons"
    asked = f"the top {reasons}"
    if boards[0].rank_by != "top_set":
        asked = "each part's effect"
    fill = f", with fill={unit.task_options['fill']}" if "fill" in unit.task_options else ""
    budget = f" and a budget of {boards[0].budget:,}" if fill and boards[0].budget else ""
    models = listed([board.model for board in boards])
    return f"{models}: {asked} for {target}, on {unit.samples:,} rows{fill}{budget}"


def cost(board: Board) -> str:
    """The model evaluations in all, where they were counted."""
    if (unit := board.units[0]).evaluations is None:
        return ""
    text = (
        f"{unit.evaluations:,} model evaluations in all (estimate: {unit.expected_evaluations:,})"
    )
    unseen = [
        each.name
        for each in unit.explainers
        if each.evaluations is None
        and not (each.built_in or each.skipped or each.method in (STORED, REASON_CODES))
    ]
    return f"{text}, and any by {listed(unseen)}, which cannot be counted" if unseen else text


def how_scored(findings: Findings) -> str:
    if not findings.boards:
        return "None of the work finished."
    inputs = sum(unit.samples for board in findings.boards for unit in board.units)
    ranking = findings.rankings[0]
    return (
        f"Parts of {inputs:,} inputs were removed, to see what the model really relies on. That is "
        f"the ground truth: it describes the model, not the world. The score, {ranking.metric}, "
        f"says how well a method matches it, and {words.score(ranking, ranking.scale.best)} is "
        "perfect. A model-free baseline answers without the model, and the class average is one "
        "fixed answer per class. To beat means by more than chance."
    )


def warnings(findings: Findings) -> list[str]:
    """What the Python API raises as SaigbenchWarning: what the user may be able to mend."""
    found = [each for each in doubts.of(findings) if not each.theirs]
    if findings.manifest.suite:  # Its tasks and models are fixed, unlike the methods.
        faults = (each for each in found if each.check.warning or each.check.kind == "skipped")
        budgets = map(checks.text, larger_budget(findings.boards))
        return [*budgets, *(f"{each.where}: {each.text}" for each in faults if each.check.methods)]
    return [each.text for each in found if each.check.warning and each.check.kind != "locality"]


def of_board(findings: Findings, board: Board) -> list[str]:
    """One task's verdict, a line per statement."""
    lines = []
    for ranking in board.questions(board.rank_by):
        first, *rest = answer(ranking, findings.own)
        lines += [f"{words.title(ranking)}: {first}" if board.reasons else first, *rest]
    return lines + [checks.text(each) for each in findings.limits[board]]


def verdicts(findings: Findings) -> pd.DataFrame:
    return findings.frame(lambda b: [{"verdict": "\n".join(of_board(findings, b))}], "verdict")
