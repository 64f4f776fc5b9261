"""Any model behind one face: rows in, a score per class out."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from saigbench.core.arrays import Floats, spans
from saigbench.core.errors import InputError, describe
from saigbench.core.memory import reuse_freed_blocks
from saigbench.core.model import Output
from saigbench.core.seeds import digest
from saigbench.core.task import Layout
from saigbench.models.foreign import Calls, calls_of

_CPU_VALUES = 2**18
"""Input values per call on a CPU. Beyond this a net's activations fall out of the cache."""


class Columns(nn.Module):
    """A module with a lone output or another float type, made to look like any other."""

    def __init__(self, module: nn.Module, returns: Output) -> None:
        super().__init__()
        self.module, self.returns = module, returns

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.module(inputs.to(_float_type(self.module)))
        scores = scores.reshape(len(inputs), -1)
        if scores.shape[1] > 1:
            return scores
        pair = [-scores / 2, scores / 2] if self.returns == "logit" else [1 - scores, scores]
        return torch.cat(pair, dim=1)


def _float_type(module: nn.Module) -> torch.dtype:
    types = (each.dtype for each in module.parameters() if each.is_floating_point())
    return next(types, torch.float32)


def _matrix(scores: Any, rows: int) -> Floats:
    if isinstance(scores, torch.Tensor):
        scores = scores.detach().cpu().double()
    matrix = np.asarray(scores)
    if matrix.dtype.kind not in "fiub" or matrix.shape[:1] != (rows,) or matrix.squeeze().ndim > 2:
        raise InputError(
            f"The model must return numbers shaped ({rows},) or ({rows}, classes) for {rows} "
            f"inputs. It returned {matrix.dtype} shaped {matrix.shape}."
        )
    return matrix.reshape(rows, -1).astype(np.float64)


def _within_unit(scores: Floats) -> bool:
    return bool(((scores >= 0) & (scores <= 1 + 1e-6)).all())


class Wrapped:
    """The `Predictor` for a torch module, an estimator or a function."""

    output: Output

    def __init__(
        self,
        model: Any,
        layout: Layout,
        probe: Floats,
        *,
        output: Output | Literal["auto"] = "auto",
        returns: Output | None = None,
        batch_size: int = 256,
        device: str = "cpu",
    ) -> None:
        """`probe` holds a few inputs, on which the model shows what it returns."""
        self.network: Any = None
        self.native, self.layout, self.device, self.rows = model, layout, "cpu", 0
        self.warnings: tuple[str, ...] = ()
        if isinstance(model, nn.Module):
            elsewhere = any(each.device.type != device for each in model.parameters())
            self.network = copy.deepcopy(model).to(device) if elsewhere else model
            self.native, self.device = self.network, device
            self._float_type = _float_type(model)
            if device == "cpu":
                batch_size = min(batch_size, max(16, _CPU_VALUES // layout.size))
        self.batch_size = batch_size
        calls = self._calls()
        self._way = next(way for way in ("raw", "logit", "probability") if getattr(calls, way))
        if output == "probability" and calls.probability:
            self._way = "probability"
        self._call = getattr(calls, self._way)
        with self.in_use():
            # A model without weights is known by these outputs, so they must not depend on the
            # batch size. Two rows at a time is within every one.
            size = 2 if self.network is None else batch_size
            seen = np.concatenate([self._probe(probe[span]) for span in spans(len(probe), size)])
        self.labels, self.columns = self._calls().labels, max(2, seen.shape[1])
        self._returns = self._recognise(seen, returns)
        if output == "logit" and self._returns == "probability":
            raise InputError("This model gives only probabilities. Use output='probability'.")
        self.output = self._returns if output == "auto" else output
        self.softmax = self.output != self._returns
        self._seen = seen
        if self.network is not None and (
            seen.shape[1] == 1 or self._float_type != torch.float32 or self._extra_axes
        ):
            self.native = self.network = Columns(self.network, self._returns)
        self.rows = 0

    def _calls(self) -> Calls:
        return (
            Calls(raw=self._forward)
            if self.network is not None
            else calls_of(self.native, self.layout)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_call"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._call = getattr(self._calls(), self._way)

    def _forward(self, inputs: Any) -> torch.Tensor:
        rows = torch.as_tensor(inputs, dtype=self._float_type, device=self.device)
        with torch.no_grad():
            scores: torch.Tensor = self.network(rows)
        return scores

    def _probe(self, inputs: Floats) -> Floats:
        try:
            scores = self._call(inputs.copy())
        except Exception as error:
            raise InputError(
                f"The model failed on float32 inputs shaped {inputs.shape} ({describe(error)}). "
                "Check that it was made for this task."
            ) from error
        if isinstance(scores, tuple | dict):
            raise InputError(
                f"The model returns a {type(scores).__name__}. Return the scores alone."
            )
        self._extra_axes = getattr(scores, "ndim", 2) != 2
        return _matrix(scores, len(inputs))

    def _recognise(self, seen: Floats, stated: Output | None) -> Output:
        """Whether the model returns logits or probabilities."""
        if self._way != "raw":
            return "logit" if self._way == "logit" else "probability"
        lone = seen.shape[1] == 1
        if stated == "probability" and not _within_unit(seen):
            raise InputError("returns='probability' was given, but the output leaves [0, 1].")
        if stated:
            return stated
        if not lone and _within_unit(seen) and np.allclose(seen.sum(axis=1), 1, atol=1e-4):
            return "probability"
        if lone and _within_unit(seen):
            if isinstance(self.native, nn.Sequential) and isinstance(self.native[-1], nn.Sigmoid):
                return "probability"
            self.warnings += (
                "The model's lone output stays within [0, 1], and was taken as a margin. If it is "
                "a probability, these scores are wrong: pass returns='probability'.",
            )
        return "logit"

    def fingerprint(self) -> str:
        how = self.output, self._returns, self.device
        if self.network is None:
            return digest(*how, type(self.native).__name__, self._seen)
        state = [each for each in self.network.state_dict().values() if torch.is_tensor(each)]
        kinds = [type(layer).__name__ for layer in self.network.modules()]
        return digest(*how, kinds, *(each.detach().cpu().float().numpy() for each in state))

    def __call__(self, inputs: Any) -> Floats:
        if self.network is None:
            inputs = np.asarray(inputs, np.float32)
            self.rows += len(inputs)
        blocks = [
            _matrix(self._call(inputs[span]), span.stop - span.start)
            for span in spans(len(inputs), self.batch_size)
        ]
        scores = np.concatenate(blocks)
        if scores.shape[1] == 1:
            pair = [-scores / 2, scores / 2] if self._returns == "logit" else [1 - scores, scores]
            scores = np.concatenate(pair, axis=1)
        return np.asarray(softmax(scores, axis=1)) if self.softmax else scores

    @contextmanager
    def in_use(self) -> Iterator[None]:
        reuse_freed_blocks()
        with ExitStack() as undo:
            if self.network is not None:
                for layer in self.network.modules():
                    undo.callback(setattr, layer, "training", layer.training)
                self.network.eval()

                def count(module: nn.Module, arguments: tuple[Any, ...]) -> None:
                    self.rows += len(arguments[0]) if arguments else 0

                if not isinstance(self.network, torch.jit.ScriptModule):
                    undo.callback(self.network.register_forward_pre_hook(count).remove)
            if self.device == "cuda":
                # TF32 keeps three digits, and scores must repeat to four.
                exact = torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=False)
                undo.enter_context(exact)
            yield
