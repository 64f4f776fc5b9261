"""Loading file.py:name and package.module:name."""

import importlib.util
import sys
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from saigbench.core.errors import InputError, describe, unknown
from saigbench.core.seeds import digest

_neighbours: dict[Path, set[str]] = {}
"""Per folder, the modules in it that users' files have imported."""


def _remember_neighbours(folder: Path, fresh: set[str]) -> None:
    for name in fresh:
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        if file.is_relative_to(folder) and file.suffix == ".py":
            first = file.relative_to(folder).parts[0].removesuffix(".py")
            if first == name.partition(".")[0] != "saigbench":
                _neighbours[folder].add(name)
                # Workers have no copy of these files, so their code travels with each step.
                cloudpickle.register_pickle_by_value(sys.modules[name])


@lru_cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    name = f"saigbench_user_{digest(str(path))}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _neighbours.setdefault(path.parent, set())
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    before = set(sys.modules)
    try:
        # Compiled from the bytes that the key is made of, never from a stale .pyc.
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} could not be imported: {describe(error)}") from error
    cloudpickle.register_pickle_by_value(module)
    _remember_neighbours(path.parent, set(sys.modules) - before)
    return module


def _source_of(module: ModuleType) -> str:
    return digest(Path(module.__file__).read_bytes().hex()) if module.__file__ else ""


def load(spelled: str) -> tuple[Any, str]:
    """The object, and a key of its file and of the neighbouring files that were imported."""
    where, _, name = spelled.rpartition(":")
    if where.endswith(".py"):
        path = Path(where).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"There is no file {where}. Write the path as file.py:name.")
        source = path.read_bytes()
        module = _run_file(path, source)
        others = sorted(_neighbours[path.parent])
        key = digest(source.hex(), [_source_of(sys.modules[each]) for each in others])
    else:
        try:
            module = import_module(where)
        except Exception as error:
            raise InputError(f"{where} could not be imported: {describe(error)}") from error
        package = sys.modules[where.partition(".")[0]]
        key = digest(_source_of(module), getattr(package, "__version__", ""))
    if not hasattr(module, name):
        public = [
            key
            for key, value in vars(module).items()
            if key[0] != "_" and not isinstance(value, ModuleType)
        ]
        raise unknown(f"name in {where}", name, public)
    return getattr(module, name), digest(key, name)
