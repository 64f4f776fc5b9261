"""Names, lists and figures, as sentences and tables both spell them."""

import math
from collections.abc import Iterable, Sequence

from saigbench.analysis.findings import Findings
from saigbench.analysis.ranking import Ranking
from saigbench.core.options import Options
from saigbench.modalities import MODALITIES

ABSENT = "–"
TUNING = "Tuning split, not for citing"
_QUESTIONS = {
    "shapley": "what its share of the score is",
    "channels": "which channel",
    "time": "when",
    "bands": "at which frequency",
}


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def span(values: Iterable[int]) -> str:
    low, *rest = sorted(set(values))
    return f"{low:,} to {rest[-1]:,}" if rest else f"{low:,}"


def question(name: str, modality: str) -> str:
    if name == "removal":
        return f"what happens if {MODALITIES[modality].removal}"
    return _QUESTIONS[name]


def options_text(options: Options) -> str:
    return ", ".join(f"{key}={value}" for key, value in options.items() if value is not None)


def figure(value: float, spec: str = ".2f") -> str:
    if math.isnan(value):
        return ABSENT
    text = format(value, spec)
    return text if text.strip("-0.%") else text.lstrip("-")


def score(ranking: Ranking, value: float) -> str:
    return figure(value, ".0%" if ranking.is_rate else ".2f")


def interval(ranking: Ranking, name: str) -> str:
    low, high = (score(ranking, each).rstrip("%") for each in ranking.interval(name))
    return "" if low == ABSENT else f"[{low}, {high}]"


def tasks(findings: Findings) -> str:
    """What a result has several of."""
    if findings.by_track:
        return "tracks"
    distinct = len({board.task for board in findings.boards}) == len(findings.boards)
    return "tasks" if distinct else "pairs of task and model"


def title(ranking: Ranking) -> str:
    if ranking.about == "question":
        asked = f"{ranking.model}, asked" if ranking.model else "Asked"
        return f"{asked} {question(ranking.name, ranking.modality)}"
    return f"{ranking.name} track" if ranking.tasks else ranking.name


def arrow(ranking: Ranking) -> str:
    return f"{ranking.metric} {'↑' if ranking.scale.direction > 0 else '↓'}"
