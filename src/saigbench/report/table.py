"""A table, before it is text, HTML, Markdown or LaTeX, and the one function that builds it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeVar

from saigbench.report import words

Key = TypeVar("Key")


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What a column of numbers is sorted by. NaN where the number is absent."""
    detail: str = ""
    strong: bool = False
    mark: str = ""
    """Of significance, in a table for a paper."""


def number(value: float, spec: str = ".2f") -> Cell:
    return Cell(words.figure(value, spec), float(value))


@dataclass(frozen=True)
class Column(Generic[Key]):
    heading: str
    cell: Callable[[Key], Cell | str]
    over: str = ""
    """A heading that it shares with its neighbours."""


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    header: list[str]
    over: list[str]
    rows: list[list[Cell]]
    controls: list[list[Cell]]
    """Further rows, which are set apart."""

    @property
    def headings(self) -> list[str]:
        """For formats with one line of them."""
        return [": ".join(filter(None, pair)) for pair in zip(self.over, self.header, strict=True)]

    def is_numeric(self, column: int) -> bool:
        return any(cell.value is not None for cell in self.cells(column))

    def cells(self, column: int) -> list[Cell]:
        return [row[column] for row in self.rows + self.controls]

    def pieces(self, widths: Sequence[float], room: float) -> list[list[int]]:
        """The columns, in as few tables as fit the room. Each table starts with the names."""

        def fits(columns: list[int]) -> bool:
            return sum(widths[n] for n in columns) <= room

        pieces = [[0]]
        # Columns under one heading stay together, where they fit one table.
        for _, together in groupby(range(1, len(widths)), lambda n: self.over[n] or n):
            group = list(together)
            for columns in [group] if fits([0, *group]) else ([n] for n in group):
                if pieces[-1][1:] and not fits(pieces[-1] + columns):
                    pieces.append([0])
                pieces[-1] += columns
        return pieces


def build(
    name: str,
    caption: str,
    columns: Sequence[Column[Key]],
    rows: Iterable[Key],
    controls: Iterable[Key] = (),
) -> Table:
    def row(key: Key) -> list[Cell]:
        cells = (column.cell(key) for column in columns)
        return [Cell(each) if isinstance(each, str) else each for each in cells]

    header, over = [each.heading for each in columns], [each.over for each in columns]
    return Table(name, caption, header, over, list(map(row, rows)), list(map(row, controls)))
