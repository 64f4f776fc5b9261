"""Everything that a run can be told, by flags, a config file or keywords."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from saigbench.core import limits
from saigbench.core.errors import InputError, unknown
from saigbench.core.model import Output
from saigbench.core.options import Options
from saigbench.core.truth import Kind, Sign, Spread
from saigbench.metrics import METRICS
from saigbench.run.plan.choices import Choice, Label, TaskChoice
from saigbench.run.plan.presets import PRESETS

Parsed = TypeVar("Parsed", bound=BaseModel)
_LISTS = {"task": "tasks", "model": "models", "explainer": "explainers"}
_PLURALS = _LISTS | {"metric": "metrics"}
_SHORTHANDS = ("data", "label", "id", "time")
FREE = {"show_inputs", "max_evaluations", "batch_size", "estimate", "jobs", "scheduler", "out"}
"""The settings that change how a run is carried out, and never its scores."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    preset: str | None = None
    tasks: list[TaskChoice] = []
    models: list[Choice] = []
    explainers: list[Choice] = []
    samples: Annotated[int, Field(ge=1, le=100_000)] = 100
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    kind: Kind = "removal"
    output: Output | Literal["auto"] = "auto"
    returns: Output | None = None
    sign: Sign = "abs"
    spread: Spread = "copy"
    rank_by: str = "effect_fit"
    metrics: list[str] = []
    """Those to score beside the usual ones."""
    target: Label | None = None
    only_correct: bool = False
    top: Annotated[int, Field(ge=1)] | None = None
    """How many reasons must be right. With it, top reasons are scored."""
    second_question: bool = True
    """Whether top reasons are also scored by the kind of ground truth that does not rank."""
    max_evaluations: Annotated[int, Field(ge=0)] | None = None
    focus: str | None = None
    budget: Annotated[int, Field(ge=2, le=1_000_000)] | None = None
    protocols: bool = False
    faithfulness: bool = False
    sanity: bool = False
    train: bool = False
    train_size: Annotated[int, Field(ge=100)] | None = None
    image_size: int | None = None
    device: str = "cpu"
    show_inputs: bool | None = None
    """By default a result shows inputs, unless they are rows of the user's table."""
    batch_size: Annotated[int, Field(ge=2)] | None = None
    estimate: bool = False
    jobs: Annotated[int, Field(ge=1, le=256)] = 1
    scheduler: str | None = None
    out: Path = Path("saigbench-run")


def parsed(kind: type[Parsed], given: Options) -> Parsed:
    try:
        return kind(**given)
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause from None
        problem = first["msg"].replace("Input should", "it should")
        raise InputError(f"{first['loc'][0]} cannot be {first['input']!r}: {problem}.") from None


def validated(given: Options) -> Settings:
    settings = parsed(Settings, given)
    for name in [*settings.metrics, *([] if settings.top else [settings.rank_by])]:
        METRICS.entry(name)
    return settings


def normal(layer: Options) -> dict[str, Any]:
    """A key may be spelled as its flag is, and a list of one may be written bare."""
    keyed = {}
    for spelled, value in layer.items():
        key = _PLURALS.get(spelled, spelled.replace("-", "_"))
        if key not in Settings.model_fields and key not in _SHORTHANDS:
            raise unknown("setting", spelled, [*_SHORTHANDS, *Settings.model_fields])
        if key in keyed:
            raise InputError(f"'{spelled}' and '{key}' are the same setting. Keep one.")
        keyed[key] = [value] if key in _PLURALS.values() and not isinstance(value, list) else value
    return keyed


def _anchored(choice: Choice, folder: Path) -> Choice:
    """The same choice, with its file found from `folder`."""
    update: dict[str, object] = {}
    if ".py:" in choice.name or choice.name.endswith(".onnx"):
        update["name"] = str(folder / Path(choice.name).expanduser())
    if choice.name == "hub" and (local := folder / str(choice.options.get("id"))).is_dir():
        update["options"] = choice.options | {"id": str(local)}
    if isinstance(choice, TaskChoice):
        paths = {
            k: str(folder / Path(v).expanduser())
            for k, v in choice.options.items()
            if k in ("path", "data", "backgrounds") and isinstance(v, str)
        }
        update |= {
            "options": choice.options | paths,
            "model": choice.model and _anchored(choice.model, folder),
            "explainers": [_anchored(each, folder) for each in choice.explainers],
        }
    return choice.model_copy(update=update)


def anchored(settings: Settings, folder: Path) -> dict[str, list[Choice]]:
    return {
        key: [_anchored(each, folder) for each in getattr(settings, key)] for key in _LISTS.values()
    }


def read_config(path: Path, keyed: Callable[[Options], dict[str, Any]] = normal) -> Options:
    """Paths in a config file are relative to that file. `keyed` checks and respells its keys."""
    try:
        config = keyed(limits.parsed(tomllib.loads, path.read_text(encoding="utf-8-sig"), path))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} could not be read as UTF-8 TOML: {error}") from None
    own = validated({key: value for key, value in config.items() if key not in _SHORTHANDS})
    lists = {key: value for key, value in anchored(own, path.parent).items() if key in config}
    paths = {key: path.parent / str(config[key]) for key in ("data", "out") if key in config}
    return config | lists | paths


def _holds_photos(data: Path) -> bool:
    """A table can be a folder too, of Parquet files. Those of a stored run do not count."""
    parts = (each for each in data.rglob("*") if each.suffix.lower() in (".parquet", ".pq"))
    return data.is_dir() and all(each.with_name("run.json").exists() for each in parts)


def combine(config: Options, flags: Options) -> Settings:
    """Flags override the config file, which overrides the preset."""
    given = dict(config) | normal(flags)
    own = {key: str(value) for key in _SHORTHANDS if (value := given.pop(key, None)) is not None}
    preset, data = given.get("preset"), own.pop("data", None)
    if preset is not None and str(preset) not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    if data is not None and _holds_photos(Path(data).expanduser()):
        if own:
            raise InputError(f"The classes of {data} are its subfolders. Leave out {min(own)}.")
        given["tasks"] = [*given.get("tasks", []), {"name": "photos", "path": str(data)}]
    elif data is not None:
        given["tasks"] = [*given.get("tasks", []), {"name": "data", "data": data} | own]
    elif own:
        raise InputError(
            f"{min(own)} names a column of your own table. Give the table with --data."
        )
    only_photos = {each.name for each in validated(given).tasks} == {"photos"}
    defaults = dict(PRESETS[preset or ("photos" if only_photos else "quick")])
    if "explainers" in given:
        # A preset's budget is for the explainers that it chose, and these take their place.
        defaults.pop("budget", None)
        tasks = validated(defaults).tasks
        defaults["tasks"] = [each.model_copy(update={"explainers": []}) for each in tasks]
    elif any(each.explainers for each in validated(given).tasks):
        defaults.pop("explainers", None)
    elif "tasks" in given:
        defaults.setdefault("explainers", PRESETS["quick"]["explainers"])
    settings = validated(defaults | given)
    if not settings.tasks or not all(settings.explainers or t.explainers for t in settings.tasks):
        raise InputError("A run needs at least one task and one explainer.")
    if settings.scheduler and settings.jobs > 1:
        raise InputError("Give either --jobs, to start workers, or --scheduler, to use yours.")
    return settings
