"""A bird in words."""

import numpy as np
import pytest
from helpers import means
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import saigbench as sb
from saigbench.modalities import modality_of
from saigbench.testing import check_task


def test_a_removal_drops_one_sentence_and_leaves_the_others_as_they_are():
    task = sb.task("bird-text", rule="secret")
    check_task(task)
    batch, texts = task.sample(50), modality_of(task.layout).given
    for whole, left in zip(texts(batch.inputs), texts(batch.render([0, 1, 1, 1, 1])), strict=True):
        sentences = [each + "." for each in whole.removesuffix(".").split(". ")]
        assert len(sentences) == 7
        assert left == " ".join(s for s in sentences if "beak" not in s and "bill" not in s)


def test_the_rule_changes_labels_and_never_texts():
    first, second = (sb.task("bird-text", rule_seed=seed).sample(50) for seed in (0, 1))
    assert np.array_equal(first.inputs, second.inputs)
    assert (first.labels != second.labels).mean() > 0.3


@pytest.mark.slow
@pytest.mark.pictures
def test_it_runs_and_is_shown_like_any_task(cli):
    cli("show", "bird-text")
    explainers = ["--explainer", "input-x-gradient", "--explainer", "attention-relevance"]
    small = ["--train-size", 256, "--samples", 4, "--sanity", "--out", "out"]
    cli("run", "--task", "bird-text", *explainers, *small)
    scored = means(sb.load("out"), "effect_fit").dropna()
    assert {"input-x-gradient", "attention-relevance", "length", "rarity"} <= set(scored.index)
    assert scored["part-occlusion"] == pytest.approx(1, abs=1e-4)


@pytest.mark.slow
def test_a_pipeline_on_strings_is_trained_and_scored():
    pipe = make_pipeline(CountVectorizer(ngram_range=(1, 3)), LogisticRegression())
    task = sb.task("bird-text")
    result = sb.evaluate(task, sb.train(task, model=pipe, scenes=200), ["occlusion", "gradient"], 6)
    assert means(result, "effect_fit")["occlusion"] > 0.5
    assert set(result.scores.query("explainer == 'gradient'").status) == {"skipped"}


@pytest.mark.thorough
def test_only_an_explanation_of_the_right_net_scores_well():
    scored = means(sb.evaluate(sb.task("bird-text"), None, ["lime"], budget=500), "effect_fit")
    assert scored["lime"] > 0.7
    assert scored["lime"] - scored["class-truth"] > 0.3
    assert scored["lime"] - scored[["length", "position", "rarity", "random"]].max() > 0.45
