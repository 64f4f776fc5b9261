"""How the user wants a table read."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator

from saigbench.core import limits
from saigbench.core.errors import InputError, unknown

Decimal = Literal["point", "comma"]
Names = Annotated[list[str], BeforeValidator(lambda v: v.split("+") if isinstance(v, str) else v)]


@dataclass(frozen=True)
class Dialect:
    known: Sequence[str] = ()  # Names by which a header can be told from a title.
    _: KW_ONLY
    drop: Sequence[str] = ()
    text: Sequence[str] = ()
    prose: Sequence[str] = ()  # Columns of whole texts, which may hold anything, line breaks too.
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


def tidy(text: str) -> str:
    """Text in which spacing and the way an accent was typed make no difference."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def key(text: object) -> str:
    """Text in which letter case makes no difference either."""
    return tidy(str(text)).casefold()


def column_named(name: str, columns: Iterable[str], kind: str = "column") -> str:
    """The column of this name, or failing that, the only one of this name in another case."""
    names = list(columns)
    alike = [name] if name in names else [each for each in names if key(each) == key(name)]
    if len(alike) != 1:
        raise unknown(kind, name, [*names[:100], "…"] if len(names) > 100 else names)
    return alike[0]


def grouped(columns: Sequence[str], groups: Mapping[str, Sequence[str | int]]) -> list[str]:
    """Each column's part: the group that names it, else the column itself."""
    homes: dict[str, str] = {}
    for group, members in groups.items():
        for column in (column_named(str(each), columns) for each in members):
            if homes.setdefault(column, group) != group:
                raise InputError(
                    f"'{column}' is in two groups, {homes[column]} and {group}. Choose one."
                )
    if clash := next((each for each in columns if each in groups and each not in homes), None):
        raise InputError(f"The group '{clash}' has the name of a column outside it. Rename it.")
    return [homes.get(column, column) for column in columns]
