"""Columns of dates, however they are spelled."""

import re

import pandas as pd

from saigbench.core.errors import InputError

_TIME = r"(?:[ T]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ISO = rf"\d{{4}}-\d\d-\d\d{_TIME}"
_ONE_READING = (
    rf"(?i)(?:\d{{4}}([/.])\d\d?[/.]\d\d?|\d\d?\.?[ -]{_MONTH}[ -](?:\d\d){{1,2}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}){_TIME}"
)
# 1.2.10 is a version, so a short year needs slashes, or two digits in each place.
_YEAR_LAST = rf"(?=.*/|\d\d.\d\d\D|.*\d{{4}})(\d\d?)([/.-])(\d\d?)[/.-](?:\d\d){{1,2}}{_TIME}"
_FIRST_SERIAL, _LAST_SERIAL = 367, 73_050  # The years 1901 to 2099.


def _texts(column: pd.Series, pattern: str) -> pd.Series | None:
    """Its distinct cells, if all of them are text that matches."""
    known = column.dropna() if column.dtype.kind in "OU" else column[:0]
    if not len(known) or not re.fullmatch(pattern, str(known.iloc[0]).strip()):
        return None
    texts = known.drop_duplicates().astype(object).map(str).astype(object)
    return texts if all(re.fullmatch(pattern, each.strip()) for each in texts) else None


def _parsed(column: pd.Series, texts: pd.Series, day_first: bool = False) -> pd.Series:
    dates = pd.to_datetime(texts.str.strip(), format="mixed", dayfirst=day_first, errors="coerce")
    if dates.hasnans:
        return column
    return pd.Series(dates.set_axis(texts).reindex(column).array, column.index, name=column.name)


def from_iso(column: pd.Series) -> pd.Series:
    """Text such as 2024-01-31 as dates. Any other column is unchanged."""
    texts = _texts(column, _ISO)
    return column if texts is None else _parsed(column, texts)


def from_other_spellings(column: pd.Series) -> pd.Series:
    """Text such as 31/01/2024 or 31 Jan 2024 as dates. Any other column is unchanged."""
    if (texts := _texts(column, _ONE_READING)) is not None:
        return _parsed(column, texts)
    if (texts := _texts(column, _YEAR_LAST)) is None:
        return column
    parts = texts.str.extract(_YEAR_LAST)
    first, second = parts[0].astype(int), parts[2].astype(int)
    if max(first.max(), second.max()) > 31:
        return column
    month_first = (second > 12).any()
    day_first = (first > 12).any() or ((parts[1] == ".").all() and not month_first)
    if day_first == month_first and (first != second).any():
        row = (first != second).idxmax()
        raise InputError(
            f"'{texts[row]}' ({column.index.name or 'row'} {row}, column '{column.name}') may have "
            "its day or its month first. Write the dates as 2024-01-31, or name the column in "
            "the option text= to hand them to the model as typed."
        )
    return _parsed(column, texts, day_first)


def from_serials(column: pd.Series) -> pd.Series:
    """A spreadsheet's count of days as dates. Any other column is unchanged."""
    known = column.dropna()
    if column.dtype.kind not in "iuf" or not known.between(_FIRST_SERIAL, _LAST_SERIAL).all():
        return column
    return pd.to_datetime(column, unit="D", origin="1899-12-30").dt.round("s")
