"""One method at several values of its options. It competes once, at the value that is picked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from saigbench.core.options import Options
from saigbench.record import ExplainerRecord
from saigbench.scoring import pooling
from saigbench.stats.choice import crossed


@dataclass(frozen=True)
class Sweep:
    name: str
    values: Mapping[str, Options]
    """Each explainer of the sweep, with its values of the swept options."""
    picked: tuple[str, ...]
    """The explainer for the even inputs, and the one for the odd. Each half picks for the other."""

    def rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Of a table with a row per input: those of the picked explainers, under our own name."""
        wanted = np.array(self.picked)[frame["sample"].to_numpy(int) % 2]
        return frame[frame["explainer"] == wanted].assign(explainer=self.name)


def sweeps(
    explainers: list[ExplainerRecord],
    tables: Mapping[str, pd.DataFrame],
    metric: str,
    direction: int,
) -> Iterator[Sweep]:
    for name in dict.fromkeys(each.sweep for each in explainers if each.sweep):
        values = {each.name: each.swept for each in explainers if each.sweep == name}
        scores = tables["scores"][tables["scores"]["metric"] == metric]
        totals = np.zeros((len(values), 2))
        readings = pooling.totals(tables["variants"], metric)
        for row, explainer in enumerate(values):
            # A half's final scores use the pooling that the other half chose, which would leak
            # that half into the choice. So each half judges a value by its own best pooling.
            own = [direction * each for (_, who), each in readings.items() if who == explainer]
            if own:
                totals[row] = np.max(own, axis=1).sum(axis=0)
            else:
                found = scores[scores["explainer"] == explainer].dropna(subset="value")
                halves = found["sample"].to_numpy(int) % 2
                totals[row] = direction * np.bincount(halves, found["value"], minlength=2)
        yield Sweep(name, values, tuple(list(values)[row] for row in crossed(totals)))
