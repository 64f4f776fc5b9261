"""Texts: (parts,). A cell holds one part, such as a word, with the text that leads up to it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Floats, Inputs, Ints
from saigbench.core.errors import Inapplicable
from saigbench.core.frames import PANDAS, Form
from saigbench.core.problem import Background
from saigbench.modalities import text_answers
from saigbench.modalities.modality import Modality, Panel, Segments, Tokens
from saigbench.modalities.text_parts import Span

Texts = tuple[str, ...]
"""One input: a text, or a pair of them. Characters are counted on through the second of a pair."""
_PADDING, _KEPT, _DELETED, _MASKED = range(4)
_NUMBERS = [("start", "i4"), ("end", "i4"), ("side", "i1"), ("state", "i1"), ("place", "i4")]
"""Where the part lies in its cell, which text of a pair it is in, and where the user has it."""
_POINTS, _LINE_POINTS = 6.0, 9.0


@dataclass(frozen=True)
class TextForm:
    """How the user holds their texts."""

    mask: str = ""
    """The mask token of the model's tokenizer."""
    frame: pd.DataFrame | None = None
    """The rows that the texts stand in, if the model takes those."""
    columns: Sequence[Hashable] = ()
    form: Form = PANDAS


def cells_of(
    texts: Texts, spans: Sequence[Sequence[Span]], cut: Sequence[int] = (0, 0)
) -> list[Any]:
    """One input's cells, from each text's spans. `cut` says where each began before it was cut."""
    cells = []
    for side, (text, own) in enumerate(zip(texts, spans, strict=True)):
        starts = [0, *(end for _, end in own[:-1])]
        for (start, end), first, last in zip(own, starts, [*starts[1:], len(text)], strict=True):
            place = cut[side] + start
            cells.append((text[first:last], start - first, end - first, side, _KEPT, place))
    return cells


def packed(inputs: Sequence[list[Any]]) -> Inputs:
    """Inputs' cells as a batch. Each cell also gets the number of its row."""
    width = max(1, *(len(cell[0]) for cells in inputs for cell in cells))
    dtype = [("piece", f"U{width}"), *_NUMBERS, ("row", "i4")]
    batch = np.zeros((len(inputs), max(map(len, inputs))), dtype)
    for row, cells in enumerate(inputs):
        batch[row, : len(cells)] = [(*cell, row) for cell in cells]
    return batch


