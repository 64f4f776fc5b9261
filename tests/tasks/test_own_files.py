import decimal
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import saigbench as sb
from saigbench.core import limits
from saigbench.tasks.own.dialect import Dialect
from saigbench.tasks.own.sources import load, read_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": RNG.normal(5, 2, 60).round(2),
        "age": RNG.integers(18, 80, 60),
        "town": RNG.choice(["Bath", "York, North"], 60),
        "kind": ["no", "yes", "yes"] * 20,
    }
)
SERIES = pd.DataFrame(RNG.normal(size=(60, 12)).round(3)).add_prefix("t")


@pytest.fixture
def saved(tmp_path):
    def task(frame, index=False, **options):
        frame.to_csv(tmp_path / "t.csv", index=index)
        return sb.task("data", data=tmp_path / "t.csv", **{"label": "kind"} | options)

    return task


def contents(task):
    """Every row with its class, whatever the order of rows and columns."""
    batches = [task.sample(task.available(split), split=split) for split in ("train", "test")]
    inputs = np.concatenate([each.inputs for each in batches]).reshape(-1, task.layout.size)
    rows = pd.DataFrame(inputs, columns=task.layout.columns or None).sort_index(axis=1)
    rows["class"] = np.array(task.classes)[np.concatenate([each.labels for each in batches])]
    return list(rows), sorted(rows.to_numpy().tolist())


def plain(frame=TABLE, **options):
    return contents(sb.task("data", data=frame, label="kind", **options))


def told(task, *words):
    return any(all(word in text for word in words) for text in task.warnings)


@pytest.mark.parametrize(
    "classes",
    [
        ("1.1", "1.10", "1.2"),
        ("007", "07", "7"),
        ("+", "-", "0"),
        ("High", "Low", "None"),
        ("A", "a", "B"),
        ("1000", "1e3", "2000"),
        ("9007199254740992", "9007199254740993", "9007199254740994"),
    ],
)
def test_labels_stay_as_typed(saved, classes):
    task = saved(TABLE.assign(kind=classes * 20))
    assert sorted(task.classes) == sorted(classes)
    assert task.available("train") + task.available("test") == 60


def test_a_change_to_the_labels_is_told_and_can_be_undone(saved):
    frame = TABLE.assign(kind=("yes", "Yes", "no") * 20)
    assert saved(frame).classes == ("no", "yes")
    assert told(saved(frame), "'kind'", "text=")
    kept = saved(frame, text="kind")
    assert (sorted(kept.classes), kept.warnings) == (["Yes", "no", "yes"], ())


def test_na_is_a_class_in_a_frame_a_gap_among_numbers_and_refused_among_words(saved):
    elements = TABLE.assign(kind=("NA", "K", "CL") * 20)
    assert sb.task("data", data=elements, label="kind").classes == ("CL", "K", "NA")
    with pytest.raises(sb.InputError, match="class or a gap"):
        saved(elements)
    assert saved(elements, text="kind").classes == ("CL", "K", "NA")
    assert saved(elements, missing="NA").classes == ("CL", "K")
    assert saved(TABLE.assign(kind=("NA", "1", "2") * 20)).classes == ("1", "2")


def test_a_rare_class_that_differs_in_case_alone_is_refused(saved):
    with pytest.raises(sb.InputError, match="differ in case alone, such as 'm'"):
        saved(TABLE.assign(kind=["M", "F"] * 29 + ["m", "F"]))


@pytest.mark.parametrize(
    "typed",
    [
        ("Red", "red", "blue"),
        ("NA", "", "EU"),
        ("01", "1", "2"),
        ("$1", "(1)", "$2"),
        ("-", "1", "2"),
    ],
)
def test_a_change_to_a_column_is_told_and_can_be_undone(saved, typed):
    frame = TABLE.assign(extra=RNG.permutation(typed * 20))
    assert told(saved(frame), "'extra'", "text=")
    kept = saved(frame, text="extra")
    assert sum(name.startswith("extra=") for name in kept.layout.columns) == 3
    assert kept.warnings == ()


@pytest.mark.parametrize("codes", [("AA", "Aa", "aa"), ("RRYYGG", "RrYyGg", "rryygg")])
def test_codes_that_differ_in_case_stay_apart_however_rare(saved, codes):
    task = saved(TABLE.assign(gene=[codes[0]] * 52 + [*codes[1:]] * 4))
    assert {f"gene={code}" for code in codes} <= set(task.layout.columns)


