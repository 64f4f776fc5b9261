"""An explainer's answer for texts, in any of its four forms, as a value per part."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.core.attributions import as_numbers
from saigbench.core.errors import Inapplicable, InputError
from saigbench.modalities.text_parts import Span, summed

_FORMS = (
    "For each text, give one value per part, one per token of the model's tokenizer, "
    "(start, end, value) triples in characters, or a shap.Explanation."
)
Tokens = Callable[[], Sequence[Span]]
"""The spans of a text's tokens. It gives none where the model has no tokenizer."""


def of_tokens(values: Floats, tokens: Sequence[Span], parts: Sequence[Span]) -> Floats:
    if 2 * np.count_nonzero(summed(np.ones(len(tokens)), tokens, parts)) < len(parts):
        raise Inapplicable("needs each token's place, and this tokenizer's do not cover the text")
    return summed(values, tokens, parts)


def _aligned(pieces: Sequence[str], text: str, source: str) -> list[Span]:
    """shap gives the text of each token, with spaces attached, and none for a special token."""
    found, end = [], 0
    for piece in map(str.strip, pieces):
        if (start := text.find(piece, end)) < 0:
            raise InputError(f"{source} explains '{piece}', which is not next in '{text[:60]}'.")
        found.append((start, end := start + len(piece)))
    return found


def _of_triples(triples: Floats, text: str, parts: Sequence[Span], source: str) -> Floats:
    starts, ends, values = triples.T
    if (triples[:, :2] % 1).any() or not (
        (starts >= 0) & (starts <= ends) & (ends <= len(text))
    ).all():
        raise InputError(
            f"{source} gives triples that are no (start, end, value) in a text of {len(text)} "
            f"characters. {_FORMS}"
        )
    return summed(values, triples[:, :2].tolist(), parts)


def _of_one(
    answer: Any, text: str, parts: Sequence[Span], tokens: Tokens, target: int, source: str
) -> Floats:
    values = as_numbers(answer, source).astype(float)
    if hasattr(answer, "base_values"):
        values = values[:, min(target, values.shape[1] - 1)] if values.ndim == 2 else values
        # The bytes of an emoji each repeat it, so the tokenizer's own places are the better ones.
        own = tokens()
        same = len(own) == len(values) and all(
            str(piece).strip().startswith(text[start:end].strip())
            for piece, (start, end) in zip(answer.data, own, strict=True)
        )
        return summed(values, own if same else _aligned(answer.data, text, source), parts)
    if values.shape[1:] == (3,) or not values.size:
        return _of_triples(values.reshape(-1, 3), text, parts, source)
    if values.shape == (len(parts),):
        return values
    every = tokens()
    for own in (every, [(start, end) for start, end in every if start < end]):
        if values.shape == (len(own),):
            return of_tokens(values, own, parts)
    counted = f" and {len(every)} tokens" if every else ""
    raise InputError(
        f"{source} gives values shaped {values.shape} for a text of {len(parts)} parts{counted}, "
        f"'{text[:60]}'. {_FORMS}"
    )


def per_part(
    answer: Any,
    texts: Sequence[tuple[str, Sequence[Span], Tokens]],
    targets: Ints,
    source: str,
) -> Floats:
    """Each text comes with its parts and its tokens. All have as many parts. -> (N, parts)."""
    if not hasattr(answer, "__len__") or isinstance(answer, dict) or len(answer) != len(texts):
        raise InputError(f"{source} must give an answer for each of {len(texts)} texts. {_FORMS}")
    rows = answer.to_numpy() if hasattr(answer, "to_numpy") else answer
    return np.stack(
        [_of_one(rows[row], *each, targets[row], source) for row, each in enumerate(texts)]
    )
