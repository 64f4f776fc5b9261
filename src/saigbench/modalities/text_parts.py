"""Where a text's parts lie, and values of any stretches of it summed into those parts."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from saigbench.core.arrays import Floats

Span = tuple[int, int]
"""The start and the end of a stretch of text, in characters."""


def trimmed(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Without white space at their ends. A span that holds nothing else is dropped."""
    for start, end in spans:
        if inner := text[start:end].strip():
            first = text.index(inner, start)
            yield first, first + len(inner)


def _is_punctuation(piece: str) -> bool:
    kinds = map(unicodedata.category, piece)
    return all(kind[0] in "PZ" or kind in ("Cc", "Cf") for kind in kinds)


def _spans(text: str, pieces: Iterable[str]) -> list[Span]:
    # ICU's own offsets count an emoji as two characters, and Python's as one.
    found = trimmed(text, pairwise(accumulate(map(len, pieces), initial=0)))
    return [(start, end) for start, end in found if not _is_punctuation(text[start:end])]


def words(text: str) -> list[Span]:
    """By Unicode's rules, and by dictionaries for scripts without spaces. An emoji is a word."""
    from icu4py.breakers import WordBreaker

    return _spans(text, WordBreaker(text, "en"))


def sentences(text: str) -> list[Span]:
    from icu4py.breakers import SentenceBreaker
    from icu4py.locale import Locale

    # With this extension, ICU knows abbreviations such as "Mr.".
    return _spans(text, SentenceBreaker(text, Locale("en", "US", extensions={"ss": "standard"})))


def summed(values: Floats, stretches: Sequence[Span], parts: Sequence[Span]) -> Floats:
    """Each stretch's value goes to the parts that it touches, by the characters that they share."""
    own, theirs = np.reshape(stretches, (-1, 1, 2)), np.reshape(parts, (1, -1, 2))
    ends, starts = np.minimum(own, theirs)[..., 1], np.maximum(own, theirs)[..., 0]
    shared = (ends - starts).clip(0)
    return np.asarray(values @ (shared / shared.sum(axis=1, keepdims=True).clip(1)))