class Text(Modality):
    plural, tasks = "texts", "bird-text"
    reference_model = "transformer"
    blends, numeric = False, False

    @property
    def form(self) -> TextForm:
        return self.layout.text or TextForm()

    @property
    def own_parts(self) -> bool:
        return True

    # From cells to text.

    def cast(self, inputs: object) -> Inputs:
        return np.asarray(inputs)

    def lengths(self, inputs: Inputs) -> Ints:
        return np.asarray((inputs["state"] != _PADDING).sum(axis=1))

    def _pieces(self, x: Inputs) -> Iterator[tuple[int, str, str, str]]:
        """Per cell: its side, and the text before its part, of it and after it, as removals leave
        them. A deletion takes the white space before it, or after it at the start of a text."""
        current, begun, trim = -1, False, False
        for piece, start, end, side, state, _, _ in x[: np.count_nonzero(x["state"])].tolist():
            before, part, after = piece[:start], piece[start:end], piece[end:]
            if side != current:
                current, begun = side, False
            elif trim:
                before = before.lstrip()
            trim = state == _DELETED and not (begun or before)
            if state == _DELETED:
                before, part, after = before.rstrip(), "", after.lstrip() if trim else after
            begun = begun or bool(before or part)
            yield side, before, self.form.mask if state == _MASKED else part, after

    def texts(self, x: Inputs) -> Texts:
        sides = ["", ""]
        for side, before, part, after in self._pieces(x):
            sides[side] += before + part + after
        return tuple(sides[: side + 1])

    def spans(self, x: Inputs) -> list[Span]:
        """Of the parts in `texts(x)`."""
        found, end = [], 0
        for _, before, part, after in self._pieces(x):
            start = end + len(before)
            found.append((start, start + len(part)))
            end = start + len(part) + len(after)
        return found

    def parts(self, inputs: Inputs) -> list[list[Span]]:
        return [self.spans(x) for x in inputs]

    def _names(self, x: Inputs) -> list[str]:
        return [part for _, _, part, _ in self._pieces(x)]

    def part_columns(self, x: Inputs) -> dict[str, list[str] | list[int]]:
        names = self._names(x)
        starts = x["place"][: len(names)]
        ends = starts + [len(name) for name in names]
        return {"part": names, "start": starts.tolist(), "end": ends.tolist()}

    def rewritten(self, x: Inputs, versions: Sequence[Texts]) -> Inputs:
        """Other texts in the row of `x`, each as one part."""
        found = packed([cells_of(each, [[(0, len(text))] for text in each]) for each in versions])
        found["row"] = x["row"][0]
        return found

    def keys(self, inputs: Inputs) -> list[Hashable]:
        rows = inputs["row"][:, 0].tolist()
        alone = self.form.frame is None or self.form.frame.shape[1] == len(self.form.columns)
        return [(self.texts(x), alone or -row - 1) for x, row in zip(inputs, rows, strict=True)]

    def given(self, inputs: Inputs, samples: Ints | None = None) -> object:
        texts, form = [self.texts(x) for x in inputs], self.form
        if form.frame is None:
            return [each if len(each) > 1 else each[0] for each in texts]
        frame = form.frame.iloc[inputs["row"][:, 0]].copy()
        for column, own in zip(form.columns, zip(*texts, strict=True), strict=True):
            dtype = frame[column].dtype  # A new text would be a gap among categories.
            frame[column] = pd.Series(own, frame.index, object if dtype == "category" else dtype)
        return form.form.restore(frame if samples is not None else frame.reset_index(drop=True))

    def in_training(self, inputs: Inputs) -> Inputs:
        return np.array(self.given(inputs), object)

    def per_part(
        self, answer: Any, inputs: Inputs, tokens: Tokens, targets: Ints, source: str
    ) -> Floats:
        texts = [("".join(self.texts(x)), self.spans(x), partial(tokens, x)) for x in inputs]
        return text_answers.per_part(answer, texts, targets, source)

    def of_tokens(self, values: Floats, tokens: Sequence[Span], x: Inputs) -> Floats:
        return text_answers.of_tokens(values, tokens, self.spans(x))

    # Hiding parts.

    def segments(self, how: Segments, x: Inputs | None = None) -> Ints:
        """One per cell, or so many runs of cells."""
        if isinstance(how, str):
            return super().segments(how, x)
        return (
            np.arange(self.layout.size) * min(how or np.inf, self.layout.size) // self.layout.size
        )

    def baseline(self, kind: str, x: Inputs, background: Background) -> Inputs:
        if kind not in ("delete", "mask"):
            raise Inapplicable("hides the parts of a text with baseline=delete or baseline=mask")
        if kind == "mask" and not self.form.mask:
            raise Inapplicable("needs a mask token, and none is known for these texts")
        fill = np.zeros_like(x)
        fill["state"] = _MASKED if kind == "mask" else _DELETED
        return fill

    def fill(self, inputs: Inputs, background: Background, draw: int) -> Inputs:
        return self.baseline(self.layout.baseline, inputs, background)

    def other_fill(self, inputs: Inputs) -> Inputs | None:
        other = "delete" if self.layout.baseline == "mask" else "mask"
        return self.baseline(other, inputs, Background(inputs, inputs)) if self.form.mask else None

    def hide(self, inputs: Inputs, hidden: Bools, fill: Inputs) -> Inputs:
        """Parts are masked where `fill` is, and else deleted. No text takes their place."""
        found = np.broadcast_to(inputs, np.broadcast_shapes(inputs.shape, hidden.shape)).copy()
        gone = np.where(fill["state"] == _MASKED, _MASKED, _DELETED)
        found["state"] = np.where(hidden & (found["state"] != _PADDING), gone, found["state"])
        return found

    def resized(self, background: Background, length: int) -> Background:
        return background

    def mean(self, batches: Iterable[Inputs]) -> Inputs:
        return np.asarray(np.zeros_like(next(iter(batches))[0]))

    def model_free(self, name: str, inputs: Inputs, background: Background) -> Floats | None:
        if name == "length":
            return np.asarray(inputs["end"] - inputs["start"], float)
        if name == "position":
            return np.where(inputs["state"] != _PADDING, np.arange(1.0, inputs.shape[1] + 1), 0)
        if name != "rarity":
            return None
        counts = Counter(part.casefold() for x in background.rows for part in self._names(x))
        found = np.zeros(inputs.shape)
        for row, x in zip(found, inputs, strict=True):
            seen = np.array([counts[part.casefold()] for part in self._names(x)])
            row[: len(seen)] = np.log((counts.total() + 1) / (seen + 1))
        return found

    # Pictures.

    def _written(self, x: Inputs) -> list[tuple[str, int]]:
        """Each piece of text with its cell, or with -1 if it lies between parts."""
        found, current = [], 0
        for cell, (side, before, part, after) in enumerate(self._pieces(x)):
            found += [
                ("\n" if side != current else "", -1),
                (before, -1),
                (part, cell),
                (after, -1),
            ]
            current = side
        return [each for each in found if each[0]]

    def highlights(self, x: Inputs, values: Floats) -> list[tuple[str, float]]:
        written = self._written(x) if x.dtype.names else []
        return [(text, float(values[cell]) if cell >= 0 else 0.0) for text, cell in written]

    def peak(self, values: Floats) -> float:
        return float(np.abs(values).max() or 1)

    def height(self, shown: int) -> float:
        return 1.7

    def draw_input(self, panel: Panel, x: Inputs) -> None:
        self.draw_map(panel, x, np.zeros(len(x)), np.zeros((len(x), 4)))

    def draw_map(self, panel: Panel, x: Inputs, values: Floats, colours: Floats) -> None:
        """In letters of one width, which are simple to wrap. What does not fit is cut off."""
        from matplotlib import rcParams

        axes, line, at = panel.axes, 0, 0
        width, height = np.array(axes.bbox.size) * 72 / axes.figure.dpi
        letters, lines = width / (0.602 * _POINTS) - 1, height / _LINE_POINTS
        font: Any = {"family": ["DejaVu Sans Mono", *rcParams["font.family"]], "size": _POINTS}
        for text, cell in self._written(x) if x.dtype.names else ():
            for word in [text] if cell < 0 else text.split():
                size = sum(1 + (east_asian_width(letter) in "WF") for letter in word)
                if "\n" in word or (cell >= 0 and at and at + size > letters):
                    line, at = line + 1, 0
                box = {"facecolor": colours[cell], "linewidth": 0, "pad": 1} if cell >= 0 else None
                dark = box and colours[cell][3] and sum(colours[cell][:3]) < 1.2
                if word.strip() and line + 1 < lines:
                    shown, ink = word.replace("\n", " "), "white" if dark else "black"
                    axes.text(at, line, shown, font, va="top", bbox=box, color=ink, clip_on=True)
                at += size + (cell >= 0 and not text.endswith(word))
        if line + 1 >= lines:
            axes.text(letters, lines - 0.4, "…", font, ha="right", va="bottom")
        axes.set(xlim=(-0.5, letters + 0.5), ylim=(lines - 0.3, -0.3), xticks=[], yticks=[])
