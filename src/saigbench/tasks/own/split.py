"""Which rows are held out. Copies of a row, and the rows of one patient, stay on one side."""

import math

import numpy as np
import pandas as pd

from saigbench.core.arrays import Bools, Floats, Ints
from saigbench.core.errors import InputError
from saigbench.core.seeds import generator
from saigbench.tasks.held_out import held_out, linked

_TEST_SHARE = 0.3


def _copies(features: pd.DataFrame | Floats) -> Ints:
    """A number per row, which its copies share."""
    if not isinstance(features, pd.DataFrame):
        rows = (features + 0.0).reshape(len(features), -1)
        return np.asarray(pd.factorize(np.array([hash(row.tobytes()) for row in rows]))[0])
    if features.empty:
        return np.arange(len(features))
    plain = features.astype(dict.fromkeys(features.columns[features.dtypes == "object"], str))
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in plain.items()})
    copies, distinct = pd.factorize(pd.util.hash_pandas_object(codes, index=False))
    # With a few categories and nothing else, rows repeat by chance, and new rows would too.
    if 4 * len(distinct) >= math.prod(codes.nunique().tolist()) and len(distinct) <= 64:
        return np.arange(len(features))
    return np.asarray(copies)


def rows_for_testing(
    features: pd.DataFrame | Floats, labels: Ints, owners: pd.Series | None, seed: int
) -> Bools:
    """About 30% of each class. Rows with the same value in `owners` stay together."""
    rows, shared = np.arange(len(labels)), [_copies(features)]
    if owners is not None:
        codes = pd.factorize(owners)[0]
        shared.append(np.where(codes < 0, len(rows) + rows, codes))  # A gap is its own group.
    firsts = [np.unique(each, return_index=True, return_inverse=True)[1:] for each in shared]
    groups = linked(len(rows), np.hstack([[rows, first[which]] for first, which in firsts]))
    order = generator("split", seed).permutation(len(labels))
    test = held_out(labels, groups, order, _TEST_SHARE)
    if not test.any() or set(labels[~test]) != set(labels):
        together = "copies of a row" if owners is None else f"the rows of one '{owners.name}'"
        raise InputError(
            f"Since {together} stay on one side, the {len(rows):,} rows make only "
            f"{groups.max() + 1} groups. That is too few to train on each class and hold some out."
        )
    return test
