"""How large a user's data may be."""

from pathlib import Path

from saigbench.core.errors import InputError

FEWEST_ROWS, MOST_ROWS = 30, 1_000_000
MOST_COLUMNS = 1000
MOST_VALUES = 30_000_000
MOST_CLASSES = 100
MOST_BYTES = 500_000_000


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty.")
    if size > MOST_BYTES:
        raise InputError(
            f"{path} has {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:.0f} MB. "
            "Use a sample of its rows."
        )


def check_size(rows: int, columns: int, most_columns: int = MOST_COLUMNS) -> None:
    if columns > most_columns:
        raise InputError(
            f"The data has {columns:,} columns, and the limit is {most_columns:,}. Drop some."
        )
    if rows > MOST_ROWS or rows * columns > MOST_VALUES:
        raise InputError(
            f"The data is over the limit of {MOST_ROWS:,} rows or {MOST_VALUES:,} values. "
            "Use a sample of its rows."
        )


def read_text(path: Path) -> str:
    check_file(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8').")
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return text
