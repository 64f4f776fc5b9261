"""An explainer with its name and options, however it was given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Literal

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.errors import Inapplicable, InputError
from saigbench.core.layout import Layout
from saigbench.core.options import Options, declared, labelled, resolve
from saigbench.explainers import EXPLAINERS, custom
from saigbench.explainers.request import AVERAGED, Request
from saigbench.modalities import MODALITIES, modality_of


def _captum_classes() -> ModuleType:
    """Captum takes seconds to import, so only runs that have one of its classes do."""
    return import_module("saigbench.explainers.captum_classes.running")


def _built_in(
    method: Callable[[Request], Floats],
    request: Request,
    *,
    sign: Literal["kept", "abs", "negated"] = "kept",
) -> Floats:
    """Every built-in explainer takes these options, besides its own."""
    values = method(request)
    if sign == "abs":
        return np.abs(values)
    return -values if sign == "negated" else values


def _split(options: Options) -> tuple[Options, Options]:
    """A built-in explainer's own options, and those that all of them take."""
    common = {key: options[key] for key in declared(_built_in) if key in options}
    return {key: value for key, value in options.items() if key not in common}, common


@dataclass(frozen=True)
class Explainer:
    name: str
    """As results show it."""
    method: str
    """Seeds come from this, so that two set-ups of one method draw the same samples."""
    function: Callable[..., Floats]
    options: Options = field(default_factory=dict)
    built_in: bool = False
    source: str = ""
    """A key of the user's code, where it comes from a file or a package."""
    sweep: str = ""
    """The name of the sweep that it is part of, and below, its own values in that."""
    swept: Options = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        given: object,
        options: Options | None = None,
        name: str | None = None,
        source: str = "",
    ) -> "Explainer":
        """From a catalogue name, a function or a Captum class."""
        options = dict(options or {})
        if isinstance(given, str):
            method, function, entry = given, EXPLAINERS.load(given), EXPLAINERS.entry(given)
            built_in, source = not entry.package, entry.package
        else:
            named = getattr(given, "func", given)  # A functools.partial has no name of its own.
            method = getattr(given, "__name__", getattr(named, "__name__", type(given).__name__))
            function, built_in = given, False
        if built_in:
            owner, (own, common) = f"Explainer '{method}'", _split(options)
            full = {**resolve(owner, function, own), **resolve(owner, _built_in, common)}
            options = {key: full[key] for key in options}
        elif custom.is_captum_class(function):
            _captum_classes().check(method, function, options)
        else:
            custom.check(method, function, options)
        return cls(name or labelled(method, options), method, function, options, built_in, source)

    def settings(self, layout: Layout, budget: int | None = None) -> Options:
        """Every option as it will be used: the user's, else the run's, else the method's."""
        if custom.is_captum_class(self.function):
            defaults = _captum_classes().defaults(self.function, self.options, layout.baseline)
            return {**defaults, **self.options}
        if not self.built_in:
            return dict(self.options)
        run = {"baseline": layout.baseline, "rows": budget}
        if not budget and self.options.get("baseline", layout.baseline) in AVERAGED:
            # Each sample is now averaged over the background, so the default takes fewer of them.
            run["rows"] = max(128, 4 * (int(modality_of(layout).segments(None).max()) + 1))
        offered = {key: run[key] for key in declared(self.function) if run.get(key)}
        own, common = _split(offered | dict(self.options))
        return {**resolve(f"Explainer '{self.method}'", self.function, own), **common}

    def bound(self, layout: Layout, budget: int | None) -> Callable[[Request], Floats]:
        """Ready for requests. Raises Inapplicable if it is not for this kind of input."""
        if custom.is_captum_class(self.function):
            return partial(_captum_classes().answer, self.function, self.settings(layout))
        if not self.built_in:
            return partial(custom.answer, self.name, self.function, self.options)
        if not layout.suits(suits := EXPLAINERS.entry(self.method).suits):
            kinds = " and ".join(MODALITIES[each].plural for each in suits or ())
            raise Inapplicable(f"applies only to {kinds}")
        own, common = _split(self.settings(layout, budget))
        return partial(_built_in, partial(self.function, **own), **common)


def check_distinct(names: list[str], reserved: tuple[str, ...]) -> None:
    for name in names:
        if name in reserved:
            raise InputError(f"'{name}' is the name of a control. Give the explainer another.")
        if names.count(name) > 1:
            raise InputError(f"Two explainers are named '{name}'. Give each a name of its own.")
