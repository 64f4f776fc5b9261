"""Reviews of texts, on models whose ground truth has a closed form."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import means
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from texts import TEXTS, WORTH, bag

import saigbench as sb
from saigbench.modalities import text_parts
from saigbench.modalities.text import Text, cells_of, packed

CHINESE = "这家餐厅好吃，服务很慢。真的好吃😀"  # noqa: RUF001


def reasons(model, rows, explainer="occlusion", **options):
    return sb.review(model, rows, None, {"it": explainer}, top=1, **options).reasons


def test_each_occurrence_of_a_word_gets_its_weight_in_any_script():
    texts = [*TEXTS, CHINESE]
    found = reasons(bag, texts, target=1)
    assert found.truth.tolist() == pytest.approx([WORTH.get(part, 0) for part in found.part])
    assert [texts[r.sample][r.start : r.end] for r in found.itertuples()] == found.part.tolist()
    assert Counter(found.part)["good"] == 4
    assert Counter(found.part)["好吃"] == Counter(found.part)["😀"] == 2


@pytest.mark.parametrize(
    ("text", "gone", "left"),
    [
        ("a  b\nc", [1], "a\nc"),
        ("a  b\nc", [0], "b\nc"),
        ("a  b\nc ", [0, 1], "c "),
        ("(a) b, c!", [0, 1], "(), c!"),
        ("a b.", [0, 1], "."),
        ("好吃。服务", [0], "。服务"),
    ],
)
def test_a_removal_takes_the_space_before_it_or_after_it_at_the_start(text, gone, left):
    inputs = packed([cells_of((text,), [text_parts.words(text)])])
    modality = Text(sb.Layout("text", inputs.shape[1:]))
    hidden = np.isin(np.arange(inputs.shape[1]), gone)
    assert modality.given(inputs) == [text]
    assert modality.given(modality.hide(inputs, hidden, inputs)) == [left]


def test_sentences_and_a_functions_spans_are_parts():
    texts = ["Mr. Bad ate, e.g. bad food. So good!", CHINESE]
    found = reasons(bag, texts, target=1, parts="sentences")
    assert dict(zip(found.part, found.truth, strict=True)) == {
        "Mr. Bad ate, e.g. bad food.": -2.75,
        "So good!": 2,
        CHINESE[:12]: 0.5,
        CHINESE[12:]: 5.5,
    }
    halves = reasons(bag, ["good bad very"], target=1, parts=lambda text: [(8, 13), (0, 5)])
    assert dict(zip(halves.part, halves.truth, strict=True)) == {"good": 2, "very": 0.5}
    with pytest.raises(sb.InputError, match="overlap"):
        reasons(bag, texts, parts=lambda text: [(0, 5), (4, 8)])


def test_parts_triples_and_explanations_of_the_exact_weights_score_1():
    shap = pytest.importorskip("shap")

    def by_part(model, inputs, targets, parts):
        return [
            [WORTH.get(t[a:b], 0) for a, b in own] for t, own in zip(inputs, parts, strict=True)
        ]

    def triples(model, inputs, targets):
        return [
            [
                (a, a + len(w), v)
                for w, v in WORTH.items()
                for a in range(len(t))
                if t[a:].startswith(w)
            ]
            for t in inputs
        ]

    def explanation(model, inputs, targets):
        def one(text):
            starts = [start for start, _ in text_parts.words(text)]
            data = ["", *(text[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)), ""]
            return shap.Explanation(bag(data) + 1, np.zeros(2), np.array(data))

        return [one(text) for text in inputs]

    result = sb.review(bag, [*TEXTS, CHINESE], None, [by_part, triples, explanation], target=1)
    for _, found in result.reasons.groupby("explainer"):
        assert found.attribution.tolist() == pytest.approx(found.truth.tolist())
    assert means(result, "effect_fit")[["by_part", "triples", "explanation"]].min() > 0.9999


def test_an_answer_of_another_length_is_refused():
    with pytest.raises(sb.InputError, match=r"shaped \(2,\) for a text of 4 parts"):
        reasons(bag, TEXTS[2:], lambda model, inputs, targets: [[1, 2]] * len(inputs))


@pytest.mark.parametrize(
    "method",
    [
        *("kernel-shap", "lime", "shapley-sampling"),
        pytest.param("shap-text", marks=pytest.mark.slow),
        pytest.param("lime-text:rows=1000", marks=pytest.mark.slow),
    ],
)
def test_masking_methods_and_the_libraries_find_each_occurrence(method):
    found = reasons(bag, [*TEXTS, CHINESE], method, target=1)
    close = 0.15 if method.startswith("lime-text") else 1e-6  # lime fits a ridge.
    assert found.attribution.tolist() == pytest.approx(found.truth.tolist(), abs=close)


def test_no_text_is_run_twice_after_the_model_checks():
    def run(explainers):
        seen = Counter()
        sb.review(lambda texts: seen.update(texts) or bag(texts), TEXTS * 2, None, explainers)
        return {count for text, count in seen.items() if text not in TEXTS}

    assert run(["occlusion", "lime", "kernel-shap"]) == {1}


def test_empty_and_one_word_texts_are_counted_and_left_out():
    rows = pd.Series(["Good!", None, TEXTS[2], " ", TEXTS[0]], list("abcde"))
    result = sb.review(bag, rows, explainers=["lime"])
    assert set(result.reasons["sample"]) in ({"c", "e"}, {0, 1})
    assert result.audit.text.str.contains("3 of 5 texts are empty").any()
    with pytest.raises(sb.InputError, match="No text has two words"):
        sb.review(bag, ["one", ""])
    with pytest.raises(sb.InputError, match="Row 1 holds 7"):
        sb.review(bag, ["one two", 7])


def test_a_pipeline_gets_the_frame_with_its_other_columns_fixed():
    frame = pd.DataFrame({"stars": [1.0, 2, 5], "review": TEXTS}, index=[7, 8, 9])
    words = make_column_transformer((CountVectorizer(), "review"), remainder="passthrough")
    pipe = make_pipeline(words, LogisticRegression()).fit(frame, ["no", "yes", "yes"])
    weights = dict(zip(pipe[0].get_feature_names_out(), pipe[1].coef_[0], strict=True))
    found = reasons(pipe, frame, text="review", target="yes").query("part in ('good', 'bad')")
    assert found.truth.tolist() == pytest.approx(
        [weights[f"countvectorizer__{p}"] for p in found.part]
    )

    def scaled(rows):
        return bag(rows.review) * rows[["stars"]].to_numpy()

    same = frame.assign(review=pd.Categorical(["good food"] * 3))
    found = reasons(scaled, same, text="review", target=1).query("part == 'good'")
    assert found.truth.tolist() == [2, 4, 10]


def test_a_function_gets_pairs_as_pairs():
    def first_less_second(pairs):
        return bag([a for a, _ in pairs]) - 2 * bag([b for _, b in pairs])

    found = reasons(first_less_second, [("good food", "good wine")], target=1).sort_values("start")
    assert found.truth.tolist() == [2, 0.25, -4, 0]
    assert found.start.tolist() == [0, 5, 9, 14]


@pytest.mark.parametrize("name", ["a.csv", "alone.csv", "a.jsonl", "a.parquet"])
def test_files_give_what_a_list_gives(name, tmp_path):
    texts = ['"good", he said;\nbad, bad, and\tvery bad', "NA", "", "very good; food"]
    frame, path = pd.DataFrame({"review": texts, "id": range(4), "note": None}), tmp_path / name
    frame = frame[["review"]] if name == "alone.csv" else frame
    if name.endswith("jsonl"):
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)
    pd.testing.assert_frame_equal(reasons(bag, path, text="review"), reasons(bag, texts))


def test_the_command_line_takes_a_column_of_texts(cli):
    Path("model.py").write_text("from texts import bag")
    Path("rows.jsonl").write_text("\n".join(json.dumps({"n": 1, "body": each}) for each in TEXTS))
    cli("review", "model.py:bag", "--rows", "rows.jsonl", "--text", "body", "--out", "out")
    assert set(sb.load("out").reasons.explainer) == {"occlusion", "lime", "kernel-shap"}
    Path("table.py").write_text("f = lambda rows: rows.n * rows.code.map({'07': 1, '7': 2}) + 0.5")
    Path("table.csv").write_text("n,code\n1,07\n3,7\n")
    table = ["table.py:f", "--rows", "table.csv", "--background", "table.csv", "--target", "value"]
    cli("review", *table, "--text", "code", "--explainer", "occlusion", "--out", "table")
    assert sb.load("table").reasons.query("part == 'code'").truth.tolist() == [-0.5, 1.5]
    assert "--text" in cli("review", "model.py:bag", "--rows", "rows.jsonl", code=2)


def test_the_model_free_baselines_read_length_position_and_rarity():
    def fit(worth, name):
        def model(texts):
            return np.array([[-1, sum(map(worth, text.split()))] for text in texts], float)

        result = sb.review(model, ["a bbb cc cc", "a bbb dddd dddd a"], None, ["lime"], target=1)
        return means(result, "effect_fit")[name]

    assert fit(len, "length") == pytest.approx(1)
    assert fit(lambda word: -np.log(1 + {"a": 3}.get(word, 2)), "rarity") == pytest.approx(1)
    assert fit(lambda word: ord(word[0]), "position") > 0.5


def test_the_report_shows_the_text_as_text(tmp_path):
    def backwards(model, inputs, targets, parts):
        return [
            [-WORTH.get(t[a:b], 0) for a, b in own] for t, own in zip(inputs, parts, strict=True)
        ]

    texts = ["good <script>alert</script> very bad 好吃"] * 2
    for shown in (True, False):
        sb.review(bag, texts, None, [backwards], out=tmp_path / str(shown), show_inputs=shown)
        page = (tmp_path / str(shown) / "report.html").read_text()
        assert "<script>alert" not in page
        assert ("好吃" in page) == shown
