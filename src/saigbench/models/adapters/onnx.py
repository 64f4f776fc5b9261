"""ONNX files as models, and our nets as ONNX files."""

import logging
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from saigbench.core import files
from saigbench.core.arrays import Floats, spans
from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, describe
from saigbench.core.layout import Layout
from saigbench.models.adapters.adapted import Adapted

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_INPUTS = _TYPES | {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(string)": object}


class OnnxModel:
    """A function from inputs to class scores. It holds the file's bytes, so it can travel."""

    def __init__(self, path: Path) -> None:
        require("onnx", "An ONNX model")
        import onnx

        try:
            self.content: bytes = onnx.load(path, format="protobuf").SerializeToString()
            inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        except Exception as error:
            raise InputError(f"{path} could not be read as ONNX ({describe(error)}).") from error
        # Classifiers converted from scikit-learn give the label first, and the scores second.
        scored = [each for each in outputs if each.type in _TYPES or "map" in each.type]
        if len(scored) != 1:
            found = ", ".join(f"{each.name}: {each.type}" for each in outputs)
            raise InputError(f"{path} must give exactly one output of scores. It gives {found}.")
        self._inputs = {each.name: (_INPUTS.get(each.type), each.shape) for each in inputs}
        self._output, rows = scored[0].name, inputs[0].shape[0]
        self._rows = rows if isinstance(rows, int) and rows > 0 else None
        self.labels: tuple[str | int, ...] | None = None

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_session"}

    def adapted(self, layout: Layout) -> Adapted:
        """A file may take one tensor, or one per column of a table, as converted Pipelines do."""
        cells, (kind, _), *others = layout.cells, *self._inputs.values()
        by_column = bool(others) or kind is object
        if by_column and (missing := [name for name in self._inputs if name not in layout.columns]):
            raise InputError(
                "An ONNX model must take one float tensor, or one per column. This one takes "
                f"{', '.join(missing[:5])}, and the data has no such columns."
            )

        def call(inputs: Floats) -> Floats:
            if not by_column:
                return self(cells.frame(inputs).to_numpy(float) if cells else inputs)
            frame = cells.frame(inputs) if cells else pd.DataFrame(inputs)
            return self(frame.set_axis(layout.columns, axis=1))

        return Adapted(self, {None: call}, lambda: self.labels)

    def __call__(self, inputs: Floats | pd.DataFrame) -> Floats:
        blocks, by_name = [], set(self._inputs) <= set(getattr(inputs, "columns", ()))
        for span in spans(len(inputs), self._rows or len(inputs)):
            count, feed = span.stop - span.start, {}
            for name, (kind, shape) in self._inputs.items():
                block = np.asarray(inputs[name] if by_name else inputs)[span].astype(kind)
                block = block.reshape(count, -1) if len(shape) == 2 else block
                feed[name] = np.resize(block, (self._rows or count, *block.shape[1:]))
            scores = self._session.run([self._output], feed)[0]
            if isinstance(scores, list):
                self.labels = tuple(sorted(scores[0]))
                scores = np.array([[row[label] for label in self.labels] for row in scores])
            blocks.append(scores[:count])
        return np.concatenate(blocks)


def is_file(model: object) -> bool:
    return isinstance(model, Path) or (
        isinstance(model, str) and "." in model and ":" not in model[2:]
    )


def opened(model: object) -> object:
    """The model in a file, if `model` names one, and otherwise `model` itself."""
    if not is_file(model):
        return model
    if Path(str(model)).suffix.lower() != ".onnx":
        raise InputError(
            f"{model} is not an .onnx file, and pickles are never opened. Load the model in a "
            "Python file of your own, and give it as file.py:name."
        )
    return OnnxModel(Path(str(model)))


def export(module: torch.nn.Module, example: Floats, path: Path) -> None:
    require("onnx", "Exporting a model")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            (torch.from_numpy(example),),
            input_names=["inputs"],
            output_names=["scores"],
            dynamic_shapes=({0: "rows"},),
            verbose=False,
        )
    assert program is not None
    files.write(path, program.model_proto.SerializeToString())
