"""A table as LaTeX. Its columns are shares of the line, so TeX wraps whatever is too wide."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby, product
from unicodedata import lookup

from saigbench.report.exports import Exported
from saigbench.report.table import Cell, Table

_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # After \\ or a rule, these two would be read as that command's arguments.
    "[": "{[}",
    "*": "{*}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "·": r"$\cdot$",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "–": "--",
    "\n": " ",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi pi rho sigma tau phi omega"
_ESCAPES |= {lookup(f"GREEK SMALL LETTER {name}"): f"$\\{name}$" for name in _GREEK.split()}
_ESCAPES["λ"] = r"$\lambda$"  # Unicode spells it without the b.
_COLUMNS, _ROWS = 4, 36
"""Of one table, beside its column of names. Further ones continue in another table."""
_NAMES = 0.26
"""The first column's share of the line."""
_LONG_WORD = 11
_LAST_LATIN = "\u017f"


def _text(text: str) -> str:
    """Two hyphens, as in a flag, are kept from becoming a dash."""
    pieces = re.split("(?<=-)(?=-)", text)
    return "{}".join("".join(_ESCAPES.get(char, char) for char in piece) for piece in pieces)


def _name(text: str, names: Mapping[str, str]) -> str:
    """Only a name given with `latex =` is not escaped."""

    def breakable(word: str) -> str:
        # TeX hyphenates neither a cell's first word nor one with symbols, unless it is told to.
        pieces = ["", *re.split(r"(?<=[_:=,/])(?=\w)", word)] if len(word) > _LONG_WORD else [word]
        return r"\hspace{0pt}".join(map(_text, pieces))

    spelled = (
        f"{{{names[name]}}}" if name in names else " ".join(map(breakable, name.split()))
        for name in text.split(" · ")
    )
    return r" $\cdot$ ".join(spelled)


def _number(cell: Cell) -> str:
    text, detail = ("$-$".join(map(_text, each.split("-"))) for each in (cell.text, cell.detail))
    text = rf"\textbf{{{text}}}" if cell.strong else text
    if cell.detail:
        text += rf" \mbox{{\scriptsize {detail}}}"
    return text + ("$^{{{}}}$".format(cell.mark.replace("†", r"\dagger")) if cell.mark else "")


def _paragraph(share: float) -> str:
    return rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep\relax}}"


def _tabular(
    table: Table, columns: list[int], start: int, names: Mapping[str, str]
) -> Iterator[str]:
    share = (1 - _NAMES) / _COLUMNS

    def line(texts: list[str]) -> str:
        return " & ".join(rf"\raggedright {text}" for text in texts) + r" \tabularnewline"

    def cell(own: Cell) -> str:
        if own.value is None:
            return _name(own.text, names)
        # A minus sign hangs to the left, so that the digits line up.
        return _number(own).replace("$-$", r"\makebox[0pt][r]{$-$}", 1 if own.text[0] == "-" else 0)

    yield rf"\begin{{tabular}}{{{_paragraph(_NAMES)}*{{{len(columns)}}}{{{_paragraph(share)}}}}}"
    yield r"\toprule"
    if any(table.over):
        spans = [(text, len(list(own))) for text, own in groupby(table.over[n] for n in columns)]
        cells = (
            rf"\multicolumn{{{span}}}{{{_paragraph(span * share)}}}"
            rf"{{\raggedright {_name(text, names)}}}"
            for text, span in spans
        )
        yield " & ".join(["", *cells]) + r" \tabularnewline"
    yield line([_name(table.header[n], names) for n in (0, *columns)])
    for number, row in enumerate((table.rows + table.controls)[start : start + _ROWS], start):
        if number in (start, len(table.rows)):
            yield r"\midrule"
        yield line([cell(row[n]) for n in (0, *columns)])
    yield from (r"\bottomrule", r"\end{tabular}")


def latex(exported: Exported, label: str, names: Mapping[str, str]) -> str:
    table, lines = exported.table, [r"% Needs \usepackage{booktabs}."]
    caption = rf"\caption{{{_name(exported.heading, names)}. {_text(table.caption)}}}"
    caption += f"\n\\label{{tab:{label}}}"
    warnings = [
        rf"\par\textbf{{Warning}} ({_name(where, names)}): {_text(text)}"
        for where, text in exported.warnings
    ]
    # Columns under one heading stay together, where they fit one table.
    group = table.over.count(table.over[-1]) if any(table.over) else 1
    size, columns = _COLUMNS // group * group or _COLUMNS, list(range(1, len(table.header)))
    rows = len(table.rows + table.controls)
    for first, start in product(range(0, len(columns), size), range(0, rows or 1, _ROWS)):
        lines += [r"\begin{table*}", r"\centering\setlength{\belowcaptionskip}{4pt}", caption]
        lines.append(r"\small\setlength{\tabcolsep}{3pt}")
        lines += _tabular(table, columns[first : first + size], start, names)
        if warnings:
            lines += [r"\par\smallskip\footnotesize\raggedright", *warnings]
        lines.append("\\end{table*}\n")
        applies = "caption and warnings apply" if exported.warnings else "caption applies"
        caption = rf"\caption{{Continues Table~\ref{{tab:{label}}}, whose {applies}.}}"
        warnings = []
    if max("".join(lines)) > _LAST_LATIN:
        lines.insert(1, "% Some letters need LuaLaTeX and a font that has them, or a latex = name.")
    return "\n".join(lines)
