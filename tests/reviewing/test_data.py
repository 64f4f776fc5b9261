import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import saigbench as sb
from saigbench.reviewing import data, fitting
from saigbench.reviewing.rows import Given, RowOptions
from saigbench.reviewing.study import rows_of
from saigbench.tasks.own.dialect import Dialect

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "weight": RNG.uniform(1, 9, 40).round(2),
        "boxes": RNG.integers(1, 9, 40),
        "route": ["air", "sea", "road", "sea"] * 10,
        "sent": pd.date_range("2023-01-09", periods=40),
    }
)
ROWS, BACKGROUND = TABLE[:10], TABLE[10:]


@pytest.fixture
def load(tmp_path):
    """Saves what is text as a CSV file, and reads both tables as a review does."""

    def loaded(rows, background, model=None, **options):
        given, dialect = {"rows": rows, "background": background}, Dialect(**options)
        for name, text in given.items():
            if isinstance(text, str):
                given[name] = tmp_path / f"{name}.csv"
                given[name].write_text(text)
        tables = data.loaded(*given.values(), (), None, dialect)
        names = list(getattr(model, "feature_names_in_", ()))
        return fitting.for_model(model, names, *tables, dialect) or tables

    return loaded


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"]
)
def test_dates_are_dates_however_they_are_spelled(load, spelling):
    rows, background = load(csv(ROWS, date_format=spelling), csv(BACKGROUND))
    assert [*rows.sent, *background.sent] == list(TABLE.sent)


def test_serial_dates_are_read_where_the_other_table_has_dates(load):
    serials = csv(ROWS.assign(sent=range(44935, 44945)))
    assert list(load(serials, BACKGROUND)[0].sent) == list(ROWS.sent)
    assert list(load(serials, csv(BACKGROUND))[0].sent) == list(ROWS.sent)


def test_iso_dates_are_text_in_a_csv_file_and_dates_in_a_workbook(load, tmp_path):
    assert load(csv(ROWS), csv(BACKGROUND))[0].sent[0] == "2023-01-09"
    ROWS.to_excel(path := tmp_path / "rows.xlsx", index=False)
    pd.testing.assert_frame_equal(load(path, path)[0], pd.read_excel(path))


def test_what_can_be_read_two_ways_is_refused(load):
    early = csv(ROWS[:3], date_format="%d/%m/%Y")
    with pytest.raises(sb.InputError, match=r"'09/01/2023' \(line 2, column 'sent'\).*text="):
        load(early, early)
    assert load(early, early, text=["sent"])[0].sent[0] == "09/01/2023"
    with pytest.raises(sb.InputError, match=r"5% as 5 or as 0\.05"):
        load(csv(ROWS.assign(weight="12%")), BACKGROUND)


def test_a_file_takes_the_dtypes_of_the_frame_beside_it(load):
    typed = TABLE.astype({"weight": "f4", "boxes": "i2", "route": "category"})
    pd.testing.assert_frame_equal(load(csv(ROWS), typed)[0], typed[:10])
    with pytest.raises(sb.InputError, match="'rail', which is none of its categories"):
        load(csv(ROWS.assign(route="rail")), typed)


def test_categories_of_numbers_in_parquet_are_joined_across_both_files(load, tmp_path):
    graded = TABLE.assign(boxes=pd.Categorical([5] * 10 + [2, 9] * 15))
    graded[:10].to_parquet(rows := tmp_path / "a.parquet")
    graded[10:].to_parquet(background := tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(pd.concat(load(rows, background)), graded)


def test_a_file_is_spelled_as_the_models_encoder_knows_it(load):
    frame = TABLE.drop(columns="sent").assign(route=" " + TABLE.route)
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    encode = make_column_transformer((words, ["route"]), remainder="passthrough")
    model = make_pipeline(encode, Ridge()).fit(frame, frame.weight)
    shouted = csv(TABLE.drop(columns="sent")).upper()
    for table in load(shouted, shouted, model):
        pd.testing.assert_frame_equal(table, frame)


def test_two_spellings_are_refused_where_the_model_cannot_be_asked(load):
    with pytest.raises(sb.InputError, match="both 'road' and 'Road'"):
        load(csv(ROWS).replace("road", "Road"), csv(BACKGROUND))
    assert list(load(csv(ROWS).replace("air", "air "), csv(BACKGROUND))[0].route) == list(
        ROWS.route
    )


def test_two_orders_of_columns_are_refused_only_if_the_order_matters(load):
    numbers = TABLE[["weight", "boxes"]]
    assert load(numbers, numbers.iloc[:, ::-1], lambda rows: rows.weight)[0].equals(numbers)
    for model in (lambda rows: rows.iloc[:, 0], Ridge().fit(numbers.to_numpy(), numbers.weight)):
        with pytest.raises(sb.InputError, match="different orders"):
            load(numbers, numbers.iloc[:, ::-1], model)


def test_the_key_is_by_value(load):
    forms = ROWS, csv(ROWS.iloc[:, ::-1]), pa.table(ROWS), ROWS.astype({"route": "category"})
    assert len({data.key(load(each, each)[0]) for each in forms}) == 1
    assert data.key(ROWS) != data.key(ROWS.assign(boxes=1))


def test_too_many_columns_are_refused_in_any_form(load):
    for rows in (np.ones((2, 1001)), sparse.eye(2, 10**9, format="csr")):
        with pytest.raises(sb.InputError, match="the limit is 1,000"):
            load(rows, rows)


def parts(frame, groups=None):
    options = RowOptions(groups=groups or {})
    return rows_of(Given(None, frame[:10], frame[10:], options, 0, Dialect())).components


@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_are_one_part(drop_first):
    frame = pd.get_dummies(TABLE, drop_first=drop_first)
    assert parts(frame) == ("weight", "boxes", "sent", "route")
    assert parts(frame.iloc[:, [3, 0, *range(4, frame.shape[1])]]) == ("route", "weight")
    assert "route_road" in parts(frame, {"sea": ["route_sea"]})


def test_rare_flags_that_happen_not_to_meet_stay_apart():
    frame = TABLE.assign(has_ice=TABLE.index < 3, has_glass=TABLE.index > 36)
    assert parts(frame)[-2:] == ("has_ice", "has_glass")


@pytest.mark.parametrize("form", [sparse.csr_array, pa.table])
def test_a_function_gets_the_rows_in_the_users_own_form(form):
    numbers, seen = TABLE[["weight", "boxes"]] * 1.0, set()
    rows = form(numbers.to_numpy() if form is sparse.csr_array else numbers)

    def model(inputs):
        seen.add(type(inputs))
        return (inputs.toarray() if sparse.issparse(inputs) else np.array(inputs)) @ [2, -1]

    result = sb.review(model, rows[:10], rows[10:], ["occlusion"], target="value")
    expected = ((numbers[:10] - numbers[10:].mean()) * [2, -1]).abs().mean()
    np.testing.assert_allclose(result.features.truth, expected, rtol=1e-5)
    assert seen == {type(rows)}
