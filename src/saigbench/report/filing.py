"""What a reviewer who files a result needs first: a recommendation, and what it rests on."""

from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.record import REASON_CODES, STORED
from saigbench.report import doubts, verdict, words
from saigbench.report.words import listed


def _by_score(findings: Findings, board: Board) -> str:
    main = board.main
    references = [name for name in main.above_baselines if name not in main.rivals]
    if not (chosen := main.best or references):
        return "Rely on none of these: none is shown to beat answers that never see the model."
    text = f"The best choice is {listed(chosen)}: it {verdict.figure(main, chosen[0])}."
    if main.best and (
        level := [n for n in main.standings[chosen[0]].level_with if n not in chosen]
    ):
        text += f" It cannot be told apart from {listed(level)}."
    if main.best and references:
        text += (
            f" Left out as the ground truth itself, and so right by design: {listed(references)}."
        )
    return text


def recommendation(findings: Findings) -> list[str]:
    checked = findings.manifest.requirements
    missed = list(dict.fromkeys(name for name, met, _ in checked if not met))
    passed = list(dict.fromkeys(name for name, _, _ in checked if name not in missed))
    lines = [f"Do not approve {name}: it misses a requirement." for name in missed]
    lines += [f"Approve {name}: it meets every requirement." for name in passed]
    for board in () if checked else findings.boards:
        whose = f"{board.model}: " if findings.boards[1:] else ""
        lines.append(whose + _by_score(findings, board))
    if not checked:
        lines.append("No requirement was checked, so this does not say whether that is enough.")
    if any(each.check.warning for each in doubts.of(findings)):
        lines.append("Read the warnings under Doubts before you act on this.")
    return lines


def facts(board: Board) -> dict[str, str]:
    unit, manifest = board.units[0], board.manifest
    rows, background = (
        f" from {unit.files[k]}" if k in unit.files else "" for k in ("rows", "background")
    )
    drawn = f"{unit.task_options['background']:,} of {unit.whole_background:,} rows{background}"
    fixed = [
        n for n, group in zip(unit.layout.columns, unit.layout.groups, strict=True) if group < 0
    ]
    stored = [n for n, (e, *_) in board.explainers.items() if e.method in (STORED, REASON_CODES)]
    found = {
        "Model": f"{unit.model} (fingerprint {unit.model_key[:12]})",
        "Rows": f"{unit.samples:,}{rows} (fingerprint {unit.rows_key[:12]})",
        "Background": f"{drawn}, seed {unit.seed}" if unit.whole_background else "",
        "Ground truth": f"{words.question(board.kind, unit.layout.modality)}, in {unit.truth_unit}",
        "Never a reason": ", ".join(fixed),
        "Stored answers": ", ".join(stored),
        "Cost": verdict.cost(board),
        "Date": unit.date,
        "Versions": ", ".join(f"{name} {each}" for name, each in manifest.libraries.items()),
        "Command": unit.command or manifest.command,
    }
    return {name: text for name, text in found.items() if text}
