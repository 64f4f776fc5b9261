"""The software that a result came from."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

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
)
_COMPUTING = ("core", "tasks", "models", "truth", "explainers", "metrics", "scoring")


@cache
def libraries() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _NUMERIC + _OPTIONAL:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


@cache
def code_key() -> str:
    """Changes with our computing code and the numerical libraries, so that no step goes stale."""
    root = Path(__file__).parent.parent
    paths = [path for package in _COMPUTING for path in sorted((root / package).rglob("*.py"))]
    sources = [path.read_text(encoding="utf-8") for path in [*paths, root / "run" / "steps.py"]]
    # A build tag such as +cpu does not count: a cluster's workers may have another build.
    return digest(sources, [libraries().get(name, "").partition("+")[0] for name in _NUMERIC])
