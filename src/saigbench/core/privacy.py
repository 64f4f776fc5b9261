"""What a result that is passed around must not give away: full paths, and secrets."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

HIDDEN = "***"
_SECRET = re.compile(
    r"secret|passw|pwd|credential|apikey|bearer|authoriz|(^|[_-])(token|key|auth)$", re.IGNORECASE
)
_FOLDERS = re.compile(r"(?<![\w.:/\\~-])(?:[A-Za-z]:)?[/\\](?:[^\s/\\,'\"]+[/\\])+")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_OPTION = re.compile(r"""(?<=[:,])(\s*(\w+)\s*=\s*)(?:'"'"'|,(?!\s*\w+\s*=)|[^\s,'"])+""")
"""In name:option=value,option=value. A shell's quoting spells an apostrophe in five characters."""
_SHORTEST_SEARCHED = 4
"""A shorter secret would also be found in other words and numbers."""


def _is_secret(name: object) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))  # As in accessToken.
    return _SECRET.search(words) is not None


def secrets(value: object) -> Iterator[str]:
    """The text of each option that is named like a secret, at any depth."""
    if isinstance(value, Mapping):
        for name, each in value.items():
            if _is_secret(name) and isinstance(each, str):
                yield each
            yield from secrets(each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets(each)


def _text(text: str, known: tuple[str, ...]) -> str:
    for secret in known:
        if len(secret) >= _SHORTEST_SEARCHED:
            text = text.replace(secret, HIDDEN)
    here = Path.cwd()
    if here != here.parent:
        text = text.replace(f"{here}{os.sep}", "")
    if PurePath(text).is_absolute():
        text = PurePath(text).name
    return _FOLDERS.sub("", _LOGIN.sub(f"{HIDDEN}@", text))


def shareable(value: Any, known: tuple[str, ...] = ()) -> Any:
    """The value, with paths relative to here or cut to their last name, and secrets hidden.

    `known` lists secrets to hide wherever they stand, as in the text of an error, or as the
    number that an option's text was read as.
    """
    if isinstance(value, Mapping):
        return {
            shareable(name, known): HIDDEN
            if _is_secret(name) and (isinstance(each, str) or str(each) in known)
            else shareable(each, known)
            for name, each in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(shareable(each, known) for each in value)
    return _text(str(value), known) if isinstance(value, str | PurePath) else value


def shareable_command(command: str, known: tuple[str, ...]) -> str:
    """Also without the secrets that are too short to search for, or that quoting has respelled."""
    text = shareable(command, known)
    return _OPTION.sub(lambda each: each[1] + HIDDEN if _is_secret(each[2]) else each[0], text)
