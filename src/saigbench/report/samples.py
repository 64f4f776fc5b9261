"""A picture of a task: samples, their masks, and each removal."""

from dataclasses import replace
from textwrap import fill

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from saigbench.core.task import Batch, Task
from saigbench.modalities import modality_of
from saigbench.modalities.modality import Panel
from saigbench.report.drawing import DISTINCT, inches, lines, styled

_MOST_REMOVALS, _MOST_COLUMNS = 10, 50


@styled()
def picture(task: Task, batch: Batch) -> Figure:
    layout, count = task.layout, len(task.components)
    shown = np.unique(np.linspace(0, count - 1, min(count, _MOST_REMOVALS)).astype(int))
    removed = [fill(task.components[index], 16) for index in shown]
    classes = [f"class {fill(task.classes[label], 14)}" for label in batch.labels]
    removals = [batch.render(np.arange(count) != index) for index in shown]
    columns = np.arange(min(layout.size, _MOST_COLUMNS))
    names = tuple(fill(each, 40) for each in layout.columns)
    modality = modality_of(replace(layout, columns=names))
    titles = [f"without {name}" for name in removed]
    width = max(1.5, inches(titles, 8.5) + 0.1) * (len(shown) + 2) + 0.5 + 0.15 * lines(classes)
    height = max(modality.height(len(columns) * lines(names[:_MOST_COLUMNS])), inches(classes, 8))
    size = (
        width + inches(modality.labels()[:_MOST_COLUMNS], 7),
        height * len(batch) + 0.5 + 0.3 * lines(titles),
    )
    figure = Figure(size, layout="constrained")
    palette = to_rgba_array(["white", *(DISTINCT[index % len(DISTINCT)] for index in range(count))])
    for row, axes in enumerate(figure.subplots(len(batch), len(shown) + 2, squeeze=False)):
        x, masks = batch.inputs[row], batch.masks[row]
        versions = [x, *(each[row] for each in removals)]
        limits = np.concatenate(versions, axis=-1)
        for panel, version in zip([axes[0], *axes[2:]], versions, strict=True):
            modality.draw_input(Panel(panel, columns, panel is axes[0], limits), version)
        colours = palette[np.where(masks.any(axis=0), masks.argmax(axis=0) + 1, 0)]
        modality.draw_map(Panel(axes[1], columns, False, limits), x, masks.any(axis=0), colours)
        axes[0].set_ylabel(classes[row])
        if row == 0:
            for panel, title in zip(axes, ["input", "masks", *titles], strict=True):
                panel.set_title(title)
    keys = [Patch(color=palette[i + 1], label=name) for i, name in zip(shown, removed, strict=True)]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(fill(task.name, 50), weight="bold")
    return figure
