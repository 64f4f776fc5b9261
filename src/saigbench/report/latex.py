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
_ROWS = 40
"""Of one table. Further ones continue in another."""
_ONE_COLUMN, _TWO_COLUMNS = 345, 469
"""The width of the article class's text, in points. Few styles have less."""
_GAP = 5
"""Between columns, in points."""
_WORDS, _NAMES = 0.17, 0.3
"""The most of a line that a column of words may claim, and that names get where there is room."""
_WIDTHS = {
    "il.,:[]": 2.4,
    "fj- ": 2.85,
    "rst": 3.35,
    "cez": 3.8,
    "ago0123456789": 4.25,
    "mw%±<=": 6.8,
}
_POINTS = {char: width for chars, width in _WIDTHS.items() for char in chars}
_LONG_WORD = 11
_LAST_LATIN = "\u017f"


def latex_text(text: str) -> str:
    """Two hyphens, as in a flag, are kept from becoming a dash."""
    pieces = re.split("(?<=-)(?=-)", text)
    return "{}".join("".join(_ESCAPES.get(char, char) for char in piece) for piece in pieces)


def _pieces(word: str) -> list[str]:
    """TeX hyphenates neither a cell's first word nor one with symbols, unless it is told to."""
    return ["", *re.split(r"(?<=[_:=,/])(?=\w)", word)] if len(word) > _LONG_WORD else [word]


def _name(text: str, names: Mapping[str, str]) -> str:
    """Only a name given with `latex =` is not escaped."""

    def breakable(word: str) -> str:
        return r"\hspace{0pt}".join(map(latex_text, _pieces(word)))

    spelled = (
        f"{{{names[name]}}}" if name in names else " ".join(map(breakable, name.split()))
        for name in text.split(" · ")
    )
    return r" $\cdot$ ".join(spelled)


def _number(cell: Cell) -> str:
    text, detail = (
        "$-$".join(map(latex_text, each.split("-"))) for each in (cell.text, cell.detail)
    )
    text = rf"\textbf{{{text}}}" if cell.strong else text
    if cell.detail:
        box = "" if cell.detail[0].isalpha() else r"\mbox"
        text += rf" {box}{{\scriptsize {detail}}}"
    return text + ("$^{{{}}}$".format(cell.mark.replace("†", r"\dagger")) if cell.mark else "")


def _points(text: str) -> float:
    """About its width in an 8-point font."""
    return sum(_POINTS.get(char, 7.1 if char.isupper() else 4.75) for char in text)


def _share(table: Table, column: int, wrap: bool) -> float:
    """Of the line, so that nothing sticks out of a one-column page. With `wrap`, an interval may
    stand below its figure there, though never on a two-column page."""
    cells, least, whole = table.cells(column), [0.0], [0.0]
    texts = (cell.text if cell.value is None else cell.detail for cell in cells)
    for word in " ".join([table.header[column], *texts]).split():
        for piece in _pieces(word):
            least += (_points(each[:_LONG_WORD]) for each in re.split("(?<=-)", piece))
    for cell in cells:
        if cell.value is None:
            whole.append(min(_points(cell.text), _WORDS * _TWO_COLUMNS - _GAP))
            continue
        figure = _points(cell.text.lstrip("-").replace("-", "±")) * (1.15 if cell.strong else 1)
        # Words in place of an interval are rare, so they may take a second line.
        detail = 0 if cell.detail[:1].isalpha() else 0.94 * _points(cell.detail.replace("-", "±"))
        rest = detail + 4 * len(cell.mark)
        whole.append(figure + (3 if detail else 0) + rest)
        least += (figure, rest) if wrap else whole[-1:]
    return max((max(least) + _GAP) / _ONE_COLUMN, (max(whole) + _GAP) / _TWO_COLUMNS)


