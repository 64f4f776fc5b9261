"""How the user wants a table read."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from saigbench.core import limits
from saigbench.core.errors import unknown

Decimal = Literal["point", "comma"]


@dataclass(frozen=True)
class Dialect:
    known: Sequence[str] = ()  # Names by which a header can be told from a title.
    drop: Sequence[str] = ()
    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: Decimal | None = None
    sheet: str | None = None
    wide: bool = False  # A row is one series or map, which may have any number of columns.
    fitted: bool = False  # The table is for a model that is fitted already.
    warnings: list[str] = field(default_factory=list)

    def check_size(self, rows: int, columns: int) -> None:
        """`columns` includes a label, and the columns that are dropped."""
        most = math.inf if self.wide else limits.MOST_COLUMNS
        limits.check_shape(rows, columns - len(self.drop) - 1, most)


def key(text: object) -> str:
    """Text in which case, spacing and the way an accent was typed make no difference."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def column_named(name: str, columns: Iterable[str], kind: str = "column") -> str:
    """The column of this name, or failing that, the only one of this name in another case."""
    names = list(columns)
    alike = [name] if name in names else [each for each in names if key(each) == key(name)]
    if len(alike) != 1:
        raise unknown(kind, name, [*names[:100], "…"] if len(names) > 100 else names)
    return alike[0]
