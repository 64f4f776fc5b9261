"""The audit: reasons to trust a task's truth or to doubt it, in plain words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from saigbench.analysis.board import Board


@dataclass(frozen=True)
class Remark:
    check: str
    value: float
    warning: bool
    text: str


def _accuracy(board: Board) -> Iterator[Remark]:
    accuracy, classes = board.figure("accuracy"), len(board.units[0].classes)
    if board.units[0].output == "value":
        text = "The model is a regressor, so its value is explained, and classes play no part."
        yield Remark("accuracy", np.nan, True, text)
        return
    if accuracy is None:
        text = f"The model's columns do not match the task's {classes} classes, so its accuracy"
        yield Remark("accuracy", np.nan, True, f"{text} and its handling of removals are unknown.")
        return
    text = f"The model is {accuracy:.1%} accurate."
    if weak := accuracy < 1 / classes + 0.2 * (1 - 1 / classes):
        text += " That is near chance. If it is untrained, use --train or saigbench.train."
    yield Remark("accuracy", accuracy, weak, text)
    if (plain := board.figure("accuracy_without_removals")) is not None:
        text = f"Trained without removals it is {plain:.1%} accurate, so learning them changed"
        if board.units[0].fill:
            text = f"Before it was fine-tuned with removals it was {plain:.1%}, so that changed its"
        text += f" accuracy by {100 * (accuracy - plain):+.1f} points."
        yield Remark("training cost", plain - accuracy, plain - accuracy > 0.05, text)


def _in_distribution(board: Board) -> Iterator[Remark]:
    accuracy, allowed = board.figure("accuracy"), board.figure("allowed")
    if accuracy is None:
        return
    if allowed is not None:
        value, fails = allowed, allowed < accuracy - 0.05
        text = f"With components removed, it predicts a class that the rest allows {allowed:.1%}"
        text += " of the time."
    else:
        sure, right, before = (
            board.figure(name) or 0
            for name in ("removed_confidence", "removed_accuracy", "confidence")
        )
        value = sure - right - max(before - accuracy, 0)
        fails = value > 0.1
        text = f"With components removed, it is {sure:.0%} sure and {right:.0%} right."
        if (one := board.figure("one_removed_accuracy")) is not None:
            value, fails = max(value, accuracy - one), fails or one < accuracy - 0.05
            text = f"With one cell filled it is {one:.1%} accurate. With any number filled, it is"
            text += f" {sure:.0%} sure and {right:.0%} right."
            text += "" if fails else " Filled cells show no sign of being strange to it."
    if fails:
        text += " Removals are strange inputs to this model, so the truth partly measures that."
        text += " Train it with removals, or on more scenes if it has seen them."
    yield Remark("in distribution", value, fails, text)


def _truth(board: Board) -> Iterator[Remark]:
    undefined = board.figure("undefined") or 0
    text = f"{undefined:.0%} of the inputs have a truth too small to rank, and are left out."
    yield Remark("signal", undefined, undefined > 0.2, text)
    if (mass := board.figure("shapley_mass")) is not None:
        text = f"Removal and Shapley truth share {mass:.0%} of their mass"
        rank, error = board.figure("shapley_rank"), board.figure("shapley_error")
        text += "." if rank is None else f", and their ranks correlate at {rank:.2f}."
        if error:
            text += f" The Shapley values are sampled, with a standard error of {error:.0%}."
        if mass < 0.6:
            text += " Components are redundant, so single removals miss what they do together."
        yield Remark("redundancy", mass, mass < 0.6, text)
    if (local := board.contests["part_rank"].means.get("average-truth")) is not None:
        text = f"The average truth, which ignores the input, ranks components at {local:.2f}."
        if (table := board.contests.get("effect_rank")) and table.lookups:
            best = table.means[table.lookups[0]]
            text += f" A lookup table by class has an effect_rank of {best:.2f}."
        if local > 0.5:
            text += " A method can score well here without being local."
        yield Remark("locality", local, local > 0.5, text)
    if (repeat := board.figure("donor_mass")) is not None:
        text = f"Truths from two separate halves of the donors share {repeat:.0%} of their mass"
        rank = board.figure("donor_rank")
        text += "." if rank is None else f", and their ranks correlate at {rank:.2f}."
        if repeat < 0.7:
            text += " Much of the truth is the luck of the donors. Raise donors."
        yield Remark("donors", repeat, repeat < 0.7, text)


def _circularity(board: Board) -> Iterator[Remark]:
    unit = board.units[0]
    zeros = bool(unit.layout.columns) and board.figure("zero_filled") == 1
    single = len(set(unit.layout.groups)) == len(unit.components)
    by_removal = board.manifest.settings["kind"] == "removal"
    same_fill = []
    for name, (explainer, *_) in board.explainers.items():
        masks_input = explainer.built_in and "segments" in explainer.options
        if zeros and masks_input and explainer.options["baseline"] == "zeros":
            is_truth = explainer.method == "occlusion" if by_removal else "shap" in explainer.method
            if single and is_truth:
                text = f"{name} computes this truth by construction: its score proves nothing."
                yield Remark("circularity", 1, True, text)
            else:
                same_fill.append(name)
        elif not explainer.built_in and explainer.exact > 0.95:
            text = f"{name} reproduces the truth exactly. Unless the model is additive, its"
            yield Remark("circularity", 1, True, f"{text} perturbation is the intervention itself.")
    if same_fill:
        text = "A removal here writes zeros, which is also how these methods hide a column, to"
        yield Remark("circularity", np.nan, False, f"{text} their benefit: {', '.join(same_fill)}.")


def _kinship(board: Board) -> Iterator[Remark]:
    if not (fill := board.units[0].fill):
        return
    hiding = {
        name: explainer.options.get("baseline")
        for name, (explainer, *_) in board.explainers.items()
        if explainer.built_in and "segments" in explainer.options
    }
    text = "This truth hides one patch at a time, so a method that hides patches with the same"
    text += " fill is close kin to it, and a high score says less of it than of other methods."
    if same := [name for name, baseline in hiding.items() if baseline == fill]:
        text += f" Here those are: {', '.join(same)}."
    if other := [name for name in hiding if name not in same]:
        text += f" These hide patches with another fill: {', '.join(other)}."
    yield Remark("circularity", np.nan, bool(set(board.main.ranked[:1]) & set(same)), text)


def faults(board: Board) -> Iterator[Remark]:
    """What went wrong with the set-up or with single explainers."""
    for text in dict.fromkeys(text for unit in board.units for text in unit.warnings):
        yield Remark("set-up", np.nan, True, text)
    for name, records in board.explainers.items():
        total = len(records) * board.units[0].samples
        for kind, verb in (("errors", "failed on"), ("flags", "is flagged on")):
            reasons = sum((Counter(getattr(each, kind)) for each in records), Counter[str]())
            if reasons:
                text = f"{name} {verb} {reasons.total()} of {total} inputs: "
                yield Remark(
                    "explainer", reasons.total() / total, True, text + reasons.most_common(1)[0][0]
                )
        if len(records) < len(board.units):
            text = f"{name} covers {len(records)} of {len(board.units)} seeds, so its mean is over"
            yield Remark("explainer", np.nan, True, f"{text} other inputs than the others' means.")


def audit(board: Board) -> list[Remark]:
    checks = (_accuracy, _in_distribution, _truth, _circularity, _kinship, faults)
    return [remark for check in checks for remark in check(board)]
