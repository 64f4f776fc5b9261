"""Tables and figures as files for a paper."""

import re
from pathlib import Path

from saigbench.core import files
from saigbench.report import drawing, exports, figures, tables
from saigbench.scoring.findings import Findings

_OURS = re.compile(
    r"\d+-[a-z0-9-]*-((leaderboard|truth|sensitivity|faithfulness|protocols)\.(tex|md)"
    r"|(typical|best|worst|cost|agreement)\.pdf)"
)


def was_published(folder: Path) -> bool:
    return (folder / "tables" / "ranks.tex").exists()


def publish(findings: Findings, folder: Path) -> None:
    """Write folder/tables/*.tex and *.md, and folder/figures/*.pdf, in place of earlier ones."""
    listed = {"ranks": (tables.ranks_across(findings), "Ranks across tasks")}
    contents: dict[Path, str | bytes] = {}
    for number, board in enumerate(findings.boards, 1):
        # The number keeps apart two names that differ only in what a file name cannot hold.
        stem = f"{number}-{exports.file_name(tables.title(board))}"
        for name, table in tables.of_board(findings, board).items():
            listed[f"{stem}-{name}"] = table, tables.title(board)
        for name, figure in figures.of_board(findings, board).items():
            contents[folder / "figures" / f"{stem}-{name}.pdf"] = drawing.encoded(
                figure, "pdf", 300
            )
    for stem, (table, heading) in listed.items():
        contents[folder / "tables" / f"{stem}.tex"] = exports.latex(table, heading)
        contents[folder / "tables" / f"{stem}.md"] = exports.markdown(table, heading)
    for path, content in contents.items():
        files.write(path, content)
    for path in (*folder.glob("tables/*"), *folder.glob("figures/*")):
        if path not in contents and _OURS.fullmatch(path.name):
            path.unlink()
