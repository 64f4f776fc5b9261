"""Reading attributions from .npy, .npz, CSV and Parquet files."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core import limits
from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError, describe, unknown
from saigbench.core.labels import are_numbered
from saigbench.core.layout import Layout
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.formats import named, read_cells
from saigbench.tasks.own.numbers import typed

KINDS = (".npy", ".npz", ".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_INDEX = re.compile(r"unnamed 1|unnamed: ?0|#|index|sample|row|id")


def names_rows(column: object) -> bool:
    return _INDEX.fullmatch(key(column)) is not None


def _arrays(path: Path, most_bytes: int) -> object:
    try:
        if path.suffix.lower() == ".npy":
            # Mapped, so that a wrong shape is refused before anything is read.
            return np.lib.format.open_memmap(path, mode="r")
        stored = limits.read_arrays(path, most_bytes)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a plain array of numbers ({describe(error)}). Object arrays and "
            "pickles are never loaded: save a float array with numpy.save."
        ) from None
    if len(stored) == 1 or "attributions" in stored:
        return stored.get("attributions", next(iter(stored.values())))
    if stored and list(stored) == [f"arr_{index}" for index in range(len(stored))]:
        return list(stored.values())
    raise InputError(f"{path} holds the arrays {list(stored)}. Name the right one 'attributions'.")


def _in_row_order(frame: pd.DataFrame, layout: Layout, path: Path) -> pd.DataFrame:
    """Without its index column. Where that numbers the inputs, it decides their order."""
    own = set(map(key, layout.columns))
    marks = [names_rows(name) and key(name) not in own for name in frame.columns]
    index = frame.iloc[:, marks.index(True)] if any(marks) else frame.index
    frame = frame.loc[:, np.logical_not(marks)]
    if index.name == "line" or not pd.api.types.is_numeric_dtype(index):
        return frame
    order = np.argsort(index.to_numpy(), kind="stable")
    if any(
        np.array_equal(index.to_numpy()[order], start + np.arange(len(frame))) for start in (0, 1)
    ):
        return frame.iloc[order]
    if index.name == "sample" or not index.is_unique:
        raise InputError(f"The index of {path} must number the inputs from 0, each once.")
    return frame


def _by_name(frame: pd.DataFrame, layout: Layout, path: Path) -> pd.DataFrame:
    given = [key(name).removeprefix("'") for name in frame.columns]
    wanted = [key(name).removeprefix("'") for name in layout.columns]
    if len(given) != len(wanted) or (given == wanted and len(set(wanted)) == len(wanted)):
        return frame
    # Columns such as geno=AA and geno=aa can only be matched as typed.
    if set(frame.columns) == set(layout.columns):
        return frame[list(layout.columns)]
    if sorted(given) == sorted(wanted) and len(set(wanted)) == len(wanted):
        return frame.iloc[:, [given.index(name) for name in wanted]]
    # Names that a tool made up, such as V1, V2, V3, say only that the order is the inputs'.
    if are_numbered(given):
        return frame
    odd = next((name for name in frame.columns if key(name) not in wanted), None)
    if odd is None:
        raise InputError(
            f"{path} names a column twice. It needs each of: {', '.join(layout.columns)}."
        )
    raise unknown(f"column in {path}:", odd, layout.columns)


def _unflattened(rows: Floats, layout: Layout, axes: str | None, path: Path) -> Floats:
    """A row of a sheet holds a whole map, and only the user knows in which order."""
    grid = layout.shape[1:]
    if not grid or rows.shape[1:] == grid or rows.shape[1] not in (layout.size, np.prod(grid)):
        return rows
    lengths = dict(zip(layout.axes, layout.shape, strict=True))
    shape = [lengths.get(axis, 0) for axis in (axes or "N").upper()[1:]]
    if np.prod(shape) != rows.shape[1]:
        raise InputError(
            f"Each row of {path} is a flattened map. Say in which order with --axes, such as "
            f"N{''.join(lengths)}, or save an .npy array shaped {('N', *layout.shape)}."
        )
    return rows.reshape(len(rows), *shape)


def read(path: Path, layout: Layout, most_values: int, axes: str | None) -> object:
    kind = path.suffix.lower()
    if kind not in KINDS and not path.is_dir():
        raise unknown("kind of file", kind, KINDS)
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if kind in (".npy", ".npz"):
        return _arrays(path, 32 * most_values + 2**20)
    dialect = Dialect(layout.columns, wide=True)
    cells = read_cells(path, dialect)
    frame = typed(named(cells), dialect)
    if cells.attrs.get("headed", True):
        frame = _by_name(_in_row_order(frame, layout, path), layout, path)
    for name, column in frame.items():
        if len(column) and (column.dtype.kind not in "biuf" or column.isna().all()):
            raise InputError(
                f"Column '{name}' of {path} holds text or nothing. It must hold numbers."
            )
    return _unflattened(frame.to_numpy(float), layout, axes, path)
