"""Tables and figures as files for a paper."""

from pathlib import Path

from saigbench.core import files
from saigbench.report import drawing, exports, figures, tables
from saigbench.scoring.findings import Findings


def publish(findings: Findings, folder: Path) -> None:
    """Write folder/tables/*.tex and *.md, and folder/figures/*.pdf."""
    listed = {"ranks": (tables.ranks_across(findings), "Ranks across tasks")}
    for number, board in enumerate(findings.boards, 1):
        # The number keeps apart two names that differ only in what a file name cannot hold.
        stem = f"{number}-{exports.file_name(tables.title(board))}"
        for name, table in tables.of_board(findings, board).items():
            listed[f"{stem}-{name}"] = table, tables.title(board)
        for name, figure in figures.of_board(findings, board).items():
            files.write(
                folder / "figures" / f"{stem}-{name}.pdf", drawing.encoded(figure, "pdf", 300)
            )
    for stem, (table, heading) in listed.items():
        files.write(folder / "tables" / f"{stem}.tex", exports.latex(table, heading))
        files.write(folder / "tables" / f"{stem}.md", exports.markdown(table, heading))
