"""PyTorch modules, and the files that torch.save, TorchScript and torch.export write."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from icereport.data.layout import Container
from icereport.errors import ModelError, require
from icereport.models.base import Model
from icereport.models.declared import FileFormat
from icereport.models.network import ROWS_AT_ONCE, Activation, Network

# How the names start of the steps in a gradient's graph that only move or convert values.
_RESHAPING = ("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "ToCopy")
_ACTIVATIONS: dict[str, Activation] = {"SigmoidBackward0": "sigmoid", "ExpBackward0": "exp"}


def _recognises(file: Path, start: bytes) -> bool:
    return start.startswith(b"PK") and bool(_members(file) & {"data.pkl", "archive_format"})


def _load(file: Path) -> Any:
    torch = require("torch", "A PyTorch model")
    members = _members(file)
    with file.open("rb") as stream:
        if "archive_format" in members:
            return torch.export.load(stream).module()
        if "constants.pkl" in members:
            return torch.jit.load(stream, map_location="cpu")
        loaded = torch.load(stream, map_location="cpu", weights_only=False)
    if isinstance(loaded, dict):
        raise ModelError(
            f"{file} holds weights but not the network; load them into it in a Python file "
            "and give file.py:model, or save the whole module with torch.save."
        )
    return loaded


class TorchModule(Network):
    """A module that takes one matrix of rows. It predicts in evaluation mode, without gradients."""

    file_format = FileFormat(_recognises, _load)

    def __init__(self, estimator: Any) -> None:
        import torch

        super().__init__(estimator)
        self.epsilon = torch.finfo(_first_weights(estimator).dtype).eps
        self._batch_size = _fixed_batch_size(estimator)

    @classmethod
    def of(cls, model: Any, adapt: Callable[[Any], Model]) -> Model | None:
        import torch

        if isinstance(model, torch.export.ExportedProgram):
            return cls(model.module())
        if isinstance(model, torch.nn.Module):
            return cls(model)
        return None

    @property
    def name(self) -> str:
        return str(getattr(self.estimator, "original_name", type(self.estimator).__name__))

    def parameters(self) -> dict[str, str]:
        return {"weights": f"{sum(part.numel() for part in self.estimator.parameters()):,}"}

    def last_activation(self, native: Any) -> Activation | None:
        """`forward` may call a function and no layer, but the graph for gradients shows either."""
        import torch

        rows = self._filled(as_tensor(native[:ROWS_AT_ONCE], self.estimator))
        try:
            with evaluation_mode(self.estimator), torch.enable_grad():
                # The weights may be frozen. The clone lets `forward` change its rows in place.
                rows = rows.requires_grad_(rows.is_floating_point()).clone()
                step = _first_tensor(self._forward(rows)).grad_fn
        except RuntimeError:  # it does something that has no gradient
            return None
        while step is not None and step.name().startswith(_RESHAPING):
            step = step.next_functions[0][0]
        if step is None:
            return None
        return _ACTIVATIONS.get(step.name())

    def containers(self, given: Container) -> list[Container]:
        return ["numpy"]

    def call(self, native: Any) -> np.ndarray:
        import torch

        answers = []
        with evaluation_mode(self.estimator), torch.no_grad():
            for batch in as_tensor(native, self.estimator).split(self._batch_size or ROWS_AT_ONCE):
                filled = self._filled(batch)
                answers.append(_as_array(self._forward(filled), len(filled))[: len(batch)])
        return np.concatenate(answers)

    def _filled(self, rows: Any) -> Any:
        """As many rows as an exported module must have, by repeating or dropping some."""
        if self._batch_size is None:
            return rows
        return rows[np.arange(self._batch_size) % len(rows)]

    def _forward(self, rows: Any) -> Any:
        if self.method is None:
            return self.estimator(rows)
        return getattr(self.estimator, self.method)(rows)


@contextmanager
def evaluation_mode(module: Any) -> Iterator[None]:
    """Turn off dropout and the like, and then give each layer back the mode that it had."""
    # A frozen module has no modes left.
    modes = [(layer, layer.training) for layer in module.modules() if hasattr(layer, "training")]
    for layer, _ in modes:
        layer.training = False
    try:
        yield
    finally:
        for layer, was_training in modes:
            layer.training = was_training


def as_tensor(rows: np.ndarray, module: Any) -> Any:
    """The rows in the dtype, and on the device, of the module's weights."""
    import torch

    weights = _first_weights(module)
    has_embedding = any(isinstance(layer, torch.nn.Embedding) for layer in module.modules())
    if has_embedding and rows.dtype.kind in "iu":  # it looks codes up
        return torch.tensor(rows.astype(np.int64), device=weights.device)
    floats = np.ascontiguousarray(rows, dtype=np.float64)
    return torch.tensor(floats, dtype=weights.dtype, device=weights.device)


def _first_weights(module: Any) -> Any:
    import torch

    for tensor in (*module.parameters(), *module.buffers(), *_frozen_weights(module)):
        if tensor.is_floating_point():
            return tensor
    return torch.zeros(0)


def _frozen_weights(module: Any) -> list[Any]:
    """Freezing a TorchScript module turns its weights into constants of its graph."""
    if hasattr(module, "training"):
        return []
    constants = [node.output().toIValue() for node in module.graph.findAllNodes("prim::Constant")]
    return [constant for constant in constants if getattr(constant, "ndim", 0)]


def _fixed_batch_size(module: Any) -> int | None:
    """The number of rows that a module was exported for, unless that was left open."""
    import torch

    if not isinstance(module, torch.fx.GraphModule):
        return None
    rows = next(node for node in module.graph.nodes if node.op == "placeholder")
    size, *_ = getattr(rows.meta.get("val"), "shape", None) or [None]
    return size if isinstance(size, int) else None


def _first_tensor(answer: Any) -> Any:
    import torch

    if isinstance(answer, Mapping) and len(answer) == 1:
        [answer] = answer.values()
    if isinstance(answer, Mapping) and "logits" in answer:
        answer = answer["logits"]
    if isinstance(answer, tuple | list):
        answer = answer[0]  # by custom the rest are extras, such as attention weights
    if not isinstance(answer, torch.Tensor):
        raise ModelError(
            f"The network answers with a {type(answer).__name__}; give a function that picks the "
            "predictions out of it."
        )
    return answer


def _as_array(answer: Any, rows: int) -> np.ndarray:
    values = _first_tensor(answer).detach().cpu().double().numpy()
    if rows == 1:
        return values.reshape(1, -1)  # `squeeze` drops the axis of a batch of one
    if values.ndim == 1:
        return values[:, np.newaxis]
    return values


def _members(archive: Path) -> set[str]:
    """The names of the files in a zip archive, without their folders."""
    if not zipfile.is_zipfile(archive):
        return set()
    with zipfile.ZipFile(archive) as opened:
        return {name.rpartition("/")[2] for name in opened.namelist()}
