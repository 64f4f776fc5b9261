"""A net with its tokenizer: a `transformers` pipeline, a pair, or a net that holds one."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from saigbench.core.arrays import Floats, Inputs, spans
from saigbench.core.errors import Inapplicable, InputError
from saigbench.core.model import Embedded, Output
from saigbench.modalities.text import Texts
from saigbench.modalities.text_parts import Span
from saigbench.models.adapters import network
from saigbench.models.adapters.adapted import Adapted, Call, tried

TOKENS_AT_ONCE = 4096
"""In one pass. Attention's memory grows with the square of a text's length."""


@dataclass(frozen=True)
class Tokenized:
    native: Any
    module: Any
    tokenizer: Any
    given: Callable[[Inputs], Any] = list
    """From a batch of inputs to a list of texts, or of pairs."""

    @property
    def __name__(self) -> str:
        path = Path(getattr(self.module, "name_or_path", ""))
        # The hub keeps a model in models--owner--name/snapshots/hash.
        folder = path.parents[1] if path.parent.name == "snapshots" else path
        return folder.name.rpartition("--")[2] or type(self.module).__name__

    @property
    def _config(self) -> Any:
        return getattr(self.module, "config", None)

    @cached_property
    def limit(self) -> int:
        """The most tokens that the model takes."""
        asked = getattr(self.native, "_preprocess_params", {}).get("max_length")
        limits = [self.tokenizer.model_max_length, asked or 10**6]
        limits.append(getattr(self._config, "max_position_embeddings", 0))
        for name, layer in self.module.named_modules():
            # RoBERTa counts positions on from its padding token.
            if name.endswith("position_embeddings") and getattr(layer, "padding_idx", None):
                limits.append(layer.num_embeddings - layer.padding_idx - 1)
        return int(min(each for each in limits if each > 0))

    def _encoded(self, texts: Sequence[Texts | str], **options: bool) -> Any:
        sides = zip(*((each,) if isinstance(each, str) else each for each in texts), strict=True)
        return self.tokenizer(*map(list, sides), truncation=True, max_length=self.limit, **options)

    def _offsets(self, texts: Texts) -> list[tuple[int | None, Span]]:
        """Each token's text of a pair, and its span in that. A special token's is empty."""
        found = self._encoded([texts], return_offsets_mapping=True)
        if "offset_mapping" not in found:
            raise Inapplicable("needs each token's place in the text, which this tokenizer lacks")
        offsets = found["offset_mapping"][0]
        sides = found.sequence_ids(0) if len(texts) > 1 else [0] * len(offsets)
        return list(zip(sides, offsets, strict=True))

    def read(self, texts: Texts) -> list[Span]:
        """The stretch of each text that the model reads."""
        if len(self.tokenizer(*texts, verbose=False)["input_ids"]) <= self.limit:
            return [(0, len(text)) for text in texts]
        try:
            offsets = self._offsets(texts)
        except Inapplicable:
            raise InputError(
                f"A text has more than the model's {self.limit} tokens, and the tokenizer cannot "
                "say where they end. Shorten the texts."
            ) from None
        own = ([s for at, s in offsets if at == side and s[0] < s[1]] for side in range(len(texts)))
        found = [(each[0][0], each[-1][1]) if each else (0, 0) for each in own]
        if self.tokenizer.truncation_side == "left":
            return [(start, len(text)) for (start, _), text in zip(found, texts, strict=True)]
        return [(0, end) for _, end in found]

    def _texts(self, x: Inputs) -> Texts:
        (found,) = self.given(x[None])
        return (found,) if isinstance(found, str) else found

    def spans(self, x: Inputs) -> list[Span]:
        texts = self._texts(x)
        shifts = {1: len(texts[0])}
        return [
            (a + (n := shifts.get(side or 0, 0)), b + n) for side, (a, b) in self._offsets(texts)
        ]

    def _fields(self, encoded: Any, rows: Sequence[int]) -> dict[str, Tensor]:
        device = self.module.get_input_embeddings().weight.device
        names = {"input_ids", *self._parameters} & set(encoded)
        return {n: torch.tensor([encoded[n][row] for row in rows], device=device) for n in names}

    @cached_property
    def _parameters(self) -> set[str]:
        return set(inspect.signature(type(self.module).forward).parameters)

    def scores(self, fields: dict[str, Tensor]) -> Tensor:
        count = len(next(iter(fields.values())))
        if count > 1 and getattr(self._config, "pad_token_id", 0) is None:
            # Without a padding token, a decoder's classifier takes one text at a time.
            rows = ({name: each[[row]] for name, each in fields.items()} for row in range(count))
            return torch.cat([self.scores(row) for row in rows])
        found = network.contents(self.module(**fields))
        logits = found.get("logits", found.get("", found.get("item 0")))
        if not isinstance(logits, Tensor) or logits.ndim != 2:
            raise InputError(
                f"A {type(self.module).__name__} gives no score per text and class. Load the model "
                "with AutoModelForSequenceClassification, or hand over a function of the texts."
            )
        return logits

    @torch.no_grad()
    def __call__(self, inputs: Inputs) -> Floats:
        """Texts with as many tokens run together, so that padding can change no score."""
        encoded, alike = self._encoded(self.given(inputs)), defaultdict(list)
        found: dict[int, Floats] = {}
        for row, ids in enumerate(encoded["input_ids"]):
            # A net cannot run on no token at all, so an empty text gets the one that ends a text.
            if not ids:
                ids.append(self._token("eos", "pad", "unk"))
                for name in set(encoded) - {"input_ids"}:
                    encoded[name][row].append(int(name == "attention_mask"))
            alike[len(ids)].append(row)
        for length, rows in alike.items():
            for span in spans(len(rows), max(1, TOKENS_AT_ONCE // length)):
                scores = self.scores(self._fields(encoded, rows[span])).double().cpu().numpy()
                found.update(zip(rows[span], scores, strict=True))
        return np.array([found[row] for row in range(len(inputs))])

    def probabilities(self, inputs: Inputs) -> Floats:
        """Of a model whose labels do not exclude each other."""
        return np.asarray(expit(self(inputs)))

    def _token(self, *kinds: str) -> int:
        ids = (getattr(self.tokenizer, f"{kind}_token_id", None) for kind in kinds)
        return next((each for each in ids if each is not None), 0)

    def embedded(self, x: Inputs, baseline: str, returns: Output) -> Embedded:
        if baseline not in ("mask", "padding", "zeros"):
            raise Inapplicable("starts on embeddings from baseline=mask, padding or zeros")
        places, layer = self.spans(x), self.module.get_input_embeddings()
        ordinary = np.array([start < end for start, end in places])
        if "inputs_embeds" not in self._parameters or not ordinary.any():
            raise Inapplicable("needs a net that takes inputs_embeds, and tokens with their places")
        inner = slice(ordinary.argmax(), len(ordinary) - ordinary[::-1].argmax())
        fields = self._fields(self._encoded([self._texts(x)]), [0])
        ids, hidden = fields.pop("input_ids")[0], torch.from_numpy(ordinary).to(layer.weight.device)
        # Special tokens stay as they are, or they would take credit from the words.
        token = self._token(*(["mask"] if baseline == "mask" else []), "pad", "unk", "eos")
        both = torch.stack([ids, torch.where(hidden, token, ids)])
        vectors = layer(both).detach()
        if baseline == "zeros":
            vectors[1, hidden] = 0
        squashed = returns == "probability"
        net = _OnEmbeddings(self, fields, vectors[:1], inner, squashed).eval()
        found = vectors[:, inner].cpu().numpy()
        return Embedded(
            network.Columns(net, "", returns), found, both[:, inner], layer, places[inner]
        )


class _OnEmbeddings(nn.Module):
    """Scores for other embeddings of one text, (N, tokens, width), or for other token ids.

    It adds the special tokens at either end itself.
    """

    def __init__(
        self, net: Tokenized, fields: dict[str, Tensor], whole: Tensor, inner: slice, squashed: bool
    ) -> None:
        super().__init__()
        self.module, self.net, self.fields, self.squashed = net.module, net, fields, squashed
        self.ends = whole[:, : inner.start], whole[:, inner.stop :]

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.module.get_input_embeddings()(rows.long()) if rows.ndim == 2 else rows
        first, last = (each.expand(len(rows), -1, -1) for each in self.ends)
        fields = {name: each.expand(len(rows), -1) for name, each in self.fields.items()}
        logits = self.net.scores(fields | {"inputs_embeds": torch.cat([first, rows, last], dim=1)})
        return logits.sigmoid() if self.squashed else logits


def opened(model: Any) -> Tokenized | None:
    """None if the model comes with no tokenizer."""
    if isinstance(model, Tokenized):
        return model
    module, tokenizer = getattr(model, "model", None), getattr(model, "tokenizer", None)
    if isinstance(model, tuple | list) and len(model) == 2:
        module, tokenizer = sorted(model, key=lambda each: not isinstance(each, nn.Module))
    elif isinstance(model, nn.Module):
        module = model
    elif not hasattr(model, "postprocess"):  # A wrapper of the user's own may do anything.
        return None
    found = hasattr(module, "get_input_embeddings") and callable(tokenizer)
    return Tokenized(model, module, tokenizer) if found else None


def _check_pipeline(net: Tokenized, probe: Inputs, labels: Sequence[str]) -> None:
    """We call the pipeline's net ourselves, which is right only if the pipeline does no more."""
    texts = net.given(probe)
    texts = [t if isinstance(t, str) else {"text": t[0], "text_pair": t[1]} for t in texts]
    try:
        said = net.native(texts, top_k=None, function_to_apply="none", truncation=True)
        # Each row is sorted by score.
        theirs = [sorted(each["score"] for each in row) for row in said]
        rounding = 1e-3 if network.float_type(net.native.model).itemsize > 2 else 0.1
        agrees = np.allclose(np.sort(net(probe)), theirs, rtol=rounding, atol=rounding)
    except (TypeError, ValueError, KeyError, IndexError):
        agrees = False
    if not agrees:
        raise InputError(
            f"This {type(net.native).__name__} does not give its net's scores for "
            f"{', '.join(labels[:5])}, as a 'text-classification' pipeline does. Hand over a "
            "function that gives a score per text and class."
        )


def adapted(net: Tokenized, given: Call, probe: Inputs, device: str) -> Adapted:
    module = network.on_device(network.widened(net.module), device)
    net, config = replace(net, module=module, given=given), getattr(module, "config", None)
    labels = [name for _, name in sorted(getattr(config, "id2label", {}).items())]
    if hasattr(net.native, "postprocess"):
        with network.held(module, device), network.held(net.native.model, device):
            tried(lambda rows: _check_pipeline(net, rows, labels), probe[:2])
    kind = getattr(config, "problem_type", None)
    calls: dict[Output | None, Call] = {"logit": net}
    if kind == "regression" or len(labels) == 1:
        calls, labels = {"value" if kind == "regression" else None: net}, []
    elif kind == "multi_label_classification":
        calls["probability"] = net.probabilities
    return Adapted(net.native, calls, labels or None, device=device, tokenized=net)
