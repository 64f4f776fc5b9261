"""Nets with tokenizers, against plain loops over their pipelines."""

import numpy as np
import pytest
import torch
from captum import attr
from helpers import means
from texts import TEXTS, spans, tiny, without

import saigbench as sb

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.slow


def pipeline(*given, **options):
    net, tokenizer = tiny(*given, **options)
    return transformers.pipeline("text-classification", net, tokenizer=tokenizer, device="cpu")


def logit(pipe, text, label="glad"):
    found = pipe([text], top_k=None, function_to_apply="none", truncation=True)[0]
    return next(each["score"] for each in found if each["label"] == label)


def reasons(model, rows, explainers=("occlusion",), **options):
    result = sb.review(model, rows, None, explainers, **{"target": "glad", "top": 1} | options)
    return result.reasons.sort_values(["explainer", "sample", "start"])


@pytest.mark.parametrize("kind", ["wordpiece", "bytes", "sentencepiece"])
def test_the_ground_truth_is_that_of_a_plain_loop_at_any_batch_size(kind):
    pipe = pipeline(kind, labels=3)
    expected = [logit(pipe, t) - logit(pipe, without(t, *at)) for t in TEXTS for at in spans(t)]
    assert np.std(expected) > 0.01
    for model, size in (pipe, None), (pipe, 2), ((pipe.model, pipe.tokenizer), 5):
        found = reasons(model, TEXTS, batch_size=size)
        assert found.truth.tolist() == pytest.approx(expected, abs=1e-4)


def test_the_mask_token_fills_in_and_the_audit_compares_it_with_deletion():
    pipe, text = pipeline("wordpiece"), TEXTS[0]
    masked = [logit(pipe, f"{text[:a]}<mask>{text[b:]}") for a, b in spans(text)]
    deleted = [logit(pipe, without(text, *at)) for at in spans(text)]
    result = sb.review(pipe, [text], None, ["occlusion"], target="glad", fill="mask")
    found = result.reasons.sort_values("start").truth
    assert found.tolist() == pytest.approx(logit(pipe, text) - np.array(masked), abs=1e-4)
    agreement = result.audit.set_index("check").value["fill"]
    assert agreement == pytest.approx(np.corrcoef(masked, deleted)[0, 1], abs=1e-3)


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_long_text_is_cut_once_before_any_removal(side):
    pipe, text = pipeline("wordpiece", limit=6), "good bad very good very bad bad"
    pipe.tokenizer.truncation_side = side
    read = text[:18] if side == "right" else text[14:]
    found = reasons(pipe, [text])
    expected = [logit(pipe, text) - logit(pipe, without(read, *at)) for at in spans(read)]
    assert found.truth.tolist() == pytest.approx(expected, abs=1e-4)
    assert [text[a:b] for a, b in zip(found.start, found.end, strict=True)] == read.split()


def test_a_pair_is_encoded_as_a_pair():
    pipe, first, second = pipeline("wordpiece"), TEXTS[2], "very bad food"
    left = [(without(first, *at), second) for at in spans(first)]
    left += [(first, without(second, *at)) for at in spans(second)]
    whole, *rest = (logit(pipe, {"text": a, "text_pair": b}) for a, b in [(first, second), *left])
    found = reasons(pipe, [(first, second)], ["integrated-gradients", "attention-rollout"])
    assert found.truth.tolist() == pytest.approx(2 * [whole - each for each in rest], abs=1e-4)
    masked = logit(pipe, {"text": "<mask>" * 4, "text_pair": "<mask>" * 6})
    total = found.query("explainer == 'integrated-gradients'").attribution.sum()
    assert total == pytest.approx(whole - masked, rel=0.02)


