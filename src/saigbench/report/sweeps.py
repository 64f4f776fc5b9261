"""Each sweep's score against the value of its option."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saigbench.analysis.board import Board
from saigbench.analysis.sweeps import Sweep
from saigbench.report import tables
from saigbench.report.drawing import DISTINCT, styled
from saigbench.report.lettering import Lettering

_ACROSS = 3


def names(board: Board) -> list[str]:
    """The users' words that the figure shows."""
    found = [sweep.name for sweep in board.sweeps]
    for own in (own for sweep in board.sweeps for own in sweep.values.values()):
        (option, value), *others = own.items()
        found += [option, str(value), tables.options_text(dict(others))]
    return found


def _places(axes: Axes, values: list[object], letters: Lettering) -> dict[str, float]:
    """Numbers go where they belong, and anything else in the order given."""
    numbers = [float(each) for each in values if type(each) in (int, float)]  # type: ignore[arg-type]
    labels = list(map(str, values))
    if len(numbers) == len(values) and np.isfinite(numbers).all():
        places = dict(zip(labels, numbers, strict=True))
        axes.set_xscale("log" if 0 < 8 * min(numbers) <= max(numbers) else "linear")
    else:
        places = {label: float(place) for place, label in enumerate(dict.fromkeys(labels))}
    axes.set_xticks(list(places.values()), [letters(label, 12) for label in places])
    axes.minorticks_off()
    return places


def _panel(axes: Axes, board: Board, sweep: Sweep, letters: Lettering) -> None:
    """The first option runs along the axis. Each setting of any others gets a line."""
    main, (option, *others) = board.main, next(iter(sweep.values.values()))
    places = _places(axes, [each[option] for each in sweep.values.values()], letters)
    lines: dict[str, list[tuple[float, ...]]] = {}
    for name, own in sweep.values.items():
        point = places[str(own[option])], main.means.get(name, np.nan), *main.interval(name)
        lines.setdefault(tables.options_text({k: own[k] for k in others}), []).append(point)
    for number, (label, points) in enumerate(lines.items()):
        x, mean, low, high = np.transpose(sorted(points))
        colour = DISTINCT[(4 + number) % len(DISTINCT)]
        axes.plot(x, mean, "o-", color=colour, markersize=4, label=letters(label, 24))
        axes.vlines(x, low, high, color=colour, linewidth=1)
    picked = main.means.get(sweep.name, np.nan)
    axes.axhline(picked, color="black", linestyle=":", linewidth=1, label="picked on other inputs")
    axes.axhline(main.floor, color=DISTINCT[3], linestyle="--", linewidth=1, label="floor")
    axes.set(
        title=letters(sweep.name, 40),
        xlabel=letters(option, 40),
        ylabel=tables.arrow(board, board.rank_by),
    )
    axes.legend(fontsize=7, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.22))


@styled
def figure(board: Board, letters: Lettering) -> Figure:
    across = min(len(board.sweeps), _ACROSS)
    down = -(-len(board.sweeps) // across)
    drawn = Figure((3.6 * across, 3 * down), layout="constrained")
    for place, sweep in enumerate(board.sweeps, 1):
        _panel(drawn.add_subplot(down, across, place), board, sweep, letters)
    return drawn
