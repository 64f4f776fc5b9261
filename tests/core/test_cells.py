import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from saigbench.core.cells import Cells
from saigbench.core.errors import InputError
from saigbench.core.frames import as_pandas, form_of

FRAME = pd.DataFrame(
    {
        "share": [0.1, 0.1 + 1e-12, np.nan, 7.3],
        "town": ["b", "a", None, "b"],
        "count": [3, 4, 5, 4],
        "code": [1, 5, 9, 1],
        "small": np.array([0.1, np.nan, 2, 3], np.float32),
        "wild": [np.inf, 1.0, -1e300, 0.0],
        "paid": [True, False, True, True],
        "account": 2**60 + np.arange(4),
        "day": pd.date_range("2024-02-27", periods=4),
        "grade": pd.Categorical([10, 30, 10, None], [30, 20, 10]),
        "kids": pd.array([1, None, 3, 1], "Int8"),
    }
)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_kind_of_cell_comes_back_exactly(dtype):
    cells, order = Cells(FRAME, dtype=dtype), np.array([2, 0, 3, 1])
    assert np.isfinite(cells.inputs).all()
    found = cells.frame(cells.inputs[order], order)
    pd.testing.assert_frame_equal(found, FRAME.iloc[order], check_exact=True)


def test_gaps_and_large_numbers_survive_an_explainers_rounding():
    cells = Cells(FRAME, dtype="float64")
    pd.testing.assert_frame_equal(cells.frame(cells.inputs.astype(np.float32)), FRAME, rtol=1e-6)


def test_between_two_values_a_float_stays_and_a_code_takes_the_nearest():
    cells = Cells(FRAME[["share", "count", "code"]], dtype="float64")
    assert cells.frame(np.array([[2.5, 0, 4]])).iloc[0].tolist() == [2.5, 3, 5]


def test_the_key_covers_the_rows_labels():
    assert Cells(FRAME).key != Cells(FRAME.set_axis(list("abcd"))).key


def handed_back(table):
    frame = as_pandas(table)
    cells = Cells(frame, form_of(frame))
    return cells.given(cells.inputs)


def test_an_arrow_table_comes_back_with_its_schema():
    days = pa.array([1, 2, None], pa.date32())
    table = pa.table({"n": [1, None, 3], "town": ["a", None, "b"], "day": days})
    assert handed_back(table).equals(table)


def test_a_polars_frame_comes_back_with_its_schema():
    pl = pytest.importorskip("polars")
    schema = {
        "n": pl.Int16,
        "size": pl.Enum(["S", "M", "L"]),
        "town": pl.Categorical,
        "s": pl.String,
    }
    frame = pl.DataFrame([[1, None], ["L", "S"], ["x", "y"], ["a", None]], schema, orient="col")
    assert handed_back(frame).schema == frame.schema
    assert handed_back(frame).equals(frame)


def test_a_sparse_matrix_comes_back_sparse():
    matrix = sparse.csc_array(np.array([[0, 0.1], [2, 0]]))
    found = handed_back(matrix)
    assert (type(found), found.nnz, (found != matrix).nnz) == (sparse.csc_array, 2, 0)
    matrix.data[0] = 0
    with pytest.raises(InputError, match="eliminate_zeros"):
        as_pandas(matrix)
