"""One method at several values of its options. It competes once, at the value that is picked."""

from collections.abc import Callable, Iterator, Mapping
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
    best: str
    """The explainer that is best on all inputs, and so the one to use on others."""

    def rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Of a table with a row per input: those of the picked explainers, under our own name."""
        wanted = np.array(self.picked)[frame["sample"].to_numpy(int) % 2]
        return frame[frame["explainer"] == wanted].assign(explainer=self.name)


def sweeps(
    explainers: list[ExplainerRecord],
    tables: Mapping[str, pd.DataFrame],
    metric: str,
    direction: int,
    over_budget: Callable[[str], bool],
) -> Iterator[Sweep]:
    """A value that spends more than the budget is picked only if every value does."""
    for name in dict.fromkeys(each.sweep for each in explainers if each.sweep):
        values = {each.name: each.swept for each in explainers if each.sweep == name}
        scores = tables["scores"][tables["scores"]["metric"] == metric]
        allowed = [each for each in values if not over_budget(each)] or list(values)
        totals = np.zeros((len(allowed), 2))
        readings = pooling.totals(tables["variants"], metric)
        for row, explainer in enumerate(allowed):
            # A half's final scores use the pooling that the other half chose, which would leak
            # that half into the choice. So each half judges a value by its own best pooling.
            own = [direction * each for (_, who), each in readings.items() if who == explainer]
            if own:
                totals[row] = np.max(own, axis=1).sum(axis=0)
            else:
                found = scores[scores["explainer"] == explainer].dropna(subset="value")
                halves = found["sample"].to_numpy(int) % 2
                totals[row] = direction * np.bincount(halves, found["value"], minlength=2)
        means = scores.groupby("explainer", observed=True)["value"].mean().reindex(allowed)
        best = allowed[int(np.nan_to_num(direction * means.to_numpy(), nan=-np.inf).argmax())]
        yield Sweep(name, values, tuple(allowed[row] for row in crossed(totals)), best)
