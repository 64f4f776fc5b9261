from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import saigbench as sb

WEIGHTS = np.array([3.0, -2, 1.5, 1, -0.5, 2])


def altered(weights, change):
    def explain(model, inputs, targets, background):
        return change((inputs - background.mean(axis=0)) * weights)

    return explain


def reviewed(explainers, seed=0, weights=WEIGHTS, **options):
    rows = np.random.default_rng(seed).normal(size=(45, *weights.shape))

    def model(x):
        total = (x * weights).reshape(len(x), -1).sum(axis=1)
        return total + np.tanh(total)

    chosen = {name: altered(weights, change) for name, change in explainers.items()}
    return sb.review(model, rows[:40], rows[40:], chosen, target="value", seed=seed, **options)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_broken_explainers_fail_a_gate_that_the_sound_one_passes(seed):
    faults = {"negated": np.negative, "shifted": lambda a: np.roll(a, 1, axis=-1)}
    faults |= {"swapped": lambda a: a[:, [1, 0, 2]]}
    sensors = np.random.default_rng(seed).uniform(0.5, 2, (3, 3))
    result = reviewed({"sound": np.asarray} | faults, seed, sensors)
    result.require("sound", top_set=0.8)
    for name in faults:
        with pytest.raises(AssertionError, match=f"{name} has top_set .* 0.8 is required"):
            result.require(name, top_set=0.8)


@pytest.mark.slow
def test_only_a_significant_drop_from_a_saved_result_fails(tmp_path):
    def spoiled(count):
        return {"it": lambda a: a * np.where(np.arange(len(a)) < count, -1, 1)[:, None]}

    reviewed(spoiled(0), out=tmp_path)
    reviewed(spoiled(2)).require("it", no_worse_than=tmp_path)
    worse = reviewed(spoiled(12))
    sb.load(tmp_path).require("it", no_worse_than=worse)
    with pytest.raises(AssertionError, match=r"top_set .* is worse than the saved result"):
        worse.require("it", no_worse_than=tmp_path)
    with pytest.raises(sb.InputError, match="differ in their rows"):
        reviewed(spoiled(0), seed=1).require("it", no_worse_than=tmp_path)


def test_a_gate_says_what_it_has_seen_and_refuses_to_judge_four_rows(capsys):
    reviewed({"it": np.asarray}, samples=5).require("it", top_set=0.8)
    low = binomtest(5, 5).proportion_ci(method="wilson").low
    seen = f"it has top_set 1.000 (95% interval {low:.3f} to 1.000, on 5 rows)"
    assert capsys.readouterr().out == f"{seen}, where 0.8 is required.\n"
    with pytest.raises(sb.InputError, match="on 4 rows"):
        reviewed({"it": np.asarray}, samples=4).require("it", top_set=0.8)


def test_a_saved_result_must_answer_the_same_question_and_be_another_result(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=list("abcd"))

    def review(background=rows[8:12], pair="ab", **options):
        given = lambda x: x @ WEIGHTS[:4], rows[:8], background, ["occlusion"]
        return sb.review(*given, target="value", top=1, groups={"g": list(pair)}, **options)

    saved = review()
    saved.save(tmp_path)
    review().require("occlusion", no_worse_than=tmp_path)
    for cause, other in {
        "background": review(rows[12:16]),
        "parts": review(pair="ac"),
        "very result": sb.load(tmp_path),
    }.items():
        with pytest.raises(sb.InputError, match=cause):
            other.require("occlusion", no_worse_than=tmp_path)
    with pytest.raises(sb.InputError, match="very result"):
        saved.require("occlusion", no_worse_than=saved)


def test_one_failed_input_fails_any_gate_and_a_slip_is_no_pass():
    result = reviewed({"it": lambda a: np.where(a == a.max(), np.nan, a)})
    with pytest.raises(AssertionError, match="failed on 1 of 40 inputs"):
        result.require("it", top_set=0.1)
    with pytest.raises(AssertionError, match="kl"):
        result.require("it", kl=0.0)
    for name, terms in (("it", {"topset": 1}), ("ti", {}), ("it", {"top_set": np.nan})):
        with pytest.raises(sb.InputError):
            result.require(name, **terms)


MINE = """
def score(rows):
    return 2 * rows.age - rows.income.fillna(0) + 30 * (rows.town == "<b>") + rows.debt

def moody(model, inputs, targets):
    assert (inputs.age < 60).all(), "too old"
    return inputs.assign(town=0).fillna(0)
"""


@pytest.mark.slow
def test_the_command_reads_files_and_its_exit_code_is_the_gate(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(18, 80, (60, 3)), columns=["age", "income", "debt"])
    frame = frame.assign(town=rng.choice(["<b>", "York"], 60), id=1000 + np.arange(60))
    frame[:12].to_csv("rows.csv", index=False)
    frame[12:].assign(y=1, income=frame.income.mask(frame.age > 70)).to_csv(
        "train.csv", sep=";", index=False
    )
    Path("mine.py").write_text(MINE)
    words = ["review", "mine.py:score", "--rows", "rows.csv", "--background", "train.csv"]
    words += ["--target", "value", "--top", 2, "--index", "id"]
    assert "'y' is in the background" in cli(*words, code=2)
    words += ["--drop", "y", "--explainer", "lime"]
    printed = cli(*words, "--require", "lime:top_set=0.9", "--out", "approved")
    assert "top 2 reasons for a high value" in printed
    words += ["--explainer", "mine.py:moody"]
    cli(*words, "--require", "lime:no_worse_than=approved", code=1)
    assert "moody failed on" in cli(*words, "--require", "moody:top_set=0", "--show-inputs", code=3)
    page = Path("saigbench-review/report.html").read_text()
    assert "town = &lt;b&gt;" in page
    assert set(sb.load("saigbench-review").scores["sample"]) == set(range(1000, 1012))
    cli("report", "approved")
