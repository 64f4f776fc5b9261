"""The .ts format of the UCR and UEA archives."""

from pathlib import Path

import numpy as np

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.tasks.own import limits

_REFUSED = {
    "@timestamps true": "has time stamps. Resample it to even steps",
    "@targetlabel true": "has a continuous target. saigbench needs classes",
    "@classlabel false": "has no class labels. saigbench needs them",
}


def _case(line: str, where: str) -> tuple[Floats, str]:
    *channels, label = line.split(":")
    try:
        rows = [np.array(each.replace("?", "nan").split(","), float) for each in channels]
    except ValueError as error:
        raise InputError(
            f"{where}: {error}. Write numbers with commas between them, ? if missing."
        ) from None
    if not rows or len({len(row) for row in rows}) > 1:
        raise InputError(f"{where}: expected channels of one length and a label, as in 1,2:3,4:a.")
    return np.stack(rows), label.strip()


def read_ts(path: Path) -> tuple[Floats, list[str]]:
    """-> series (N, channels, time) with NaN where a value is missing, and a label for each."""
    lines = enumerate(map(str.strip, limits.read_text(path).splitlines()), 1)
    declared: list[str] = []
    for _, line in lines:
        words = line.lower().split()
        if reason := _REFUSED.get(" ".join(words[:2])):
            raise InputError(f"{path} {reason}.")
        if words[:1] == ["@classlabel"]:
            declared = words[2:]
        if words == ["@data"]:
            break
    series: list[Floats] = []
    labels = []
    for number, line in lines:
        if not line or line[0] in "#%":
            continue
        where = f"{path}, line {number}"
        values, label = _case(line, where)
        if series and values.shape != series[0].shape:
            raise InputError(
                f"{where}: (channels, length) is {values.shape}, where the first series has "
                f"{series[0].shape}. Pad or resample them to one shape."
            )
        if declared and label.lower() not in declared:
            raise InputError(
                f"{where}: the label '{label[:40]}' is not one that @classLabel lists."
            )
        series.append(values)
        labels.append(label)
        limits.check_size(len(series), values.size, limits.MOST_VALUES)
    if not series:
        raise InputError(f"{path} holds no series. They follow a line that reads @data.")
    return np.stack(series), labels
