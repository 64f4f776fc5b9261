"""Time series: (channels, time).

A short series is padded with infinity, since NaN is a gap. Where the parts are bands, a series is
held as its orthonormal DCT. Bands are then windows, which every explainer can hide or follow a
gradient to, and the model gets the series back.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.fft import dct, idct

from saigbench.core.arrays import Array, Floats, Inputs, Ints
from saigbench.core.errors import Inapplicable
from saigbench.core.memory import check_fits
from saigbench.core.options import Options
from saigbench.core.problem import Background
from saigbench.core.series_form import Axes, SeriesForm
from saigbench.modalities import series_parts
from saigbench.modalities.modality import Modality, Panel, Segments

_PADDING = np.inf
_MOST_NAMED = 32
"""Channels in a picture. More than these are drawn, and have no room for names."""


def in_order(series: Any, axes: Axes) -> Any:
    """An array or a tensor (..., channels, time), with the user's axes."""
    if axes == "NT":
        return series[..., 0, :]
    return series.swapaxes(-1, -2) if axes == "NTC" else series


def stretched(x: Floats, length: int) -> Floats:
    """Resampled along straight lines, so that the first and the last step stay."""
    if x.shape[-1] == length:
        return x
    places = np.linspace(0, x.shape[-1] - 1, length)
    before, after = x[..., np.floor(places).astype(int)], x[..., np.ceil(places).astype(int)]
    return np.asarray(before + (after.astype(float) - before) * (places % 1))


def bridged(x: Floats) -> Floats:
    """With a straight line across each gap, and the nearest value in one at either end."""
    found = x.astype(float)
    for channel, gap in zip(found, np.isnan(found), strict=True):
        if gap.any() and not gap.all():
            channel[gap] = np.interp(np.flatnonzero(gap), np.flatnonzero(~gap), channel[~gap])
    return found


@lru_cache(maxsize=8)
def _inverse_dct(length: int) -> Floats:
    check_fits(f"A net's bands of {length:,} steps", 24.0 * length**2, "Use shorter series.")
    return np.asarray(idct(np.eye(length), norm="ortho"))


