"""The words for each kind of `Check`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from saigbench.analysis.audit import Check
from saigbench.report.words import listed, options_text, question
from saigbench.scoring.sanity import WEIGHTS


class Wording:
    def __init__(self, name: str, gist: str, *sentences: str, advice: str = "") -> None:
        self.name = name
        """In the audit's column `check`."""
        self.gist = gist
        """The doubt in a few words, for the top of a result."""
        self.sentences = sentences
        """Templates. One that names an unknown fact is left out."""
        self.advice = advice
        """Follows where the check warns."""


_STRANGE = "removals are strange to the model"
_TRAIN = (
    "Removals are strange inputs to this model, so the ground truth partly measures that. "
    "Train it with removals, or on more inputs if it has seen them."
)
_RANKS = "Their ranks correlate at {rank:.2f}."
_LUCK = "the ground truth depends on the background rows"
_CIRCULAR = "{methods} may only repeat the test"
WORDINGS = {
    "regressor": Wording(
        "accuracy",
        "the model's accuracy is unknown",
        "The model is a regressor, so its value is explained, and classes play no part.",
    ),
    "unmatched classes": Wording(
        "accuracy",
        "the model's accuracy is unknown",
        "The model's columns do not match the task's {classes} classes, so its accuracy and its "
        "handling of removals are unknown.",
    ),
    # Never "on held-out inputs": a model that was fitted elsewhere may have seen them.
    "accuracy": Wording(
        "accuracy",
        "the model is near chance",
        "The model is {value:.1%} accurate.",
        advice="That is near chance. If it is untrained, use --train or saigbench.train.",
    ),
    "training cost": Wording(
        "training cost",
        "training with removals cost accuracy",
        "Trained without removals it is {before:.1%} accurate, so learning them changed its "
        "accuracy by {points:+.1f} points.",
    ),
    "tuning cost": Wording(
        "training cost",
        "fine-tuning cost accuracy",
        "Before it was fine-tuned with removals it was {before:.1%} accurate, so that changed its "
        "accuracy by {points:+.1f} points.",
    ),
    "allowed classes": Wording(
        "in distribution",
        _STRANGE,
        "With parts removed, it predicts a class that the rest allows {value:.1%} of the time.",
        advice=_TRAIN,
    ),
    "overconfidence": Wording(
        "in distribution",
        _STRANGE,
        "With parts removed, it is {sure:.0%} sure and {right:.0%} right.",
        "With one cell filled it is {one:.1%} accurate.",
        advice=_TRAIN,
    ),
    "signal": Wording(
        "signal",
        "many inputs cannot be scored",
        "On {value:.0%} of the inputs no part moves the output, so they are left out.",
    ),
    "redundancy": Wording(
        "redundancy",
        "parts stand in for each other",
        "Removal and Shapley ground truth share {value:.0%} of their mass.",
        _RANKS,
        "The Shapley values are sampled, with a standard error of {error:.0%}.",
        advice="Parts are redundant, so single removals miss what they do together.",
    ),
    "locality": Wording(
        "locality",
        "one fixed answer scores well",
        "The average ground truth, which ignores the input, ranks parts at {value:.2f}.",
        advice="A method can score well here without explaining the single input.",
    ),
    "backdrop": Wording(
        "outside the parts",
        "",
        "Putting the parts on another input's background moves the output by {value:.2g} on "
        "average.",
        "Removing a part moves it by {part:.2g}.",
    ),
    "background mass": Wording(
        "donors",
        _LUCK,
        "Ground truths from two halves of the background rows share {value:.0%} of their mass.",
        _RANKS,
        advice="Much of the ground truth is the luck of those rows. Raise the option donors.",
    ),
    "background": Wording(
        "background",
        _LUCK,
        "Another background would move the ground truth: two halves of these {rows} rows give "
        "the same top {top} on {value:.0%} of the rows.",
    ),
    "background fit": Wording(
        "background",
        _LUCK,
        "The ground truths from two halves of the {rows} background rows correlate at {value:.2f}. "
        "More background_rows would steady it.",
    ),
    "other fill": Wording(
        "fill",
        "the ground truth depends on how a part is removed",
        "Deleting a part and putting the mask token in its place give ground truths that correlate "
        "at {value:.2f}.",
        advice="See whether the other fill= gives the same ranking.",
    ),
    "one background row": Wording(
        "background", _LUCK, "The background is one row, and another would give other reasons."
    ),
    "sampling error": Wording(
        "sampling error",
        "the shares of the score are noisy",
        "Shares of the score are sampled. Their sampling error is {value:.1%}, so an exact method "
        "would be right on about {same:.0%} of the rows.",
    ),
    "second question": Wording(
        "second question",
        "",
        "To cost no more than all the rest, shares of the score were measured on {count:,} of the "
        "rows. With kind='shapley' they are measured on all.",
    ),
    "reversed": Wording(
        "explainer",
        "{methods} may explain another class",
        "On {value:.0%} of the rows, {methods} is about the opposite of the ground truth.",
        advice="If it explains another class, name that with target=, or negate it.",
    ),
    "correlation": Wording(
        "correlation",
        "some columns are strongly correlated",
        "These are so correlated that changing one alone makes rows that never occur: {pairs}.",
        advice="Change them together, with groups=.",
    ),
    "by construction": Wording(
        "circularity",
        "{methods} only repeats the test",
        "{methods} computes this ground truth itself, so its score proves nothing.",
    ),
    "reference": Wording(
        "circularity",
        "",
        "Asked {question}, {methods} computes the ground truth itself, so it is a reference and "
        "not a rival.",
    ),
    "exact": Wording(
        "circularity",
        _CIRCULAR,
        "{methods} reproduces the ground truth exactly. Unless the model is additive, its "
        "perturbation is the removal itself.",
    ),
    "same zeros": Wording(
        "circularity",
        "",
        "A removal here writes zeros, which is also how these methods hide a column, to their "
        "benefit: {methods}.",
    ),
    "same fill": Wording(
        "circularity",
        _CIRCULAR,
        "This ground truth hides one patch at a time, so a high score says less of a method that "
        "hides patches with the same fill.",
        "Here those are: {methods}.",
        "These hide patches with another fill: {others}.",
    ),
    "set-up": Wording("set-up", "the set-up may be wrong", "{text}"),
    "errors": Wording(
        "explainer",
        "{methods} failed on inputs",
        "{methods} failed on {count} of {total} inputs: {cause}",
    ),
    "missing seeds": Wording(
        "explainer",
        "{methods} lacks some seeds",
        "{methods} covers {count} of {total} seeds, so its mean is over other inputs than the "
        "others' means.",
    ),
    "over budget": Wording(
        "budget",
        "{methods} spent more than the budget",
        "{methods} spent {value:,.0f} model evaluations per input, and the budget is {budget:,}. "
        "It keeps its score, and has no place in the ranking.",
    ),
    "unknown cost": Wording(
        "budget",
        "the cost of {methods} is unknown",
        "The model evaluations of {methods} could not be counted, as for imported answers or under "
        "vmap or tracing. Its place holds only if it kept within the budget of {budget:,}.",
    ),
    "larger budget": Wording(
        "budget",
        "the reference methods had a smaller budget than yours",
        "The budget here is {value:,} model evaluations, but the reference methods were tuned and "
        "run at a smaller one: {budgets}. That favours the added methods.",
    ),
    "tuning": Wording(
        "split",
        "this is the tuning split",
        "These figures are of the tuning split, which is for choosing options. Do not cite them: "
        "run the test split with the options that you chose.",
    ),
    "unfinished": Wording("error", "some work did not finish", "Seed {seed} raised {error}"),
    "note": Wording("", "", "{text}"),
    "retest": Wording(
        "",
        _CIRCULAR,
        "Measuring the ground truth again with other background rows (retest) scores {value:.2f}, "
        "which is no better than {methods}. So that may be the ground truth computed again.",
    ),
    "other best": Wording(
        "", "another way to score changes who is best", "Scored with {ways}, {best} is best."
    ),
    "no best": Wording(
        "",
        "another way to score changes who is best",
        "Scored with {ways}, no method is shown to beat the model-free baselines.",
    ),
    "weak task": Wording(
        "",
        "{methods} is not shown to beat the model-free baselines",
        "{methods} is not shown to beat the model-free baselines on this task.",
    ),
    "sweep": Wording(
        "",
        "",
        "{methods} has {even} on the even inputs and {odd} on the odd ones. Each half picked the "
        "value for the other.",
    ),
    "survives": Wording(
        "",
        "a sanity check fails for {methods}",
        "With {check}, {methods} keeps {value:.0%} of its score, where it should keep none.",
    ),
    "sound": Wording("", "", "With {check}, no method keeps more than {value:.0%} of its score."),
    "skipped": Wording("", "", "Skipped {methods}: {cause}."),
    "machines": Wording(
        "", "", "Times are left out, since the methods ran on different machines or threads."
    ),
    "one model": Wording(
        "",
        "",
        "With one model, the intervals do not cover the luck of its training. Another model may "
        "give another order.",
    ),
}


