"""Rows of a spreadsheet that are no data: units under the header, totals, and notes at the foot."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core.errors import InputError
from saigbench.core.limits import MOST_COLUMNS
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.numbers import GAPS, are_numbers, both_readings

_MEAN = r"average|avg|mean"
_TOTAL = re.compile(rf"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|totale|{_MEAN})( \(.*\))?:?")
_NO_UNIT = re.compile(r"[–—-]?|[(\[].*[)\]]")
_LOOKED_AT = 60

Test = Callable[[list[str], pd.DataFrame], bool]


def _holds_units(row: list[str], others: pd.DataFrame) -> bool:
    if are_numbers(row).any():
        return False
    top = np.char.strip(others[:_LOOKED_AT].to_numpy(str))
    numbers = are_numbers(top.ravel().tolist()).reshape(top.shape)
    numeric = numbers.sum(axis=0) > (top != "").sum(axis=0) / 2
    units = {cell for cell in np.array(row)[numeric] if cell not in ("", "?", *GAPS)}
    rest_empty = all(map(_NO_UNIT.fullmatch, np.array(row)[~numeric]))
    # A word that comes again below marks a gap.
    again = (top == row)[:, numeric & np.isin(row, list(units))].any() and not all(numeric)
    return bool(units) and (rest_empty or (len(units) > 1 and not again))


def _summaries(row: list[str], others: pd.DataFrame, means: bool) -> Iterator[bool]:
    """For each number in the row, whether it sums up its column."""
    ours = both_readings(row)
    for place in np.flatnonzero(~np.isnan(ours).all(axis=0)):
        theirs = both_readings(others.iloc[:, place].str.strip())
        counts = (~np.isnan(theirs)).sum(axis=1)
        sums, rounding = np.nansum(theirs, axis=1), 0.5 * 10.0 ** -_decimals(row[place])
        found = np.abs(ours[:, place] - sums) <= 1e-3 * np.abs(sums)
        if means:
            found |= np.abs(ours[:, place] - sums / counts.clip(1)) <= rounding
            found |= np.abs(ours[:, place] - sums) <= rounding * np.sqrt(counts)
        yield bool((found & (counts >= counts.max())).any())


def _decimals(cell: str) -> int:
    found = re.search(r"[.,](\d+)\D*$", cell)
    return len(found[1]) if found else 0


def _holds_totals(row: list[str], others: pd.DataFrame) -> bool:
    """A row that is called a total and adds up, or one whose numbers all add up."""
    called = [
        cell
        for place, cell in enumerate(row)
        if _TOTAL.fullmatch(cell) and not (others.iloc[:, place] == cell).any()
    ]
    numbers = np.fmax(*both_readings(row))
    numbers = numbers[~np.isnan(numbers)]
    if not called:
        # One small sum may be a coincidence.
        telling = bool(np.count_nonzero(numbers) > 1 and np.abs(numbers).sum() > 20)
        return len(others) > 2 and telling and all(_summaries(row, others, means=False))
    adding_up = list(_summaries(row, others, means=True))
    if re.match(f"(?i){_MEAN}", called[0]):  # That may be a grade, too.
        return len(adding_up) > 1 and all(adding_up)
    if 2 * sum(adding_up) < len(adding_up):
        raise InputError(
            f"is called '{called[0]}', but does not sum up the other rows. Delete it if it is no "
            "data, or else give it another name."
        )
    return True


def _is_note(row: list[str], others: pd.DataFrame) -> bool:
    """Words in the first cell, and nothing else."""
    alone = len(row) > 2 and not any(row[1:]) and " " in row[0]
    return alone and not (others.iloc[:, 0] == row[0]).any()


def data_rows(cells: pd.DataFrame, path: Path, dialect: Dialect) -> pd.DataFrame:
    """The cells of a file, as text by line, without the rows at either end that are no data."""
    starts_with_prose = key(next(iter(cells), "")) in map(key, dialect.prose)
    tests: list[tuple[int, str, Test]] = [
        (0, "units", _holds_units),
        *[(-1, "a note", _is_note)] * (0 if starts_with_prose else 3),
        *[(-1, "totals", _holds_totals)] * 2,
        (0, "totals", _holds_totals),
    ]
    for end, what, test in tests:
        if len(cells) < 2 or cells.shape[1] > 2 * MOST_COLUMNS:  # Slow, and no sheet made by hand.
            break
        line, others = cells.index[end], cells.iloc[:-1] if end else cells.iloc[1:]
        row = [cell.strip() for cell in cells.iloc[end]]
        # A row of means may stand below a row of totals.
        two = end and all(any(map(_TOTAL.fullmatch, each)) for each in (row, others.iloc[-1]))
        try:
            found = test(row, others.iloc[:-1] if two else others)
        except InputError as error:
            raise InputError(f"{path}, line {line} {error}") from None
        if found:
            dialect.warnings.append(f"Line {line} of {path.name} holds {what}, and is left out.")
            cells = others
    return cells
