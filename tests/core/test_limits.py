import json
import tomllib
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saigbench.core import limits
from saigbench.core.errors import InputError


def test_arrays_come_back_as_saved(tmp_path):
    saved = {"a": np.arange(6.0).reshape(2, 3).T, "words": np.array(["x", "yz"]), "one": 3}
    np.savez_compressed(tmp_path / "a.npz", **saved)
    np.testing.assert_equal(limits.read_arrays(tmp_path / "a.npz"), saved)


def test_arrays_are_measured_unpacked(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", zeros=np.zeros(250_000))
    with pytest.raises(InputError, match=r"2\.0 MB once unpacked"):
        limits.read_arrays(tmp_path / "a.npz", 1e6)


def test_a_header_cannot_ask_for_more_than_the_file_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("a.npy", "w") as member:
        header = {"descr": "<i4", "fortran_order": False, "shape": (2**50,)}
        np.lib.format.write_array_header_2_0(member, header)
    with pytest.raises(InputError, match="states the shape"):
        limits.read_arrays(tmp_path / "a.npz")


def test_a_pickle_is_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        limits.read_arrays(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("x" * 1000, {}),
        (["x" * 500] * 2, {}),
        ({"note": "x" * 1000}, {}),
        ([0] * 125, {}),
        ("x" * 1000, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
    ids=["text", "list", "struct", "numbers", "shared prefix"],
)
def test_repeats_in_parquet_count_each_time(tmp_path, cell, options):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"a": [cell] * 2000}), path, **options)
    assert path.stat().st_size < 20_000
    assert limits.check_parquet(path) == pytest.approx(2e6, rel=0.03)
    with pytest.raises(InputError, match="limit"):
        limits.check_parquet(path, 1e6)


@pytest.mark.parametrize("depth", [33, 20_000])
def test_deep_nesting_is_refused(depth):
    nested = "[" * depth + "]" * depth
    for loads, text in ((json.loads, nested), (tomllib.loads, f"a = {nested}")):
        with pytest.raises(InputError, match="the file is nested"):
            limits.parsed(loads, text, "the file")
    assert limits.parsed(json.loads, "[" * 32 + "]" * 32, "the file")
