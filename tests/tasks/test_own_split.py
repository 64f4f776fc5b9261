import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import saigbench as sb

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": np.arange(80) + 0.5, "b": RNG.normal(size=80), "y": [0, 1] * 40})
ORDERS = pd.concat([TABLE.assign(CustomerID=[f"c{n}" for n in range(80)])] * 3)
ORDERS["b"] = RNG.normal(size=240)


def first_values(task):
    """Of the training inputs, and of the test inputs."""
    inputs = (task.sample(task.available(s), split=s).inputs for s in ("train", "test"))
    return [set(each.reshape(len(each), -1)[:, 0]) for each in inputs]


def test_copies_stay_on_one_side_whatever_their_ids_and_labels():
    copies = pd.concat([TABLE, TABLE[:50].assign(y=1), TABLE[:20]]).assign(id=range(150))
    task = sb.task("data", data=copies, label="y")
    train, test = first_values(task)
    assert not train & test
    assert task.available("test") == pytest.approx(45, abs=3)


def test_copies_of_a_series_stay_on_one_side():
    series = np.tile(RNG.normal(size=(20, 2, 8)), (3, 1, 1))
    train, test = first_values(sb.task("data", data=series, label=[0, 1] * 30))
    assert (len(train), len(test)) == (14, 6)


def test_a_table_of_a_few_flags_is_split_by_row():
    flags = RNG.integers(0, 2, (100, 2))
    assert sb.task("data", data=flags, label=flags.sum(axis=1) % 2).available("test") == 30


def test_an_id_that_repeats_needs_a_decision():
    with pytest.raises(sb.InputError, match=r"split_by=CustomerID.*drop=.*keep="):
        sb.task("data", data=ORDERS, label="y")
    task = sb.task("data", data=ORDERS, label="y", split_by="customerid")
    train, test = first_values(task)
    assert (len(train), len(test), task.components) == (56, 24, ("a", "b"))
    assert sb.task("data", data=ORDERS, label="y", drop="CustomerID").components == ("a", "b")
    assert "CustomerID" in sb.task("data", data=ORDERS, label="y", keep="CustomerID").components


def test_an_array_is_split_by_a_value_per_row():
    rows = ORDERS[["a", "b"]].to_numpy()
    task = sb.task("data", data=rows, label=ORDERS.y, split_by=ORDERS.CustomerID.to_numpy())
    assert [len(each) for each in first_values(task)] == [56, 24]
    with pytest.raises(sb.InputError, match="only 2 groups"):
        sb.task("data", data=rows, label=ORDERS.y, split_by=ORDERS.y)


def test_a_name_that_only_ends_like_an_id_is_an_input():
    frame = TABLE.assign(PAID=[5, 10, 20, 50] * 20, smoker_id=[0, 0, 1, 1] * 20)
    assert sb.task("data", data=frame, label="y").components == ("a", "b", "PAID", "smoker_id")


def test_labels_are_matched_by_index_and_an_arrow_table_by_name():
    expected = sb.task("data", data=TABLE, label="y").options
    assert sb.task("data", data=TABLE[["a", "b"]], label=TABLE.y[::-1]).options == expected
    assert sb.task("data", data=pa.table(TABLE), label="y").options == expected


def test_channels_are_scored_by_default():
    task = sb.task("data", data=RNG.normal(size=(30, 2, 8)), label=[0, 1] * 15, windows=2)
    assert task.components[1:3] == ("channel 1, t 4-7", "channel 2, t 0-3")


def test_an_explainer_in_a_study_gets_the_users_own_row_labels():
    frame = TABLE.assign(town=["x", "y", "z", "z"] * 20).set_axis([f"r{n}" for n in range(80)])
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(frame.drop(columns="y"), frame.y)
    seen = []

    def mine(model, inputs, targets):
        seen.append(inputs)
        return np.ones(inputs.shape)

    sb.evaluate(sb.task("data", data=frame, label="y"), model, [mine], samples=4)
    pd.testing.assert_frame_equal(seen[-1], frame.drop(columns="y").loc[seen[-1].index])
