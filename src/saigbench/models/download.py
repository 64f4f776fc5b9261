"""Fetching a published model from the Hugging Face hub. Nothing that can run code is fetched."""

from contextlib import suppress
from pathlib import Path

from saigbench.core.errors import InputError

_FILES = ["config.json", "*processor_config.json", "model*.safetensors", "model.*.index.json"]
_FILES += ["tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt", "*.model"]


def download(repository: str, wanted: str = "config.json") -> Path:
    """The model's folder in the hub's own cache. Once it is there, no network is needed.

    Another program may have cached the weights without the file `wanted`, which is then fetched.
    """
    from huggingface_hub import errors, snapshot_download

    held = None
    with suppress(OSError, ValueError):
        found = Path(snapshot_download(repository, allow_patterns=_FILES, local_files_only=True))
        if (found / "config.json").exists() and any(found.glob("*.safetensors")):
            held = found
    if held and any(held.glob(wanted)):
        return held
    try:
        return Path(snapshot_download(repository, allow_patterns=_FILES))
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"'{repository}' is neither a folder nor a model that you may read on the Hugging Face "
            "hub. Check the name, and log in if the model is private."
        ) from None
    except Exception as error:
        if held:
            return held
        raise InputError(
            f"Could not download {repository} from the Hugging Face hub "
            f"({type(error.__cause__ or error).__name__}). Check the connection and the name, or "
            "use a model that needs no download."
        ) from error
