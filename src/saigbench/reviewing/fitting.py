"""The user's tables against what the model was fitted on: its columns, and their categories."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from saigbench.core.errors import InputError
from saigbench.core.frames import form_of
from saigbench.models.calling import Retried
from saigbench.reviewing import files
from saigbench.reviewing.data import Data
from saigbench.tasks.own.dialect import Dialect, key, tidy
from saigbench.tasks.own.labels import is_word


def _categories(model: object, names: Sequence[str] = ()) -> Iterator[tuple[str, list[object]]]:
    """Each column that an encoder inside the model was fitted on, with its categories."""
    names = list(getattr(model, "feature_names_in_", names))
    categories = getattr(model, "categories_", ())
    if len(categories) == len(names):
        yield from zip(names, map(list, categories), strict=True)
    for step in getattr(model, "steps", ()):
        yield from _categories(step[1], names)
    for step in getattr(model, "transformers_", ()):
        yield from _categories(step[1])
    for home in ("best_estimator_", "estimator_"):
        if hasattr(model, home):
            yield from _categories(getattr(model, home))


def _spellings(name: str, cells: pd.Series, known: Sequence[object] | None) -> dict[str, str]:
    """The cells that are another spelling of a category, each with that category."""
    typed = [each for each in cells.value_counts().index if isinstance(each, str)]
    alike: dict[str, list[str]] = {}
    for each in typed if known is None else known:
        if isinstance(each, str):
            alike.setdefault(key(each), []).append(each)
    if known is not None:
        matches = {cell: alike.get(key(cell), []) for cell in set(typed).difference(known)}
        return {cell: each[0] for cell, each in matches.items() if len(each) == 1}
    found = {}
    for commonest, *others in alike.values():
        for other in others:
            if tidy(other) == tidy(commonest):
                found[other] = commonest
            elif len(alike) <= 100 and is_word([commonest, other]):
                raise InputError(
                    f"Column '{name}' holds both '{commonest}' and '{other}', and the model may "
                    "know only one. Spell them alike, or keep both with --keep-text."
                )
    return found


def _respell(model: object, tables: Sequence[pd.DataFrame], dialect: Dialect) -> bool:
    """In place, and only in text files. Whether a cell was changed."""
    known, changed = dict(_categories(model)), False
    from_text = [table for table in tables if table.attrs.get("file") == "text"]
    as_typed = set(map(key, dialect.text))
    for name in from_text[0].select_dtypes(["object", "string"]) if from_text else ():
        if key(name) in as_typed:
            continue
        cells = pd.concat([table[name] for table in tables])
        spellings = _spellings(name, cells, known.get(name))
        for table in from_text:
            if len(odd := table[name][table[name].isin(spellings)]):
                table[name], changed = table[name].replace(spellings), True
                dialect.warnings.append(
                    f"In column '{name}', '{odd.iloc[0]}' is read as '{spellings[odd.iloc[0]]}'. "
                    "--keep-text keeps its spaces and letter case."
                )
            if name in known and len(new := table[name][~table[name].isin(known[name])].dropna()):
                dialect.warnings.append(
                    f"Column '{name}' holds '{new.iloc[0]}', an unknown category to the model."
                )
    return changed


def _goes_by_place(model: object, rows: pd.DataFrame, order: pd.Index) -> bool:
    """For a model that names no columns. A function is asked, since it may pick them by name."""
    if hasattr(model, "parameters") or hasattr(model, "n_features_in_"):
        return True
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        assert callable(model)
        call = Retried(model)
        first, second = (call(form_of(rows).restore(rows[:8][o])) for o in (rows.columns, order))
        return not np.allclose(first, second, rtol=1e-4, atol=0)
    return False


def for_model(
    model: object, names: Sequence[str], rows: Data, background: Data, dialect: Dialect
) -> tuple[Data, Data] | None:
    """Both tables with a file's names and cells spelled as the model knows them, if that differs.

    `names` are the columns that the model was fitted on, if it knows them.
    """
    if not isinstance(rows, pd.DataFrame) or not isinstance(background, pd.DataFrame):
        return None
    order = background.columns
    if not names and not rows.columns.equals(order) and _goes_by_place(model, rows, order):
        raise InputError(
            "The rows and the background have their columns in different orders, and this model "
            "takes columns by their place. Give both in the order that it was fitted on."
        )
    both_files = "file" in rows.attrs and "file" in background.attrs
    tables = [files.named_like(each, names if both_files else ()) for each in (rows, background)]
    changed = _respell(model, tables, dialect) or not tables[0].columns.equals(rows.columns)
    return (tables[0], tables[1]) if changed else None
