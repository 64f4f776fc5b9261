"""Score shap's TreeExplainer on a scikit-learn forest, beside the built-in methods."""

import shap
from sklearn.ensemble import RandomForestClassifier

import saigbench as sb


def tree_shap(model, inputs, targets):
    return shap.TreeExplainer(model)(inputs)  # (N, features, classes): the target's slice is taken


task = sb.task("table", step="zero")
forest = sb.train(task, model=RandomForestClassifier(min_samples_leaf=50))
print(result := sb.evaluate(task, forest, [tree_shap, "lime", "kernel-shap", "rise"]))
