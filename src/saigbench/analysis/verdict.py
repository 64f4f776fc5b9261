"""The verdict: a headline, then three questions about one method, a line each."""

import math
from collections.abc import Iterator, Mapping

from saigbench.analysis import sanity
from saigbench.analysis.board import Board
from saigbench.analysis.contest import Contest
from saigbench.analysis.wording import listed
from saigbench.core.options import labelled
from saigbench.scoring.controls import RETEST
from saigbench.scoring.sanity import CHECKS, WEIGHTS

_BLIND, _TABLE = "beat answers that never see the model?", "beat a lookup table?"
_RIVALS, _MOOT = "beat the other methods?", "That would show nothing until it beats the floor."
_ALL_BUT_PERFECT = 0.9


def _score(contest: Contest, name: str) -> str:
    return f"{round(contest.means[name], 2) + 0:.2f}"


def _verb(names: list[str], one: str, several: str) -> str:
    return one if len(names) == 1 else several


def _blind(main: Contest) -> str:
    return f"The best of them, {main.floors[0]}, scores {_score(main, main.floors[0])}"


def _table(main: Contest) -> str:
    return f"One fixed answer per class, {main.lookups[0]}, scores {_score(main, main.lookups[0])}"


def _company(name: str, passed: list[str], main: Contest) -> str:
    """How the other methods fared in the same test."""
    yes = [each for each in passed if each != name]
    no = [each for each in main.ranked if each != name and each not in passed]
    if yes and not no:
        return " Every other method beats that."
    if no and not yes:
        return (
            " No other method beats that." if name in passed else " Nor does any other beat that."
        )
    if not yes:
        return ""
    those = f"{listed(yes)} {_verb(yes, 'beats', 'beat')} that"
    return f" Of the others, {those}, and {listed(no)} {_verb(no, 'does', 'do')} not."


def _answer(board: Board, name: str, control: str, passes: bool, passes_on_each: bool) -> str:
    main = board.main
    if passes:
        return "Yes."
    if passes_on_each:
        return f"On each of these {board.models} models, but they are too few to speak for others."
    ahead = main.metric.direction * (main.means[name] - main.means[control]) >= 0.005
    return "No: the gap could be chance." if ahead else "No."


def _against_controls(board: Board, name: str) -> Iterator[str]:
    main, each = board.main, board.main.on_each_model
    answer = _answer(
        board, name, main.floors[0], name in main.above_floor, name in each.above_floor
    )
    yield f"Does it {_BLIND} {answer} {_blind(main)}.{_company(name, main.above_floor, main)}"
    if not main.lookups:
        yield f"Does it {_TABLE} Unknown: no other input has the same class. Score more inputs."
        return
    answer = _answer(
        board, name, main.lookups[0], name in main.above_lookup, name in each.above_lookup
    )
    meaning = f" So {name} may know no more than the class."
    if name not in main.above_floor:
        meaning = ""
    elif name in main.above_lookup:
        meaning = f" So {name} explains the input, and not just its class."
    elif main.skill(main.lookups[0]) > _ALL_BUT_PERFECT:
        meaning = " The truth hardly varies within a class, so this task cannot show more."
    company = _company(name, main.above_lookup, main)
    yield f"Does it {_TABLE} {answer} {_table(main)}.{company}{meaning}"


def _against_methods(board: Board, name: str) -> str:
    main = board.main
    rivals = [each for each in main.ranked if each != name]
    if not rivals:
        return "It is the only one that is ranked."
    beaten = [each for each in rivals if (name, each) in main.wins]
    better = [each for each in rivals if (each, name) in main.wins]
    level = [each for each in rivals if each not in beaten + better]
    if name not in main.above_floor:
        behind = f" It is worse than {listed(better)}." * bool(better)
        return _MOOT + behind
    if beaten == rivals:
        return f"Yes, {'every one' if len(rivals) > 1 else rivals[0]}."
    parts = {"beats": beaten, "cannot be told apart from": level, "is worse than": better}
    facts = " ".join(f"It {verb} {listed(names)}." for verb, names in parts.items() if names)
    if more := [each for each in level if (name, each) in main.on_each_model.wins]:
        facts += f" On each of these {board.models} models, though, it beats {listed(more)}."
    return f"{'Some.' if beaten else 'No.'} {facts}"


def _headline(board: Board, name: str) -> str:
    main = board.main
    scores = f"on {board.rank_by} ({_score(main, name)}; floor {_score(main, main.floors[0])})"
    if name not in main.winners:
        none = " There is no winner: no method beats the floor." * (not main.winners)
        return f"The focus is {name}, {scores}.{none}"
    local = not main.lookups or name in main.above_lookup
    but = "" if local else ", but is not shown to beat a lookup table"
    if len(main.ranked) == 1:
        return f"{name} is the only method ranked {scores}{but}."
    among = "" if name in main.leaders else ", among the methods that beat the floor"
    if tied := [each for each in main.winners if each != name]:
        return f"{name} ties with {listed(tied)} for the best score {scores}{among}{but}."
    return f"{name} {'leads' if local else 'scores best'} {scores}{among}{but}."


