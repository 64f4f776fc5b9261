"""The software that a result came from."""

import ast
import platform
import threading
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import torch

from saigbench.core.seeds import digest

_NUMERIC = ("saigbench", "numpy", "scipy", "torch", "captum", "scikit-learn", "pot")
_OPTIONAL = (
    "pandas",
    "aeon",
    "shap",
    "lime",
    "lore-sa",
    "quantus",
    "onnxruntime",
    "xgboost",
    "lightgbm",
    "catboost",
    "transformers",
)
_COMPUTING = ("core", "modalities", "tasks", "models", "truth", "explainers", "metrics", "scoring")
_PARSING = threading.Lock()
"""Python 3.11 can raise a SystemError when two threads parse at once."""


@cache
def libraries() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _NUMERIC + _OPTIONAL:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def meaning(source: str) -> str:
    """Code without its comments, docstrings and layout."""
    with _PARSING:
        return ast.dump(_WithoutProse().visit(ast.parse(source)))


@cache
def code_key() -> str:
    """Changes with our computing code and the numerical libraries, so that no step goes stale."""
    here = Path(__file__).parent
    paths = [path for each in _COMPUTING for path in sorted((here.parents[1] / each).rglob("*.py"))]
    code = [meaning(path.read_text(encoding="utf-8")) for path in [*paths, here / "steps.py"]]
    # A build tag such as +cpu does not count: a cluster's workers may have another build.
    return digest(code, [libraries().get(name, "").partition("+")[0] for name in _NUMERIC])


def machine() -> str:
    """The same only where times are comparable. It does not give the host's name away."""
    host = digest(platform.node(), platform.processor())[:8]
    return f"{platform.machine()} {host}, {torch.get_num_threads()} threads"
