"""One file per library turns its models into an `Adapted`. The check-up then tests that."""

from torch import nn
from torch.export import ExportedProgram

from saigbench.core.arrays import Floats
from saigbench.core.errors import InputError
from saigbench.core.layout import Layout
from saigbench.models.adapters import boosters, estimator, network, onnx
from saigbench.models.adapters.adapted import Adapted


def adapted(model: object, layout: Layout, probe: Floats, device: str) -> Adapted:
    cells = layout.cells
    if isinstance(model, nn.Module | ExportedProgram):
        if cells and not cells.plain:
            raise InputError(
                "A torch module takes numbers, and these rows hold text or gaps. Give it rows that "
                "are encoded already, or hand over a function that encodes them and calls the net."
            )
        return network.adapted(model, device)
    if isinstance(model, onnx.OnnxModel):
        return model.adapted(layout)
    if boosters.comes_from(model, "aeon"):
        from saigbench.models.adapters import aeon

        return aeon.adapted(model)
    if estimator.is_estimator(model) and (hasattr(model, "classes_") or not callable(model)):
        return estimator.adapted(model, layout, probe)
    if callable(function := model):
        call = (lambda inputs: function(cells.given(inputs))) if cells else function
        return Adapted(model, {None: call}, lambda: getattr(model, "labels", None))
    raise InputError(
        f"A {type(model).__name__} gives no class scores. A model is a torch module, a fitted "
        "estimator, an ONNX file, or a function."
    )
