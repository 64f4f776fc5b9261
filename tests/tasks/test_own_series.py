from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import saigbench as sb

pytestmark = pytest.mark.filterwarnings("ignore::saigbench.SaigbenchWarning")
ARCHIVE = Path(find_spec("aeon").origin).parent / "datasets" / "data"
RNG = np.random.default_rng(0)
SERIES = [RNG.normal(size=(2, 8 + n % 3)).round(3) for n in range(36)]
LABELS = ["idle", "busy"] * 18


def log(stamp=lambda step: step / 4):
    """A long table of SERIES."""
    rows = (
        (f"r{n}", stamp(step), *x[:, step], LABELS[n])
        for n, x in enumerate(SERIES)
        for step in range(x.shape[1])
    )
    return pd.DataFrame(rows, columns=["unit", "t", "flow", "heat", "state"])


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(
    "name",
    ["GunPoint.tsv", "GunPoint.arff", "BasicMotions.arff", "BasicMotions.ts", "JapaneseVowels.ts"],
)
def test_the_archives_files_read_as_aeon_reads_them(name):
    from aeon.datasets import load_from_ts_file

    stem, suffix = name.split(".")
    ours = sb.series(ARCHIVE / stem / f"{stem}_TRAIN.{suffix}")
    theirs, labels = load_from_ts_file(str(ARCHIVE / stem / f"{stem}_TRAIN.ts"))
    assert type(ours.data) is type(theirs)
    assert_same(ours.data, theirs)
    assert [each.lower() for each in ours.labels] == list(labels)


@pytest.mark.parametrize("parts", ["both", "bands"])
def test_an_archives_file_is_a_sound_task(parts):
    path = ARCHIVE / "BasicMotions" / "BasicMotions_TRAIN.ts"
    sb.testing.check_task(sb.task("data", data=path, parts=parts))


