import numpy as np
import pytest
from helpers import finding, means

import saigbench as sb
from saigbench.scoring.controls import MODEL_FREE


@pytest.mark.thorough
def test_under_pair_a_lookup_table_ranks_the_parts_and_the_average_does_not():
    result = sb.evaluate(sb.task("series", rule="pair"), None, ["deeplift"], samples=200)
    assert means(result, "part_rank")["average-truth"] <= 0.25
    assert means(result, "effect_rank")["class-truth"] >= 0.8


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["series", "colour"])
def test_under_roaming_only_a_local_method_ranks_the_parts(name):
    result = sb.evaluate(sb.task(name, rule="roaming"), None, ["deeplift"])
    ranks = means(result, "effect_rank")
    assert finding(result, "accuracy").value >= 0.98
    assert ranks["class-truth"] <= 0.35
    assert ranks["deeplift"] >= ranks.filter(MODEL_FREE).max() + 0.3


@pytest.mark.thorough
def test_the_markers_share_of_the_truth_rises_with_its_strength():
    shares = []
    for strength in (0.0, 0.5, 1.0):
        task = sb.task("series", rule="shortcut", strength=strength)
        size = np.abs(sb.ground_truth(sb.train(task, scenes=25_000), task.sample(200)).values)
        shares.append((size[:, task.components.index("marker")] / size.sum(axis=1)).mean())
    assert shares[0] < 0.05
    assert (np.diff(shares) > 0.03).all()
