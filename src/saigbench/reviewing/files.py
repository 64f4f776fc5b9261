"""A review's table files. A file has no dtypes, and people spell its names and cells many ways."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from saigbench.core.errors import InputError
from saigbench.tasks.own import dates
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.sources import read_table


def read(path: Path, dialect: Dialect, index: str | None) -> pd.DataFrame:
    """`attrs["file"]` says whether the file is "text", as a workbook is too, or "typed"."""
    unused = [*dialect.drop, index] if index else dialect.drop
    table = read_table(path, replace(dialect, known=[*unused, *dialect.prose]))
    if table.index.name != "line":
        table.attrs = {"file": "typed"}
        return table
    as_typed = set(map(key, [*unused, *dialect.text]))
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        if key(name) not in as_typed:
            table[name] = dates.from_other_spellings(table[name])
    table = table.reset_index(drop=True)
    table.attrs = {"file": "text"}
    return table


def named_like(table: pd.DataFrame, names: Iterable[object]) -> pd.DataFrame:
    """A file's columns under these names, where they differ only in letter case or spacing."""
    if "file" not in table.attrs:
        return table
    lacking = {key(name): name for name in names if name not in table}
    renamed = {n: lacking.pop(key(n)) for n in table if key(n) in lacking and n not in names}
    return table.rename(columns=renamed)


def _as_category(column: pd.Series, other: pd.Series, fixed: bool) -> pd.Series:
    """With the categories of `other`, and unless those are `fixed`, with its own after them."""
    categories = other.cat.categories
    new = pd.Index(column.dropna().astype(object).unique()).difference(categories)
    if fixed and len(new):
        raise InputError(
            f"Column '{column.name}' holds '{new[0]}', which is none of its categories: "
            f"{', '.join(map(str, categories[:20]))}. Mend that cell, or add the category."
        )
    if len(new):
        in_order = categories.is_monotonic_increasing
        categories = categories.union(new.infer_objects(), sort=in_order)
    found = column.astype(object).astype(pd.CategoricalDtype(categories, other.cat.ordered))
    return found.rename(column.name)


def _like(column: pd.Series, other: pd.Series, fixed: bool) -> pd.Series:
    """In the dtype of `other`, where that is the wider one, or is `fixed` by the user's frame."""
    ours, theirs = column.dtype.kind, other.dtype.kind
    if isinstance(other.dtype, pd.CategoricalDtype):
        return _as_category(column, other, fixed)
    if column.isna().all():
        return column.astype({"i": float, "u": float, "b": object}.get(theirs, other.dtype))
    if theirs == "M" or dates.from_iso(other[:1]).dtype.kind == "M":
        column = dates.from_iso(dates.from_serials(column))
        return column.astype(other.dtype) if column.dtype.kind == theirs == "M" else column
    if ours in "iu" and theirs in "OU" and _are_codes(column, other):
        return column.astype(str).astype(other.dtype)
    whole = ours in "iuf" and (column % 1 == 0).all()
    same_kind = ours == theirs or (whole and theirs in "iu")
    wider = (ours in "iu" and theirs == "f") or (ours == "b" and other.dtype == object)
    if wider or (fixed and same_kind):
        cast = column.astype(other.dtype)
        return cast if theirs not in "iu" or (cast == column).all() else column
    return column


def _are_codes(column: pd.Series, other: pd.Series) -> bool:
    """Such as 1 and 2, where the other table has 3+ too."""
    return bool(column.astype(str).isin(other.dropna().unique()).all()) and other.nunique() <= 30


def type_alike(
    rows: pd.DataFrame, background: pd.DataFrame, rows_fixed: bool, background_fixed: bool
) -> None:
    """Gives both tables, in place, the dtypes that they would have as parts of one."""
    sides = [(rows, background, rows_fixed, background_fixed)]
    sides += [(background, rows, background_fixed, rows_fixed), *sides]
    their_types = background.dtypes
    for name, dtype in rows.dtypes.items():
        if dtype == their_types[name] and not isinstance(dtype, pd.CategoricalDtype):
            continue
        for table, other, fixed, other_fixed in sides:
            widened = table[name].dtype.kind in "iu" and other[name].dtype.kind == "f"
            if not fixed or widened:
                table[name] = _like(table[name], other[name], other_fixed)
