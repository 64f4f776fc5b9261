"""The sentences of a result."""

from saigbench.analysis.findings import Findings


def warnings(findings: Findings) -> list[str]:
    """What the Python API raises as SaigbenchWarning."""
    audit, suite = findings.audit, findings.record.manifest.suite
    if not suite:
        return list(audit.loc[audit["warning"] & (audit["check"] != "locality"), "text"])
    return [
        f"{name} is skipped on {board.task}: {reason}."
        for board in findings.boards
        for name in suite.entrants
        if (reason := board.skipped(name))
    ]
