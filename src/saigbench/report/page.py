"""The report as one HTML file that needs no network."""

import base64
import json

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.core.arrays import Arrays
from saigbench.report import (
    charts,
    costs,
    doubts,
    drawing,
    figures,
    filing,
    gallery,
    leaderboards,
    tables,
    verdict,
    words,
)

_TEMPLATES = Environment(
    loader=PackageLoader("saigbench.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["options"] = words.options_text


def _image(figure: Figure) -> dict[str, object]:
    data = base64.b64encode(drawing.encoded(figure, "png", round(1.2 * figure.dpi))).decode()
    return {"data": data, "width": round(figure.get_figwidth() * figure.dpi)}


def _shown(board: Board, cases: dict[str, Arrays]) -> dict[str, dict[str, object]]:
    """Each case as a picture, or as highlighted text."""
    images = {case: _image(figure) for case, figure in gallery.pictures(board, cases)}
    return {c: images.get(c) or {"texts": gallery.highlighted(board, cases[c])} for c in cases}


def _shows_inputs(board: Board) -> bool:
    cases = list(gallery.examples(board).values())
    if reasons := board.reasons:
        if any(map(len, reasons.arrays.get("cells", ()))) or "about part" in reasons.arrays:
            return True
        cases = [each for name in board.answering for each in gallery.worst(board, name).values()]
    return any("input" in arrays for arrays in cases)


def _top_reasons(board: Board) -> dict[str, object]:
    if not (reasons := board.reasons):
        return {"worst": {}, "columns": {}}
    wrong = {name: reasons.disagreements(name) for name in board.answering}
    by_column = "about part" not in reasons.arrays and board.rank_by == "top_set"
    parts = tables.by_importance(reasons) if wrong and by_column else []
    return {
        "worst": {
            name: (table, _shown(board, gallery.worst(board, name)))
            for name in wrong
            if (table := tables.worst_rows(reasons, name)).rows
        },
        "columns": {reasons.unit.components[p]: charts.column(reasons, p, wrong) for p in parts},
        "question": words.question(reasons.kind, reasons.unit.layout.modality),
    }


def _section(findings: Findings, board: Board) -> dict[str, object]:
    """What the page shows of one task. It leaves out whatever is empty."""
    sweeps, conventions = figures.sweeps(board), tables.conventions(board)
    return {
        "title": board.title,
        "unit": board.units[0],
        "verdict": verdict.of_board(findings, board),
        "tables": [leaderboards.leaderboard(board), *tables.on_request(board)],
        "sweeps": sweeps and _image(sweeps),
        "cases": {
            f"The {case} case: input {board.arrays(case)['sample']}": shown
            for case, shown in _shown(board, gallery.examples(board)).items()
        },
        "audit": list(doubts.audit_rows(findings, board)),
        "truth": tables.truth_shares(board),
        "conventions": conventions if conventions.rows else None,
        "agreement": tables.agreement(findings, board),
        **_top_reasons(board),
    }


def _answer(findings: Findings) -> dict[str, object]:
    return {
        "subject": verdict.subject(findings),
        "answers": verdict.answers(findings),
        "gist": doubts.gist(findings),
        "doubts": doubts.of(findings),
        "several": len(findings.boards) != 1,
        "overview": leaderboards.overview(findings),
    }


def page(findings: Findings) -> str:
    boards, manifest = findings.boards, findings.manifest
    cost = costs.quality_by_cost(findings)
    tests = {words.title(each): tables.paired_tests(each) for each in findings.tracks}
    several = {track: own for track, own in findings.tracks.items() if track.tasks}
    return _TEMPLATES.get_template("report.html").render(
        _answer(findings),
        manifest=manifest,
        headline=verdict.headline(findings),
        how_scored=verdict.how_scored(findings),
        recommendation=filing.recommendation(findings) if manifest.top else [],
        facts=[filing.facts(board) for board in boards if board.reasons],
        shows_inputs=not manifest.suite and any(map(_shows_inputs, boards)),
        charts=charts.scores(findings.rankings, findings.own),
        tracks={words.title(t): leaderboards.track(t, own) for t, own in several.items()},
        tests={title: table for title, table in tests.items() if table.rows},
        cost=cost and _image(cost),
        by_track=findings.by_track,
        places=leaderboards.places(findings) if boards[1:] and not findings.by_track else None,
        sections=[_section(findings, board) for board in boards],
        settings=json.dumps(manifest.settings, indent=1, ensure_ascii=False),
    )


def fragment(findings: Findings) -> str:
    """The answer, its table and the doubts, with no style or script to disturb a notebook."""
    return _TEMPLATES.get_template("notebook.html").render(_answer(findings))
