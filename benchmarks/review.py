"""Reviews: of a Pipeline that ends in XGBoost, on text and gaps, and of a Ridge on wide tables."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import saigbench as sb
from benchmarks.measure import Row, side_by_side
from benchmarks.processes import tenfold
from saigbench.models.checking import Reading, checked
from saigbench.reviewing.rows import Given, RowOptions
from saigbench.reviewing.study import rows_of
from saigbench.tasks.own.dialect import Dialect
from saigbench.truth.measure import measure

_CALLS: list[float] = []
_REVIEW = """
from benchmarks.review import fitted
model, frame = fitted()

def work(count):
    sb.review(model, frame[:count], frame[1000:], ["shap-tree"], target=1)
"""


def fitted() -> tuple[Pipeline, pd.DataFrame]:
    rng, count = np.random.default_rng(0), 4000
    numbers = pd.DataFrame(rng.lognormal(size=(count, 9)).round(2)).add_prefix("amount ")
    words = pd.DataFrame(rng.choice(list("abcde"), (count, 4))).add_prefix("kind ")
    risk = np.log(numbers + 0.1) @ rng.normal(size=9) + (words == "a").sum(axis=1)
    frame = pd.concat([numbers.mask(rng.random(numbers.shape) < 0.05), words], axis=1)
    columns = make_column_transformer((OneHotEncoder(), words.columns), remainder="passthrough")
    return make_pipeline(columns, XGBClassifier()).fit(frame, risk > risk.median()), frame


class _Timed(Ridge):  # type: ignore[misc]
    def predict(self, rows: pd.DataFrame) -> object:
        started = time.process_time()
        found = super().predict(rows)
        _CALLS.append(time.process_time() - started)
        return found


def wide(columns: int, count: int, background: int) -> Row:
    """A Ridge is about the cheapest model there is, so the review's own work shows."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, columns))).add_prefix("column ")

    model = _Timed().fit(frame, frame.sum(axis=1))
    sb.review(model, frame[:2], frame[-2:], ["occlusion"])  # Pays for the imports.
    _CALLS.clear()
    started = time.process_time()
    sb.review(model, frame[:count], frame[-background:], ["occlusion"])
    spent, work = time.process_time() - started, f"a review of a Ridge on {columns:,} columns"
    detail = f"{spent:.1f} CPU s for {count} rows and {background} background rows"
    return Row(work, "its `predict` calls", spent / sum(_CALLS), 2, detail)


def rows() -> Iterator[Row]:
    pipeline, frame = fitted()
    task = rows_of(Given(pipeline, frame[:100], frame[1000:], RowOptions(), 0, Dialect()))
    batch = task.sample(100)
    model = checked(pipeline, task.layout, batch.inputs[:64], Reading())
    measure(model, batch, "removal")
    many = frame.sample(model.rows, replace=True, random_state=0)
    ours, bare = side_by_side(
        partial(measure, model, batch, "removal"), partial(pipeline.predict, many)
    )
    work, detail = "truth for 100 rows of a Pipeline", f"{ours:.2f} s for {len(many):,} rows"
    yield Row(work, "its `predict` on as many rows", ours / bare, 1.5, detail)
    yield from (wide(100, 100, 100), wide(1000, 5, 20))
    yield from tenfold("rows in a review", _REVIEW, 1.5)