def _shares(table: Table) -> list[float]:
    """Cells wrap only where that keeps a table whole. In a long one, that may take more than a
    one-column page, which only the table of results is worth."""
    may_wrap = table.name == "results" or 2 * len(table.cells(0)) <= _ROWS
    roomy, tight = (
        [_share(table, n, wrap) for n in range(len(table.header))] for wrap in (False, True)
    )
    return tight if may_wrap and sum(tight) <= 1 < sum(roomy) else roomy


def _stretched(table: Table, shares: dict[int, float]) -> dict[int, float]:
    """What is left of the line goes to the names, and then to all, until none would wrap."""
    names = (max(_points(cell.text) for cell in table.cells(0)) + _GAP) / _TWO_COLUMNS
    wanted = min(names, _NAMES) - shares[0]
    shares = shares | {0: shares[0] + max(0, min(wanted, 1 - sum(shares.values())))}
    stretch = min(0.995 / sum(shares.values()), _TWO_COLUMNS / _ONE_COLUMN)
    return {column: share * stretch for column, share in shares.items()}


def _paragraph(share: float) -> str:
    return rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep\relax}}"


def _tabular(
    table: Table, shares: dict[int, float], start: int, names: Mapping[str, str]
) -> Iterator[str]:
    """`shares` holds the columns to show."""

    def line(texts: list[str]) -> str:
        return " & ".join(rf"\raggedright {text}" for text in texts) + r" \tabularnewline"

    def cell(own: Cell) -> str:
        if own.value is None:
            return _name(own.text, names)
        # A minus sign hangs to the left, so that the digits line up.
        return _number(own).replace("$-$", r"\makebox[0pt][r]{$-$}", 1 if own.text[0] == "-" else 0)

    yield rf"\begin{{tabular}}{{{''.join(map(_paragraph, shares.values()))}}}"
    yield r"\toprule"
    if any(table.over):
        groups = groupby(shares, table.over.__getitem__)
        spans = [(text, [shares[n] for n in own]) for text, own in groups]
        cells = (
            rf"\multicolumn{{{len(own)}}}{{{_paragraph(sum(own))}}}"
            rf"{{\raggedright {_name(text, names)}}}"
            for text, own in spans
        )
        yield " & ".join(cells) + r" \tabularnewline"
    yield line([_name(table.header[n], names) for n in shares])
    for number, row in enumerate((table.rows + table.controls)[start : start + _ROWS], start):
        if number in (start, len(table.rows)):
            yield r"\midrule"
        yield line([cell(row[n]) for n in shares])
    yield from (r"\bottomrule", r"\end{tabular}")


def latex(exported: Exported, label: str, names: Mapping[str, str]) -> str:
    table, lines = exported.table, [r"% Needs \usepackage{booktabs}."]
    caption = rf"\caption{{{_name(exported.heading, names)}. {latex_text(table.caption)}}}"
    caption += f"\n\\label{{tab:{label}}}"
    warnings = [
        rf"\par\textbf{{Warning}}{where and f' ({_name(where, names)})'}: {latex_text(text)}"
        for where, text in exported.warnings
    ]
    shares = _shares(table)
    rows = len(table.rows + table.controls)
    for columns, start in product(table.pieces(shares, 1), range(0, rows, _ROWS)):
        lines += [r"\begin{table*}", r"\centering\setlength{\belowcaptionskip}{4pt}", caption]
        lines.append(rf"\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2}pt}}")
        lines += _tabular(table, _stretched(table, {n: shares[n] for n in columns}), start, names)
        if warnings:
            lines += [r"\par\smallskip\raggedright", *warnings]
        lines.append("\\end{table*}\n")
        applies = "caption and warnings apply" if exported.warnings else "caption applies"
        caption = rf"\caption{{Continues Table~\ref{{tab:{label}}}, whose {applies}.}}"
        warnings = []
    if max("".join(lines)) > _LAST_LATIN:
        lines.insert(1, "% Some letters need LuaLaTeX and a font that has them, or a latex = name.")
    return "\n".join(lines)
