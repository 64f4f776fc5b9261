"""LORE (Guidotti et al., 2018) through lore-sa.

LORE gives a rule, which can be read as an attribution in three ways. None shows a direction.
"importances" is what the package offers: the impurity importances of the tree that it fits to its
genetic neighbourhood. "rule" gives 1 to each column that the input's own rule names. "path"
sums each column's drops in impurity along the input's own path through the tree.
"""

import copy
import warnings
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from saigbench.core.arrays import Floats, Ints
from saigbench.core.errors import Inapplicable
from saigbench.core.layout import Layout
from saigbench.core.options import Options
from saigbench.explainers.cost import Cost
from saigbench.explainers.request import Count, Request, Rows, each_input, holding_fixed

with warnings.catch_warnings():  # The import would switch every warning off for good.
    from lore_sa.dataset import TabularDataset
    from lore_sa.encoder_decoder import ColumnTransformerEnc
    from lore_sa.neighgen.genetic import GeneticGenerator
    from lore_sa.surrogate import DecisionTreeSurrogate

_FEWEST = 12
"""With fewer neighbours, lore-sa keeps none of the best, and fails."""


def along_path(tree: DecisionTreeClassifier, x: Floats, weighted: bool) -> Floats:
    """Per column, its drops in impurity on the way to x's leaf, or just whether it is asked."""
    nodes = tree.decision_path(x[None]).indices
    asked, drops = tree.tree_.feature[nodes[:-1]], -np.diff(tree.tree_.impurity[nodes])
    if weighted:
        return np.bincount(asked, drops, len(x))
    return np.isin(np.arange(len(x)), asked).astype(float)


def _evaluations(layout: Layout, options: Options) -> int:
    """A neighbour is labelled three times, and again in each generation that changes it (60%)."""
    generations = options["generations"]
    return int(options["neighbours"] * (3.1 + 0.6 * generations) + 2 * generations + 15)


@Cost(_evaluations, "neighbours")
@holding_fixed
@each_input
def lore(
    request: Request,
    *,
    neighbours: Rows = 1000,
    generations: Count = 30,
    reading: Literal["importances", "rule", "path"] = "importances",
) -> Floats:
    if request.model.output == "value":
        raise Inapplicable("explains a change of class, and the model predicts a value")
    if neighbours < _FEWEST:
        raise Inapplicable(f"needs at least {_FEWEST} neighbours, and can afford {neighbours}")

    def predict(rows: Floats) -> Ints:
        return np.asarray(request.model(request.modality.cast(rows)).argmax(axis=1))

    seen = np.vstack([request.background.rows, request.input]).astype(np.float64)
    with request.model.separate_count():  # The labels only tell lore-sa which classes there are.
        frame = pd.DataFrame(seen).add_prefix("x").assign(label=predict(seen))
    dataset = TabularDataset(frame, "label", categorial_columns=["label"])
    encoder = ColumnTransformerEnc(dataset.descriptor)
    black_box = SimpleNamespace(predict=predict)
    search = GeneticGenerator(
        black_box, dataset, encoder, ngen=generations, random_seed=request.seed
    )
    search.clone = copy.deepcopy  # Its own goes through pickle, which takes most of the time.
    start = encoder.encode(seen[-1:])[0].astype(np.float64)
    # lore-sa overwrites the row that it is given with a random one.
    neighbourhood = search.generate(start.copy(), neighbours, dataset.descriptor, encoder)
    tree = DecisionTreeSurrogate().train(neighbourhood, predict(encoder.decode(neighbourhood)))
    if reading == "importances":
        return np.asarray(tree.feature_importances_)
    return along_path(tree, start, reading == "path")
