"""Declaring flags, and spelling them out again as the command that a result records."""

import shlex
from collections.abc import Mapping

from typer import Option


def flag(panel: str | None, text: str, metavar: str | None = None, *names: str) -> object:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def spelled(command: str, argument: object, flags: Mapping[str, object]) -> str:
    words = ["saigbench", command, *([str(argument)] if argument else [])]
    for key, value in flags.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            name = "--hide-inputs" if each is False else f"--{key.replace('_', '-')}"
            words += [name] if isinstance(each, bool) else [name, str(each)]
    return shlex.join(words)
