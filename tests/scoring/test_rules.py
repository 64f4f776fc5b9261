import numpy as np
import pytest
from helpers import means

import saigbench as sb
from saigbench.scoring.controls import CONTROLS


@pytest.mark.parametrize("name", ["binary", "series"])
def test_under_pair_only_a_local_method_ranks_the_parts(name):
    ranks = means(
        sb.evaluate(sb.task(name, rule="pair"), None, ["deeplift"], samples=200), "part_rank"
    )
    assert ranks[[each for each in CONTROLS if each != "oracle"]].max() <= 0.25
    assert ranks["deeplift"] >= 0.6


def test_the_markers_share_of_the_truth_rises_with_its_strength():
    shares = []
    for strength in (0.0, 0.5, 1.0):
        task = sb.task("series", rule="shortcut", strength=strength)
        size = np.abs(sb.ground_truth(sb.train(task, scenes=25_000), task.sample(200)).values)
        shares.append((size[:, task.components.index("marker")] / size.sum(axis=1)).mean())
    assert shares[0] < 0.05
    assert (np.diff(shares) > 0.03).all()
