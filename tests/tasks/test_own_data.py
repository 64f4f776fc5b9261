from pathlib import Path

import aeon
import numpy as np
import pandas as pd
import pytest
from helpers import finding
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression

import saigbench as sb

UCR = Path(aeon.__file__).parent / "datasets" / "data"
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": RNG.normal(5, 2, 60).round(2),
        "price": RNG.uniform(900, 3000, 60).round(1),
        "town": RNG.choice(["Bath", "York, North"], 60),
        "kind": RNG.choice(["yes", "no"], 60),
    }
)
TABLE.loc[3, "size"] = np.nan
CLEAN = TABLE.to_csv(index=False)
LINES = CLEAN.splitlines()


def from_text(tmp_path, text, **options):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return sb.task("data", data=tmp_path / "t.csv", **{"label": "kind"} | options)


def content(task):
    batch = task.sample(task.available("test"))
    return batch.inputs.tolist(), batch.labels.tolist(), batch.render([False, True, False]).tolist()


SAME = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n".join(["", *LINES[:5], "", ",,,", *LINES[5:], ",,,", ""]),
    "title": "Prices, by kind\n\n" + CLEAN,
    "padded title": "Prices,,,\n" + CLEAN,
    "header case": LINES[0].upper() + CLEAN.removeprefix(LINES[0]),
    "label case": CLEAN.replace("yes", "YES", 7).replace("Bath", " bath", 3),
    "index column": TABLE.to_csv(),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "missing as NA": TABLE.to_csv(index=False, na_rep="N/A"),
    "thousands and currency": TABLE.assign(price=TABLE.price.map("${:,.1f}".format)).to_csv(
        index=False
    ),
}


@pytest.mark.parametrize("variant", SAME)
@pytest.mark.slow
def test_a_table_saved_another_way_reads_the_same(tmp_path, variant):
    assert content(from_text(tmp_path, SAME[variant])) == content(
        sb.task("data", data=TABLE, label="kind")
    )


@pytest.mark.parametrize("negative", ["({})", "{}-", "\u2212{}"])
def test_negative_numbers_are_read_as_ledgers_write_them(tmp_path, negative):
    signed = TABLE.assign(price=(TABLE.price - 2000).round(1))
    spelled = [negative.format(-each) if each < 0 else each for each in signed.price]
    assert content(from_text(tmp_path, signed.assign(price=spelled).to_csv())) == content(
        sb.task("data", data=signed, label="kind")
    )


def test_an_accent_typed_two_ways_makes_one_class(tmp_path):
    text = CLEAN.replace("yes", "s\u00ed", 7).replace("yes", "si\u0301")
    assert from_text(tmp_path, text).classes == ("no", "s\u00ed")


