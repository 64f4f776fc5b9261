"""Arrow tables, polars frames and sparse matrices as pandas DataFrames, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
import pyarrow as pa
from scipy import sparse

from saigbench.core import limits
from saigbench.core.errors import InputError


@dataclass(frozen=True)
class Form:
    """How the user holds a table, and so how their model and explainers get it."""

    name: str
    restore: Callable[[pd.DataFrame], Any]
    named: bool = True
    """Whether its columns have names."""

    def __deepcopy__(self, memo: object) -> "Form":
        return self  # pandas copies `attrs` at every step.


PANDAS = Form("pandas", lambda frame: frame)
ARRAY = Form("array", lambda frame: frame.to_numpy(copy=True), named=False)


def form_of(table: object) -> Form:
    return table.attrs.get("form", PANDAS) if isinstance(table, pd.DataFrame) else ARRAY


def _from_sparse(matrix: Any) -> tuple[pd.DataFrame, Form]:
    limits.check_shape(*matrix.shape)
    rows, kind = matrix.tocsr(), type(matrix)
    if not rows.data.all():
        raise InputError(
            "The sparse matrix stores zeros, which some models tell from the cells that it leaves "
            "out. Call its eliminate_zeros() first, or give a dense array."
        )
    form = Form(kind.__name__, lambda frame: kind(frame.to_numpy()), named=False)
    return pd.DataFrame(rows.toarray()), form


def _from_narwhals(table: nw.DataFrame[Any]) -> tuple[pd.DataFrame, Form]:
    backend, dtypes = table.implementation, table.schema
    arrow = table.to_arrow().replace_schema_metadata()  # Without pandas' note of an index.
    schema = arrow.schema

    def restore(frame: pd.DataFrame) -> object:
        names = list(frame.columns)
        own = pa.schema(map(schema.field, names)) if set(names) <= set(dtypes) else None
        found = nw.from_arrow(pa.Table.from_pandas(frame, own, False, 1), backend=backend)
        # Arrow has no type for polars' Enum.
        enums = [nw.col(name).cast(dtypes[name]) for name in names if dtypes.get(name) == nw.Enum]
        return (found.with_columns(enums) if enums else found).to_native()

    saved_index = [name for name in schema.names if name.startswith("__index_level_")]
    return arrow.drop_columns(saved_index).to_pandas(), Form(str(backend), restore)


def as_pandas(given: object) -> Any:
    """Another library's table as a DataFrame that `form_of` knows. Anything else is unchanged."""
    if isinstance(given, pd.DataFrame):
        return given
    if sparse.issparse(given):
        frame, form = _from_sparse(given)
    elif isinstance(table := nw.from_native(given, pass_through=True), nw.DataFrame):
        frame, form = _from_narwhals(table)
    elif isinstance(table, nw.LazyFrame):
        raise InputError("This frame is lazy, and holds no rows yet. Collect it first.")
    else:
        return given
    frame.attrs["form"] = form
    return frame
