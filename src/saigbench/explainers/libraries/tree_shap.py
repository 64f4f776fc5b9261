"""shap's TreeExplainer, on the trees inside any Pipeline, in terms of the user's columns."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import shap
from scipy import sparse
from scipy.stats import spearmanr

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import Inapplicable, describe
from saigbench.core.model import Inner
from saigbench.explainers.request import Request, holding_fixed

Mode = Literal["interventional", "path"]
_PROBED_ROWS = 256


def _library(inner: Inner) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(inner.estimator).__mro__}


def _features(inner: Inner, inputs: Floats) -> pd.DataFrame | Floats:
    rows: Any = inner.rows(inputs)
    if hasattr(rows, "to_pandas"):
        return rows.to_pandas()
    if not sparse.issparse(rows):
        return rows
    # To XGBoost, what a sparse matrix leaves out is a gap, and not a zero.
    dense = np.full(rows.shape, np.nan if "xgboost" in _library(inner) else 0.0)
    cells = rows.tocoo()
    dense[cells.row, cells.col] = cells.data
    return dense


def _numbers(inner: Inner, inputs: Floats) -> Floats:
    """The features as the trees compare them, for shap's own copy of the trees."""
    table = pd.DataFrame(_features(inner, inputs)).infer_objects()
    if any(each.kind not in "biuf" for each in table.dtypes):
        raise Inapplicable("takes no background where trees split on categories; mode=path does")
    numbers = table.to_numpy(float, na_value=np.nan)
    if _library(inner) & {"xgboost", "catboost"}:
        # Their thresholds are training values in float32, which a float64 may fall just short of.
        numbers = numbers.astype(np.float32)
    return np.where(numbers == getattr(inner.estimator, "missing", np.nan), np.nan, numbers).astype(
        float
    )


def _sources(request: Request, inner: Inner) -> Ints:
    """The column behind each of the trees' features, or -1: found by changing one at a time."""
    cells = request.layout.cells
    rows = (
        cells.variety(_PROBED_ROWS)
        if cells
        else np.vstack([request.background.rows, request.inputs])
    )
    before = pd.DataFrame(_features(inner, rows))
    sources = np.full(before.shape[1], -1)
    for column in range(rows.shape[1]):
        moved = rows.copy()
        moved[:, column] = np.roll(rows[:, column], 1)
        after = pd.DataFrame(_features(inner, moved))
        changed = ~((after == before) | (after.isna() & before.isna())).all().to_numpy()
        if (sources[changed] >= 0).any():
            raise Inapplicable(
                "explains the trees' own features, and a step before them mixes columns"
            )
        sources[changed] = column
    return sources


def _explainer(request: Request, inner: Inner, mode: Mode) -> shap.TreeExplainer:
    data = None
    if mode == "interventional":
        data = _numbers(inner, request.background.rows)
        if "catboost" in _library(inner) and request.model.columns > 2:
            # shap 0.51 misreads these trees, and writes outside its memory.
            raise Inapplicable("takes no background for CatBoost with many classes; mode=path does")
    try:
        explainer = shap.TreeExplainer(inner.estimator, data)
    except Exception as error:
        raise Inapplicable(
            f"needs a tree model that shap supports ({describe(error)[:80]})"
        ) from error
    if request.model.output != request.model.returns or (
        request.model.output == "probability" and explainer.model.tree_output != "probability"
    ):
        raise Inapplicable("explains a booster's margin, and the output here is a probability")
    if hasattr(inner.estimator, "inplace_predict"):
        # A Booster that stopped early predicts with all of its trees, and shap would take fewer.
        explainer.model.tree_limit = None
    return explainer


def _cause(totals: Floats, outputs: Floats) -> str:
    """Why shap's sums are not the model's outputs."""
    moves = np.ptp(totals) > 0 and np.ptp(outputs) > 0 and len(totals) > 4
    if moves and abs(spearmanr(totals, outputs)[0]) > 0.995:
        return "the trees' raw score is on another scale than the output, as under a log link"
    return "shap's copy of the trees disagrees with the model"


def _values(request: Request, inner: Inner, mode: Mode, inputs: Floats, targets: Ints) -> Floats:
    explainer = request.memo["explainer"]
    features = _numbers(inner, inputs) if mode == "interventional" else _features(inner, inputs)
    if mode == "path" and hasattr(inner.estimator, "inplace_predict"):
        from xgboost import DMatrix

        features = DMatrix(features, enable_categorical=True)
    try:
        values = np.asarray(explainer.shap_values(features, check_additivity=False))
    except Exception as error:
        raise Inapplicable(f"cannot read these rows ({describe(error)[:80]})") from error
    starts = np.ravel(explainer.expected_value)
    if values.ndim == 3:
        return np.column_stack([values[np.arange(len(values)), :, targets], starts[targets]])
    # A binary booster has one margin z, which speaks for class 1.
    signs = np.ones(len(values)) if request.model.columns == 1 else 2.0 * targets - 1
    return np.asarray(signs[:, None] * np.column_stack([values, np.full(len(values), starts[-1])]))


def _check_complete(request: Request, inner: Inner, mode: Mode, found: Floats) -> None:
    """`found` holds each input's values, and last the output that they start from."""
    model, targets, background = request.model, request.target.columns, request.background.rows
    outputs, typical = request.target(request.inputs), model(background)
    values, starts = found[:, :-1], found[:, -1]
    starts = typical.mean(axis=0)[targets] if mode == "interventional" else starts
    allowed = 1e-5 * np.abs(typical).max() + 0.02 * np.abs(values).sum(axis=1)
    if (np.abs(starts + values.sum(axis=1) - outputs) <= allowed).all():
        return
    totals = _values(request, inner, mode, background, np.zeros(len(background), int)).sum(axis=1)
    raise Inapplicable(f"fails the completeness check: {_cause(totals, typical[:, 0])}")


@holding_fixed
def _with_fixed_columns(request: Request, inner: Inner, by_column: Bools) -> Floats:
    request.memo["explainer"] = _explainer(request, inner, "interventional")
    found = _values(request, inner, "interventional", request.inputs, request.target.columns)
    return np.asarray(found[:, :-1] @ by_column)


def shap_tree(request: Request, *, mode: Mode = "interventional") -> Floats:
    """Against the background rows, or with mode=path against the trees' own counts of rows."""
    memo = request.memo
    if (inner := request.model.inner) is None:
        raise Inapplicable("needs a tree model that shap supports")
    if not memo:
        memo.update(explainer=_explainer(request, inner, mode), sources=_sources(request, inner))
    found = _values(request, inner, mode, request.inputs, request.target.columns)
    with request.model.separate_count():  # Our check does not count toward its cost.
        _check_complete(request, inner, mode, found)
    by_column = memo["sources"][:, None] == np.arange(request.layout.size)
    if not by_column[:, request.layout.fixed].any():
        return np.asarray(found[:, :-1] @ by_column)
    if mode == "path":
        raise Inapplicable(
            "cannot hold a fixed column, since mode=path averages over the trees' own counts. "
            "Leave out the mode, or give its values as stored attributions"
        )
    return _with_fixed_columns(request, inner, by_column)
