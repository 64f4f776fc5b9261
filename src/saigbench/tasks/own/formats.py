"""CSV, Excel and Parquet files as DataFrames. Text is not interpreted here."""

import csv
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from saigbench.core import limits
from saigbench.core.errors import InputError, describe
from saigbench.tasks.own import header
from saigbench.tasks.own.dialect import Dialect, column_named
from saigbench.tasks.own.extra_rows import data_rows
from saigbench.tasks.own.numbers import are_numbers

Rows = Iterator[tuple[int, list[str]]]
_HEAD_ROWS = 60
_ONE_COLUMN = "\x1f"
"""A separator that no text holds."""


class _QuoteError(InputError):
    """Under a wrong separator, a sound file can raise it too."""


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Checks a file's size, and words whatever its library raises as bad input."""
    try:
        if path.suffix.lower() == ".xlsx":
            limits.check_workbook(path)
        else:
            limits.check_bytes(path, path.stat().st_size)
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or Parquet.") from None
    except Exception as error:
        raise InputError(f"{path} could not be read ({describe(error)}).") from error


def named(frame: pd.DataFrame) -> pd.DataFrame:
    names = [str(name).strip() or f"unnamed {n}" for n, name in enumerate(frame.columns, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named '{name}'. Give each its own name.")
    return frame.set_axis(names, axis=1)


def _lines(path: Path) -> Generator[str]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        while line := stream.readline(limits.MOST_LINE):
            if len(line) == limits.MOST_LINE:
                raise InputError(f"{path} has a line over the limit of {len(line):,} characters.")
            yield line


def _csv_rows(path: Path, separator: str, dialect: Dialect, padded: bool = True) -> Rows:
    """pandas would pad a short row in silence, and pyarrow reads `a, "b, c"` as three fields."""
    with closing(_lines(path)) as lines:
        # Prose may well run over several lines, so there the quotes must be in order.
        strict, line = bool(dialect.prose), 1
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)
        try:
            for row in reader:
                spanning = [cell for cell in row if "\n" in cell] if reader.line_num > line else []
                if not strict and any(c.count(separator) >= len(row) - 1 > 1 for c in spanning):
                    raise csv.Error("a value runs on over later rows")
                if len(row) > limits.SHEET_COLUMNS:
                    dialect.check_size(1, len(row))
                if any(map(str.strip, row)) or (separator == _ONE_COLUMN and row == [""]):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise _QuoteError(f"{path}, line {line}: {error}. Close its quote.") from None


def _excel_rows(sheet: Any, dialect: Dialect, padded: bool = True) -> Rows:
    sheet.reset_dimensions()  # Some programs state a size that would cut the sheet short.
    width = max(map(len, islice(sheet.values, _HEAD_ROWS)), default=0)
    mark = "," if dialect.decimal == "comma" else "."
    for line, row in enumerate(sheet.values, 1):
        if line > limits.SHEET_ROWS:
            raise InputError(f"Sheet '{sheet.title}' goes past the limit of {line - 1:,} rows.")
        if not row:
            continue
        cells = [str(c).replace(".", mark) if type(c) is float else c for c in row]
        cells = ["" if c is None else str(c).removesuffix(" 00:00:00") for c in cells]
        if any(map(str.strip, cells)):
            yield line, cells if any(cells[width:]) else (cells + [""] * width)[:width]


def _table(path: Path, ways: Mapping[str, Callable[..., Rows]], dialect: Dialect) -> pd.DataFrame:
    """The cells under the way of reading (a separator, or a sheet) that fits the top rows best."""
    heads: dict[str, header.Head] = {way: {} for way in ways}
    for way, rows in ways.items():
        with suppress(_QuoteError):
            top_rows = islice(rows(), _HEAD_ROWS)
            heads[way].update((n, [cell.strip() for cell in row]) for n, row in top_rows)
    way = max(ways, key=lambda each: header.fit(heads[each], dialect)[:2] if heads[each] else ())
    head, rows = heads[way], ways[way]
    if not head and not any(rows()):
        raise InputError(f"{path} is empty.")
    first = header.fit(head, dialect)[2]
    top = head[first]
    if not (headed := header.is_header(head, first, path)):
        first = next(n for n in head if len(head[n]) == len(top) and are_numbers(head[n]).any())
        dialect.warnings.append(f"{path.name} has no header. Its columns are x1, x2 and so on.")
    if first > min(head):
        dialect.warnings.append(f"What stands above line {first} of {path.name} is left out.")
    # Spaces belong to the cells, as they do for pandas, unless the header is padded with them too.
    padded = next(row for line, row in rows(padded=False) if line >= first) != head[first]

    def body() -> Rows:
        """Files that were joined end to end repeat their header."""
        below = ((line, row) for line, row in rows(padded=padded) if line >= first + headed)
        return (each for each in below if each[1] != top) if headed and repeats else below

    repeats, names, size = not are_numbers(top).any(), sum(map(bool, top)), 0
    lines: list[int] = []
    # The first pass keeps no cells, so that a file over the limit is refused in little memory.
    for line, row in body():
        if len(row) != len(top):
            raise InputError(
                f"{path}, line {line}: {len(row)} fields, where line {first} has {len(top)}. "
                f"Mend or delete that row, and quote any value that holds {way!r}."
            )
        lines.append(line)
        dialect.check_size(len(lines), names)
        # A workbook stores a repeated text once.
        limits.check_bytes(path, size := size + len("".join(row)))
    cells = (cell for _, row in body() for cell in row)
    flat = pa.chunked_array(iter(lambda: list(islice(cells, 2**20)), []), "string").combine_chunks()
    flat = pc.utf8_trim_whitespace(flat) if padded else flat
    columns = [pd.arrays.ArrowExtensionArray(flat[n :: len(top)]) for n in range(len(top))]
    # Spreadsheets pad a table with columns that have no name and no values.
    used = {n: column for n, column in enumerate(columns) if top[n] or (column != "").any()}
    frame = pd.DataFrame(used, pd.Index(lines, name="line"))
    frame.columns = [top[n] if headed else f"x{place}" for place, n in enumerate(used, 1)]
    frame = data_rows(frame, path, dialect) if headed else frame
    frame.attrs = {"way": way, "headed": headed}
    return named(frame)


def _parquet(path: Path, dialect: Dialect) -> pd.DataFrame:
    parts = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    if not parts.files or (path / "_delta_log").exists():  # Delta keeps deleted rows.
        raise InputError(f"{path} is empty, or a Delta table. Save its rows as Parquet.")
    names = [name for name in parts.schema.names if not name.startswith("__index_level_")]
    dialect.check_size(parts.count_rows(), len(names))
    size = 0
    for file in parts.files:
        limits.check_bytes(path, size := size + limits.check_parquet(Path(file)))
    frame = parts.to_table().to_pandas()
    dtypes: dict[str, object] = {f.name: float for f in parts.schema if pa.types.is_decimal(f.type)}
    # pyarrow gives categories back only where they are text.
    for each in (parts.schema.pandas_metadata or {}).get("columns", ()):
        if each["pandas_type"] == "categorical":
            dtypes[each["name"]] = pd.CategoricalDtype(ordered=each["metadata"]["ordered"])
    plain = frame.select_dtypes(exclude="category").columns
    return frame.astype({name: dtypes[name] for name in plain if name in dtypes})


def is_text(cells: pd.DataFrame) -> bool:
    """Whether `read_cells` read these from a CSV file or a workbook, which have no dtypes."""
    return "way" in cells.attrs


def read_cells(path: Path, dialect: Dialect) -> pd.DataFrame:
    """Parquet as pandas reads it. Otherwise text by line: `attrs["way"]` is then the separator or
    the sheet, and `attrs["headed"]` says whether the file has a header."""
    with opening(path):
        if path.suffix.lower() in (".parquet", ".pq") or path.is_dir():
            return _parquet(path, dialect)
        if path.suffix.lower() != ".xlsx":
            separators = [*([_ONE_COLUMN] if dialect.prose else []), *";\t|,"]
            ways = {each: partial(_csv_rows, path, each, dialect) for each in separators}
            return _table(path, ways, dialect)
        with closing(pd.ExcelFile(path, engine="openpyxl")) as file:
            sheets = {each.title: partial(_excel_rows, each, dialect) for each in file.book}
            asked = [column_named(dialect.sheet, sheets, "sheet")] if dialect.sheet else sheets
            frame = _table(path, {name: sheets[name] for name in asked}, dialect)
        if len(asked) > 1:
            dialect.warnings.append(f"Sheet '{frame.attrs['way']}' is read; sheet= picks another.")
        return frame
