"""Telling numbers from text, whichever decimal mark they use. All cells are read at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.tasks.own.dialect import Dialect

TEXT = pd.ArrowDtype(pa.string())
GAPS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null")
_SIGNS = r"[$€£¥%(]|-$"  # Currency, percent, and a ledger's (5) or 5-.
_MOST_CODES = 10


def _values(cells: pa.Array, mark: str, grouping: str) -> Floats:
    """NaN for each cell that is no number under this decimal mark."""
    grouping = f"[{grouping} '\u2019\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)"
    number = rf"(?i)^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    if pc.any(pc.match_substring_regex(cells, f"{_SIGNS}|−")).as_py():
        for old, new in ((r"\s*[$€£¥%]\s*", ""), ("−", "-"), (r"^\((.+)\)$|^(.+)-$", r"-\1\2")):
            cells = pc.replace_substring_regex(cells, old, new)
    cells = pc.if_else(pc.match_substring_regex(cells, number), cells, "nan")
    cells = pc.replace_substring(pc.replace_substring_regex(cells, grouping, ""), ",", ".")
    return np.asarray(cells.cast("float64"))


def both_readings(cells: Sequence[str] | pd.Series) -> Floats:
    """The cells' values with a decimal point, and with a decimal comma. -> (2, N)."""
    text = pa.array(cells, "string")
    return np.stack([_values(text, ".", ","), _values(text, ",", ".")])


def are_numbers(cells: Sequence[str]) -> Bools:
    return np.asarray(~np.isnan(both_readings(cells)).all(axis=0))


def _text(column: pd.Series) -> pd.Series:
    if column.dtype == TEXT and not column.hasnans:
        return column
    return column.astype(object).map(str).astype(TEXT).mask(column.isna(), "")


def typed(frame: pd.DataFrame, dialect: Dialect) -> pd.DataFrame:
    """Text as numbers in the columns where four fifths of it are, and with NaN for its gaps.

    Other text stays as typed, with its spaces.
    """

    def matching(*patterns: str) -> Bools:
        return np.asarray(pc.match_substring_regex(distinct, f"^({'|'.join(patterns)})$"))[codes]

    def example(found: Bools) -> str:
        n, row = np.unravel_index(found.argmax(), found.shape)
        place = f"{frame.index.name or 'row'} {frame.index[row]}, column '{names[n]}'"
        return f"'{distinct[codes[n, row]]}' ({place})"

    absent, way = pd.to_numeric(list(dialect.missing), errors="coerce"), frame.attrs.get("way")
    columns = {n: c.mask(c.isin(absent)) if c.dtype.kind in "iuf" else c for n, c in frame.items()}
    names = pd.Index(n for n, c in frame.items() if c.dtype.kind in "OUSM" or n in dialect.text)
    if names.empty or frame.empty:
        return pd.DataFrame(columns, frame.index)
    places, found = pd.concat([_text(columns[name]) for name in names]).factorize()
    codes: Ints = places.reshape(len(names), -1)
    distinct = pc.utf8_trim_whitespace(pa.array(found))
    free = ~names.isin([*dialect.text, *frame.select_dtypes("category")])[:, None]
    point, comma = both_readings(distinct)[:, codes]
    blank = pc.is_in(distinct, pa.array(["", *dialect.missing], distinct.type))
    empty = np.asarray(blank)[codes] | np.isin(point, absent)
    number = ~(np.isnan(point) & np.isnan(comma)) & ~empty & free
    word = ~(number | empty | matching("(?i)none", "[?.–—-]", *GAPS))
    numeric = (number.sum(axis=1) >= np.maximum(4 * word.sum(axis=1), 1))[:, None]
    # 0,5 proves the decimal mark, and 1,234 does not. Between commas, 1.234 has a point.
    proof, decimal = numeric & (np.isnan(point) != np.isnan(comma)), dialect.decimal
    doubt = numeric & number & (point != comma) & (way in (";", "\t", "|") or matching(".*,.*"))
    if proof.any():
        decimal = decimal or ("comma" if np.isnan(point.flat[proof.argmax()]) else "point")
    if not decimal and doubt.any():
        raise InputError(f"{example(doubt)} is ambiguous. Say decimal=point or decimal=comma.")
    values = np.where(empty, np.nan, comma if decimal == "comma" else point)
    if (odd := numeric & (word | number) & np.isnan(values)).any():
        raise InputError(
            f"{example(odd)} is not a number with a decimal {decimal or 'point'}, as the rest of "
            "the column is. Mend that cell, or use the option missing=, text= or decimal=."
        )
    currencies = np.array([number & matching(f".*[{sign}].*") for sign in "$€£¥"])
    if (odd := numeric & (currencies.any(axis=2).sum(axis=0) > 1)[:, None] & number).any():
        raise InputError(f"The column of {example(odd)} mixes currencies. Use one, or text=.")
    percent = numeric & number & matching(".*%.*")
    if (odd := percent & (number & ~percent & (values != 0)).any(axis=1, keepdims=True)).any():
        raise InputError(f"{example(odd)} is a percentage among plain numbers. Use one form.")
    if percent.any() and dialect.fitted:
        raise InputError(
            f"{example(percent)} is a percentage, and the model may take 5% as 5 or as 0.05. Save "
            "the numbers that it takes, or name the column in the option text= if it takes text."
        )
    for n in np.flatnonzero(~numeric[:, 0] & number.any(axis=1)):
        # Such as a measurement that is often '<5'. Codes such as 1, 2 and 3+ are categories.
        if len(set(codes[n, word[n]])) <= _MOST_CODES < len(set(codes[n, number[n]])):
            raise InputError(
                f"{example(word & (names == names[n])[:, None])} is a word among numbers. The "
                "option missing= makes such words gaps, and text= makes the column categories."
            )
    # In a frame or a Parquet file, NA was stored as text on purpose.
    gap = matching("None", *GAPS) & free if way else np.zeros_like(empty)
    unlike_pandas = number & matching(r"0\d.*", f".*({_SIGNS}).*") | ~number & ~matching(*GAPS)
    changed = numeric & ~empty & (unlike_pandas | (not way))
    changed |= ~numeric & gap & empty.any(axis=1, keepdims=True)
    if listed := ", ".join(f"'{name}'" for name in names[changed.any(axis=1)]):
        dialect.warnings.append(
            f"In column {listed}, cells such as {example(changed)} become numbers or gaps. The "
            "option text= keeps them."
        )
    whole = (matching(r"-?[1-8]?\d{1,18}") & ~empty).all(axis=1)
    flags = (matching("(?i)true|false") & free | empty | gap).all(axis=1)
    for n, name in enumerate(names):
        if numeric[n, 0]:
            columns[name] = (
                np.array(distinct.take(codes[n]).cast("int64")) if whole[n] else values[n]
            )
        else:
            text = pd.Series(found[codes[n]], frame.index)
            text = text.str.strip().str.lower() == "true" if flags[n] else text
            columns[name] = text.astype(object).mask(empty[n] | gap[n]).infer_objects()
    return pd.DataFrame(columns, frame.index)