class Series(Modality):
    plural, tasks = "series", "series, funnybirds with view=series, your own series"
    default_segments = 32

    @property
    def _form(self) -> SeriesForm:
        return self.layout.series or SeriesForm(dtype=self.layout.dtype)

    @property
    def blends(self) -> bool:  # type: ignore[override]
        return not self._form.gaps

    @property
    def own_parts(self) -> bool:
        return self._form.as_segments

    @property
    def recoded(self) -> str:
        return "the parts are bands of frequency" if self._form.parts == "bands" else ""

    # Between the user's series and our batches.

    def packed(self, series: Sequence[Floats]) -> Inputs:
        """Series of any lengths, each (channels, time), as a batch."""
        found = np.full((len(series), *self.layout.shape), _PADDING, self.layout.dtype)
        for row, x in zip(found, series, strict=True):
            row[:, : x.shape[1]] = dct(x.astype(float), norm="ortho") if self.recoded else x
        return found

    def _in_time(self, inputs: Inputs) -> Floats:
        return np.asarray(idct(inputs, norm="ortho")) if self.recoded else inputs

    def _unpacked(self, inputs: Inputs) -> list[Floats]:
        return [self._in_time(x[:, :n]) for x, n in zip(inputs, self.lengths(inputs), strict=True)]

    def lengths(self, inputs: Inputs) -> Ints:
        if not self._form.unequal:
            return super().lengths(inputs)
        return np.asarray((inputs[:, 0] != _PADDING).sum(axis=1))

    def given(self, inputs: Inputs, samples: Ints | None = None) -> object:
        form = self._form

        def as_given(x: Floats) -> Array:
            if np.dtype(form.dtype).kind in "iu":
                x = np.rint(x).clip(np.iinfo(form.dtype).min, np.iinfo(form.dtype).max)
            return np.array(in_order(x, form.axes), form.dtype, order="C")

        if form.unequal:
            return [as_given(x) for x in self._unpacked(inputs)]
        return as_given(self._in_time(inputs))

    def in_training(self, inputs: Inputs) -> Inputs:
        return self._in_time(inputs)

    def for_net(self) -> Callable[[Any], Any] | None:
        return self._for_net if self.recoded or self._form.axes != "NCT" else None

    def _for_net(self, rows: Any) -> Any:
        rows = rows @ rows.new_tensor(_inverse_dct(rows.shape[-1])) if self.recoded else rows
        return in_order(rows, self._form.axes).contiguous()

    def taken(self, answer: Floats, inputs: Inputs) -> Floats:
        form = self._form
        if form.parts and answer.shape == (len(inputs), len(self.components)):
            owners = np.broadcast_to(self.owners(inputs), inputs.shape)
            inside = owners[:, None] == np.arange(answer.shape[1])[:, None, None]
            shares = answer / np.maximum(inside.sum(axis=(2, 3)), 1)
            return np.asarray(np.einsum("nk,nkct->nct", shares, inside))
        if self.recoded:
            raise Inapplicable(
                f"gives values per step, and {self.recoded}. Let it return one value per band"
            )
        time_first = form.axes == "NTC" and answer.shape == inputs.swapaxes(1, 2).shape
        return answer.swapaxes(1, 2) if time_first else answer

    # Parts, and what takes their place.

    @property
    def components(self) -> tuple[str, ...]:
        length = None if self._form.unequal else self.layout.shape[1]
        return tuple(series_parts.names(self._form, length))

    def part_columns(self, x: Inputs) -> dict[str, list[str] | list[int]] | None:
        if not self._form.unequal:
            return None
        return {"part": series_parts.names(self._form, self.lengths(x[None])[0])}

    def questions(self) -> dict[str, Ints]:
        return series_parts.questions(self._form)

    def owners(self, inputs: Inputs) -> Ints:
        """Each value's part, or -1. It broadcasts to the inputs."""
        form, width = self._form, inputs.shape[2]
        if not form.unequal and form.parts != "function":
            return series_parts.owners(form, width)[None]
        found = [series_parts.owners(form, x.shape[1], x) for x in self._unpacked(inputs)]
        padding = ([(0, 0), (0, width - each.shape[1])] for each in found)
        return np.stack(
            [np.pad(*each, constant_values=-1) for each in zip(found, padding, strict=True)]
        )

    def segments(self, how: Segments, x: Inputs | None = None) -> Ints:
        if how or not self.own_parts:
            return super().segments(how, x)
        found = series_parts.owners(self._form, self.layout.shape[1], x)
        return np.broadcast_to(found, self.layout.shape)

    def resampled(self, inputs: Inputs, lengths: Ints | int) -> Inputs:
        """Inputs at these lengths. The two broadcast."""
        if not self._form.unequal:
            return inputs
        series = self._unpacked(inputs)
        return self.packed(
            [stretched(series[i], n) for i, n in np.broadcast(range(len(series)), lengths)]
        )

    def resized(self, background: Background, length: int) -> Background:
        if not self._form.unequal:
            return background
        rows = self.resampled(background.rows, length)[..., :length]
        return Background(rows, self.mean([rows]))

    def mean(self, batches: Iterable[Inputs]) -> Inputs:
        """Of the values that are no gap, with every series at the length of the longest."""
        total, count = np.zeros(()), np.zeros(())
        for batch in batches:
            width = batch.shape[2]
            rows = self.resampled(batch, width)[..., :width]
            total = total + np.nansum(rows, axis=0, dtype=np.float64)
            count = count + (~np.isnan(rows)).sum(axis=0)
        return self.cast(total / np.where(count, count, np.nan))

    def baseline(self, kind: str, x: Inputs, background: Background) -> Inputs:
        return self.line(x) if kind == "line" else super().baseline(kind, x, background)

    def line(self, x: Inputs) -> Inputs:
        """Each part as a line between the steps to either side. At an end, the line is level."""
        series = bridged(self._in_time(x))
        found, last = series.copy(), series.shape[1] - 1
        owners = self.owners(x[None])[0] if self._form.parts else self.segments(None)
        owners = np.broadcast_to(0 if self.recoded else owners, x.shape)
        for channel, values, own in zip(found, series, owners, strict=True):
            for steps in np.split(np.arange(last + 1), np.flatnonzero(np.diff(own)) + 1):
                # A whole channel has no steps beside it, and goes from its first value to its last.
                ends = [n for n in (steps[0] - 1, steps[-1] + 1) if 0 <= n <= last] or [0, last]
                channel[steps] = np.interp(steps, ends, values[ends])
        return self.cast(dct(found, norm="ortho") if self.recoded else found)

    def fill(self, inputs: Inputs, background: Background, draw: int) -> Inputs:
        kind, lengths = self.layout.baseline, self.lengths(inputs)
        if kind == "background":
            return self.resampled(background.rows[[draw]], lengths)
        found = np.zeros_like(inputs)
        for length in np.unique(lengths) if kind != "zeros" else ():
            rows = lengths == length
            if kind == "mean":
                found[rows, :, :length] = self.resized(background, length).mean
            else:
                found[rows, :, :length] = [self.line(x) for x in inputs[rows, :, :length]]
        return found

    def probe(self, rows: Inputs, mean: Inputs) -> Inputs:
        return super().probe(rows, self.resampled(mean[None], self.lengths(rows)))

    def model_free(self, name: str, inputs: Inputs, background: Background) -> Floats | None:
        lengths, found = self.lengths(inputs), np.zeros_like(inputs)
        for length in np.unique(lengths):
            rows = inputs[lengths == length, :, :length]
            if (maps := super().model_free(name, rows, self.resized(background, length))) is None:
                return None
            found[lengths == length, :, :length] = np.nan_to_num(maps)
        return found

    def distance(self, surplus: Floats) -> Floats:
        return np.asarray(np.abs(surplus.cumsum(axis=1)[:, :-1]).mean(axis=1))

    def training(self, classes: int) -> Options:
        return {"passes": 2}

    # Pictures.

    def height(self, shown: int) -> float:
        return 0.9 + 0.15 * min(self.layout.shape[0], _MOST_NAMED)

    def labels(self) -> tuple[str, ...]:
        count = self.layout.shape[0]
        named = self._form.channels or count > 1
        names = series_parts.channel_names(self._form, count) if named else ()
        return tuple(f"{n[:23]}…" if n[24:] else n for n in names if count <= _MOST_NAMED)

    def _draw_lanes(self, panel: Panel, x: Floats, form: SeriesForm, limits: Floats) -> None:
        """Each channel in a lane of its own, over an axis of real time or frequency."""
        axes, (count, length) = panel.axes, x.shape
        known = np.ma.masked_invalid(limits)
        low, spread = known.min(axis=1).filled(0)[:, None], known.ptp(axis=1).filled(0)[:, None]
        lanes = 0.08 + 0.84 * (x - low) / np.where(spread, spread, 1) + np.arange(count)[::-1, None]
        axes.plot(np.arange(length) + 0.5, lanes.T, color="#111111", linewidth=0.7)
        names = self.labels() if panel.named else ()
        axes.set_yticks(count - 0.5 - np.arange(len(names)), names, fontsize=7)
        places = [0, length // 2, length if series_parts.unit(form) else length - 1]
        ticks = [f"{series_parts.position(form, each, length):.4g}" for each in places]
        ticks[-1] = f"{ticks[-1]} {series_parts.unit(form).partition(' per')[0]}".strip()
        axes.set_xticks(places, ticks, fontsize=6.5)
        for label, side in zip(axes.get_xticklabels(), ("left", "center", "right"), strict=True):
            label.set_horizontalalignment(side)  # type: ignore[arg-type]
        axes.tick_params(length=0, pad=2)
        axes.set(xlim=(0, length), ylim=(0, count))

    def draw_input(self, panel: Panel, x: Floats) -> None:
        (series,) = self._unpacked(x[None])
        limits = series if panel.limits is None or self.recoded else panel.limits
        self._draw_lanes(panel, series, replace(self._form, parts=""), limits)

    def draw_map(self, panel: Panel, x: Floats, values: Floats, colours: Floats) -> None:
        """Bands shade the spectrum, without its constant term, which would dwarf the rest."""
        length = self.lengths(x[None])[0]
        box = (0, length, 0, len(x))
        panel.axes.imshow(colours[:, :length], extent=box, aspect="auto", interpolation="nearest")
        if not self.recoded:
            return self.draw_input(panel, x)
        spectrum = np.where(np.arange(length), np.abs(x[:, :length]), np.nan)
        return self._draw_lanes(panel, spectrum, self._form, spectrum)
