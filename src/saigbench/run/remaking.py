"""Making a finished run's tasks and models again.

A run folder may come from anyone, and holds no full paths or secrets. So the tasks and models as
the user gave them are kept apart, in the user's own cache.
"""

import json
from pathlib import Path

from saigbench.core import files
from saigbench.core.options import Options
from saigbench.core.seeds import digest
from saigbench.models import cache
from saigbench.record import Manifest
from saigbench.run.plan.choices import Choice
from saigbench.run.plan.settings import Settings


def _path(manifest: Manifest) -> Path:
    return cache.folder() / "runs" / f"{digest([unit.steps for unit in manifest.units])}.json"


def remember(manifest: Manifest, settings: Settings) -> None:
    files.write(_path(manifest), settings.model_dump_json(include={"tasks", "models"}))


def recalled(manifest: Manifest) -> Options:
    """Empty unless this user made the run on this machine."""
    return dict(json.loads(path.read_bytes())) if (path := _path(manifest)).exists() else {}


def code_in(settings: Settings) -> dict[str, list[Choice]]:
    """The tasks and the models that are Python code of the user's."""
    models = settings.models or [each.model for each in settings.tasks if each.model]
    both: dict[str, list[Choice]] = {"tasks": [*settings.tasks], "models": models}
    return {key: code for key, own in both.items() if (code := [c for c in own if c.is_code])}
