"""From the flags of `saigbench review` to a result, and the requirements that it misses."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from saigbench.analysis import gate
from saigbench.analysis.findings import Findings
from saigbench.cli.running import carried_out
from saigbench.core.errors import InputError, unknown
from saigbench.core.options import Options, checked
from saigbench.reviewing.study import Question, study_of
from saigbench.run.folder import records
from saigbench.run.plan.explainers import explainer_of
from saigbench.run.plan.settings import parsed, validated
from saigbench.run.plan.subjects import subject_from
from saigbench.tasks.own.dialect import Decimal, Dialect

_REQUIREMENT = re.compile(r"(?P<name>.+):(?P<terms>\w+=.+)")


def _requirement(text: str) -> tuple[str, dict[str, str], Findings | None]:
    if not (found := _REQUIREMENT.fullmatch(text.strip())):
        raise InputError(
            f"In --require {text}, write EXPLAINER:METRIC=VALUE or EXPLAINER:no_worse_than=DIR."
        )
    terms = dict(each.partition("=")[::2] for each in re.split(r",\s*(?=\w+=)", found["terms"]))
    # Read now: the saved result may be in the very folder that this review writes.
    saved = terms.pop("no_worse_than", None)
    return found["name"], terms, Findings(records.read(Path(saved))) if saved else None


def review(flags: Options, required: Sequence[str], command: str) -> tuple[bool, list[str]]:
    """Whether an input failed, and the requirements that were missed."""
    requirements = [_requirement(text) for text in required]
    asked = {key: flags[key] for key in Question.model_fields if key in flags}
    groups = (each.partition("=") for each in flags.get("group", ()))
    question = parsed(
        Question, asked | {"groups": {name: members.split("+") for name, _, members in groups}}
    )
    run = ("seed", "kind", "output", "returns", "budget", "batch_size", "device", "out")
    chosen = {"models": [flags["model"]], "explainers": flags.get("explainer", [])}
    settings = validated(
        {"out": "saigbench-review"} | {key: flags[key] for key in run if key in flags} | chosen
    )
    decimal = checked("decimal", Decimal | None, flags.get("decimal"))
    dialect = Dialect(text=flags.get("text", ()), missing=flags.get("missing", ()), decimal=decimal)
    explainers = [explainer_of(choice) for choice in settings.explainers] or None
    given = flags["rows"], flags["background"], explainers, question, settings, dialect
    subject_for = partial(subject_from, settings.models[0], seed=settings.seed, settings=settings)
    study = replace(study_of(subject_for, *given), command=command)
    for name, terms, _ in requirements:
        if name not in (names := [each.name for each in study.explainers]):
            raise unknown("explainer in --require", name, names)
        gate.thresholds_of(terms, study.metrics)
    findings = carried_out(study)
    failed = any(
        u.error or any(e.errors for e in u.explainers) for u in findings.record.manifest.units
    )
    return failed, [text for each in requirements for text in gate.misses(findings, *each)]
