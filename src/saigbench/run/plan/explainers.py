"""Explainers from their names, files and functions."""

import json
from collections.abc import Iterable, Mapping

from saigbench.core import limits
from saigbench.core.errors import InputError
from saigbench.core.options import Options, labelled
from saigbench.explainers import EXPLAINERS
from saigbench.explainers.explainer import Explainer
from saigbench.run.plan import user_code
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.settings import validated


def _typed(options: Options) -> Options:
    """For code with no annotations to go by, text that reads as JSON is taken as such."""

    def typed(key: str, value: str) -> object:
        try:
            return limits.parsed(json.loads, value, f"The option {key}")
        except InputError:
            raise
        except (TypeError, ValueError):
            return value

    return {key: typed(key, value) for key, value in options.items()}


def explainer_of(choice: Choice) -> Explainer:
    if not choice.is_code:
        plugin = EXPLAINERS.entry(choice.name).package
        return Explainer.of(
            choice.name, _typed(choice.options) if plugin else choice.options, choice.shown_as
        )
    function, source = user_code.load(choice.name)
    name = choice.shown_as or labelled(choice.short_name, choice.options)
    return Explainer.of(function, _typed(choice.options), name, source)


def explainer_from(given: object, name: str | None = None) -> Explainer:
    """From a name with options, a function or a Captum class."""
    if not isinstance(given, str):
        return Explainer.of(given, name=name)
    choice = validated({"explainers": [given]}).explainers[0]
    return explainer_of(choice.model_copy(update={"shown_as": name or choice.shown_as}))


def explainers_from(given: object) -> list[Explainer]:
    """From one explainer, several, or a mapping that names them."""
    if isinstance(given, Mapping):
        return [explainer_from(each, str(name)) for name, each in given.items()]
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [explainer_from(each) for each in (given if several else [given])]  # type: ignore[attr-defined]
