"""shap's and lime's explainers for text. They write texts of their own for the model to read."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.errors import Inapplicable
from saigbench.explainers.cost import per_sample
from saigbench.explainers.request import Request, Rows, each_input
from saigbench.modalities.text import Text
from saigbench.modalities.text_parts import Span, summed, words

Outputs = Callable[[Sequence[str]], Floats]


def _each_text(
    request: Request, rows: int, method: Callable[[str, list[Span], Outputs, int], Floats]
) -> Floats:
    """`method` gives a value per word of a text. The other text of a pair stays as it is."""
    modality, x = Text(request.layout), request.input
    texts, found = modality.texts(x), np.zeros(len(x))
    for side, text in enumerate(texts):

        def outputs(written: Sequence[str], side: int = side) -> Floats:
            both = [(*texts[:side], str(each), *texts[side + 1 :]) for each in written]
            return request.target(modality.rewritten(x, both))

        own = words(text)
        values = method(text, own, outputs, rows // len(texts))
        found += summed(values, np.add(own, side * len(texts[0])).tolist(), modality.spans(x))
    return found


@per_sample("rows", 1)
@each_input
def shap_text(request: Request, *, rows: Rows = 500) -> Floats:
    """`shap.Explainer` with its text masker, which puts the mask token, or "...", for a word.

    The masker is given our words. On a byte-level tokenizer's own tokens, it repeats each emoji.
    """
    import shap

    mask = Text(request.layout).form.mask

    def explained(text: str, own: list[Span], outputs: Outputs, rows: int) -> Floats:
        def tokenizer(asked: str, **options: object) -> dict[str, object]:
            starts = [0, *(start for start, _ in own[1:])] if asked == text else [0][: len(asked)]
            offsets = list(zip(starts, [*starts[1:], len(asked)], strict=False))
            return {"input_ids": starts, "offset_mapping": offsets}

        if len(own) < 2:
            return np.diff(outputs([mask or "...", text]))
        masker = shap.maskers.Text(tokenizer, mask or "...", collapse_mask_token=not mask)
        explainer = shap.Explainer(outputs, masker, seed=request.seed)
        size = request.model.batch_size
        return np.ravel(explainer([text], max_evals=rows, batch_size=size, silent=True).values)

    return _each_text(request, rows, explained)


@per_sample("rows", 1)
@each_input
def lime_text(
    request: Request, *, rows: Rows = 1000, baseline: Literal["delete", "mask"] = "delete"
) -> Floats:
    """By default, lime would join the repeats of a word, keep ten, and find none in Chinese."""
    from lime.lime_text import LimeTextExplainer

    mask = Text(request.layout).form.mask if baseline == "mask" else ""
    if baseline == "mask" and not mask:
        raise Inapplicable("needs a mask token, and none is known for these texts")

    def explained(text: str, own: list[Span], outputs: Outputs, rows: int) -> Floats:
        explainer = LimeTextExplainer(
            split_expression=lambda _: [text[start:end] for start, end in own],
            bow=False,
            mask_string=mask,
            feature_selection="none",
            random_state=request.seed,
        )
        found = explainer.explain_instance(
            text, lambda written: outputs(written)[:, None], labels=(0,), num_samples=rows
        )
        return np.array([weight for _, weight in sorted(found.local_exp[0])])

    return _each_text(request, rows, explained)
