"""From time stamps to the even steps that they must make."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.series_form import SeriesForm
from saigbench.tasks.own.dates import from_other_spellings


def as_numbers(stamps: pd.Series) -> tuple[Floats, bool]:
    """NaN for what is no time. And whether these are seconds, as they are for dates."""
    if stamps.dtype.kind not in "mM":
        if (numbers := pd.to_numeric(stamps, errors="coerce")).notna().any():
            return numbers.to_numpy(float, na_value=np.nan), False
        spelled = from_other_spellings(stamps)
        stamps = pd.to_datetime(spelled, format="mixed", utc=True, errors="coerce")
    return (stamps - stamps.min()).dt.total_seconds().to_numpy(), True


def timed(
    times: Floats, in_seconds: bool, series: Ints, where: Callable[[int], str], fix: str
) -> SeriesForm:
    """Each time comes with its series' number, in order. A logger may be half a step off."""
    if not np.isfinite(times).all():
        raise InputError(f"{where(int(np.isfinite(times).argmin()))} has no time that can be read.")
    same = np.diff(series) == 0
    if not len(steps := np.diff(times)[same]):
        raise InputError("Each series has one step only. Check which column tells them apart.")
    usual = np.median(steps)
    if (odd := np.abs(steps - usual) >= usual / 2).any():
        raise InputError(
            f"{where(np.flatnonzero(same)[odd.argmax()] + 1)} comes {steps[odd.argmax()]:g} after "
            f"the step before it, and the usual step is {usual:g}. {fix}"
        )
    starts = times[np.append(True, ~same)]
    # A start that all series share, such as a year, is kept. Otherwise time counts from 0.
    shared = not np.ptp(starts) and abs(starts[0]) < 1e4
    step, start = float(f"{steps.mean():.6g}"), float(starts[0]) if shared else 0
    return SeriesForm(start=start, step=step, unit="s" if in_seconds else "")
