"""The .ts and ARFF files of the UCR and UEA archives."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.series_form import SeriesForm
from saigbench.tasks.own.dialect import Dialect, key
from saigbench.tasks.own.formats import opening
from saigbench.tasks.own.series import times
from saigbench.tasks.own.series.data import SeriesData

SUFFIXES = (".ts", ".arff")
_STAMPED = re.compile(r"\(([^()]*),([^(),]*)\)")
_EXAMPLES = {".ts": "1,2,?:4,5,6:a", ".arff": r"'1,2,?\n4,5,6',a"}
Lines = Iterator[tuple[int, str]]


def _header(lines: Lines, path: Path) -> tuple[bool, list[str]]:
    """Whether each series ends in a label, and the classes that are declared."""
    said: dict[str, list[str]] = {}
    for _, line in lines:
        tag, *rest = line.split(maxsplit=1)
        if tag.lower() == "@data":
            break
        said.setdefault(tag.lower(), []).extend(rest)
    if attributes := said.get("@attribute"):
        steps = [each.split()[0] for each in attributes[:-1] if "relational" not in each.lower()]
        if not all(re.search(r"\d", each) for each in steps):
            raise InputError(
                f"{path} holds a table, and only .arff files of series are read. Save it as CSV."
            )
        listed = attributes[-1].partition("{")[2].partition("}")[0]
        return True, [each.strip(" '\"") for each in listed.split(",") if each]
    classes, target = (
        " ".join(said.get(tag, ())).split() for tag in ("@classlabel", "@targetlabel")
    )
    flags = [each.lower() for each in classes[:1] + target[:1]]
    return not flags or "true" in flags, classes[1:]


def _as_in_ts(line: str) -> str:
    """A line of an ARFF file."""
    values, _, label = line.rpartition(",")
    return values.strip(" '\"").replace("\\n", ":") + ":" + label.strip(" '\"")


def _values(channels: list[str], gaps: set[str]) -> Floats:
    cells = [["nan" if c.strip() in gaps else c for c in each.split(",")] for each in channels]
    if len(set(map(len, cells))) != 1:
        raise ValueError("a series needs channels of one length, and then its label")
    return np.array(cells, float)


def read(path: Path, dialect: Dialect) -> SeriesData:
    series, labels, stamps = list[Floats](), list[str](), list[tuple[int, str]]()
    suffix, gaps = path.suffix.lower(), {"?", *dialect.missing}
    with opening(path), path.open(encoding="utf-8-sig") as stream:
        sizes = [n.count(",") + n.count(":") for n in stream if n.lstrip()[:1] not in "#%@"]
        Dialect(wide=True).check_size(len(sizes), max(sizes, default=0) + 1)
        stream.seek(0)
        lines = (
            (n, line) for n, line in enumerate(map(str.strip, stream), 1) if line[:1] not in "#%"
        )
        labelled, declared = _header(lines, path)
        for number, line in lines:
            own = [stamp.strip() for stamp, _ in _STAMPED.findall(line)]
            line = _as_in_ts(line) if suffix == ".arff" else _STAMPED.sub(r"\2", line)
            channels = [each.strip() for each in line.split(":")]
            labels += [channels.pop()] if labelled else []
            try:
                series.append(x := _values(channels, gaps))
                if len(x) != len(series[0]):
                    raise ValueError(
                        f"{len(x)} channels, where the first series has {len(series[0])}"
                    )
                if own and own != own[: x.shape[1]] * len(x):
                    raise ValueError("the channels have different time stamps")
            except ValueError as error:
                example = _EXAMPLES[suffix]
                raise InputError(f"{path}, line {number}: {error}. Write {example}.") from None
            if labelled and declared and key(labels[-1]) not in map(key, declared):
                raise InputError(
                    f"{path}, line {number}: the label '{labels[-1][:40]}' is not declared."
                )
            stamps += [(number, each) for each in own[: x.shape[1]]]
    if not series:
        raise InputError(f"{path} holds no series. They follow a line that reads @data.")
    form = SeriesForm()
    if stamps:
        numbers, texts = zip(*stamps, strict=True)
        form = times.timed(
            *times.as_numbers(pd.Series(texts, name="time")),
            np.array(numbers),
            lambda place: f"{path}, line {numbers[place]}: {texts[place]}",
            "Resample the series to even steps.",
        )
    # Declared classes are taken as typed, also where they differ in case alone.
    exact = replace(dialect, text=["class"]) if set(labels) <= set(declared) else dialect
    label = pd.Series(labels, name="class") if labelled else None
    return replace(SeriesData.of(series, form), label=label, dialect=exact)
