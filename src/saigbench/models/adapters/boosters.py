"""XGBoost, LightGBM and CatBoost: where each keeps its margin."""

import json
from collections.abc import Callable
from functools import partial

from sklearn.base import BaseEstimator

from saigbench.core.model import Output

Way = Callable[[object], object]


def comes_from(model: object, package: str) -> bool:
    return any(f"{kind.__module__}.".startswith(f"{package}.") for kind in type(model).__mro__)


def margin(model: BaseEstimator) -> Way | None:
    if comes_from(model, "xgboost"):
        if hasattr(model, "inplace_predict"):
            return partial(model.inplace_predict, predict_type="margin")
        return partial(model.predict, output_margin=True)
    if comes_from(model, "lightgbm"):
        return partial(model.predict, raw_score=True)
    if comes_from(model, "catboost"):
        return partial(model.predict, prediction_type="RawFormulaVal")
    return None


def is_classifier(model: BaseEstimator) -> bool:
    """Whether it is a bare booster of classes, which has no `classes_` to say so."""
    if hasattr(model, "save_config"):
        objective = json.loads(model.save_config())["learner"]["objective"]["name"]
    else:
        objective = hasattr(model, "dump_model") and model.dump_model(1).get("objective", "")
    return str(objective).startswith(("binary", "multi", "cross_entropy", "reg:logistic"))


def outputs(model: BaseEstimator) -> dict[Output | None, Way]:
    """Of such a booster. A logistic objective also serves to predict a share, which is a value."""
    if hasattr(model, "inplace_predict"):
        raw = partial(model.inplace_predict, predict_type="margin")
        return {"logit": raw, "value": model.inplace_predict}
    # LightGBM's probability need not be the softmax of its margin: see `sigmoid` and multiclassova.
    raw = partial(model.predict, raw_score=True)
    return {"logit": raw, "probability": model.predict, "value": model.predict}