def test_parquet_reads_the_same(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    assert content(sb.task("data", data=tmp_path / "t.parquet", label="kind")) == content(
        from_text(tmp_path, CLEAN)
    )


REFUSED = {
    "Unknown label column 'kind'.*size, price, town, sort": CLEAN.replace("kind", "sort"),
    "line 61: 5 fields, where line 1 has 4": CLEAN.rstrip() + ",9\n",
    "line 3: 2 fields": "\n".join([*LINES[:2], "1,2", *LINES[2:]]),
    "only one class": TABLE.assign(kind="yes").to_csv(index=False),
    "continuous": TABLE.assign(kind=TABLE.price).to_csv(index=False),
    "Too few rows: 5": "\n".join(LINES[:6]),
    "Too few rows: 0": LINES[0],
    "is empty": "\n\n",
    "not UTF-8": CLEAN.encode("utf-16"),
    "'tall' .line 2, column 'size'": "\n".join([LINES[0], "tall,1.5,Bath,no", *LINES[1:]]),
    "'1,5' .line 62, column 'size'": CLEAN + '"1,5",1.5,Bath,no\n',
    "holds inf .line 62": CLEAN + "inf,1.5,Bath,no\n",
    "decimal=point or decimal=comma": "a;b;kind\n" + "1.234;2;yes\n2.345;1;no\n" * 20,
    "2 columns are named 'size'": CLEAN.replace("price", "size"),
    "1,199 columns to explain": "kind" + ",a" * 1199 + "\n" + "1," * 1199 + "1\n",
    "limit is 100 classes": "a,b,kind\n" + "".join(f"1,2,c{i % 150}\n" for i in range(900)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_tables_name_their_cause(tmp_path, message):
    with pytest.raises(sb.InputError, match=message):
        from_text(tmp_path, REFUSED[message])


def test_components_are_columns_one_hot_groups_or_the_users_groups():
    task = sb.task("data", data=TABLE, label="kind")
    sb.testing.check_task(task)
    assert task.components == ("size", "price", "town")
    assert task.sample(1).masks[0].sum(axis=1).tolist() == [2, 1, 2]
    encoded = pd.get_dummies(TABLE, columns=["town"])
    assert sb.task("data", data=encoded, label="kind").components == task.components
    grouped = sb.task("data", data=TABLE, label="kind", groups={"numbers": ["size", "PRICE"]})
    assert grouped.components == ("numbers", "town")


def test_identifiers_are_left_out_and_many_levels_are_capped():
    frame = pd.concat([TABLE] * 5, ignore_index=True)
    frame = frame.assign(name=[f"p{i}" for i in range(300)], id=RNG.permutation(9999)[:300])
    task = sb.task("data", data=frame.assign(zip=[f"z{i % 90}" for i in range(300)]), label="kind")
    assert task.components == ("size", "price", "town", "zip")
    assert task.sample(1).masks[0, 3].sum() == 31
    assert [text.split("'")[1] for text in task.warnings[:2]] == ["name", "id"]


def test_truth_is_the_mean_over_donors_from_the_training_rows():
    rows, weights = RNG.normal(size=(80, 3)).astype(np.float32), np.array([1.0, -2, 3])
    task = sb.task("data", data=rows, label=rows[:, 0] > 0)
    batch = task.sample(10)
    donors = np.stack([batch.render([False] * 3, draw=draw) for draw in range(32)])
    training = set(map(bytes, task.sample(task.available("train"), split="train").inputs))
    assert set(map(bytes, donors.reshape(-1, 3))) <= training
    assert not training & set(map(bytes, batch.inputs))
    truth = sb.ground_truth(lambda x: x @ weights, batch)
    expected = (2 * truth.targets[:, None] - 1) * weights * (batch.inputs - donors.mean(axis=0))
    np.testing.assert_allclose(truth.values, expected, atol=1e-5)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.slow
def test_noise_gets_little_truth_and_a_leak_gets_most(load):
    frame = load(as_frame=True).frame
    frame["noise"] = np.random.default_rng(1).normal(size=len(frame))

    def shares(data):
        task = sb.task("data", data=data, label="target")
        size = np.abs(sb.ground_truth(sb.train(task), task.sample(50)).values).mean(axis=0)
        return task, pd.Series(size / size.sum(), task.components)

    _, honest = shares(frame)
    assert honest["noise"] < 0.5 / len(honest)
    task, leaking = shares(frame.assign(remark=frame.target.map("filed under {}".format)))
    assert leaking.idxmax() == "remark"
    assert any("'remark' all but gives the label away" in text for text in task.warnings)


def test_a_model_fitted_on_the_users_frame_gets_its_columns_by_name():
    frame = load_wine(as_frame=True).frame
    frame["target"] = frame.target.map({0: "c", 1: "a", 2: "b"})
    model = LogisticRegression(max_iter=5000).fit(
        frame[["proline", "hue", "alcohol", "flavanoids"]], frame.target
    )
    result = sb.evaluate(
        sb.task("data", data=frame, label="target"), model, ["occlusion"], samples=5
    )
    assert finding(result, "accuracy").value > 0.9


@pytest.mark.parametrize("name", ["cancer", "wine", "GunPoint", "BasicMotions"])
@pytest.mark.slow
def test_real_data_runs_from_file_to_report(cli, name):
    source = ["--data", UCR / name / f"{name}_TRAIN.ts"]
    if name in ("cancer", "wine"):
        (load_wine if name == "wine" else load_breast_cancer)(as_frame=True).frame.to_csv(
            "t.csv", index=False
        )
        source = ["--data", "t.csv", "--label", "target"]
    cli("run", *source, "--samples", 6, "--explainer", "deeplift", "--explainer", "lime")
    result, page = sb.load("saigbench-run"), Path("saigbench-run/report.html").read_text()
    assert finding(result, "accuracy").value > 0.85
    assert finding(result, "donors").value > 0.7
    assert "Trained without removals it is" in page
    assert "no causal effect" in page
