"""ONNX files as models, and our nets as ONNX files."""

import logging
import warnings
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from saigbench.core import files
from saigbench.core.arrays import Floats, spans
from saigbench.core.catalogue import require
from saigbench.core.errors import InputError, describe
from saigbench.core.layout import Layout
from saigbench.modalities import modality_of
from saigbench.models.adapters.adapted import Adapted, tried
from saigbench.models.adapters.columns import places

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_LABELS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(string)": object}
_INPUTS = _TYPES | _LABELS | {"tensor(bool)": bool}


def _label_lists(graph: Any) -> list[list[object]]:
    """What may be a classifier's classes: an attribute of its node, or a list that is indexed."""
    from onnx import helper, numpy_helper

    stored, found = {each.name: each for each in graph.initializer}, []
    for node in graph.node:
        listed = (each for each in node.attribute if each.name.startswith("classlabels_"))
        found += [helper.get_attribute_value(each) for each in listed]
        if node.op_type in ("ArrayFeatureExtractor", "Gather") and node.input[0] in stored:
            values = numpy_helper.to_array(stored[node.input[0]])
            found += [values.tolist()] if values.ndim == 1 else []
    return [[x.decode() if isinstance(x, bytes) else x for x in each] for each in found]


class OnnxModel:
    """A function from inputs to class scores. It holds the file's bytes, so it can travel."""

    def __init__(self, path: Path) -> None:
        require("onnx", "An ONNX model")
        import onnx

        try:
            model = onnx.load(path, format="protobuf")
            self.content: bytes = model.SerializeToString()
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
        self._label = next((each.name for each in outputs if each.type in _LABELS), None)
        self._label_lists = _label_lists(model.graph)
        self._operators = {node.op_type for node in model.graph.node}

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_session"}

    def adapted(self, layout: Layout, probe: Floats) -> Adapted:
        """A file may take one tensor, or one per column of a table, as converted Pipelines do."""
        (kind, _), *others = self._inputs.values()
        if (others or kind is object) and None in (
            order := places([*self._inputs], layout.columns)
        ):
            missing = [name for name, at in zip(self._inputs, order, strict=True) if at is None]
            raise InputError(
                "An ONNX model must take one float tensor, or one per column. This one takes "
                f"{', '.join(missing[:5])}, and the data has no such columns."
            )
        given = modality_of(layout).given

        def rows(inputs: Floats) -> Any:
            found = given(inputs)
            by_column = (others or kind is object) and isinstance(found, np.ndarray)
            return pd.DataFrame(found, columns=layout.columns) if by_column else found

        def call(inputs: Floats) -> Floats:
            return self(rows(inputs))

        def run(output: str, inputs: Floats) -> Any:
            return self._run(output, rows(inputs))

        if isinstance((first := tried(partial(run, self._output), probe[:2]))[0], dict):
            labels: list[Any] | None = sorted(first[0])
        else:
            labels = self._labels(run, probe, np.size(first[0])) if self._label else None
        if not self._label and any(name.endswith("Regressor") for name in self._operators):
            return Adapted(self, {"value": call})
        predict = partial(run, self._label) if self._label else None
        return Adapted(self, {None: call}, labels, predict)

    def _labels(self, run: Any, probe: Floats, width: int) -> list[Any] | None:
        """The last list in the file that fits the scores and holds each class that it predicts."""
        chosen = set(np.ravel(run(self._label, probe)))
        usual: list[list[Any]] = [[0, 1], [-1, 1], list(range(width))]
        for labels in self._label_lists[::-1] + usual:
            if len(labels) == max(2, width) and chosen <= set(labels):
                return labels
        raise InputError(
            f"The ONNX file's output '{self._label}' gives labels, and the file does not say which "
            "score belongs to which. Export it with a ZipMap, or with its scores alone."
        )

    def _run(self, output: str, inputs: Any) -> Any:
        names = [
            str(name) for name in getattr(inputs, "column_names", getattr(inputs, "columns", ()))
        ]
        order, columns = places([*self._inputs], names), {}
        for (name, (kind, shape)), place in zip(self._inputs.items(), order, strict=True):
            values = inputs.toarray() if sparse.issparse(inputs) else inputs
            values = np.asarray(values if place is None else values[names[place]])
            if kind in (np.int64, np.int32, bool) and pd.isna(values).any():
                raise InputError(
                    f"The ONNX input '{name}' takes whole numbers, and cannot take gaps."
                )
            columns[name] = (values.reshape(len(values), -1) if len(shape) == 2 else values).astype(
                kind
            )
        blocks, count = [], inputs.shape[0]
        for span in spans(count, self._rows or count):
            size = span.stop - span.start
            feed = {
                name: np.resize(values[span], (self._rows or size, *values.shape[1:]))
                for name, values in columns.items()
            }
            blocks.append(self._session.run([output], feed)[0][:size])
        return np.concatenate(blocks)

    def __call__(self, inputs: Floats | pd.DataFrame) -> Floats:
        scores = self._run(self._output, inputs)
        if scores.dtype == object:  # A ZipMap gives a dict a row.
            scores = np.array([[row[label] for label in sorted(row)] for row in scores])
        return np.asarray(scores)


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
