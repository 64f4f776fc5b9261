"""Draw the tables of the README, docs/findings.md and docs/suite.md from the suites.

Each goes between `<!-- drawn: NAME -->` and `<!-- end -->`. Run it with `make findings`, which also
draws the figure of quality against cost.
"""

import re
from functools import cached_property
from pathlib import Path

import pandas as pd

import saigbench as sb
from saigbench.record import exceeds
from saigbench.report.costs import quality_by_cost
from saigbench.report.drawing import styled
from saigbench.suite import SUITES
from saigbench.suite.design import V2

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "findings.md", ROOT / "docs" / "suite.md")
BLOCK = re.compile(r"(<!-- drawn: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
HEADLINE = ("integrated-gradients", "deeplift", "kernel-shap", "lime", "gradient", "grad-cam")


def figure(value):
    return "–" if pd.isna(value) else f"{round(value, 2) + 0:.2f}".replace("-", "−")


def code(name):
    return f"`{name}`"


def grid(header, rows):
    lines = [header, *rows]
    first, *rest = (f"| {' | '.join(map(str, line))} |\n" for line in lines)
    return "".join([first, "|---|", "---:|" * (len(header) - 1), "\n", *rest])


def by_tracks(rankings, methods=None):
    """Means with the best in bold, and the best control of each kind."""
    means = pd.DataFrame({each.name: pd.Series(each.means)[each.tested] for each in rankings})
    order = means.mean(axis=1).sort_values(ascending=False).index
    rows = [
        [code(name)]
        + [
            f"**{figure(value)}**" if value == means[track].max() else figure(value)
            for track, value in means.loc[name].items()
        ]
        for name in methods or order
    ]
    rows.append(["*model-free baseline*", *(figure(each.floor) for each in rankings)])
    rows.append(["*class average*", *(figure(r.means[r.class_averages[0]]) for r in rankings)])
    return grid(["method", *means], rows)


class Tables:
    @cached_property
    def result(self):
        return sb.benchmark(tracks=list(V2.tracks))

    @cached_property
    def rankings(self):
        return {each.name: each for each in self.result._findings.tracks}

    @cached_property
    def curves(self):
        return pd.DataFrame(self.result.settings["suite"]["curves"])

    def best_within(self, track, budget):
        """Each method's point that spends the most within the budget, the best first."""
        own = self.curves[(self.curves.task == track) & ~exceeds(self.curves.evaluations, budget)]
        last = own.sort_values("evaluations").groupby("explainer").last()
        return last.sort_values("mean", ascending=False)

    def hashes(self):
        return ", ".join(f"`{name}` has the hash `{each}`" for name, each in SUITES.items()) + ".\n"

    def headline(self):
        return by_tracks(list(self.rankings.values()), HEADLINE)

    def leaderboard(self):
        return by_tracks(list(self.rankings.values()))

    def budgets(self):
        rows, budgets = [], (3, 16, 64, 256)
        for name, track in V2.tracks.items():
            best = [self.best_within(name, b).iloc[0] for b in budgets if b <= max(track.budgets)]
            cells = [f"{code(each.name)} {figure(each['mean'])}" for each in best]
            rows.append([name, *cells, *["–"] * (len(budgets) - len(cells))])
        return grid(["track", *(f"within {each}" for each in budgets)], rows)

    def pretrained(self):
        budget = max(V2.tracks["pretrained-cnn"].budgets)
        both = {t: self.best_within(t, budget)["mean"] for t in ("pretrained-cnn", "images-cnn")}
        order = figure(both["images-cnn"].corr(both["pretrained-cnn"], "spearman"))
        rows = [
            [code(name), figure(both["images-cnn"][name]), figure(mean)]
            for name, mean in both["pretrained-cnn"].items()
        ]
        table = grid(["method", "images-cnn", "pretrained-cnn"], rows)
        return f"{table}\nThe two orders have a rank correlation of {order}.\n"

    def tracks(self):
        rows = []
        for board in self.result._findings.boards:
            main, track = board.main, V2.tracks[board.task]
            widest = max(high - low for low, high in map(main.interval, main.tested[:5])) / 2
            differ = len(main.wins(main.comparisons)) / len(main.comparisons)
            task = code(track.task.replace("rule=secret,", "").replace(":rule=secret", ""))
            rows.append(
                [
                    *(code(board.task), task, code(track.model), track.samples, board.budget),
                    *(f"{board.figure('accuracy'):.0%}", f"±{widest:.3f}", f"{differ:.0%}"),
                ]
            )
        header = ["track", "task", "model", "inputs", "budget", "accuracy", "interval", "differ"]
        return grid(header, rows)

    def v1(self):
        return by_tracks(list(sb.benchmark(suite="v1")._findings.tracks)[::-1])


def drawn(tables=None):
    """Each page, as it should be."""
    tables = tables or Tables()
    return {
        page: BLOCK.sub(lambda m: m[1] + getattr(tables, m[2])() + m[3], page.read_text("utf-8"))
        for page in PAGES
    }


if __name__ == "__main__":
    found = Tables()
    for page, content in drawn(found).items():
        page.write_text(content, "utf-8")
    with styled():
        quality_by_cost(found.result._findings).savefig(ROOT / "docs/images/cost.png", dpi=150)