def test_a_ts_file_gives_its_gaps_and_its_clock(tmp_path):
    text = "@classLabel false\n@data\n(2020-01-01 00:00:00,1),(2020-01-01 00:00:30,?),"
    (tmp_path / "s.ts").write_text(text + "(2020-01-01 00:01:00,-9.0),(2020-01-01 00:01:30,x)\n")
    found = sb.series(tmp_path / "s.ts", missing=[-9, "x"])
    np.testing.assert_array_equal(found.data, [[[1, np.nan, np.nan, np.nan]]])
    assert (found.form.step, found.form.unit, found.labels) == (30, "s", None)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.ts", "@data\n1,2:3,4:a\n1,2:b\n", "line 3: 1 channels"),
        ("s.ts", "@data\n1,2:3:a\n", "line 2.*channels of one length"),
        ("s.ts", "@data\n1,x,3:a\n", "line 2"),
        ("s.ts", "@classLabel true a b\n@data\n1,2:c\n", "line 3: the label 'c'"),
        ("s.ts", "@data\n(0,1),(1,1),(2,1),(9,1):a\n", "line 2: 9 comes 7 after"),
        ("s.ts", "@classLabel false\n@data\n1,2\n", "no class labels"),
        ("s.ts", "1,2,3:a\n", "@data"),
        ("s.arff", "@attribute age numeric\n@attribute y {a}\n@data\n1,a\n", "holds a table"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(sb.InputError, match=message):
        sb.task("data", data=tmp_path / name)


@pytest.mark.parametrize(
    ("stamp", "unit"),
    [(lambda step: step / 4, ""), (lambda step: f"2024-03-01T10:00:{step / 4:06.3f}Z", "s")],
)
def test_a_long_table_is_sorted_into_series(tmp_path, stamp, unit):
    table = log(stamp).assign(remark="ok").sample(frac=1, random_state=0)
    table.to_csv(tmp_path / "log.csv", sep=";", decimal=",")
    for data in (table, table.set_index(["unit", "t"]), tmp_path / "log.csv"):
        found = sb.series(data, id="unit", time="t", label="state", axes="NTC")
        order = [int(name[1:]) for name in found.ids.index]
        assert_same(found.data, [SERIES[n].T for n in order])
        assert found.labels.tolist() == [LABELS[n] for n in order]
        assert (found.form.channels, found.form.step, found.form.unit) == (
            ("flow", "heat"),
            0.25,
            unit,
        )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.drop(3), {}, "Row 3 comes 0.5 after"),
        (lambda t: pd.concat([t, t[:1]]), {}, "comes 0 after"),
        (lambda t: t.assign(state=t.t > 1), {}, r"id=\['unit', 'state'\]"),
        (
            lambda t: t.assign(state=1 * (t.state == "idle")),
            {"label": None},
            "'state' never changes",
        ),
        (lambda t: t.assign(heat="warm"), {"channels": ["heat"]}, "must hold numbers"),
        (lambda t: t.assign(unit=t.unit.mask(t.index == 7, "ro")), {}, "Row 7 is the only step"),
        (lambda t: t.assign(unit=t.unit.mask(t.index == 5)), {}, "Row 5 has no unit"),
        (lambda t: t, {"time": None}, "'t' looks like time"),
        (lambda t: t, {"id": None}, "needs id="),
        (lambda t: t, {"id": None, "time": None}, "id='unit', time='t'"),
        (lambda t: t, {"axes": "NT"}, "for one channel"),
    ],
)
def test_bad_long_tables_name_their_cause(change, options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.series(change(log()), **{"id": "unit", "time": "t", "label": "state"} | options)


def test_a_damaged_first_series_is_no_header(tmp_path):
    (tmp_path / "s.tsv").write_text("1\t#REF!\t0.5\n" + "2\t0.1\t0.7\n" * 5)
    with pytest.raises(sb.InputError, match="neither a header nor a series"):
        sb.series(tmp_path / "s.tsv")


def test_a_long_table_is_refused_as_a_plain_one():
    with pytest.raises(sb.InputError, match=r"series\(\.\.\., id='unit', time='t'\)"):
        sb.task("data", data=log(), label="state")
    assert sb.task("data", data=log(), label="state", split_by="unit").layout.modality == "table"


def test_a_table_that_is_sorted_by_date_is_no_long_table():
    days = pd.date_range("2020-01-01", periods=90)
    table = pd.DataFrame({"month": days.month, "date": days, "rain": RNG.normal(size=90)})
    assert sb.task("data", data=table, label=[0, 1] * 45).layout.modality == "table"


def test_a_subjects_series_stay_on_one_side():
    table = log().assign(subject=lambda t: t.unit.str[1:].astype(int) // 2).drop(columns="unit")
    rows = sb.series(table, id=["subject", "state"], time="t", label="state")
    with pytest.raises(sb.InputError, match="split_by=subject"):
        sb.task("data", data=rows)
    task = sb.task("data", data=rows, split_by="subject")
    firsts = [np.float32(x[:, 0]).tolist() for x in SERIES]
    held = [firsts.index(x[:, 0].tolist()) for x in task.sample(task.available("test")).inputs]
    assert set(held) == {n ^ 1 for n in held}


@pytest.mark.parametrize("fill", ["background", "zero", "mean", "line"])
def test_a_fitted_model_in_a_study_gets_what_the_user_gave(fill):
    def model(series):
        assert {(type(series), x.shape[1]) for x in series} == {(list, 2)}
        return np.outer([x[:, 1].mean() for x in series], [-1, 1])

    rows = sb.series([x.T for x in SERIES], axes="NTC", label=LABELS)
    task = sb.task("data", data=rows, parts="channels", fill=fill)
    truth = sb.ground_truth(model, task.sample(5)).values
    assert (truth[:, 0] == 0).all()
    assert truth[:, 1].all()
    scores = sb.evaluate(task, model, ["occlusion:segments=1"], 5).scores
    assert scores.query("metric == 'top_part' and explainer.str.contains('occl')").value.min() == 1


def test_a_model_that_we_train_gets_even_series_also_for_bands():
    from saigbench.models.job import Job

    task = sb.task("data", data=SERIES, label=LABELS, parts="bands", windows=3)
    trained_on = Job(task, 0, removals=False).examples(0, 5).inputs
    ends = np.array([x[:, [0, -1]] for x in SERIES])
    assert trained_on.shape == (5, 2, 10)
    assert all(np.abs(ends - x[:, [0, -1]]).max(axis=(1, 2)).min() < 1e-5 for x in trained_on)


@pytest.mark.slow
def test_a_long_table_runs_from_the_command_line(cli):
    log().to_csv("log.csv", index=False)
    flags = "--data log.csv --id unit --time t --label state --explainer deeplift --samples 4"
    cli("run", *flags.split(), "--train-size", 200)
    assert "heat, 87.5–100%" in Path("saigbench-run/report.html").read_text()
