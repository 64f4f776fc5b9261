"""Text classifiers that are made on the spot, and removals written out the plain way."""

import re

import numpy as np
import torch

WORTH = {"good": 2.0, "bad": -3.0, "very": 0.5, "food": 0.25, "😀": 4.0, "好吃": 1.5, "服务": -1.0}
TEXTS = [
    "very good food, very bad wine 😀",
    "Žižek's bad unbelievable food (good!) here",
    "good good bad very",
]


def bag(texts):
    """The margin of class 1 is the sum of the words' worths."""
    margins = np.array([sum(w * text.count(word) for word, w in WORTH.items()) for text in texts])
    return np.column_stack([0 * margins - 1, margins - 1])


def without(text, start, end):
    return text[:start].rstrip() + text[end:] if start else text[end:].lstrip()


def spans(text):
    return [each.span() for each in re.finditer(r"[\w']+|😀", text)]


def tiny(kind, limit=64, labels=2):
    """A net with random weights and its tokenizer: "wordpiece", "bytes" or "sentencepiece"."""
    import transformers as hf
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    options = {"special_tokens": special, "show_progress": False}
    if kind == "wordpiece":
        letters = sorted(set("".join(TEXTS).lower()))
        pieces = [*special, "good", "bad", "very", "un", *letters, *(f"##{c}" for c in letters)]
        core = Tokenizer(models.WordPiece({p: n for n, p in enumerate(pieces)}, unk_token="<unk>"))
        core.normalizer = normalizers.BertNormalizer()
        core.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif kind == "bytes":
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=275, initial_alphabet=alphabet, **options)
        core.train_from_iterator(TEXTS, trainer)
    else:
        pieces = [*special, "▁", "▁good", "▁bad", "▁very", *sorted(set("".join(TEXTS)) - {" "})]
        core = Tokenizer(models.Unigram([(each, -1.0) for each in pieces], 3))
        core.pre_tokenizer = pre_tokenizers.Metaspace()
    core.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 2)]
    )
    names = ("cls_token", "pad_token", "sep_token", "unk_token", "mask_token")
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        model_max_length=limit,
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        **dict(zip(names, special, strict=True)),
    )
    family = {"wordpiece": "bert", "bytes": "roberta", "sentencepiece": "xlm-roberta"}[kind]
    config = hf.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=limit + 2,
        initializer_range=0.3,
        pad_token_id=1,
        label2id={name: number for number, name in enumerate(["sad", "glad", "mad"][:labels])},
        id2label=dict(enumerate(["sad", "glad", "mad"][:labels])),
    )
    torch.manual_seed(0)
    return hf.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer
