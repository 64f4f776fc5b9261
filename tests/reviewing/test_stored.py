"""Answers that exist already, fixed columns, and the table of reasons."""

import numpy as np
import pandas as pd
import pytest
from helpers import finding, means

import saigbench as sb
from saigbench.metrics.reasons import top_order

WEIGHTS = pd.Series([3.0, -2, 1.5, 1, -0.5], ["age", "debt ratio", "rent", "term", "fees"])
FRAME = pd.DataFrame(np.random.default_rng(2).normal(size=(32, 5)), columns=WEIGHTS.index)
FRAME.index = pd.Index([f"L{7 * n % 32}" for n in range(32)], name="loan")
ROWS, BACKGROUND = FRAME[:12], FRAME[12:]
TRUTH = (ROWS - BACKGROUND.mean()) * WEIGHTS


def price(rows):
    return rows @ WEIGHTS


def review(explainers, **options):
    options = {"target": "value", "top": 2, "second_question": False} | options
    return sb.review(price, ROWS, BACKGROUND, explainers, **options)


def codes(values, count=2):
    named = [row.nlargest(count).index for _, row in values.iterrows()]
    return pd.DataFrame(named, values.index).add_prefix("reason ")


def test_top_order_by_hand():
    truth = np.array([[5.0, 1, 3, 0], [5, 1, 3, 0], [3, 1, 3, 0], [5, 1, 3, 0]])
    pooled = np.array([[9.0, 0, 8, 0], [8, 0, 9, 0], [8, 0, 9, 0], [9, 0, 9, 0]])
    np.testing.assert_array_equal(top_order(pooled, truth, 2), [1, 0, 1, 0])


def test_every_form_of_a_stored_answer_is_matched_to_its_rows(tmp_path):
    sent = codes(TRUTH)
    sent.iloc[0] = sent.iloc[0].to_numpy()[::-1]  # Right, but not in order.
    sent.iloc[1, 1] = None  # One short.
    sent.iloc[::-1, ::-1].to_csv(tmp_path / "sent.csv", sep=";")
    TRUTH.iloc[::-1, ::-1].rename(columns=str.upper).to_csv(tmp_path / "values.csv")
    np.save(tmp_path / "values.npy", TRUTH)
    ordinal = {
        "codes": sent.sort_index().assign(decision="declined", fee=3.5),
        "file": tmp_path / "sent.csv",
        "joined": sent.fillna("").agg("; ".join, axis=1).sort_index(),
        "lists": [row.dropna().tolist() for _, row in sent.iterrows()],
    }
    valued = {
        "frame": pd.concat([BACKGROUND, TRUTH]).sort_index().iloc[:, ::-1],
        "array": TRUTH.to_numpy(),
        "csv": tmp_path / "values.csv",
        "npy": tmp_path / "values.npy",
    }
    result = review(ordinal | valued)
    np.testing.assert_allclose(means(result, "top_set")[list(ordinal)], 11 / 12)
    np.testing.assert_allclose(means(result, "top_order")[list(ordinal)], 10 / 12)
    np.testing.assert_allclose(means(result, "effect_fit")[list(valued)], 1)
    scored = result.scores.query("explainer == 'codes' and status != 'skipped'")
    assert set(scored.metric) == {"top_set", "top_order"}
    assert result.costs[["evaluations", "seconds"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sent: sent.replace("rent", "rnet"), "row 'L.*'rnet'. Did you mean 'rent'"),
        (lambda sent: sent.drop("L14"), "lacks the row 'L14'"),
        (lambda sent: pd.concat([sent, sent.loc[["L21"]]]), "row 'L21' twice"),
        (lambda sent: sent.to_numpy()[1:], "11 rows"),
        (lambda sent: TRUTH.drop(columns="term"), "lacks the column 'term'"),
        (lambda sent: TRUTH.to_numpy()[:, 1:], r"shaped \(12, 4\)"),
        (lambda sent: TRUTH.assign(rent="high"), "'rent' of 'sent' must hold numbers"),
    ],
)
def test_a_fault_in_a_stored_answer_is_named(change, message):
    with pytest.raises(sb.InputError, match=message):
        review({"sent": change(codes(TRUTH))})


def test_a_fixed_column_never_changes_and_is_never_a_reason(tmp_path):
    free = TRUTH.drop(columns="age")
    stored = {"all": TRUTH, "free": free, "lawful": codes(free), "sent": codes(TRUTH)}
    with pytest.warns(sb.SaigbenchWarning, match="fixed column"):
        result = review(stored | {"lime": "lime"}, fixed=["age"], out=tmp_path)
    right = means(result, "top_set")
    assert right[["all", "free", "lawful", "lime"]].tolist() == [1] * 4
    assert right["sent"] == pytest.approx((codes(TRUTH) != "age").all(axis=1).mean())
    assert means(result, "effect_fit")["all"] == pytest.approx(1)
    for reasons in (result.reasons, pd.read_csv(tmp_path / "reasons.csv")):
        own = reasons.query("explainer == 'lime'")
        for column in ("attribution", "truth"):
            found = own.pivot(index="sample", columns="part", values=column)
            assert set(found) == set(free)
            np.testing.assert_allclose(found.loc[free.index, free.columns], free, atol=1e-5)


def test_a_fixed_column_is_not_averaged_over():
    def model(rows):
        return rows.age * rows.rent + rows.term

    given = model, ROWS, BACKGROUND, ["kernel-shap"]
    reasons = sb.review(*given, target="value", fixed="age", kind="shapley").reasons
    own, expected = reasons.query("part == 'rent'"), ROWS.age * (ROWS.rent - BACKGROUND.rent.mean())
    np.testing.assert_allclose([own.truth, own.attribution], [expected, expected], atol=1e-5)


def test_values_and_codes_per_group_on_a_choice_of_rows():
    grouped = TRUTH.assign(home=TRUTH.rent + TRUTH.fees).drop(columns=["rent", "fees"])
    by_column = codes(grouped).replace("home", "fees")
    stored = {
        "values": grouped,
        "groups": codes(grouped),
        "columns": by_column,
        "each": TRUTH.values,
    }
    result = review(stored, groups={"home": ["rent", "fees"]}, samples=7)
    assert means(result, "top_order")[list(stored)].tolist() == [1] * 4


def test_attributions_for_the_other_class_are_pointed_out():
    with pytest.warns(sb.SaigbenchWarning, match="another class"):
        assert finding(review({"other": -TRUTH}), "explainer").value == 1


def test_a_saved_index_of_other_rows_is_not_read_by_place(tmp_path):
    codes(TRUTH).set_axis(range(100, 112)).to_csv(tmp_path / "sent.csv")
    with pytest.raises(sb.InputError, match="lacks the row 'L0'"):
        review([tmp_path / "sent.csv"])