def _pairs(pairs: list[tuple[str, str, float]]) -> str:
    named = "; ".join(f"{first} and {second} ({value:.2f})" for first, second, value in pairs[:3])
    return named if len(pairs) <= 3 else f"{named} ({len(pairs):,} pairs in all)"


_SPELLINGS: Mapping[str, Callable[[Any], object]] = {
    "methods": lambda names: listed(names, 20) or None,
    "others": lambda names: listed(names, 20) or None,
    "ways": " or ".join,
    "pairs": _pairs,
    "question": lambda asked: question(*asked),
    "budgets": lambda own: listed([f"{budget:,} on {name}" for name, budget in own.items()], 99),
    "even": options_text,
    "odd": options_text,
    "check": lambda check: check if check == WEIGHTS else f"a {check}",
}
"""For the facts that are not printed as they are."""


def text(check: Check) -> str:
    wording, sentences = WORDINGS[check.kind], []
    facts = {"value": check.value, "methods": check.methods, **check.facts}
    spelled = {key: _SPELLINGS[key](v) if key in _SPELLINGS else v for key, v in facts.items()}
    known = {key: value for key, value in spelled.items() if value is not None}
    for template in wording.sentences:
        with suppress(KeyError):
            sentences.append(template.format_map(known))
    return " ".join([*sentences, wording.advice] if check.warning else sentences).strip()