def test_words_among_measurements_are_refused_and_among_codes_are_categories(saved):
    gaps = TABLE.assign(age=TABLE.age.mask(TABLE.index < 25))
    worded = gaps.astype({"age": object}).fillna("not asked")
    with pytest.raises(sb.InputError, match=r"'not asked' \(line 2, column 'age'.*missing="):
        saved(worded)
    assert contents(saved(worded, missing="not asked")) == plain(gaps)
    assert "age=3+" in saved(TABLE.assign(age=["1", "2", "3+"] * 20)).layout.columns


def test_two_currencies_in_a_column_are_refused(saved):
    with pytest.raises(sb.InputError, match="mixes currencies"):
        saved(TABLE.assign(age=["$1", "€1", "$2"] * 20))


def test_even_steps_are_an_input_unless_they_count_the_rows(saved):
    assert "rpm" in saved(TABLE.assign(rpm=range(1000, 7000, 100))).components
    assert "n" not in saved(TABLE.assign(n=range(1, 61))).components
    with pytest.raises(sb.InputError, match=r"'year' holds each whole number.*drop=.*keep="):
        saved(TABLE.assign(year=range(1950, 2010)))
    assert "year" in saved(TABLE.assign(year=range(1950, 2010)), keep="year").components


def test_a_number_can_stand_for_a_gap(saved):
    gaps = TABLE.assign(age=TABLE.age.mask(TABLE.index < 25))
    assert contents(saved(gaps.fillna(-999), missing="-999")) == plain(gaps)
    assert plain(gaps.fillna(-999), missing="-999") == plain(gaps)


def test_a_clean_file_gets_no_warning(saved):
    assert saved(TABLE).warnings == ()


def test_dummies_saved_as_true_and_false_are_one_component(saved):
    assert saved(pd.get_dummies(TABLE, columns=["town"])).components == ("size", "age", "town")


def test_a_saved_index_is_left_out_even_with_repeats(saved):
    task = saved(TABLE.set_axis([*range(30)] * 2), index=True)
    assert contents(task) == plain()
    assert told(task, "'unnamed 1'", "keep=")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", range(60)),
        ("name", [f"p{n}" for n in range(60)]),
        ("ward", [3, 8, 9] * 20),
        ("site", ["x", "y"] * 30),
    ],
)
@pytest.mark.parametrize("place", [0, 12])
def test_identifiers_are_left_out_of_series(saved, name, values, place):
    frame = SERIES.assign(kind=TABLE.kind)
    expected = plain(frame, windows=4)
    frame.insert(place, name, values)
    task = saved(frame, windows=4)
    assert contents(task) == expected
    assert told(task, f"'{name}'", "keep=")


def test_text_inside_a_series_is_refused(saved):
    with pytest.raises(sb.InputError, match="'t5' holds text"):
        saved(SERIES.assign(t5="x", kind=TABLE.kind), windows=4)


@pytest.mark.parametrize(
    "options", [{}, {"label": "-1", "windows": 8}, {"label": "x1", "windows": 8}]
)
def test_a_ucr_file_has_no_header_and_its_class_comes_first(tmp_path, options):
    labels = [-1, 1] * 30
    np.savetxt(tmp_path / "W_TRAIN.tsv", np.column_stack([labels, SERIES]), "%.8g", "\t")
    task = sb.task("data", data=tmp_path / "W_TRAIN.tsv", **options)
    assert contents(task) == plain(SERIES.assign(kind=labels), windows=8)


def test_whole_labels_in_exponent_form_are_named_plainly(saved):
    assert saved(TABLE.assign(kind=["1.0000000e+01", "2.0000000e+00"] * 30)).classes == ("2", "10")


def test_a_first_row_of_data_is_never_taken_for_the_header(tmp_path):
    TABLE.to_csv(tmp_path / "t.data", header=False, index=False)
    task = sb.task("data", data=tmp_path / "t.data", label="no")
    assert task.available("train") + task.available("test") == 60
    assert (task.classes, told(task, "no header")) == (("no", "yes"), True)


def test_a_title_may_hold_the_labels_name(tmp_path):
    (tmp_path / "t.csv").write_text("Kind,by town,,\n" + TABLE.to_csv(index=False))
    assert contents(sb.task("data", data=tmp_path / "t.csv", label="kind")) == plain()


