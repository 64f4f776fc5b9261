"""A small transformer for text. It and its tokenizer answer as those of `transformers` do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from saigbench.core.errors import InputError
from saigbench.core.task import Examples
from saigbench.models.job import Job, Scenes
from saigbench.models.recipe import reference_net
from saigbench.models.small import default_recipe

_WIDTH, _DEPTH, _HEADS, _KERNEL = 48, 2, 4, 5
_TOKEN = re.compile(r"\w+|\S")


class WordTokenizer:
    """A token per word or mark. Padding is 0, an unknown word 1, and the class token 2."""

    pad_token_id, mask_token, mask_token_id, model_max_length = 0, None, None, 100_000
    model_input_names = ("input_ids",)

    def __init__(self, words: Sequence[str]) -> None:
        self.vocabulary = {word: number for number, word in enumerate(words, 3)}

    def ids(self, text: str) -> list[int]:
        return [2, *(self.vocabulary.get(word, 1) for word in _TOKEN.findall(text.lower()))]

    def __call__(
        self, text: str | Sequence[str], *pair: object, **options: object
    ) -> dict[str, Any]:
        if pair:
            raise InputError("The model 'transformer' takes single texts, and no pairs.")
        if not isinstance(text, str):
            found = [self(each) for each in text]
            return {key: [each[key] for each in found] for key in found[0]}
        spans = [(0, 0), *(each.span() for each in _TOKEN.finditer(text))]
        return {"input_ids": self.ids(text), "offset_mapping": spans}


def padded(rows: Sequence[list[int]]) -> list[list[int]]:
    longest = max(map(len, rows))
    return [row + [0] * (longest - len(row)) for row in rows]


class TextTransformer(nn.Module):
    """A depthwise convolution stands in for position embeddings, so a removal moves nothing."""

    def __init__(self, words: Sequence[str], classes: int) -> None:
        super().__init__()
        self.tokenizer = WordTokenizer(words)
        self.embeddings = nn.Embedding(len(words) + 3, _WIDTH, padding_idx=0)
        self.near = nn.Conv1d(_WIDTH, _WIDTH, _KERNEL, padding="same", groups=_WIDTH)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                _WIDTH, _HEADS, 2 * _WIDTH, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(_DEPTH)
        )
        self.head = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, classes))

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(
        self,
        input_ids: torch.Tensor | Sequence[str] | None = None,
        inputs_embeds: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Takes a list of texts too."""
        padding = None
        if inputs_embeds is None:
            if not isinstance(input_ids, torch.Tensor):
                ids = padded([self.tokenizer.ids(text) for text in input_ids or ()])
                input_ids = torch.tensor(ids, device=self.embeddings.weight.device)
            inputs_embeds, padding = self.embeddings(input_ids), input_ids == 0
        # The class token has no neighbours. A text that lost all of its words has that alone.
        first, words = inputs_embeds[:, :1], inputs_embeds[:, 1:]
        tokens = torch.cat([first, words + self.near(words.mT).mT], 1) if words.numel() else first
        for block in self.blocks:
            tokens = block(tokens, src_key_padding_mask=padding)
        logits: torch.Tensor = self.head(tokens[:, 0])
        return logits


@dataclass(frozen=True)
class _Tokenized(Job):
    tokenizer: Any = None

    def examples(self, start: int, count: int) -> Examples:
        found = super().examples(start, count)
        ids = padded([self.tokenizer.ids(text) for text in found.inputs])
        return replace(found, inputs=np.array(ids))


def transformer(job: Job, *, scenes: Scenes | None = None) -> nn.Module:
    seen = " ".join(Job(job.task, 0, removals=False).examples(0, 1000).inputs)
    words = sorted(set(_TOKEN.findall(seen.lower())))
    return reference_net(
        "transformer",
        lambda: TextTransformer(words, len(job.task.classes)),
        _Tokenized(**vars(job), tokenizer=WordTokenizer(words)),
        default_recipe(job, scenes),
    )
