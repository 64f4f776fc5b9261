"""Tables as CSV and Markdown, and what goes with a table that leaves the report.

In every format, users' text stays text.
"""

import re
from dataclasses import dataclass

import pandas as pd

from saigbench.report.table import Cell, Table


@dataclass(frozen=True)
class Exported:
    table: Table
    heading: str
    warnings: list[tuple[str, str]]
    """The task that each is about, if any, and its text."""


def inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    risky = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if risky else value


def safe_csv(frame: pd.DataFrame) -> str:
    texts = {name: frame[name].map(inert) for name in frame.select_dtypes(exclude="number")}
    return str(frame.assign(**texts).to_csv(index=False, lineterminator="\n"))


def file_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60]


def markdown_text(text: str) -> str:
    entities = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_|\[\]$~])", r"\\\1", " ".join(entities.splitlines()))


def markdown(exported: Exported) -> str:
    def cell_text(cell: Cell) -> str:
        text = f"**{markdown_text(cell.text)}**" if cell.strong else markdown_text(cell.text)
        return " ".join(filter(None, [text, cell.detail, markdown_text(cell.mark)]))

    table = exported.table
    rows = [list(map(markdown_text, table.headings))]
    rows.append(["---:" if table.is_numeric(n) else "---" for n in range(len(table.header))])
    rows += [list(map(cell_text, row)) for row in table.rows + table.controls]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    warnings = [
        f"> **Warning**{where and f' ({markdown_text(where)})'}: {markdown_text(text)}"
        for where, text in exported.warnings
    ]
    heading, caption = markdown_text(exported.heading), markdown_text(table.caption)
    return "\n\n".join([f"### {heading}", grid, caption, *warnings]) + "\n"