def test_declared_classes_of_a_ts_file_may_differ_in_case(tmp_path):
    rows = "".join(f"1,2,{n}:{['Up', 'up', 'down'][n % 3]}\n" for n in range(30))
    (tmp_path / "s.ts").write_text("@classLabel true Up up down\n@data\n" + rows)
    assert sb.task("data", data=tmp_path / "s.ts", windows=2).classes == ("down", "Up", "up")


def as_spark_writes(path):
    for kind, rows in TABLE.groupby("kind"):
        (path / f"kind={kind}").mkdir(parents=True)
        sizes = [decimal.Decimal(f"{each:.2f}") for each in rows["size"]]
        table = pa.table({"size": sizes, "age": list(rows.age), "town": list(rows.town)})
        pq.write_table(table, path / f"kind={kind}" / "part-0.snappy.parquet", store_schema=False)
        (path / f"kind={kind}" / ".part-0.snappy.parquet.crc").write_text("crc")
    (path / "_SUCCESS").touch()


def with_a_second_sheet(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["draft"]}).to_excel(book, sheet_name="About")
        TABLE.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)


WRITERS = {
    "index.parquet": lambda path: TABLE.set_index("age").to_parquet(path),
    "levels.parquet": lambda path: TABLE.set_index(["kind", "town"]).to_parquet(path),
    "both.parquet": lambda path: TABLE.set_index("age", drop=False).to_parquet(path),
    "shuffled.parquet": lambda path: TABLE.sample(frac=1, random_state=0).to_parquet(path),
    "durations.parquet": lambda path: TABLE.assign(age=pd.to_timedelta(TABLE.age, "s")).to_parquet(
        path
    ),
    "nullable.parquet": lambda path: TABLE.convert_dtypes().to_parquet(path),
    "parts": lambda path: TABLE.to_parquet(path, partition_cols=["town"]),
    "spark": as_spark_writes,
    "plain.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "sheets.xlsx": with_a_second_sheet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_parquet_and_excel_read_as_the_frame_does(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert contents(sb.task("data", data=tmp_path / name, label="kind")) == plain()


def test_dates_and_lists_in_parquet_are_left_out_by_name(tmp_path):
    days = pd.date_range("2020-01-01", periods=60, tz="UTC")
    frame = TABLE.assign(seen=days, born=days.date, tags=[[n, 1] for n in range(60)])
    frame.to_parquet(tmp_path / "t.parquet")
    task = sb.task("data", data=tmp_path / "t.parquet", label="kind")
    assert contents(task) == plain()
    assert all(told(task, f"'{name}'", "keep=") for name in ("seen", "born", "tags"))


def test_a_sheet_can_be_chosen(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        TABLE.assign(age=1).to_excel(book, sheet_name="Old", index=False)
        TABLE.to_excel(book, sheet_name="New", index=False)
    assert told(sb.task("data", data=tmp_path / "t.xlsx", label="kind"), "'Old'", "sheet=")
    assert contents(sb.task("data", data=tmp_path / "t.xlsx", label="kind", sheet="new")) == plain()


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv", "t.pkl", "t.ts"])
def test_a_damaged_file_is_bad_input(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x80\x04PK\x03" * 9)
    with pytest.raises(sb.InputError, match=name):
        sb.task("data", data=tmp_path / name)


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}])
def test_a_table_without_a_label_reads_as_pandas_reads_the_clean_file(tmp_path, dialect):
    frame = TABLE.assign(
        paid=TABLE.age > 40,
        big=2**60 + TABLE.age,
        count=TABLE.age.mask(TABLE.age > 60),
        sign=["-", "?", "Plus", "plus", None] * 12,
    )
    frame.to_csv(tmp_path / "clean.csv")
    frame.to_csv(tmp_path / "t.csv", **dialect)
    expected = pd.read_csv(tmp_path / "clean.csv")
    found = read_table(tmp_path / "t.csv", Dialect())
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected)
    given = load(tmp_path / "t.csv", "kind", Dialect()).given
    pd.testing.assert_frame_equal(given, expected.drop(columns="kind"))


