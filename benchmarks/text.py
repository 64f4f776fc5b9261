"""Texts: the cost of their ground truth."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch

import saigbench as sb
from benchmarks.measure import Row, side_by_side
from saigbench.modalities import modality_of
from saigbench.models.checking import Reading, checked
from saigbench.reviewing.rows import Given, RowOptions
from saigbench.reviewing.study import rows_of
from saigbench.tasks.own.dialect import Dialect
from saigbench.truth.measure import measure

_TEXTS = 3


def truth() -> Iterator[Row]:
    """The weights are random, which changes no timing and saves a download."""
    import transformers

    birds = sb.task("bird-text")
    texts = modality_of(birds.layout).given(birds.sample(_TEXTS).inputs)
    words = sorted(set(" ".join(texts).lower().replace(".", " . ").split()))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.DistilBertTokenizer({each: n for n, each in enumerate(tokens)})
    config = transformers.DistilBertConfig(vocab_size=len(tokens))
    net = transformers.DistilBertForSequenceClassification(config).eval()
    task = rows_of(Given((net, tokenizer), texts, None, RowOptions(), 0, Dialect()))
    batch, model = task.sample(_TEXTS), checked(task.model, task.layout, task.inputs, Reading())
    keeps = ~np.eye(len(task.components) + 1, len(task.components), dtype=bool)
    asked = {text for keep in keeps for text in model.modality.given(batch.render(keep))}
    ids = sorted(tokenizer(list(asked)).input_ids, key=len)
    ready = [torch.tensor(list(alike)) for _, alike in groupby(ids, len)]

    def ours() -> None:
        model.known.clear()
        measure(model, batch, "removal")

    def bare() -> None:
        with torch.no_grad():
            for rows in ready:
                net(rows)

    taken, passes = side_by_side(ours, bare, rounds=2)
    work = f"ground truth for {_TEXTS} texts on DistilBERT"
    yield Row(work, "bare forward passes", taken / passes, 1.2, f"{len(ids)} passes, {taken:.1f} s")
