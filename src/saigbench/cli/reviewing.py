"""From the flags of `saigbench review` to a result, and the requirements that it misses."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from saigbench.analysis.findings import Findings
from saigbench.cli.running import carried_out
from saigbench.core.errors import InputError, unknown
from saigbench.core.options import Options, checked
from saigbench.models.adapters.onnx import is_file
from saigbench.report import gate
from saigbench.reviewing.rows import Given, RowOptions
from saigbench.reviewing.study import study_of
from saigbench.reviewing.texts import takes_only_texts
from saigbench.run.execute.study import Study
from saigbench.run.folder import records
from saigbench.run.folder.ownership import opened
from saigbench.run.plan import subjects, user_code
from saigbench.run.plan.explainers import explainer_of
from saigbench.run.plan.settings import Settings, parsed, validated
from saigbench.run.running import default_folder
from saigbench.tasks.own.dialect import Decimal, Dialect

_REQUIREMENT = re.compile(r"(?P<name>.+):(?P<terms>\w+=.+)")


def _requirement(text: str) -> tuple[str, dict[str, str], Path | None]:
    if not (found := _REQUIREMENT.fullmatch(text.strip())):
        raise InputError(
            f"In --require {text}, write EXPLAINER:METRIC=VALUE or EXPLAINER:no_worse_than=DIR."
        )
    terms = dict(each.partition("=")[::2] for each in re.split(r",\s*(?=\w+=)", found["terms"]))
    saved = terms.pop("no_worse_than", None)
    return found["name"], terms, Path(saved) if saved else None


def _study(flags: Options, command: str) -> Study:
    asked = {key: flags[key] for key in RowOptions.model_fields if key in flags}
    for key in ("parts", "preprocess"):
        if ":" in asked.get(key, ""):
            asked[key] = user_code.load(asked[key])[0]
    groups = (each.partition("=") for each in flags.get("group", ()))
    options = parsed(
        RowOptions, asked | {"groups": {name: members.split("+") for name, _, members in groups}}
    )
    run = {key: flags[key] for key in Settings.model_fields if key in flags and key != "samples"}
    settings = validated(
        run
        | {"explainers": flags.get("explainer", []), "second_question": "one_question" not in flags}
    )
    decimal = checked("decimal", Decimal | None, flags.get("decimal"))
    explainers: list[object] = [explainer_of(choice) for choice in settings.explainers]
    for each in flags.get("attributions", ()):
        shown_as, _, file = each.partition("=")
        explainers.append({shown_as: Path(file)} if file else Path(each))
    model, name, source = flags["model"], None, ""
    if ":" in model and not model.startswith("hub:") and not is_file(model):
        name = model.rpartition(":")[2]
        model, source = subjects.loaded(model, None, settings.seed)
    as_typed = list(flags.get("keep_text", ()))
    # Texts need no background. On a table, which does, --text keeps a column as it is typed.
    if "background" in flags and not (options.parts or options.fill or takes_only_texts(model)):
        as_typed += flags.get("text", ())
        options = options.model_copy(update={"text": None})
    dialect = Dialect(text=as_typed, missing=flags.get("missing", ()), decimal=decimal)
    given = Given(model, flags["rows"], flags.get("background"), options, settings.seed, dialect)
    return study_of(given, explainers or None, settings, command, name, source)


def review(
    flags: Options, required: Sequence[str], command: str
) -> tuple[bool, list[gate.Outcome]]:
    """Whether an input failed, and the outcome of each requirement."""
    requirements = [_requirement(text) for text in required]
    saved = {path: Findings(records.read(path)) for _, _, path in requirements if path}
    if (out := flags.get("out")) and out.resolve() in map(Path.resolve, saved):
        raise InputError(
            f"This review would replace the saved result in {out} that it is judged against. "
            "Choose another --out."
        )
    study = _study(flags, command)
    for name, terms, _ in requirements:
        if name not in study.explainers:
            raise unknown("explainer in --require", name, study.explainers)
        gate.thresholds_of(terms, study.metrics)
    print(study.estimate, file=sys.stderr)
    with opened(out or default_folder("saigbench-review", study, saved)) as folder:
        findings, outcomes = carried_out(study, folder), list[gate.Outcome]()
        for name, terms, path in requirements:
            own = list(gate.outcomes(findings, name, terms, saved[path] if path else None))
            findings, outcomes = gate.recorded(findings, name, own), outcomes + own
        if requirements:
            records.write(folder, findings)
    units = findings.record.manifest.units
    return any(u.error or any(each.errors for each in u.explainers) for u in units), outcomes
