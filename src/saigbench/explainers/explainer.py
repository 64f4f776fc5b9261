"""An explainer with its name and options, however it was given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Literal

import numpy as np

from saigbench.core.arrays import Floats, Inputs, Ints
from saigbench.core.errors import Inapplicable, InputError
from saigbench.core.layout import Layout
from saigbench.core.options import Options, declared, labelled, resolve
from saigbench.explainers import EXPLAINERS, custom, embeddings
from saigbench.explainers.cost import Cost, players
from saigbench.explainers.request import AVERAGED, Count, Request
from saigbench.modalities import MODALITIES, modality_of

_EMBEDDING_STEPS = 32


def _captum(module: str) -> ModuleType:
    """Captum takes seconds to import, so only runs that have one of its classes do."""
    return import_module(f"saigbench.explainers.captum_classes.{module}")


def _built_in(
    method: Callable[[Request], Floats],
    request: Request,
    *,
    sign: Literal["kept", "abs", "negated"] = "kept",
    background_rows: Count | None = None,
) -> Floats:
    """Every built-in explainer takes these options, besides its own."""
    values = method(replace(request, background_rows=background_rows))
    if sign == "abs":
        return np.abs(values)
    return -values if sign == "negated" else values


def _split(options: Options) -> tuple[Options, Options]:
    """A built-in explainer's own options, and those that all of them take."""
    common = {key: options[key] for key in declared(_built_in) if key in options}
    return {key: value for key, value in options.items() if key not in common}, common


@dataclass(frozen=True, eq=False)
class Stored:
    """Stands for the function of an explainer whose answers exist already."""

    values: Floats
    source: str

    def __call__(
        self, inputs: Inputs, samples: Ints, targets: Ints, layout: Layout, classes: int
    ) -> Floats:
        modality = modality_of(layout)
        values = modality.taken(self.values[samples], inputs)
        return modality.arranged(values, targets, self.source, classes)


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
        if (
            custom.is_captum_class(given)
            and given is import_module("captum.attr").LayerIntegratedGradients
        ):
            given, name = "captum-layer-ig", name or labelled("LayerIntegratedGradients", options)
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
            _captum("options").check(method, function, options)
        else:
            custom.check(method, function, options)
        return cls(name or labelled(method, options), method, function, options, built_in, source)

    def settings(self, layout: Layout, budget: int | None = None, background: int = 100) -> Options:
        """Every option as it will be used: the user's, else the run's, else the method's.

        `background` is the number of background rows, which matters only under a budget.
        """
        if custom.is_captum_class(self.function):
            found = _captum("options").defaults(self.function, self.options, layout, budget)
        elif self.built_in:
            found = self._defaults(layout, budget)
        else:
            found = custom.with_budget(self.function, budget)
        if "baseline" in found and self._on_embeddings(layout):
            found = {**found, "baseline": "mask"}
        found = {**found, **self.options}
        if budget and (cost := self._cost(layout)):
            return cost.within(budget, layout, found, self.options, background)
        return found

    def _defaults(self, layout: Layout, budget: int | None) -> Options:
        run: dict[str, object] = {"baseline": layout.baseline}
        averaged = self.options.get("baseline", layout.baseline) in AVERAGED
        if "baseline" in declared(self.function) and (averaged or not modality_of(layout).numeric):
            # Each sample is averaged over the background, or goes through a language model, so the
            # default takes fewer of them.
            run["rows"] = max(128, 4 * players(layout, {}))
        if self._on_embeddings(layout):
            # On a language model, completeness within 1% takes hundreds of slow steps. So
            # Integrated Gradients takes few, and is checked as under a budget.
            run["steps"], budget = _EMBEDDING_STEPS, budget or 2 * _EMBEDDING_STEPS
        own = {key: run.get(key, each.default) for key, each in declared(self.function).items()}
        own.pop("budget", None)
        return {**own, **custom.with_budget(self.function, budget)}

    def _cost(self, layout: Layout) -> Cost | None:
        if custom.is_captum_class(self.function):
            return _captum("costs").COSTS.get(self.function)  # type: ignore[no-any-return]
        if not self.built_in or not layout.suits(EXPLAINERS.entry(self.method).suits):
            return None
        return getattr(self.function, "cost", None)

    def expected_evaluations(
        self, layout: Layout, budget: int | None = None, background: int = 100
    ) -> int | None:
        """Per input, or None if only a trial can tell. It does not know the model or the input."""
        cost = self._cost(layout)
        if cost is None:
            return None
        return cost.total(layout, self.settings(layout, budget, background), background)

    def adapts(self, layout: Layout, budget: int | None) -> bool:
        """Whether it takes as many samples as each input needs, and so may cost more than that."""
        cost = self._cost(layout)
        return cost is not None and self.settings(layout, budget).get(cost.samples, 0) is None

    def _on_embeddings(self, layout: Layout) -> bool:
        if modality_of(layout).numeric:
            return False
        if self.built_in:
            return self.method in embeddings.SUMMED + embeddings.BY_NORM
        return custom.is_captum_class(self.function) or custom.takes_embeddings(self.function)

    def bound(
        self, layout: Layout, budget: int | None, background: int
    ) -> Callable[[Request], Floats]:
        """Ready for requests. Raises Inapplicable if it is not for this kind of input."""
        settings, baseline = dict(self.settings(layout, budget, background)), "mask"
        if not self._on_embeddings(layout):
            return self._with(settings, layout)
        if "baseline" in settings and (self.built_in or custom.is_captum_class(self.function)):
            baseline, settings["baseline"] = settings["baseline"], "mean"
        return partial(
            embeddings.on_embeddings,
            method=self._with(settings, layout),
            baseline=baseline,
            by_norm=self.built_in and self.method in embeddings.BY_NORM,
        )

    def _with(self, settings: Options, layout: Layout) -> Callable[[Request], Floats]:
        if custom.is_captum_class(self.function):
            return partial(_captum("running").answer, self.function, settings)
        if not self.built_in:
            return partial(custom.answer, self.name, self.function, settings)
        if not layout.suits(suits := EXPLAINERS.entry(self.method).suits):
            kinds = " and ".join(MODALITIES[each].plural for each in suits or ())
            raise Inapplicable(f"applies only to {kinds}")
        if suits and (cause := modality_of(layout).recoded):
            raise Inapplicable(f"maps places in the input, and {cause}")
        own, common = _split(settings)
        return partial(_built_in, partial(self.function, **own), **common)


def check_distinct(names: list[str], reserved: tuple[str, ...]) -> None:
    for name in names:
        if name in reserved:
            raise InputError(f"'{name}' is the name of a control. Give the explainer another.")
        if names.count(name) > 1:
            raise InputError(f"Two explainers are named '{name}'. Give each a name of its own.")
