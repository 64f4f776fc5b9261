"""Draw the tables of docs/findings.md, and the README's leaderboard, from the suite v1.

Each goes between `<!-- drawn: NAME -->` and `<!-- end -->`. Run it with `make findings`.
"""

import re
from functools import cached_property
from pathlib import Path

import saigbench as sb
from saigbench.report import leaderboards

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "findings.md")
BLOCK = re.compile(r"(<!-- drawn: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
METRIC = "effect_rank"


def figure(value):
    return f"{round(value, 2) + 0:.2f}".replace("-", "−")


def code(name):
    return f"*{name}*" if " " in name else f"`{name}`"


def grid(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def text(cell):
    shown = f"**{cell.text}**" if cell.strong else cell.text
    return re.sub(r"-(?=\d)", "−", f"{shown} {cell.detail}".strip())


def above_average(ranking):
    return sum(each.above_class_average for each in ranking.standings.values())


class Tables:
    @cached_property
    def findings(self):
        return sb.benchmark()._findings

    @cached_property
    def tracks(self):
        """Per track, its header and its rows by name."""
        tracks = self.findings.tracks.items()
        tables = {track.name: leaderboards.track(track, boards) for track, boards in tracks}
        return {
            name: (table.header, {row[0].text: row for row in table.rows + table.controls})
            for name, table in tables.items()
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
        shown = [[code(name), *map(text, row[1:])] for name, row in rows.items()]
        return grid([*header[:3], *map(code, header[3:])], shown)

    def local(self):
        return self._track("local")

    def paper(self):
        return self._track("paper")

    def pairs(self):
        rows = []
        for track in self.findings.tracks:
            rankings = {code(task.name): task for task in track.tasks}
            for name, ranking in (rankings | {f"{track.name}, overall": track}).items():
                differ, pairs = len(ranking.wins(ranking.comparisons)), len(ranking.comparisons)
                rows.append([name, pairs, differ, f"{differ / pairs:.0%}"])
        return grid(["", "pairs", "differ", "share"], rows)

    def controls(self):
        header = ["task", "accuracy", "best method", "best baseline", "class average"]
        rows = [
            [
                code(board.task),
                f"{board.figure('accuracy'):.1%}",
                figure(main.means[main.tested[0]]),
                f"{figure(main.floor)} ({code(main.baselines[0])})",
                f"{figure(main.means[main.class_averages[0]])} ({code(main.class_averages[0])})",
                f"{len(main.above_baselines)} of {len(main.tested)}",
                f"{above_average(main)} of {len(main.tested)}",
            ]
            for board in self.findings.boards
            for main in [board.main]
        ]
        return grid([*header, "beat the baselines", "beat the class average"], rows)

    def sim(self):
        rows = []
        for board in self.findings.boards:
            sim = board.rankings["sim"]
            best, floor = sim.tested[0], sim.baselines[0]
            scores = [figure(sim.means[name]) for name in (best, floor)]
            rows.append([code(board.task), code(best), scores[0], code(floor), scores[1]])
        return grid(["task", "best method", "its `sim`", "best baseline", "its `sim`"], rows)

    def conventions(self):
        found = self.findings.table("sensitivity").query("metric == @METRIC")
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
            "`lime` with the ground truth",
            "`kernel-shap` with the ground truth",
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
