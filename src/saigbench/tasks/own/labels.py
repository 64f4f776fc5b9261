"""From a column of labels to classes. They stay as typed, but for typos that are reported."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from saigbench.core.arrays import Ints
from saigbench.core.errors import InputError
from saigbench.tasks.own.dialect import Dialect, key, tidy
from saigbench.tasks.own.numbers import GAPS, are_numbers

_FEWEST_ROWS, _MOST_CLASSES = 30, 100


def is_word(spellings: Sequence[str]) -> bool:
    """Whether these are one word in capitals and without, and not codes such as AaBb and aabb."""
    word = key(spellings[0])
    cased = {word, word.upper(), word.title(), word.capitalize()}
    plain = all(tidy(each) in cased or each.isupper() for each in spellings)
    return plain and (len(set(word)) > 2 or word in ("no", "on", "off", "ok"))


def _first_of_each(column: pd.Series, alike: Callable[[str], str]) -> pd.Series:
    spellings = pd.Series(column.dropna().unique(), dtype=object)
    first = spellings.groupby(spellings.map(alike)).transform("first")
    return column if first.is_unique else column.map(first.set_axis(spellings))


def respelled(column: pd.Series, dialect: Dialect) -> pd.Series:
    """Text in which yes, Yes and YES have the spelling that comes first. Codes stay apart."""
    if column.name in dialect.text:
        return column
    column = _first_of_each(column, tidy)
    spellings = pd.Index(column.dropna().unique(), dtype=object)
    keys = spellings.map(key)
    sets = list(spellings[keys.duplicated(False)].groupby(keys[keys.duplicated(False)]).values())
    if not sets or not all(map(is_word, sets)):
        return column
    dialect.warnings.append(
        f"In column '{column.name}', spellings such as '{sets[0][0]}' and '{sets[0][1]}' are "
        "merged. The option text= keeps them apart."
    )
    return _first_of_each(column, key)


def _check_spellings(labels: pd.Series) -> None:
    """Codes that differ in case are classes where each is common. A rare one may be a typo."""
    counts = labels.value_counts()
    others = counts[counts.index.map(key).duplicated()]
    if 0 < others.sum() < counts.sum() / 5:
        raise InputError(
            f"The label '{labels.name}' has classes that differ in case alone, such as "
            f"'{others.index[0]}'. Spell them alike, or keep them apart with the option text=."
        )


def labels_of(column: pd.Series, dialect: Dialect, from_text: bool) -> pd.Series:
    """Each row's label as text, or NaN."""
    text = column.astype(object).map(lambda cell: str(cell).strip(), na_action="ignore")
    free = column.name not in dialect.text
    gaps = text.isna() | text.isin(["", *dialect.missing])
    if free:
        # In a frame, NA is a word like any other. 'nan' is what astype(str) makes of a gap.
        words = text.isin([*GAPS, "?"] if from_text else ["nan", "<NA>", "?"]) & ~gaps
        if (text[words] == "NA").any() and not are_numbers(text[~words & ~gaps].unique()).all():
            raise InputError(
                f"The label '{column.name}' holds NA, which may be a class or a gap. The option "
                f"text={column.name} makes it a class, and missing=NA leaves its rows out."
            )
        gaps |= words
    if gaps.any():
        dialect.warnings.append(
            f"Rows with no label in column '{column.name}' are left out: {gaps.sum()}, from "
            f"{column.index.name or 'row'} {gaps.idxmax()}."
        )
    text = text.mask(gaps).astype(object)
    numbers = pd.to_numeric(text, errors="coerce")[~gaps]
    # Programs write the class 1 as 1.0 or 1e+00 too. Codes such as 01 and 1.10 are left alone.
    whole = (numbers % 1 == 0).all() and numbers.abs().max() < 1e15
    if free and whole and not text.str.match(r"0\d|\+|\d+e\d").any():
        return numbers.map("{:.0f}".format).reindex(column.index)
    text = respelled(text, dialect)
    if free:
        _check_spellings(text)
    return text


def classes_of(labels: pd.Series, dialect: Dialect) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class number, and the classes in sorted order. No label may be missing."""
    rows, name = len(labels), f"The label '{labels.name}'"
    if rows < _FEWEST_ROWS:
        raise InputError(f"Too few rows: {rows} have a label, and {_FEWEST_ROWS} are needed.")
    classes = pd.Index(labels.unique())
    count, numbers = len(classes), pd.to_numeric(classes, errors="coerce")
    if count == 1:
        raise InputError(f"{name} has only one class, '{classes[0]}'. At least two are needed.")
    numeric, crowded = numbers.notna().all(), count > min(_MOST_CLASSES, rows / 3)
    fractions = count > 10 and (numbers % 1 != 0).any()
    if numeric and (crowded or fractions) and labels.name not in dialect.text:
        raise InputError(
            f"{name} looks continuous: {count} different numbers in {rows} rows. Bin it into "
            f"{_MOST_CLASSES} classes at most, or if they are codes, name it in the option text=."
        )
    if crowded:
        raise InputError(
            f"{name} has {count} classes in {rows} rows. The limit is {_MOST_CLASSES} "
            "classes, with three rows each on average. Merge the rare ones."
        )
    ordered = sorted(classes, key=lambda each: (float(each) if numeric else key(each), each))
    codes = pd.Index(ordered).get_indexer(labels).astype(np.int64)
    for rare in np.flatnonzero(np.bincount(codes) < 3):
        dialect.warnings.append(f"The class '{ordered[rare]}' has under three rows. Is it a typo?")
    return codes, tuple(ordered)
