"""CSV and TSV files as people save them: any separator, empty rows, a title above the header."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from saigbench.core.errors import InputError
from saigbench.tasks.own import limits

_SEPARATORS = (";", "\t", "|", ",")
_LOOKED_AT = 60
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    cells: pd.DataFrame
    """Text, with the file's line numbers as the index, and its first row as the header."""
    separator: str


def _rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """Each row that holds anything, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Look for a quote that is not closed."
        ) from None


def _start(
    rows: list[Row], is_header: Callable[[list[str]], bool]
) -> tuple[tuple[float, ...], int]:
    """How well a separator fits, and where the table starts. What stands above it is a title."""
    width, agreeing = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    for index, (_, cells) in enumerate(rows):
        filled = sum(map(bool, cells))
        if filled > 1 and is_header(cells):
            return (2, len(cells)), index
        if len(cells) == width and filled >= max(2, width - 1, min(3, width)):
            return (1, -index, agreeing), index
    return (0,), 0


def read_sheet(
    path: Path, is_header: Callable[[list[str]], bool], most_columns: int = limits.MOST_COLUMNS + 1
) -> Sheet:
    text = limits.read_text(path)
    tried = {}
    for separator in _SEPARATORS:
        try:
            rows = list(islice(_rows(text, separator, path), _LOOKED_AT))
        except InputError:
            rows = []  # Under the wrong separator, a long line is one field that is too large.
        tried[separator] = _start(rows, is_header) if rows else ((-1,), 0)
    separator = max(tried, key=lambda each: tried[each][0])
    rest = islice(_rows(text, separator, path), tried[separator][1], None)
    first, header = next(rest, (0, []))
    if not header:
        raise InputError(f"{path} is empty.")
    lines, body = [], []
    limits.check_size(0, len(header), most_columns)
    for line, cells in rest:
        if len(cells) != len(header):
            raise InputError(
                f"{path}, line {line}: {len(cells)} fields, where line {first} has {len(header)}. "
                f"Mend or delete that row, and quote any value that holds {separator!r}."
            )
        if any("\n" in cell and cell.count(separator) >= len(header) - 1 > 1 for cell in cells):
            raise InputError(f"{path}, line {line}: a quote runs on over later rows. Close it.")
        lines.append(line)
        body.append(cells)
        limits.check_size(len(body), len(header), most_columns)
    frame = pd.DataFrame(body, pd.Index(lines, name="line"), header, dtype=object)
    # Spreadsheets pad a table with columns that have no name and no values.
    used = (frame.columns != "") | (frame != "").any().to_numpy()
    return Sheet(frame.loc[:, used], separator)


def read_parquet(path: Path, most_columns: int = limits.MOST_COLUMNS + 1) -> pd.DataFrame:
    import pyarrow
    import pyarrow.parquet

    limits.check_file(path)
    try:
        about = pyarrow.parquet.read_metadata(path)
        limits.check_size(about.num_rows, about.num_columns, most_columns)
        return pd.read_parquet(path)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{path} could not be read as Parquet ({error}).") from None
