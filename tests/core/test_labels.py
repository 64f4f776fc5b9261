import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import saigbench as sb
from saigbench.core.labels import matched

LAYOUT = sb.Layout("table", (3,), ("age", "lat", "lon"), (0, 1, 1), group_names=("age", "place"))
VALUES = np.arange(9.0).reshape(3, 3)
FRAME = pd.DataFrame(VALUES, pd.Index(["c", "a", "b"], name="id"), LAYOUT.columns)
SHUFFLED = FRAME.iloc[[1, 2, 0], [2, 0, 1]]


@pytest.mark.parametrize(
    "answer",
    [
        SHUFFLED,
        SHUFFLED.convert_dtypes(),
        SHUFFLED.reset_index(),
        pa.Table.from_pandas(SHUFFLED),
        pa.table(SHUFFLED.reset_index().to_dict("list")),
        [row for _, row in SHUFFLED.iterrows()],
        pd.DataFrame(VALUES),
        pd.DataFrame(VALUES).iloc[[2, 0, 1], ::-1],
        pd.DataFrame(VALUES).add_prefix("column_"),
    ],
)
def test_an_answer_is_read_by_whatever_labels_it_has(answer):
    np.testing.assert_array_equal(matched(answer, LAYOUT, FRAME.index, "It"), VALUES)


def test_shaps_feature_names_and_a_table_per_class_are_matched_too():
    import shap

    found = shap.Explanation(VALUES[:, ::-1], np.zeros(3), feature_names=["lon", "lat", "age"])
    np.testing.assert_array_equal(matched(found, LAYOUT, None, "It"), VALUES)
    both = matched([-SHUFFLED, SHUFFLED], LAYOUT, FRAME.index, "It")
    np.testing.assert_array_equal(both, [-VALUES, VALUES])


def test_numbers_that_label_the_inputs_are_no_positions_unless_the_frame_has_no_index():
    index = pd.Index([2, 0, 1])
    frame = pd.DataFrame(VALUES, index)
    np.testing.assert_array_equal(matched(frame.sort_index(), LAYOUT, index, "It"), VALUES)
    np.testing.assert_array_equal(matched(pd.DataFrame(VALUES), LAYOUT, index, "It"), VALUES)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (FRAME.rename(index={"a": "z"}), "row 'z', which"),
        (FRAME.rename(index={"a": "b"}), "row 'b' twice"),
        (FRAME.drop("b"), "lacks the row 'b'"),
        (FRAME.rename(columns={"lat": "num__lat"}), "column 'num__lat', which"),
        (FRAME.rename(columns={"lat": "lon"}), "column 'lon' twice"),
        (FRAME.drop(columns="lon"), "lacks the column 'lon'"),
        (FRAME.rename(columns={"lat": "place"}), "column 'lon', which"),
    ],
)
def test_a_wrong_missing_or_doubled_label_is_named(answer, message):
    with pytest.raises(sb.InputError, match=message):
        matched(answer, LAYOUT, FRAME.index, "It")


def test_a_review_takes_one_value_per_group_in_any_order():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcd"))
    model = LinearRegression().fit(frame, frame @ [1, 2, 3, 4])

    def ours(model, inputs, targets, background):
        each = (inputs - background.mean()) * model.coef_
        return pd.DataFrame({"c": each.c, "ends": each.a + each.d, "b": each.b})[::-1]

    result = sb.review(model, frame[:12], frame[12:], [ours], top=2, groups={"ends": ["a", "d"]})
    assert result.scores.query("explainer == 'ours' and metric == 'top_set'").value.min() == 1
