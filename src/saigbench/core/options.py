"""Options are keyword parameters: checked against the signature, and recorded with defaults."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from pydantic import TypeAdapter, ValidationError

from saigbench.core.errors import InputError, unknown
from saigbench.core.privacy import shareable

Options: TypeAlias = Mapping[str, Any]
"""Keywords for a task, a model or an explainer. Its signature gives their types."""


def declared(target: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """The keyword-only parameters of a function or class: these are its options."""
    parameters = inspect.signature(target, eval_str=True).parameters
    return {name: each for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}


def resolve(owner: str, target: Callable[..., object], given: Mapping[str, object]) -> Options:
    """Every option of `target`, converted to its annotated type, with defaults filled in."""
    parameters = declared(target)
    for name in given:
        if name not in parameters:
            raise unknown(f"{owner} option", name, parameters)
    resolved = {}
    for name, parameter in parameters.items():
        if name in given:
            resolved[name] = checked(f"{owner} option {name}", parameter.annotation, given[name])
        elif parameter.default is parameter.empty:
            raise InputError(f"{owner} needs the option {name}=...")
        else:
            resolved[name] = parameter.default
    return resolved


def checked(what: str, annotation: Any, value: Any) -> Any:
    """`value` as the annotated type, or an error that says what is allowed."""
    if annotation is inspect.Parameter.empty:
        return value
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input should", "it should")
        raise InputError(f"{what} cannot be {value!r}: {problem}.") from None


def labelled(name: str, options: Mapping[str, object]) -> str:
    """A name with options, spelled as the command line takes it: table:step=zero."""
    listed = ",".join(f"{key}={value}" for key, value in shareable(dict(options)).items())
    return f"{name}:{listed}" if listed else name


def changed(target: Callable[..., object], options: Mapping[str, object]) -> dict[str, object]:
    """The options that differ from their defaults."""
    parameters = declared(target)
    return {key: value for key, value in options.items() if value != parameters[key].default}