def _no_winner(board: Board) -> Iterator[str]:
    main = board.main
    best, within = _score(main, main.ranked[0]), main.on_each_model.above_floor
    yield f"There is no winner on {board.rank_by}: no method beats the floor."
    text = f"Does any {_BLIND} No. {_blind(main)}, and the methods at best {best}."
    if within:
        text += f" On each of these {board.models} models, {listed(within)} did,"
        text += " but they are too few to speak for others. Add seeds."
    elif main.skill(main.ranked[0]) > 0.005:
        text += " That gap could be chance."
    yield text
    table = f" {_table(main)}." if main.lookups else ""
    yield f"Does any {_TABLE} {_MOOT if main.above_lookup or not table else 'No.'}{table}"
    yield f"Does any {_RIVALS} {_MOOT}"


def other_ways(board: Board, others: Mapping[str, Contest]) -> dict[str, Contest]:
    """The other conventions, and one other metric."""
    second = next(
        m for m in ("sim", "effect_rank", "part_rank") if m != board.rank_by and m in board.contests
    )
    return {**others, f"the metric {second}": board.contests[second]}


def lead_changes(name: str, variants: Mapping[str, Contest]) -> dict[str, list[str]]:
    """Who wins in its place, and under which of them. An empty name means nobody."""
    passes: dict[str, list[str]] = {}
    for variant, contest in variants.items():
        if contest.ranked and name not in contest.winners:
            passes.setdefault(next(iter(contest.winners), ""), []).append(variant)
    return passes


def _conventions(board: Board, name: str, others: Mapping[str, Contest]) -> str:
    passes = lead_changes(name, variants := other_ways(board, others))
    if not passes:
        return f"It is also first under {listed(list(variants), 5)}."
    nobody, sentences = passes.pop("", None), []
    if changes := [f"to {other} under {' or '.join(under)}" for other, under in passes.items()]:
        sentences.append(f"First place passes {listed(changes, 5)}.")
    if nobody:
        sentences.append(f"Under {' or '.join(nobody)}, no method beats the floor.")
    return " ".join(sentences)


def _survivors(check: str, shares: Mapping[str, float], main: Contest) -> Iterator[str]:
    under = "With random weights" if check == WEIGHTS else "For a wrong class"
    source = "what the model has learnt" if check == WEIGHTS else "the class"
    known = [name for name in main.ranked if math.isfinite(shares.get(name, math.nan))]
    if kept := [f"{name} keeps {shares[name]:.0%}" for name in known if shares[name] > 0.5]:
        yield f"{under}, {listed(kept, 8)} of its score, which then owes little to {source}."
    elif known:
        most = max(known, key=shares.__getitem__)
        left = f"more than {shares[most]:.0%}" if shares[most] >= 0.005 else "any"
        yield f"{under}, no method keeps {left} of its score."


def remarks(board: Board) -> Iterator[str]:
    main = board.main
    if names := main.at_ceiling:
        yield (
            f"{listed(names)} {_verb(names, 'restates', 'restate')} the truth: measuring the truth "
            f"again with other donors (retest) scores {_score(main, RETEST)}, which is no better."
        )
    for sweep in board.sweeps:
        even, odd = (labelled("", sweep.values[each])[1:] for each in sweep.picked)
        picks = f"both pick {even}" if even == odd else f"they pick {odd} and {even}"
        if sweep.name in main.means:
            yield (
                f"{sweep.name} scores {_score(main, sweep.name)}. The even inputs pick its value "
                f"for the odd ones, and the odd for the even: {picks}."
            )
    checked = [row for row in sanity.rows(board) if row["metric"] == board.rank_by]
    for check in CHECKS:
        if shares := {r["explainer"]: r["survives"] for r in checked if r["check"] == check}:
            yield from _survivors(check, shares, main)
    if names := board.answerless:
        yield f"{listed(names)} failed on every input, and {_verb(names, 'is', 'are')} not ranked."
    if board.focus is not None and not main.focused:
        yield f"The focus, {board.focus}, has no score here."


def verdict(board: Board, others: Mapping[str, Mapping[str, Contest]]) -> str:
    """It is about the focus, or else the best method that beats the floor."""
    main = board.main
    name = main.focus if main.focused else next(iter(main.winners), None)
    if not main.ranked:
        lines = [f"No explainer has a score on {board.rank_by} here."]
    elif name is None:
        lines = list(_no_winner(board))
    else:
        lines = [_headline(board, name), *_against_controls(board, name)]
        lines.append(f"Does it {_RIVALS} {_against_methods(board, name)}")
        if name in main.winners and len(main.ranked) > 1:
            lines.append(_conventions(board, name, others[board.rank_by]))
    return "\n".join([*lines, *remarks(board)])
