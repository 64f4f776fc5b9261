"""Fixed columns reach the model unchanged, whichever method asks it."""

import numpy as np
import pandas as pd
import pytest
import torch
from captum import attr
from helpers import explained
from sklearn.tree import DecisionTreeRegressor

import saigbench as sb

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=["age", *"abc"])
FRAME["age"] = np.arange(60) % 5 + 20.0
ROWS, BACKGROUND = FRAME[:6], FRAME[50:]
OPTIONS = {"fixed": ["age"], "top": 1, "kind": "shapley", "second_question": False}


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.ages = set()

    def forward(self, rows):
        self.ages.update(rows[:, 0].tolist())
        score = (rows[:, 0] - 19) * rows[:, 1] + rows[:, 2] - 2 * rows[:, 3]
        return torch.stack([0 * score, score], dim=1)


def attributions(result, name):
    own = result.reasons[result.reasons.explainer == name]
    return own.pivot(index="sample", columns="part", values="attribution")


def test_gradient_methods_share_out_what_the_free_columns_do():
    methods = {
        "ig": "integrated-gradients",
        "deeplift": "deeplift",
        "zeros": "deeplift:baseline=zeros",
    }
    methods |= {"captum": attr.IntegratedGradients, "ablation": attr.FeatureAblation}
    result = sb.review(Net(), ROWS, BACKGROUND, methods, target=1, returns="logit", **OPTIONS)
    slopes = pd.DataFrame({"a": ROWS.age - 19, "b": 1, "c": -2})
    for name in methods:
        start = 0 if name == "zeros" else BACKGROUND.mean()
        expected = slopes * (ROWS - start)[list(slopes)]
        np.testing.assert_allclose(attributions(result, name), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("smoothgrad", {}),
        ("gradient-shap", {}),
        ("lime-tabular", {"rows": 50}),
        ("lore", {"neighbours": 20, "generations": 2}),
    ],
)
def test_a_sampling_method_draws_no_other_value(name, options):
    layout, net = sb.Layout("table", (4,), groups=(-1, 0, 1, 2)), Net()
    found = explained(name, net, ROWS[:1], layout=layout, background=BACKGROUND, **options)
    assert found.errors[0] == ""
    assert net.ages == {20}


def test_tree_shap_is_the_shapley_ground_truth_and_its_path_mode_is_skipped():
    tree = DecisionTreeRegressor(random_state=0).fit(FRAME, (FRAME.age - 22) * FRAME.a + FRAME.b)
    result = sb.review(tree, ROWS, BACKGROUND, ["shap-tree", "shap-tree:mode=path"], **OPTIONS)
    own = result.reasons.query("explainer == 'shap-tree'")
    np.testing.assert_allclose(own.attribution, own.truth, atol=1e-5)
    assert "cannot hold a fixed column" in " ".join(str(result).split())
