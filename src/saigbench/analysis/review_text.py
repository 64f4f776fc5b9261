"""A review's verdict and audit, in the words of someone who has a model and rows."""

from collections.abc import Iterator

import numpy as np

from saigbench.analysis.audit import Remark, faults
from saigbench.analysis.reasons import QUESTIONS, Reasons
from saigbench.analysis.wording import listed
from saigbench.core.seeds import generator
from saigbench.core.truth import Kind
from saigbench.stats.estimates import difference
from saigbench.stats.families import LEVEL, holm


def twins(reasons: Reasons, kind: Kind) -> list[str]:
    return [name for name in reasons.explainers if reasons.is_twin(name, kind)]


def _answer(reasons: Reasons, kind: Kind) -> str:
    contest, references = reasons.contests(kind).get("top_set"), twins(reasons, kind)
    text = f"Asked {QUESTIONS[kind]}, "
    rivals = [name for name in contest.ranked if name not in references] if contest else []
    if not contest or not rivals:
        text += (
            "no explainer is left to compare."
            if contest and references
            else "no explainer has a score."
        )
    elif (best := rivals[0]) not in contest.above_floor:
        text += f"no {'other ' * bool(references)}explainer clearly beats answers that never "
        text += f"see the model, which are right on {contest.floor:.0%} of the rows."
    else:
        p = holm([difference(contest.scores[best], contest.scores[each]).p for each in rivals[1:]])
        close = [name for name, each in zip(rivals[1:], p, strict=True) if each >= LEVEL]
        text += f"{best} is right {'most often, ' * (len(rivals) > 1)}"
        text += f"on {contest.means[best]:.0%} of the rows"
        text += f", but not clearly more often than {listed(close)}." if close else "."
    if references:
        one = len(references) == 1
        text += f" {listed(references)} restate{'s' * one} this truth, so "
        text += (
            "it is a reference and not a rival." if one else "they are references and not rivals."
        )
    return text


def answers(reasons: Reasons) -> list[str]:
    return [_answer(reasons, kind) for kind in sorted(QUESTIONS, key=reasons.kind.__ne__)]


def verdict(reasons: Reasons) -> str:
    return " ".join(answers(reasons))


def _truth(reasons: Reasons) -> Iterator[Remark]:
    board, arrays, top = reasons.board, reasons.arrays, reasons.review.top
    undefined = board.figure("undefined") or 0
    text = (
        f"On {undefined:.0%} of the rows no single change moves the output, so they are left out."
    )
    yield Remark("signal", undefined, undefined > 0.2, text)
    if board.units[0].layout.baseline == "background":
        rows = int(board.units[0].task_options["background"])  # type: ignore[call-overload]
        same = reasons.steadiness(arrays["first"], arrays["second"]) if rows > 1 else np.nan
        text = f"Another background would move the truth: two halves of these {rows} rows give the "
        text += f"same top {top} on {same:.0%} of the rows."
        text = (
            text if rows > 1 else "The background is one row, and another would give another truth."
        )
        yield Remark("background", same, not same >= 0.7, text)
    if np.nan_to_num(arrays["errors"]).any():
        known = np.isfinite(arrays["shapley"]).all(axis=1)
        values, errors = arrays["shapley"][known], arrays["errors"][known]
        share = errors.sum() / np.abs(values).sum()
        again = reasons.steadiness(
            values + errors * generator("errors").normal(size=errors.shape), values
        )
        text = "With over 12 components, shares of the score are sampled. Their sampling error is "
        text += f"{share:.1%}, so an exact method would be right on about {again:.0%} of the rows."
        yield Remark("sampling error", share, again < 0.9, text)


def audit(reasons: Reasons) -> list[Remark]:
    found = list(_truth(reasons))
    if pairs := reasons.review.correlated:
        named = "; ".join(f"{a} and {b} ({strength:.2f})" for a, b, strength in pairs[:3])
        text = (
            f"These are so correlated that changing one alone makes rows that never occur: {named}"
        )
        text += f"; {len(pairs) - 3} more pairs or so" * (len(pairs) > 3)
        found.append(
            Remark("correlation", pairs[0][2], True, f"{text}. Change them together, with groups=.")
        )
    for kind, question in QUESTIONS.items():
        for name in twins(reasons, kind):
            text = f"Asked {question}, {name} restates the truth: it is a reference, not a rival."
            found.append(Remark("circularity", 1, False, text))
    return [*found, *faults(reasons.board)]
