"""The choices in comparing an attribution with the truth that could as well go the other way."""

from dataclasses import dataclass, replace

from saigbench.core.options import Options
from saigbench.core.truth import Kind, Sign, Spread
from saigbench.metrics.metric import Metric


@dataclass(frozen=True)
class Conventions:
    kind: Kind = "removal"
    sign: Sign = "abs"
    spread: Spread = "copy"

    @classmethod
    def of(cls, settings: Options) -> "Conventions":
        return cls(*(settings[name] for name in ("kind", "sign", "spread")))

    def variants(self) -> dict[str, "Conventions"]:
        """Each convention switched in turn, named as the option that would do it."""
        kind: Kind = "shapley" if self.kind == "removal" else "removal"
        sign: Sign = "positive" if self.sign == "abs" else "abs"
        spread: Spread = "divide" if self.spread == "copy" else "copy"
        return {
            f"kind={kind}": replace(self, kind=kind),
            f"sign={sign}": replace(self, sign=sign),
            f"spread={spread}": replace(self, spread=spread),
        }

    def changes(self, other: "Conventions", metric: Metric) -> bool:
        """Whether a metric is scored again under this variant. Transport costs too much."""
        by_sign = self.sign != other.sign and not metric.signed
        by_spread = self.spread != other.spread and metric.form == "map"
        return not metric.spatial and (self.kind != other.kind or by_sign or by_spread)
