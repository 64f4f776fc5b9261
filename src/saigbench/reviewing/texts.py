"""Texts. A removal deletes a word or a sentence, or puts the mask token in its place."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Inputs
from saigbench.core.content import content_key
from saigbench.core.errors import InputError, describe
from saigbench.core.frames import form_of
from saigbench.core.layout import Layout
from saigbench.core.memory import check_fits
from saigbench.core.options import checked
from saigbench.core.problem import Background
from saigbench.core.seeds import digest
from saigbench.core.task import Batch, Split
from saigbench.modalities import text_parts
from saigbench.modalities.text import Text, TextForm, Texts, cells_of, packed
from saigbench.modalities.text_parts import Span
from saigbench.models import hub_text
from saigbench.models.adapters import columns, tokenized
from saigbench.reviewing import text_files
from saigbench.reviewing.rows import Given, Rows
from saigbench.truth.measure import WITH_OTHER_FILL

_MOST_PARTS = 1000
_ANY, _NETS = ("occlusion", "lime", "kernel-shap"), ("integrated-gradients", "input-x-gradient")
_FILLS = {
    "delete": "A removed part is deleted, with the white space before it.",
    "mask": "A removed part is replaced by the tokenizer's mask token.",
}


def _own_spans(function: Callable[[str], Any], text: str) -> list[Span]:
    try:
        found = sorted((start.__index__(), end.__index__()) for start, end in function(text))
    except Exception as error:
        raise InputError(
            f"parts must give a text's (start, end) spans, and failed on '{text[:60]}' "
            f"({describe(error)})."
        ) from error
    if (np.diff([0, *np.ravel(found), len(text)]) < 0).any():
        raise InputError(f"parts gives spans that overlap, or leave the text, for '{text[:60]}'.")
    return list(text_parts.trimmed(text, found))


def takes_only_texts(model: object) -> bool:
    return hub_text.is_named(model) or tokenized.opened(model) is not None


def _answers(model: Any, rows: Any) -> bool:
    """Whether the model gives a score per row. Looping over a frame, it would read its header."""
    with suppress(Exception):
        ways = (getattr(model, way) for way in columns.METHODS if hasattr(model, way))
        return len(next(ways, model)(rows)) == len(rows)
    return False


class TextRows(Rows):
    plural, takes = "texts", ("background_rows", "parts", "fill", "text", "drop", "index")
    second_question = False

    @classmethod
    def fits(cls, given: Given) -> bool:
        asked = given.options.text or given.options.parts in ("words", "sentences")
        return bool(asked) or takes_only_texts(given.model) or text_files.holds_texts(given.rows)

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        options = given.options
        fill = checked("fill", Literal["delete", "mask"], options.fill or "delete")
        if callable(parts := options.parts or "words"):
            self._split, noun = partial(_own_spans, parts), "parts"
        else:
            noun = checked("parts", Literal["words", "sentences"], parts)
            self._split = getattr(text_parts, noun)
        frame, names = text_files.loaded(given.rows, options, given.dialect)
        model = hub_text.loaded(str(self.model)) if hub_text.is_named(self.model) else self.model
        self._net = tokenized.opened(model)
        self.model = self._net or model
        mask = self._net and self._net.tokenizer.mask_token
        if fill == "mask" and not mask:
            raise InputError(
                "fill='mask' needs a model whose tokenizer has a mask token. Leave out fill."
            )
        frame = frame.iloc[self.choose_rows(given, frame.index)]
        texts = text_files.texts_of(frame, names)
        cells, cut = zip(*map(self._cells, texts), strict=True)
        usable = np.array([len(each) > 1 for each in cells])
        if not usable.any():
            raise InputError(f"No text has two {noun} or more, so there is nothing to rank.")
        self.places, frame = self.places[usable], frame[usable]
        self.inputs = self.background = self._packed([c for c in cells if len(c) > 1], noun)
        form = self._form(frame, names, TextForm(mask or ""), given)
        self.layout = Layout("text", self.inputs.shape[1:], baseline=fill, text=form)
        self.background = self._background(given)
        self.components = tuple(f"part {number + 1}" for number in range(self.layout.size))
        self.notes = (_FILLS[fill],)
        if left_out := len(usable) - usable.sum():
            self.warnings += (
                f"{left_out} of {len(usable)} texts are empty or have fewer than two {noun}, and "
                "are left out.",
            )
        if self._net and (long := usable[list(cut)].sum()):
            self.warnings += (
                f"{long} of {usable.sum()} texts have more than the model's {self._net.limit} "
                "tokens. They were cut there, before any removal.",
            )
        self.rows_key = digest([each for each, kept in zip(texts, usable, strict=True) if kept])
        others = content_key(form.frame.to_dict("list")) if form.frame is not None else ""
        content = digest(self.inputs, self.background, mask, others)
        self.options = {"content": content, "parts": noun, "fill": fill}

    def _cells(self, whole: Texts) -> tuple[list[Any], bool]:
        """One input's cells, empty if a text has no parts, and whether it was truncated. If the
        model truncated it, a removal would bring later words into view, and add their effect."""
        read = self._net.read(whole) if self._net else [(0, len(text)) for text in whole]
        texts = tuple(text[start:end] for text, (start, end) in zip(whole, read, strict=True))
        spans = [self._split(text) for text in texts]
        starts = [start + side * len(whole[0]) for side, (start, _) in enumerate(read)]
        return cells_of(texts, spans, starts) if all(spans) else [], texts != whole

    def _packed(self, cells: list[list[Any]], noun: str) -> Inputs:
        advice = "Shorten the longest, or use larger parts, such as parts='sentences'."
        if (most := max(map(len, cells))) > _MOST_PARTS:
            raise InputError(f"A text has {most:,} {noun}; the limit is {_MOST_PARTS:,}. {advice}")
        widest = max(len(cell[0]) for each in cells for cell in each)
        needed = 16.0 * (len(cells) + 1024) * most * (widest + 5)
        check_fits(
            f"A review of parts of up to {widest:,} characters", needed, "Shorten the texts."
        )
        return packed(cells)

    def _form(
        self, frame: pd.DataFrame, names: Sequence[Hashable], plain: TextForm, given: Given
    ) -> TextForm:
        """The model gets the user's frame, unless it takes only the texts."""
        if self._net or frame.attrs.get("bare"):
            return plain
        if set(fitted := columns.column_names(self.model)) >= {*names}:
            if lacking := [name for name in fitted if name not in frame]:
                raise InputError(f"The model was fitted on a column '{lacking[0]}', too. Add it.")
            frame = frame[fitted]
        whole = replace(plain, frame=frame, columns=names, form=form_of(frame))
        some = self.inputs[[0] * (frame.shape[1] + 1)]
        shown = (Text(Layout("text", (1,), text=each)).given(some) for each in (whole, plain))
        takes_frame, takes_texts = (partial(_answers, self.model, rows) for rows in shown)
        return whole if takes_frame() or not takes_texts() else plain

    def _background(self, given: Given) -> Inputs:
        """Only the control `rarity` uses it, so by default it is the rows themselves."""
        if given.background is None:
            return self.inputs[self.choose_background(given, len(self.inputs))]
        frame, names = text_files.loaded(given.background, given.options, given.dialect)
        texts = text_files.texts_of(frame.iloc[self.choose_background(given, len(frame))], names)
        if not (cells := [each for each, _ in map(self._cells, texts) if each]):
            raise InputError("The background holds no text. Leave it out: texts need none.")
        if len(texts[0]) != 1 + self.inputs["side"].max():
            raise InputError("Only one of the rows and the background holds pairs of texts.")
        found = self._packed(cells, "parts")
        found["row"] = 0  # The other columns are those of the first row.
        return found

    def explainers(self) -> Sequence[str]:
        return [*_ANY, *(_NETS if self._net else ())]

    def truth_cost(self) -> int:
        lengths = Text(self.layout).lengths(self.inputs)
        other_fill = lengths[:WITH_OTHER_FILL].sum() if self.layout.text.mask else 0
        return int(len(lengths) + lengths.sum() + other_fill)

    def draw(self, start: int, count: int, seed: int, split: Split) -> Batch:
        (rows, labels), modality = self.taken(start, count, split), Text(self.layout)
        fill = modality.fill(rows, Background(rows, rows[0]), 0)

        def render(keep: Bools, draw: int) -> Inputs:
            return modality.hide(rows, ~keep, fill)

        present = np.arange(self.layout.size) < modality.lengths(rows)[:, None]
        return Batch(rows, labels, np.eye(self.layout.size, dtype=bool) & present[:, None], render)
