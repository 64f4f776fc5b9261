"""Draw the tables of docs/findings.md, and the README's leaderboard, from the suite v1.

Each goes between `<!-- drawn: NAME -->` and `<!-- end -->`. Run it with `make findings`.
"""

import re
from functools import cached_property
from pathlib import Path

import saigbench as sb
from saigbench.analysis.tracks import FLOOR
from saigbench.report import benchmark

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "findings.md")
BLOCK = re.compile(r"(<!-- drawn: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
METRIC = "effect_rank"


def figure(value):
    return f"{round(value, 2) + 0:.2f}".replace("-", "−")


def code(name):
    return f"*{name}*" if name == FLOOR else f"`{name}`"


def grid(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def text(cell):
    shown = f"**{cell.text}**" if cell.strong else cell.text
    return re.sub(r"-(?=\d)", "−", f"{shown} {cell.detail}".strip())


class Tables:
    @cached_property
    def findings(self):
        return sb.benchmark()._findings

    @cached_property
    def tracks(self):
        """Per track, its header and its rows by name."""
        tables = (part.table for part in benchmark.parts(self.findings))
        return {
            track.name: (table.header, {row[0].text: row for row in table.rows + table.controls})
            for track, table in zip(self.findings.tracks, tables, strict=True)
        }

    def suite(self):
        about = self.findings.record.manifest.suite
        return f"The suite `{about.name}` has the hash `{about.hash}`.\n"

    def leaderboard(self):
        local, paper = (self.tracks[track][1] for track in ("local", "paper"))
        whole = [name for name, row in local.items() if row[1].detail]
        rows = [[code(name), text(local[name][1]), text(paper[name][1])] for name in whole]
        partial = ", ".join(code(name) for name in local if name not in whole)
        table = grid(["explainer", "local track", "paper track"], rows)
        return f"{table}\n{partial} fit only some of the tasks. {self.suite()}"

    def _track(self, name):
        header, rows = self.tracks[name]
        shown = [
            [f"{code(first.text)} {first.detail}".strip(), *map(text, rest)]
            for first, *rest in rows.values()
        ]
        return grid([*header[:3], *map(code, header[3:])], shown)

    def local(self):
        return self._track("local")

    def paper(self):
        return self._track("paper")

    def pairs(self):
        rows = []
        for track in self.findings.tracks:
            contests = {code(board.task): board.main for board in track.boards}
            for name, contest in (contests | {f"{track.name}, overall": track.overall}).items():
                differ, pairs = len(contest.wins), len(contest.comparisons)
                rows.append([name, pairs, differ, f"{differ / pairs:.0%}"])
        return grid(["", "pairs", "differ", "share"], rows)

    def controls(self):
        header = ["task", "accuracy", "best method", "floor", "lookup"]
        rows = [
            [
                code(board.task),
                f"{board.figure('accuracy'):.1%}",
                figure(main.means[main.ranked[0]]),
                f"{figure(main.floor)} ({code(main.floors[0])})",
                f"{figure(main.means[main.lookups[0]])} ({code(main.lookups[0])})",
                f"{len(main.above_floor)} of {len(main.ranked)}",
                f"{len(main.above_lookup)} of {len(main.ranked)}",
            ]
            for board in self.findings.boards
            for main in [board.main]
        ]
        return grid([*header, "beat the floor", "beat the lookup"], rows)

    def sim(self):
        rows = []
        for board in self.findings.boards:
            sim = board.contests["sim"]
            best, floor = sim.ranked[0], sim.floors[0]
            scores = [figure(sim.means[name]) for name in (best, floor)]
            rows.append([code(board.task), code(best), scores[0], code(floor), scores[1]])
        return grid(["task", "best method", "its `sim`", "best blind control", "its `sim`"], rows)

    def conventions(self):
        found = self.findings.sensitivity.query("metric == @METRIC")
        ranges = found.groupby("variant", sort=False)["rank_correlation"].agg(["min", "max"])
        rows = [[code(name), *map(figure, ends)] for name, ends in ranges.iterrows()]
        return grid(["switch", "lowest", "highest"], rows)

    def agreement(self):
        found = self.findings.agreement.query("metric == @METRIC")
        found = found.set_index(["task", "explainer", "other"])["mean"]
        rows = [
            [code(board.task), figure(found[board.task, "lime", "kernel-shap"])]
            + [figure(board.main.means[name]) for name in ("lime", "kernel-shap")]
            for board in self.findings.boards
        ]
        header = [
            "task",
            "with each other",
            "`lime` with the truth",
            "`kernel-shap` with the truth",
        ]
        return grid(header, rows)


def drawn():
    """Each page, as it should be."""
    tables = Tables()
    return {
        page: BLOCK.sub(lambda m: m[1] + getattr(tables, m[2])() + m[3], page.read_text("utf-8"))
        for page in PAGES
    }


if __name__ == "__main__":
    for page, content in drawn().items():
        page.write_text(content, "utf-8")