def test_a_value_per_token_is_summed_into_words_with_or_without_special_tokens():
    _, tokenizer = tiny("bytes")
    table = torch.randn(len(tokenizer), 1, generator=torch.Generator().manual_seed(0))
    table[[tokenizer.convert_tokens_to_ids(each) for each in ("Ġ", "<s>", "</s>")]] = 0

    class Bag(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.worth, self.tokenizer = torch.nn.Embedding.from_pretrained(table), tokenizer

        def get_input_embeddings(self):
            return self.worth

        def forward(self, input_ids):
            return self.worth(input_ids).sum(dim=1) * torch.tensor([0.0, 1.0])

    def every(model, inputs, targets, special=True):
        found = tokenizer(inputs, add_special_tokens=special).input_ids
        return [table[ids, 0] for ids in found]

    def inner(model, inputs, targets):
        return every(model, inputs, targets, special=False)

    texts = ["- good 😀 unbelievable Žižek good", "- bad very food"]
    result = sb.review(Bag(), texts, None, [every, inner], target=1, top=1)
    assert result.reasons.attribution.tolist() == pytest.approx(result.reasons.truth, abs=1e-5)
    assert means(result, "effect_fit")["every"] == pytest.approx(1)


def test_methods_on_embeddings_agree_with_captum_on_the_whole_net():
    (net, tokenizer), text = tiny("wordpiece"), "very good food bad"
    ids = torch.tensor([tokenizer(text).input_ids])
    owners = np.array(tokenizer(text).word_ids()[1:-1])

    def by_word(found):
        return np.bincount(owners, found[0, 1:-1].detach().numpy())

    def from_token(token):
        start = ids.clone()
        start[0, 1:-1] = token
        method = attr.LayerIntegratedGradients(lambda x: net(x).logits, net.get_input_embeddings())
        return by_word(method.attribute(ids, start, target=1, n_steps=200).sum(dim=2))

    def mine(model, inputs, targets, embeddings):
        assert embeddings
        rows = torch.tensor(inputs, requires_grad=True)
        return rows * torch.autograd.grad(model(rows)[0, targets[0]], rows)[0]

    vectors = net.get_input_embeddings()(ids)
    (slopes,) = torch.autograd.grad(net(inputs_embeds=vectors).logits[0, 1], vectors)
    expected = {
        "gradient": by_word(slopes.norm(dim=2)),
        "integrated-gradients:baseline=padding": from_token(tokenizer.pad_token_id),
        **dict.fromkeys(
            ["input-x-gradient", "mine", "InputXGradient"], by_word((slopes * vectors).sum(dim=2))
        ),
        **dict.fromkeys(
            ["integrated-gradients", "LayerIntegratedGradients"],
            from_token(tokenizer.mask_token_id),
        ),
    }
    own = [mine, attr.InputXGradient, attr.LayerIntegratedGradients]
    result = sb.review(
        (net, tokenizer),
        [text],
        None,
        [*own, *filter(str.islower, expected.keys() - {"mine"})],
        target="glad",
    )
    found = result.reasons.sort_values("start").groupby("explainer").attribution
    for name, values in expected.items():
        assert found.get_group(name).tolist() == pytest.approx(values, abs=5e-3), name
    costs = result.costs.set_index("explainer").evaluations
    assert (costs["gradient"], costs["mine"], costs["integrated-gradients"]) == (2, 2, 64)


def test_attention_rollout_is_the_class_tokens_row():
    (net, tokenizer), text = tiny("wordpiece"), "very good bad good"
    found = reasons((net, tokenizer), [text], ["attention-rollout"]).attribution.to_numpy()
    net.set_attn_implementation("eager")
    weights = net(**tokenizer(text, return_tensors="pt"), output_attentions=True).attentions[0]
    row = weights[0, :, 0, 1:-1].mean(dim=0).detach().numpy()
    assert found / found.sum() == pytest.approx(row / row.sum(), abs=1e-4)


def test_shap_on_the_pipeline_is_aligned_by_characters():
    shap = pytest.importorskip("shap")
    (net, tokenizer), kept = tiny("bytes"), []
    pipe = transformers.pipeline("text-classification", net, tokenizer=tokenizer, top_k=None)

    def real(model, inputs, targets):
        kept.append(shap.Explainer(model)(inputs, max_evals=40, silent=True))
        return kept[-1]

    found = reasons(pipe, ["😀😀 good"], [real]).attribution
    values = kept[-1].values[0][1:-1, 1]
    emoji = (len(pipe.tokenizer.tokenize("😀😀 good")) - 1) // 2
    expected = [each.sum() for each in np.split(values, [emoji, 2 * emoji])]
    assert found.tolist() == pytest.approx(expected, abs=1e-6)


def test_half_precision_and_train_mode_change_no_ground_truth_and_stay():
    net, tokenizer = tiny("wordpiece")
    found = reasons((net.bfloat16().train(), tokenizer), TEXTS)
    assert (net.training, net.dtype) == (True, torch.bfloat16)
    expected = reasons((net.float(), tokenizer), TEXTS)
    assert found.truth.tolist() == pytest.approx(expected.truth.tolist(), abs=1e-5)
    assert net.training


def test_a_decoder_without_padding_runs_on_an_empty_text_too():
    _, tokenizer = tiny("bytes")
    tokenizer.backend_tokenizer.post_processor = None
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 2, "vocab_size": len(tokenizer)}
    net = transformers.GPT2ForSequenceClassification(transformers.GPT2Config(**sizes)).eval()
    found = reasons((net, tokenizer), ["good bad"], ["kernel-shap", "gradient"], target="LABEL_1")
    whole, *left = (
        net(**tokenizer(text, return_tensors="pt")).logits[0, 1].item()
        for text in ("good bad", "bad", "good")
    )
    assert found.truth.tolist() == pytest.approx(2 * [whole - each for each in left], abs=1e-5)


def test_a_folder_loads_and_what_is_no_classifier_is_refused(tmp_path):
    net, tokenizer = tiny("wordpiece")
    for name, each in {"whole": net, "body": net.base_model}.items():
        each.save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
    found, expected = (reasons(m, TEXTS) for m in (f"hub:{tmp_path}/whole", (net, tokenizer)))
    assert found.truth.tolist() == pytest.approx(expected.truth.tolist(), abs=1e-5)
    refused = {
        "no trained text classifier": f"hub:{tmp_path}/body",
        "no score per text": (net.base_model, tokenizer),
        r"\(model, tokenizer\)": net,
        "does not give its net's scores": transformers.pipeline(
            "zero-shot-classification", net, tokenizer=tokenizer
        ),
    }
    for cause, model in refused.items():
        with pytest.raises(sb.InputError, match=cause):
            sb.review(model, TEXTS)
