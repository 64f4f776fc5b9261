import numpy as np
import pytest
import torch
from helpers import explained, finding, means

import saigbench as sb
from saigbench.core.errors import Inapplicable
from saigbench.models import frozen

pytestmark = pytest.mark.slow


def logits(net, inputs):
    with torch.no_grad():
        return net(torch.from_numpy(inputs)).numpy()


def test_a_net_learns_its_rules_logits_so_its_truth_is_the_rules():
    task = sb.task("bird-table", rule="secret", rule_seed=11)
    batch = task.sample(200)
    truth = sb.ground_truth(sb.train(task, scenes=15_000), batch)

    def by_rule(keep):
        logs = np.log(batch.posterior(np.tile(keep, (200, 1))))
        return logs[range(200), truth.targets] - logs.mean(axis=1)

    drops = [by_rule(np.ones(6, bool)) - by_rule(keep) for keep in ~np.eye(6, dtype=bool)]
    assert np.abs(truth.values - np.transpose(drops)).mean() < 0.1


def test_each_net_of_a_study_has_its_own_rule_which_no_class_average_knows():
    task = sb.task("bird-table", rule="secret", rule_seed=20)
    result = sb.evaluate(task, None, ["deeplift"], samples=30, seeds=2)
    found = means(result, "effect_fit")
    assert finding(result, "accuracy").value > 0.95
    assert found["deeplift"] > 0.85
    assert found["class-truth"] < 0.5
    # The second net agrees with the second rule, and not with the first.
    inputs, net = task.sample(300).inputs, sb.train(task.for_model(1), seed=1)
    agreement = [
        (logits(net, inputs).argmax(axis=1) == task.for_model(number).sample(300).labels).mean()
        for number in (0, 1)
    ]
    assert agreement[0] < 0.6 < 0.95 < agreement[1]


def test_a_net_that_never_met_a_removal_is_flagged_though_the_rule_excludes_no_class():
    task = sb.task("bird-table", rule="secret")
    for removals in (True, False):
        net = sb.train(task, removals=removals, scenes=15_000)
        result = sb.evaluate(task, net, [], samples=2)
        assert (finding(result, "in distribution").value > 0.995) == removals


def test_gradients_pass_through_the_recurrent_net():
    task = sb.task("sensors")
    net, batch = sb.train(task, scenes=640), task.sample(3)
    change = logits(net, batch.inputs) - logits(net, 0 * batch.inputs)
    found = explained("integrated-gradients", net, batch.inputs, target=0).attributions
    np.testing.assert_allclose(found.sum(axis=(1, 2)), change[:, 0], rtol=0.01, atol=1e-5)
    with pytest.raises(Inapplicable, match=r"(?i)lstm"):
        explained("lrp", net, batch.inputs)


@pytest.mark.parametrize("size", [40, 64])
def test_the_vit_with_a_convolutional_stem_has_a_token_per_patch(size):
    task = sb.task("colour", rule="secret", size=size)
    net, batch = sb.train(task, model="vit", scenes=100), task.sample(2)
    found = explained("attention-rollout", net, batch.inputs).attributions
    assert net.patches(torch.from_numpy(batch.inputs)).shape[2:] == (8, 8)
    assert found.shape == batch.inputs.shape
    assert np.ptp(found) > 0


def test_the_frozen_net_reads_its_inputs_once_for_all_rules(tmp_path, monkeypatch):
    monkeypatch.setenv("SAIGBENCH_CACHE", str(tmp_path))
    passes, features = [], frozen._features
    monkeypatch.setattr(frozen, "_features", lambda *given: passes.append(1) or features(*given))
    task = sb.task("colour", rule="secret", size=32)
    try:
        first, second = (
            sb.train(task.for_model(seed), seed, model="resnet18-frozen", scenes=200)
            for seed in (0, 1)
        )
    except sb.InputError as error:
        pytest.skip(str(error))
    assert len(passes) == 1
    assert torch.equal(first[1].weight, second[1].weight)
    examples = task.examples(0, 200, 0)
    own, other = (logits(net, examples.inputs).argmax(axis=1) for net in (first, second))
    labels = examples.targets.argmax(axis=1)
    assert (own == labels).mean() > (other == labels).mean() + 0.2
    assert first.reads_background
