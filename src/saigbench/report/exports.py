"""Tables as CSV, LaTeX and Markdown. In each of them, users' text stays text."""

import re

import pandas as pd

from saigbench.report.tables import Cell, Table

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After \\ or a rule, these two would be read as that command's arguments.
    "[": "{[}",
    "*": "{*}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "·": r"$\cdot$",
    "–": "--",
    "\n": " ",
}


def inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    risky = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if risky else value


def safe_csv(frame: pd.DataFrame) -> str:
    return str(frame.map(inert).to_csv(index=False, lineterminator="\n"))


def file_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60]


def _tex(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in text)


def _tex_cell(cell: Cell) -> str:
    text = _tex(cell.text)
    if cell.value is not None and cell.text.startswith("-"):
        text = f"$-${text[1:]}"
    text = rf"\textbf{{{text}}}" if cell.strong else text
    return text + (
        rf" {{\scriptsize {_tex(cell.detail).replace('-', '$-$')}}}" if cell.detail else ""
    )


def latex(table: Table, heading: str) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    body = [line([_tex(each) for each in table.header])]
    for rows in filter(None, (table.rows, table.controls)):
        body += [r"\midrule", *(line([_tex_cell(cell) for cell in row]) for row in rows)]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{_tex(f'{heading}. {table.caption}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            "\\end{table*}\n",
        ]
    )


def _md(text: str) -> str:
    entities = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_|\[\]$~])", r"\\\1", " ".join(entities.splitlines()))


def markdown(table: Table, heading: str) -> str:
    def cell_text(cell: Cell) -> str:
        text = f"**{_md(cell.text)}**" if cell.strong else _md(cell.text)
        return f"{text} {cell.detail}".strip()

    rows = [list(map(_md, table.header)), ["---", *["---:"] * (len(table.header) - 1)]]
    rows += [list(map(cell_text, row)) for row in table.rows + table.controls]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {_md(heading)}\n\n{grid}\n\n{_md(table.caption)}\n"
