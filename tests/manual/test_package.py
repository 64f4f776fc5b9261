"""The package as someone outside the checkout gets it."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
import saigbench.cli.app
assert "site" in saigbench.__file__.split("/")[-3]
saigbench.cli.app.main()
"""


def needed_by(requirements, found):
    for each in map(Requirement, requirements or []):
        name = canonicalize_name(each.name)
        if name not in found and (not each.marker or each.marker.evaluate({"extra": ""})):
            found.add(name)
            needed_by(requires(name), found)
    return found


def test_the_wheel_writes_a_report_with_nothing_but_its_own_dependencies(tmp_path):
    alone = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    alone += ["--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", ROOT, *alone], check=True)
    assert (tmp_path / "site/saigbench/py.typed").exists()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = needed_by(project["dependencies"], {"saigbench"})
    hidden = [
        module
        for module, owners in packages_distributions().items()
        if not allowed & set(map(canonicalize_name, owners))
    ]
    assert {"shap", "aeon", "distributed"} <= set(hidden)
    command = [sys.executable, "-c", WITHOUT, ",".join(hidden), "run", "--task", "table"]
    command += ["--samples", "6", "--train-size", "200"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "site"}, check=True)
    assert "kernel-shap" in (tmp_path / "saigbench-run/report.html").read_text()
