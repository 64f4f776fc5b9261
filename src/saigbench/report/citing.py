"""A benchmark's set-up as a paragraph for a paper, and the works that it cites."""

from collections.abc import Iterator
from typing import Literal

from saigbench.analysis.audit import larger_budget
from saigbench.analysis.board import Board
from saigbench.analysis.findings import Findings
from saigbench.record import BUDGET_ALLOWANCE, Manifest, SuiteRecord
from saigbench.report import checks, words
from saigbench.report.exports import markdown_text
from saigbench.report.latex import latex_text
from saigbench.report.words import listed

_BIBTEX = r"""@misc{saigbench,
  author = {{The saigbench contributors}},
  title = {{saigbench}},
  note = {%s}
}

@misc{mironicolau2026synthetic,
  author = {Mir{\'o}-Nicolau and Spinnato and Guidotti},
  title = {A Synthetic Ground-Truth Framework for the Evaluation of Explainable {AI} Methods},
  year = {2026},
  howpublished = {arXiv:2609.30397},
  url = {https://arxiv.org/abs/2609.30397}
}
"""
"""The facts are those of CITATION.cff, which is not installed with the package."""
_OPENINGS = {
    "latex": r"We use saigbench~\cite{saigbench}, which implements the framework of "
    r"\cite{mironicolau2026synthetic}.",
    "markdown": "We use saigbench, which implements the framework of Miró-Nicolau, Spinnato and "
    "Guidotti (2026, arXiv:2609.30397).",
}


def bibtex(manifest: Manifest) -> str:
    version, suite = manifest.libraries.get("saigbench"), manifest.suite
    assert suite
    note = f"Software, version {version}" if version else "Software"
    return _BIBTEX % latex_text(f"{note}, suite {suite.name} (hash {suite.hash})")


def _task(board: Board) -> str:
    unit = board.units[0]
    budget = f", budget {board.budget:,}" if board.budget else ""
    return f"{board.task} ({board.models} {board.model} models, {unit.samples} inputs each{budget})"


def _sentences(findings: Findings, suite: SuiteRecord) -> Iterator[str]:
    boards, main = findings.boards, findings.boards[0].main
    split = "the tuning split of " if findings.tuning else "the test split of "
    yield (
        f"We score {listed(findings.own, 99) or 'the reference methods'} on "
        f"{split if findings.tuning or findings.by_track else ''}the suite {suite.name} "
        f"(hash {suite.hash})."
    )
    if findings.tuning:
        yield "That split is for choosing options, and its figures are not the suite's results."
    if findings.by_track:
        yield f"The tracks are {listed([*map(_task, boards)], 99)}."
    for track, own in () if findings.by_track else findings.tracks.items():
        some = "" if track.means else f", among its {len(suite.tracks[track.name])} tasks,"
        yield f"The {words.title(track)} has{some} {listed([*map(_task, own)], 99)}."
    units = listed(list(dict.fromkeys(board.units[0].truth_unit for board in boards)))
    yield (
        f"The ground truth of an input is how far the model's output (in {units}) moves when each "
        f"of its parts is removed. The score, {main.metric}, says how well an attribution matches "
        f"that, and {main.scale.best:g} is perfect."
    )
    if any(board.budget for board in boards):
        yield (
            "A budget counts model evaluations per explanation, forward or backward, and a method "
            f"that exceeds it by over {BUDGET_ALLOWANCE - 1:.0%} is not ranked."
        )
    if any(board.curves for board in boards):
        yield "The reference methods' options were chosen on the tuning split."
    yield from map(checks.text, larger_budget(boards))
    if sweeps := list(dict.fromkeys(each.name for board in boards for each in board.sweeps)):
        yield f"For {listed(sweeps, 99)}, each half of the inputs picks the options for the other."
    yield (
        "Intervals are 95% t intervals, with each model as one observation. Methods are compared "
        "per track by two-sided paired t tests at the 5% level. Holm's correction is applied to "
        "each added method's tests against the reference methods, and separately to all pairs of "
        "reference methods and to all pairs of added methods."
    )


def set_up(findings: Findings, form: Literal["latex", "markdown"]) -> str:
    """A sentence per line."""
    assert findings.manifest.suite
    escaped = latex_text if form == "latex" else markdown_text
    sentences = map(escaped, _sentences(findings, findings.manifest.suite))
    return "\n".join([_OPENINGS[form], *sentences]) + "\n"
