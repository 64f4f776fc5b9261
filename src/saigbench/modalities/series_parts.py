"""The parts of a user's series: where each lies, and its name in real time or frequency."""

import numpy as np

from saigbench.core.arrays import Floats, Ints
from saigbench.core.series_form import SeriesForm


def channel_names(form: SeriesForm, count: int) -> tuple[str, ...]:
    return form.channels or tuple(f"channel {number + 1}" for number in range(count))


def _groups(form: SeriesForm) -> list[str]:
    return list(dict.fromkeys(form.groups))


def owners(form: SeriesForm, length: int, x: Floats | None = None) -> Ints:
    """Each value's part, or -1. It broadcasts to (channels, length).

    A function needs the series `x`. Without it, its labels get equal windows.
    """
    if form.parts == "function" and x is not None:
        labels = form.function(x)
        return np.where(np.isin(labels, form.labels), np.searchsorted(form.labels, labels), -1)[
            None
        ]
    windows = (np.arange(length) * form.windows // length)[None]
    if form.parts not in ("channels", "both"):
        return windows
    groups = np.array([_groups(form).index(each) for each in form.groups])
    return np.asarray(groups[:, None] * form.windows + windows)


def position(form: SeriesForm, place: float, length: int) -> float:
    """The time of a step. For bands, the frequency of a coefficient of the DCT."""
    if form.parts == "bands":
        return place / (2 * length * form.step)
    return (100 if form.unit == "series" else 1) * (form.start + place * form.step)


def unit(form: SeriesForm) -> str:
    if form.parts != "bands":
        return {"": "", "s": "s", "series": "%"}[form.unit]
    per = form.unit or ("step" if form.step == 1 else "unit of time")
    return "Hz" if per == "s" else f"cycles per {per}"


def _window_names(form: SeriesForm, length: int | None) -> list[str]:
    count = form.windows
    if form.unit == "series" and form.parts != "bands":
        length = None
    if length is None and form.parts != "bands":
        shares = [f"{100 * number / count:.3g}" for number in range(count + 1)]
        return [f"{shares[number]}–{shares[number + 1]}%" for number in range(count)]
    length = length or count
    edges = -(-np.arange(count + 1) * length // count)
    # A step of unknown duration is named by its own time, and so the last one ends the window.
    stops = edges[1:] if unit(form) else edges[1:] - 1
    template = f"{{:.4g}}–{{:.4g}} {unit(form)}" if unit(form) else "t {:g}-{:g}"
    return [
        template.format(position(form, start, length), position(form, stop, length))
        for start, stop in zip(edges, stops, strict=False)
    ]


def names(form: SeriesForm, length: int | None) -> list[str]:
    """Of the parts of a series of this length. None gives names that hold at any length."""
    if form.parts == "function":
        return [f"part {label}" for label in form.labels]
    if form.parts == "channels":
        return _groups(form)
    windows = _window_names(form, length)
    if form.parts != "both":
        return windows
    return [f"{group}, {window}" for group in _groups(form) for window in windows]


def questions(form: SeriesForm) -> dict[str, Ints]:
    """For each question that the parts can answer, each part's answer to it."""
    numbers = np.arange(len(names(form, None)) if form.parts else 0)
    found = {form.parts if form.parts in ("channels", "bands") else "time": numbers}
    if form.parts == "both":
        found = {"channels": numbers // form.windows, "time": numbers % form.windows}
    # A correlation over two answers says nothing.
    return {name: each for name, each in found.items() if each.max(initial=0) >= 2}