def table_of(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return read_table(tmp_path / "t.csv", Dialect()).reset_index(drop=True)


SALES = "shop,units,price\nBath,12,1.5\nYork,30,2.25\nHull,7,4.0\nEly,21,0.75\n"


@pytest.mark.parametrize(
    "text",
    [
        SALES + "Total,70,8.5\n",
        SALES + ",70,8.5\n",
        SALES + "Insgesamt,70,8.5\n",
        SALES + "Grand total,70,2.13\n",
        SALES + "Total,,\n",
        SALES + "Sum,70,8.5\nAverage,17.5,2.13\n\nSource: our own till,,\n",
        SALES.replace("\n", "\nTotal,70,8.5\n", 1),
        SALES.replace("\n", "\n,pcs,EUR\n", 1),
        SALES.replace("\n", "\n,-,-\n", 1),
        SALES.replace("\n", "\nname,pcs,EUR\n", 1),
        SALES.replace("Hull", "shop,units,price\nHull"),
    ],
)
def test_totals_units_notes_and_a_repeated_header_are_no_rows(tmp_path, text):
    pd.testing.assert_frame_equal(table_of(tmp_path, text), table_of(tmp_path, SALES))


def test_a_real_row_is_never_taken_for_totals_or_units(tmp_path):
    assert len(table_of(tmp_path, SALES + "Leeds,70,3.0\n")) == 5
    assert len(table_of(tmp_path, SALES.replace("12,1.5", "NA,NA"))) == 4
    assert len(table_of(tmp_path, SALES + "Average,18,3.0\n")) == 5
    assert len(table_of(tmp_path, "a,b\n1,0\n0,1\n0,0\n1,1\n")) == 4
    with pytest.raises(sb.InputError, match="line 6 is called 'Total', but does not sum up"):
        table_of(tmp_path, SALES + "Total,5,9.75\n")


def test_a_header_of_numbers_is_told_from_a_row(tmp_path):
    body = SERIES.iloc[:, :3].to_csv(index=False, header=False)
    assert list(table_of(tmp_path, "400,410,420\n" + body)) == ["400", "410", "420"]
    assert list(table_of(tmp_path, "2001,2000\n1500,2500\n2400,1700\n")) == ["2001", "2000"]
    assert len(table_of(tmp_path, body)) == len(SERIES)
    with pytest.raises(sb.InputError, match="may be a header of numbers"):
        table_of(tmp_path, "7157,672,1956\n" + body)


def test_spaces_belong_to_the_cells_unless_the_header_has_them_too(tmp_path):
    assert table_of(tmp_path, "n,job\n1, clerk\n2,cook \n").job.tolist() == [" clerk", "cook "]
    assert table_of(tmp_path, 'n, job\n1, clerk\n2, "a, b"\n').job.tolist() == ["clerk", "a, b"]


def test_limits_count_the_users_columns(saved, monkeypatch):
    monkeypatch.setattr(limits, "MOST_COLUMNS", 3)
    monkeypatch.setattr(limits, "MOST_VALUES", 60 * 12)
    codes = TABLE.assign(town=[f"t{n % 20}" for n in range(60)])
    assert saved(codes).layout.size == 22
    assert saved(codes.assign(extra=1), drop="extra").layout.size == 22
    assert saved(SERIES.assign(kind=TABLE.kind), windows=4).layout.size == 12
    with pytest.raises(sb.InputError, match="4 columns to explain, and the limit is 3"):
        saved(codes.assign(extra=1))


def test_limits_are_checked_before_the_cells_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 40)
    (tmp_path / "t.csv").write_text(TABLE.to_csv() + "a ragged row that is never reached\n")
    (tmp_path / "t.ts").write_text("@data\n" + "no,numbers:a\n" * 41)
    TABLE.to_parquet(tmp_path / "t.parquet")
    with (tmp_path / "t.parquet").open("r+b") as stream:
        stream.write(b"PAR1" + bytes(200))  # Only the footer can still be read.
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", "<row><c><v>1</v></c></row>" * 101)
    for name in ("t.csv", "t.ts", "t.parquet", "t.xlsx"):
        with pytest.raises(sb.InputError, match="limit of 40 rows"):
            sb.task("data", data=tmp_path / name)
    monkeypatch.setattr(limits, "MOST_LINE", 10)
    with pytest.raises(sb.InputError, match="line over the limit of 10 characters"):
        sb.task("data", data=tmp_path / "t.csv")
    with (tmp_path / "t.csv").open("wb") as stream:
        stream.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(sb.InputError, match=r"the limit is 500\.0 MB"):
        sb.task("data", data=tmp_path / "t.csv")
