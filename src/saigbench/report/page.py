"""The report as one HTML file that needs no network."""

import base64
import json

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.analysis.reasons import QUESTIONS, Reasons
from saigbench.report import (
    answer,
    benchmark,
    charts,
    drawing,
    figures,
    rankings,
    review,
    sweeps,
    tables,
)
from saigbench.report.lettering import Lettering

_TEMPLATES = Environment(
    loader=PackageLoader("saigbench.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["options"] = tables.options_text
_DPI = 120


def _section(findings: Findings, board: Board) -> dict[str, object]:
    reasons = findings.reasons
    return {
        "title": review.heading(reasons) if reasons else tables.title(board),
        "verdict": findings.verdict(board),
        "audit": findings.remarks(board),
        "skipped": tables.skipped(board),
        "tables": {"leaderboard": review.answer(reasons)}
        if reasons
        else tables.of_board(findings, board),
        "unit": board.units[0],
    }


def _image(figure: Figure) -> dict[str, object]:
    data = base64.b64encode(drawing.encoded(figure, "png", _DPI)).decode()
    return {"data": data, "width": round(figure.get_figwidth() * 100)}


def _pictures(findings: Findings, board: Board, letters: Lettering) -> dict[str, object]:
    with letters.fonts():
        gallery = figures.Gallery(findings, board, letters)
        cases = {
            case: _image(gallery.showing(case)) | {"sample": arrays["sample"]}
            for case, arrays in gallery.arrays.items()
        }
        swept = _image(sweeps.figure(board, letters)) if board.sweeps else None
    agreement = tables.agreement(findings, board)
    return {"cases": cases, "sweeps": swept, "cost": charts.cost(board), "agreement": agreement}


def _of_review(findings: Findings, reasons: Reasons) -> dict[str, object]:
    wrong = {name: reasons.disagreements(name) for name in reasons.explainers}
    pictured = review.by_importance(reasons) if wrong else []
    return {
        "sections": [_section(findings, reasons.board)],
        "worst": {
            name: table for name in wrong if (table := review.worst_rows(reasons, name)).rows
        },
        "columns": {reasons.components[at]: charts.column(reasons, at, wrong) for at in pictured},
        "question": QUESTIONS[reasons.kind],
    }


def _of_run(findings: Findings) -> dict[str, object]:
    letters = figures.lettering(findings)
    return {
        "sections": [
            _section(findings, board) | _pictures(findings, board, letters)
            for board in findings.boards
        ],
        "tracks": benchmark.parts(findings),
        "ranks": tables.ranks_across(findings),
        "fonts": letters.note,
    }


def page(findings: Findings) -> str:
    manifest, reasons, main = findings.record.manifest, findings.reasons, rankings.main(findings)
    marked = {*(manifest.suite.entrants if manifest.suite else ()), manifest.settings.get("focus")}
    return _TEMPLATES.get_template("review.html" if reasons else "report.html").render(
        _of_review(findings, reasons) if reasons else _of_run(findings),
        manifest=manifest,
        headline=answer.headline(findings, main),
        how_scored=answer.how_scored(findings),
        sentences=answer.sentences(findings, main),
        charts=charts.scores(main, list(filter(None, marked))),
        guess=answer.GUESS,
        doubts=answer.doubts(findings),
        warned=len(answer.warnings(findings, findings.boards)),
        settings=json.dumps(manifest.settings, indent=1, ensure_ascii=False),
    )


def fragment(findings: Findings) -> str:
    """Verdicts, warnings and leaderboards, with no style or script to disturb a notebook."""
    sections = [_section(findings, board) for board in findings.boards]
    template = _TEMPLATES.get_template("notebook.html")
    return template.render(sections=sections, tracks=benchmark.parts(findings))
