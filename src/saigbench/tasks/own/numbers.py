"""Telling numbers from text in a sheet, whichever decimal mark it uses."""

import re
from collections.abc import Collection
from typing import Literal

import pandas as pd

from saigbench.core.errors import InputError

Decimal = Literal["point", "comma"]
MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "?", "-", "–", "—", ".")
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_MOSTLY = 0.8


def _spelling(mark: str, grouping: str) -> re.Pattern[str]:
    mark, grouping = re.escape(mark), f"[{grouping} '\u2019\u00a0\u202f]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
    return re.compile(
        rf"[+-]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII
    )


_SPELLINGS = {name: _spelling(*marks) for name, marks in _MARKS.items()}


def _bare(cell: str) -> str:
    """Without a currency or percent sign, and with a leading minus for a ledger's (5) or 5-."""
    bare = re.sub(r"\s*[$€£¥%]\s*", "", cell.lower()).replace("−", "-")
    ledger = bare.endswith((")", "-")) and re.fullmatch(r"\((.+)\)|(.+)-", bare)
    return f"-{ledger[1] or ledger[2]}" if ledger else bare


def _value(cell: str, decimal: Decimal) -> float | None:
    bare = _bare(cell)
    if not _SPELLINGS[decimal].fullmatch(bare):
        return None
    mark = _MARKS[decimal][0]
    return float(re.sub(rf"[^\w+\-{mark}]", "", bare).replace(mark, "."))


def _where(column: pd.Series, cell: str) -> str:
    place = f"{column.index.name or 'row'} {column.eq(cell).idxmax()}"
    return f"'{cell}' ({place}, column '{column.name}')"


def _distinct(column: pd.Series) -> list[str]:
    return [cell for cell in column.unique() if cell.lower() not in MISSING]


def _is_numeric(column: pd.Series) -> bool:
    counts = (
        column.iloc[:5000].value_counts().loc[lambda each: ~each.index.str.lower().isin(MISSING)]
    )
    if not len(counts):
        counts = pd.Series(1, _distinct(column), dtype=int)
    numeric = [
        any(each.fullmatch(_bare(cell)) for each in _SPELLINGS.values()) for cell in counts.index
    ]
    return bool(len(counts) and counts[numeric].sum() >= _MOSTLY * counts.sum())


def _decimal_mark(columns: list[pd.Series], separator: str) -> Decimal:
    """The mark that some value proves, as 0,5 does and 1,234 does not."""
    doubtful = ""
    for column in columns:
        for cell in _distinct(column):
            point, comma = (_value(cell, each) for each in _MARKS)
            if (point is None) != (comma is None):
                return "comma" if point is None else "point"
            if point != comma and not doubtful and (separator != "," or "," in cell):
                doubtful = _where(column, cell)
    if doubtful:
        raise InputError(
            f"{doubtful} may have a decimal mark or a thousands separator. "
            "Say which with the option decimal=point or decimal=comma."
        )
    return "point"


def _numbers(column: pd.Series, decimal: Decimal) -> pd.Series:
    values = {cell: _value(cell, decimal) for cell in _distinct(column)}
    for cell, value in values.items():
        if value is None:
            raise InputError(
                f"{_where(column, cell)} is not a number with a decimal {decimal}, as the rest of "
                "the column is. Mend or empty that cell, or name the column in the option text=."
            )
    percent = [cell for cell in values if "%" in cell]
    if percent and len(percent) < len(values) and any(values[c] for c in values if "%" not in c):
        raise InputError(
            f"{_where(column, percent[0])} is a percentage among plain numbers. Use one form."
        )
    return column.map(values).astype(float)


def typed(
    cells: pd.DataFrame, separator: str, decimal: Decimal | None = None, text: Collection[str] = ()
) -> pd.DataFrame:
    """Columns of numbers as floats, the others as text. Missing values become NaN in both."""
    columns = [column for _, column in cells.items()]
    numeric = [column.name not in text and _is_numeric(column) for column in columns]
    decimal = decimal or _decimal_mark(
        [c for c, n in zip(columns, numeric, strict=True) if n], separator
    )
    converted = [
        _numbers(column, decimal) if number else column.mask(column.str.lower().isin(MISSING))
        for column, number in zip(columns, numeric, strict=True)
    ]
    return pd.concat(converted, axis=1)
