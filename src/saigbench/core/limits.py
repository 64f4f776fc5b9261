"""How large an input may be, and the checks that refuse a larger one before it is unpacked."""

import math
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from saigbench.core.arrays import Array, Arrays
from saigbench.core.errors import InputError, describe

MOST_ROWS, MOST_COLUMNS, MOST_VALUES = 1_000_000, 1000, 30_000_000
MOST_BYTES = 500_000_000
MOST_STORED_BYTES = 8_000_000_000
"""Of one file in a folder of results."""
MOST_REVIEWED = 100_000
MOST_PHOTOS, MOST_PHOTO_BYTES, MOST_PHOTO_CLASSES = 200_000, 50_000_000_000, 1000
MOST_PIXELS = 80_000_000
MOST_DEPTH = 32
MOST_LINE = 20_000_000
"""Characters in one line of a table."""
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384

_CELL, _TITLE_ROWS = re.compile(rb"<(?:\w+:)?c[ />]"), 60

Text = TypeVar("Text", str, bytes)


def check_bytes(path: Path, size: float, most_bytes: float = MOST_BYTES) -> None:
    if size > most_bytes:
        raise InputError(
            f"{path} holds at least {size / 1e6:,.1f} MB once unpacked, and the limit is "
            f"{most_bytes / 1e6:,.1f} MB."
        )


def check_shape(rows: int, columns: int, most_columns: float = MOST_COLUMNS) -> None:
    """`columns` leaves out the label, and the columns that are dropped."""
    if columns > most_columns:
        raise InputError(
            f"The data has {columns:,} columns to explain, and the limit is {most_columns:,}. "
            "Leave some out with the option drop=, or give the rows as series."
        )
    if rows > MOST_ROWS or rows * columns > MOST_VALUES:
        raise InputError(
            f"The data is over the limit of {MOST_ROWS:,} rows or {MOST_VALUES:,} values. "
            "Use a sample of its rows."
        )


def check_zip(path: Path, most_bytes: float = MOST_BYTES) -> None:
    """zipfile stops at a member's stated size, but only for these two ways of packing."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{path} is not packed with deflate, so its size cannot be checked.")
    check_bytes(path, sum(each.file_size for each in members), most_bytes)


def check_workbook(path: Path) -> None:
    """Counts the tags of rows and cells: openpyxl is slow, and builds each row whole."""
    check_zip(path)
    with zipfile.ZipFile(path) as archive:
        for name in (each for each in archive.namelist() if each.endswith(".xml")):
            rows = cells = 0
            with archive.open(name) as stream:
                while chunk := stream.read(2**20):
                    rows += chunk.count(b"c></row>")
                    cells = 0 if b"row>" in chunk else cells + len(_CELL.findall(chunk))
                    check_shape(rows - _TITLE_ROWS, 1)
                    if cells > SHEET_COLUMNS and "worksheets" in name:
                        raise InputError(
                            f"{path} has a row over the limit of {SHEET_COLUMNS:,} columns."
                        )


def mapped_array(path: Path) -> Array:
    """An .npy file, mapped so that a wrong shape can be refused before anything is read."""
    try:
        return np.lib.format.open_memmap(path.expanduser(), mode="r")  # type: ignore[no-any-return]
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is no plain array of numbers ({describe(error)}).") from None


def read_arrays(path: Path, most_bytes: float = MOST_BYTES) -> Arrays:
    """The arrays of an .npz file. Pickles are never loaded."""
    check_zip(path, most_bytes)
    arrays, npy = {}, np.lib.format
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                short = npy.read_magic(stream) == (1, 0)
                header = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
                shape, _, dtype = header(stream)  # type: ignore[no-untyped-call]
                # NumPy sets aside the memory that a header asks for before it reads a value.
                if not dtype.hasobject and math.prod(shape) * dtype.itemsize > member.file_size:
                    raise InputError(f"{path} states the shape {shape}, and holds fewer values.")
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = npy.read_array(stream)
    return arrays


def _text_bytes(array: pa.Array) -> int:
    """The size that the texts have once each repeat is written out."""
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def check_parquet(path: Path, most_bytes: float = MOST_BYTES) -> int:
    """The size of a Parquet file once unpacked. A repeated value is stored once, so is counted."""
    about = pq.read_metadata(path)
    size, pages, texts, shared = 0, 0, set[str](), set[str]()
    for group in map(about.row_group, range(about.num_row_groups)):
        for place in range(about.num_columns):
            chunk = group.column(place)
            size += chunk.num_values * (about.schema.column(place).length or 8)
            pages += chunk.total_uncompressed_size
            if chunk.physical_type == "BYTE_ARRAY":
                texts.add(chunk.path_in_schema)
                if chunk.has_dictionary_page:
                    shared.add(chunk.path_in_schema)
    check_bytes(path, max(size, pages), most_bytes)
    if texts:
        with pq.ParquetFile(path, read_dictionary=sorted(shared)) as file:
            for batch in file.iter_batches(8192 if texts == shared else 256, columns=sorted(texts)):
                size += sum(map(_text_bytes, batch.columns))
                check_bytes(path, size, most_bytes)
    return size


def parsed(loads: Callable[[Text], Any], text: Text, what: object) -> Any:
    """`loads(text)`, for JSON or TOML. `what` names the file or the option in the error."""
    too_deep = InputError(f"{what} is nested more than {MOST_DEPTH} levels deep.")
    try:
        value = loads(text)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MOST_DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
    if nested:
        raise too_deep
    return value
