"""A finished evaluation, fresh or opened from its folder."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from saigbench.analysis.findings import Findings
from saigbench.core import files
from saigbench.record import Record, Row, plain
from saigbench.report import doubts, gate, terminal, verdict
from saigbench.run.folder import ownership, records


class Result:
    """Each table is a pandas DataFrame. docs/results.md lists their columns."""

    def __init__(self, record: Record, folder: Path | None = None) -> None:
        """`folder` is where it has just been written."""
        self._findings, self._folder = Findings(record), folder and folder.absolute()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per input, explainer and metric. In a review, `sample` is the rows' own index."""
        scores, units = plain(self._findings.record.tables["scores"]), self._findings.manifest.units
        if labels := next((unit.index for unit in units if unit.index), None):
            return scores.assign(sample=pd.Index(labels)[scores["sample"]])
        return scores

    @property
    def features(self) -> pd.DataFrame:
        """Of a review: per explainer and column, how often it differs from the ground truth."""
        return self._findings.table("features")

    @property
    def reasons(self) -> pd.DataFrame:
        """Of a review: per row, explainer and part, the attribution and the ground truth."""
        return self._findings.reasons

    def require(
        self,
        explainer: str,
        /,
        *,
        no_worse_than: "Result | str | PathLike[str] | None" = None,
        **thresholds: float,
    ) -> None:
        """Raise AssertionError if the explainer misses a threshold on any metric's mean, is
        significantly worse than in a saved result on the same rows, or failed on any input.
        Otherwise print each mean, with its interval. Either way, the report gains the outcome."""
        saved = load(no_worse_than) if isinstance(no_worse_than, str | PathLike) else no_worse_than
        before = saved._findings if saved else None
        outcomes = list(gate.outcomes(self._findings, explainer, thresholds, before))
        self._findings = gate.recorded(self._findings, explainer, outcomes)
        stored = self._folder and ownership.manifest_in(self._folder)
        if self._folder and stored and stored.stamp == self._findings.manifest.stamp:
            self.save(self._folder)
        if missed := [each.text for each in outcomes if not each.met]:
            raise AssertionError(" ".join(missed))
        for each in outcomes:
            print(each.text)

    @property
    def summary(self) -> pd.DataFrame:
        """One row per explainer and metric: the mean, its 95% interval, the floor and the skill."""
        return self._findings.summary

    @property
    def verdicts(self) -> pd.DataFrame:
        """The answer for each task and model, in words."""
        return verdict.verdicts(self._findings)

    @property
    def audit(self) -> pd.DataFrame:
        """Checks of the ground truth, and faults of the set-up or of an explainer."""
        return doubts.audit(self._findings)

    @property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences between methods, with Holm's correction."""
        return self._findings.table("comparisons")

    @property
    def ranks(self) -> pd.DataFrame:
        """Each method's place and letters, and whether it beats the controls."""
        return self._findings.table("ranks")

    @property
    def pooling(self) -> pd.DataFrame:
        """Whether each explainer was summed or averaged over parts, on even and odd inputs."""
        return self._findings.table("pooling")

    @property
    def tracks(self) -> pd.DataFrame:
        """A benchmark's overall figure per track and method, with its 95% interval."""
        return self._findings.overall

    @property
    def track_comparisons(self) -> pd.DataFrame:
        """Per track, the paired test of each added method against each reference method."""
        return self._findings.track_comparisons

    @property
    def sanity(self) -> pd.DataFrame:
        """How much of each score survives random weights, and a wrong class. Empty unless asked."""
        return self._findings.table("sanity")

    @property
    def sweeps(self) -> pd.DataFrame:
        """Each swept value's score, the inputs that it was picked for, and which is best."""
        return self._findings.table("sweeps")

    @property
    def costs(self) -> pd.DataFrame:
        """Model evaluations and seconds per explanation, or why the explainer was skipped."""
        return self._findings.table("costs")

    @property
    def evaluations(self) -> int | None:
        """Of a review: all model evaluations that were counted while it was made."""
        counts = [unit.evaluations for unit in self._findings.manifest.units]
        return None if None in counts else sum(filter(None, counts))

    @property
    def sensitivity(self) -> pd.DataFrame:
        """How far each ranking moves under the other conventions."""
        return self._findings.table("sensitivity")

    @property
    def agreement(self) -> pd.DataFrame:
        """How far each pair of explainers agrees."""
        return self._findings.agreement

    @property
    def faithfulness(self) -> pd.DataFrame:
        """How well Quantus's metrics recover the true ranking. Empty unless asked for."""
        return self._findings.table("faithfulness")

    @property
    def protocols(self) -> pd.DataFrame:
        """FunnyBirds' protocols. Empty unless asked for."""
        return plain(self._findings.record.tables["protocols"])

    @property
    def settings(self) -> Row:
        """The content of run.json: every setting, each explainer's options, library versions."""
        return self._findings.record.manifest.model_dump(mode="json", fallback=repr)

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the report as one HTML file."""
        from saigbench.report.page import page

        files.write_own(Path(path), page(self._findings), mark="saigbench</title>")
        return Path(path)

    def save(self, folder: str | PathLike[str], *, paper: bool = False) -> None:
        """Write a run folder that `load` can open. With `paper`, add the LaTeX and Markdown tables
        and the PDF figures that `saigbench report` writes."""
        with ownership.opened(Path(folder)) as opened:
            records.write(opened, self._findings)
            if paper and not opened.published:  # Otherwise they have just been written again.
                from saigbench.report.publish import for_a_paper

                opened.publish(for_a_paper(self._findings))

    def __repr__(self) -> str:
        return terminal.as_text(self._findings)

    def _repr_html_(self) -> str:
        from saigbench.report.page import fragment

        return fragment(self._findings)


def load(folder: str | PathLike[str]) -> Result:
    """Open a stored run."""
    return Result(records.read(Path(folder)))
