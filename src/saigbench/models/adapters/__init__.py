"""One file per library turns its models into an `Adapted`. The model checks then test that."""

from collections.abc import Callable

from torch import nn
from torch.export import ExportedProgram

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.core.model import Output
from saigbench.modalities import modality_of
from saigbench.models.adapters import columns, estimator, network, onnx, tokenized
from saigbench.models.adapters.adapted import Adapted, Call

_METHODS: dict[str, Output] = {"decision_function": "logit", "predict_proba": "probability"}


def _function(function: Callable[..., object], layout: Layout, probe: Floats) -> Adapted:
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    given: Call = modality_of(layout).given
    kind, labels = None, getattr(function, "labels", None)
    if name in columns.METHODS and owner is not None:  # Such as `model.predict_proba`.
        given = columns.as_fitted(owner, layout, probe)
        if name in _METHODS and hasattr(owner, "classes_"):
            kind, labels = _METHODS[name], list(owner.classes_)
    return Adapted(function, {kind: lambda inputs: function(given(inputs))}, labels)


def adapted(model: object, layout: Layout, probe: Floats, device: str) -> Adapted:
    modality = modality_of(layout)
    if not modality.numeric and (found := tokenized.opened(model)):
        return tokenized.adapted(found, modality.given, probe, device)
    if not modality.numeric and isinstance(model, nn.Module | ExportedProgram | onnx.OnnxModel):
        raise InputError(
            f"A {type(model).__name__} takes numbers, and not {modality.plural}. Hand over "
            "(model, tokenizer), or a function that encodes them and calls it."
        )
    if isinstance(model, nn.Module | ExportedProgram):
        if layout.cells and not layout.cells.plain:
            raise InputError(
                "A torch module takes numbers, and these rows hold text or gaps. Give it rows that "
                "are encoded already, or hand over a function that encodes them and calls the net."
            )
        return network.adapted(model, device, modality.for_net())
    if isinstance(model, onnx.OnnxModel):
        return model.adapted(layout, probe)
    if estimator.is_estimator(model) and (hasattr(model, "classes_") or not callable(model)):
        return estimator.adapted(model, layout, probe)
    if callable(model):
        return _function(model, layout, probe)
    raise InputError(
        f"A {type(model).__name__} gives no class scores. A model is a torch module, a fitted "
        "estimator, an ONNX file, or a function."
    )
