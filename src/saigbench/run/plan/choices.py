"""A name with options, as the command line and a config file spell it."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator, model_validator

from saigbench.core.errors import InputError

_SPELLING = re.compile(
    r"(?P<name>.*?\.py:\w+|.*\.onnx|\w+(?:\.\w+)+:\w+(?=:|$)|[^:]*)(?::(?P<options>.*))?", re.DOTALL
)


Label = Annotated[str, BeforeValidator(str)]
"""A class, which a user may give as a number."""


class Choice(BaseModel):
    """From "lime:rows=500,as=small" or from {name = "lime", rows = 500, as = "small"}."""

    model_config = ConfigDict(frozen=True)
    name: str
    options: dict[str, object] = {}
    shown_as: str | None = None
    latex: str | None = None
    """The name in LaTeX tables, which is not escaped. Only a config file can give one."""

    @property
    def is_code(self) -> bool:
        """Whether it names the user's Python, as file.py:name or package.module:name."""
        return ":" in self.name and not self.name.endswith(".onnx")

    @property
    def short_name(self) -> str:
        """Without its file or module."""
        return self.name.rpartition(":")[2]

    @field_validator("latex")
    @classmethod
    def _compiles(cls, latex: str | None) -> str | None:
        plain = re.sub(r"\\.", "", latex or "")
        if not (latex or "").isprintable():
            raise InputError(f"latex = {latex!r} lost a backslash. Write it in single quotes.")
        if plain.count("$") % 2 or plain.count("{") != plain.count("}") or set(plain) & set("%&#"):
            raise InputError(f"latex = '{latex}' has an unpaired $ or brace, or a bare %, & or #.")
        return latex

    @model_validator(mode="before")
    @classmethod
    def _spelled(cls, given: object) -> object:
        fields = ["name", "model", "target", "explainers"]
        fields += ["latex"] if isinstance(given, dict) else []
        if isinstance(given, str):
            given = _parse(given)
        if not isinstance(given, dict) or "options" in given:
            return given
        options = dict(given)
        if "name" not in options:
            raise InputError(f"{given} needs a name.")
        own = {
            key: options.pop(key) for key in fields if key in options and key in cls.model_fields
        }
        return own | {"shown_as": options.pop("as", None), "options": options}


class TaskChoice(Choice):
    model: Choice | None = None
    """This task's model, unless the run names models for all."""
    target: Label | None = None
    explainers: list[Choice] = []
    """For this task alone, beside those of the run."""


def _parse(text: str) -> dict[str, object]:
    found = _SPELLING.fullmatch(text.strip())
    assert found is not None
    parsed = {"name": found["name"]}
    for pair in re.split(r",\s*(?=\w+\s*=)", found["options"]) if found["options"] else ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"In '{text}', write options as name:option=value,option=value.")
        parsed[key.strip()] = value.strip()
    return parsed
