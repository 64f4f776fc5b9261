"""A paper preset's scores beside the figures reported for arXiv 2609.30397."""

import math
from functools import partial

from saigbench.analysis.board import Board
from saigbench.report.table import Cell, Column, Table, build, number

REPORTED: dict[str, dict[str, dict[str, float]]] = {
    "image": {
        "gradient": {"sim_minmax": 0.378, "auc_borji": 0.500, "kl_minmax": 1.903},
        "deeplift": {"sim_minmax": 0.380, "auc_borji": 0.555, "kl_minmax": 1.895},
        "integrated-gradients": {"sim_minmax": 0.380, "auc_borji": 0.510, "kl_minmax": 1.905},
        "kernel-shap": {"sim_minmax": 0.342, "auc_borji": 0.848, "kl_minmax": 1.551},
        "lime": {"sim_minmax": 0.293, "auc_borji": 0.932, "kl_minmax": 1.217},
        "rise": {"sim_minmax": 0.343, "auc_borji": 0.573, "kl_minmax": 1.915},
    },
    "series": {
        "kernel-shap": {"sim_minmax": 0.007, "kl_minmax": 5.315},
        "lime": {"sim_minmax": 0.442},
        "rise": {"sim_minmax": 0.522, "auc_borji": 0.709, "kl_minmax": 0.790},
        "tshap-window": {"sim_minmax": 0.386},
        "tshap-roi": {"sim_minmax": 0.424},
    },
    "table": {
        "gradient": {"sim_minmax": 0.980, "kl_minmax": 0.092},
        "deeplift": {"sim_minmax": 0.636},
        "integrated-gradients": {"sim_minmax": 0.642},
        "kernel-shap": {"sim_minmax": 0.601, "kl_minmax": 2.315},
        "lime": {"sim_minmax": 0.560},
        "lore": {"sim_minmax": 0.784, "kl_minmax": 1.204},
    },
}
"""By kind of input, and by the name that the presets give a method."""
_METRICS = ("sim_minmax", "auc_borji", "kl_minmax")
_CAPTION = (
    "Beside the figures reported for arXiv 2609.30397. Those are second-hand, from a summary of "
    "the paper, and of the authors' own data and models. The paper has no model-free baselines."
)


def beside_the_paper(board: Board) -> Table:
    """Has rows only in a run of one of the paper's presets."""
    theirs = REPORTED.get(board.units[0].layout.modality, {})
    if not (theirs and (board.manifest.settings.get("preset") or "").startswith("paper")):
        return build("reported", _CAPTION, [], [])

    def reported(metric: str, name: str) -> Cell:
        return number(theirs.get(name, {}).get(metric, math.nan), ".3f")

    def measured(metric: str, name: str) -> Cell:
        return number(board.rankings[metric].means.get(name, math.nan), ".3f")

    columns = [Column("explainer", str)]
    for metric in (each for each in _METRICS if each in board.metrics):
        if any(metric in figures for figures in theirs.values()):
            columns.append(Column("paper", partial(reported, metric), metric))
            columns.append(Column("here", partial(measured, metric), metric))
    columns.append(Column("effect_rank", partial(measured, "effect_rank")))
    return build("reported", _CAPTION, columns, board.main.scored, board.main.baselines)
