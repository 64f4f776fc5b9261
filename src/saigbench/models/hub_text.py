"""A text classifier from the Hugging Face hub or a local folder, as a pipeline."""

from typing import Any

import torch

from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, describe
from saigbench.models import hub


def is_named(model: object) -> bool:
    return isinstance(model, str) and model.startswith("hub:")


def loaded(model: str) -> Any:
    """From "hub:ID"."""
    require("transformers", "A model from the hub")
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

    name = model.removeprefix("hub:").removeprefix("id=")
    folder = hub.locate(name, wanted="tokenizer*.json")
    try:
        with hub.quietly(), torch.random.fork_rng(devices=[]):
            net, report = AutoModelForSequenceClassification.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **hub.NO_CODE,
            )
            tokenizer = AutoTokenizer.from_pretrained(folder, **hub.NO_CODE)
            found = pipeline("text-classification", net, tokenizer=tokenizer, device="cpu")
    except Exception as error:
        raise InputError(
            f"'{name}' does not load as a text classifier without code of its own "
            f"({describe(error)}). Load it yourself, and hand over (model, tokenizer)."
        ) from error
    if missing := report["missing_keys"]:
        raise InputError(
            f"'{name}' is no trained text classifier: it has no weights for {min(missing)}."
        )
    # Without its files, transformers makes a tokenizer that knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"'{name}' has no tokenizer. Save one there with save_pretrained.")
    return found
