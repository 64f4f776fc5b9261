"""Photographs: the cost of their truth, and memory as the folder grows."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import saigbench as sb
from benchmarks.measure import Row, side_by_side
from benchmarks.processes import WATCHED, python
from saigbench.models import resnet
from saigbench.models.recipe import channels_last, fold_batch_norms

_INPUTS, _FEW = 48, 600
_EVALUATION = f"""{WATCHED}
task = sb.task("photos", path=sys.argv[1])
sb.evaluate(task, sb.train(task, model="cnn", scenes=256), ["gradient"], samples=8)
for split in ("train", "test"):
    for start in range(0, task.available(split), 50):
        task.draw(start, min(50, task.available(split) - start), 0, split)
print(peak[0])
"""


def _folder(root: Path, count: int) -> Path:
    rng = np.random.default_rng(count)
    for number in range(count):
        path = root / str(count) / f"class-{number % 4}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (9, 12, 3), np.uint8)).resize((192, 144)).save(path)
    return root / str(count)


def _truth(folder: Path) -> Row:
    """The weights are random, which changes no timing and saves a download."""
    task = sb.task("photos", path=folder)
    net = channels_last(fold_batch_norms(resnet.architecture("resnet18", 3, 4)))
    rows = torch.from_numpy(task.sample(_INPUTS).inputs)

    def bare() -> None:
        with torch.no_grad():
            for _ in range(len(task.components) + 1):
                for some in rows.split(16):
                    net(some)

    ours, passes = side_by_side(lambda: sb.ground_truth(net, task.sample(_INPUTS)), bare, rounds=2)
    work = f"truth for {_INPUTS} photographs on ResNet-18, with reading and the model checks"
    return Row(work, "bare forward passes", ours / passes, 1.3, f"{ours:.1f} s")


def photos() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (_folder(Path(scratch), count) for count in (_FEW, 10 * _FEW))
        yield _truth(small)
        memory, more = (float(python("-c", _EVALUATION, str(each))) for each in (small, large))
    work = f"a run that reads {10 * _FEW:,} photographs: peak memory"
    yield Row(work, f"{_FEW} photographs", more / memory, 1.3, f"{more / 1e6:.0f} MB")
