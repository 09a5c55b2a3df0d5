"""ONNX models of tables: one matrix of features, or one input for each column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.models.base import SINGLE_PRECISION, Model, plain_labels
from icereport.inputs.optional import require
from icereport.inputs.requirements import NUMBER, ColumnValues, Requirement

_DTYPES = {
    "float": np.float32,
    "double": np.float64,
    "int64": np.int64,
    "int32": np.int32,
    "bool": np.bool_,
}
_ONLY_ERRORS = 4


@dataclass(eq=False)
class Onnx(Model):
    """`estimator` is a ModelProto, which unlike a session can be sent to workers."""

    def __post_init__(self) -> None:
        inputs = self._session.get_inputs()
        if any(len(given.shape) > 2 for given in inputs):
            raise ModelError(
                "The ONNX model does not take a table; give a function that prepares its inputs."
            )
        widths = [given.shape[1] if len(given.shape) == 2 else 1 for given in inputs]
        if len(inputs) > 1 and set(widths) != {1}:
            raise ModelError(
                "The ONNX model takes several blocks of columns; give a function that feeds them."
            )
        if len(inputs) > 1:
            self.columns, self.replaces_spaces = [given.name for given in inputs], True
        self.column_count = sum(widths) if all(isinstance(width, int) for width in widths) else None
        self.epsilon, self.uses_all_cores = SINGLE_PRECISION, True

    @cached_property
    def _session(self) -> Any:
        runtime = require("onnxruntime", "An ONNX model")
        options = runtime.SessionOptions()
        options.log_severity_level = _ONLY_ERRORS
        return runtime.InferenceSession(
            self.estimator.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @property
    def name(self) -> str:
        return "ONNX model"

    def parameters(self) -> dict[str, str]:
        return {
            "producer": f"{self.estimator.producer_name} {self.estimator.producer_version}".strip()
        }

    def containers(self, given: Container) -> list[Container]:
        return ["numpy" if self.columns is None else "pandas"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        kinds = [
            Requirement("text") if _dtype(given) is object else NUMBER
            for given in self._session.get_inputs()
        ]
        return dict(enumerate(kinds if self.columns else kinds * (self.column_count or 0)))

    def call(self, native: Any) -> Any:
        answers = self._run(native)
        if self.link == "label":
            return np.reshape(answers[0], (-1, 1)) == np.array(self.labels)
        return self._scores(answers[-1]) if self.is_classifier else answers[0]

    def detect_output(self, native: Any) -> None:
        if labels := next(_class_labels(self.estimator.graph), None):
            self.labels = plain_labels(labels)
            scores = self._scores(self._run(native)[-1])
            is_probability = scores.ndim == 2 and scores.dtype.kind == "f" and scores.min() >= -1e-6
            self.link = (
                "probability"
                if is_probability and np.allclose(scores.sum(axis=1), 1, atol=1e-4)
                else "label"
            )
        super().detect_output(native)

    def _scores(self, answer: Any) -> np.ndarray:
        if isinstance(answer, list):  # a mapping from class to probability for each row
            return np.array(
                [[row[label] for label in self.labels] for row in answer], dtype=np.float32
            )
        return np.asarray(answer)

    def _run(self, native: Any) -> list[Any]:
        inputs = self._session.get_inputs()
        columns = (
            [native] if self.columns is None else [native.iloc[:, at] for at in range(len(inputs))]
        )
        return list(
            self._session.run(
                None,
                {to.name: _tensor(values, to) for to, values in zip(inputs, columns, strict=True)},
            )
        )


def proto_of(session: Any) -> Any:
    """The model that an InferenceSession was made from."""
    return require("onnx", "An ONNX model").load_from_string(
        session._model_bytes or Path(session._model_path).read_bytes()
    )


def _dtype(given: Any) -> Any:
    return _DTYPES.get(given.type.removeprefix("tensor(").removesuffix(")"), object)


def _tensor(values: Any, given: Any) -> np.ndarray:
    dtype = _dtype(given)
    if dtype is object:
        array = np.asarray(values, dtype=object)
        array = np.where(pd.isna(array), "", array).astype(str).astype(object)
    else:
        array = np.asarray(values.astype(float))
        if np.dtype(dtype).kind != "f" and not np.array_equal(array, np.round(array)):
            raise ValueError(
                f"its input {given.name!r} takes whole numbers only, none of them missing"
            )
        array = np.ascontiguousarray(array, dtype=dtype)
    return array.reshape(len(array), -1) if len(given.shape) == 2 else array.ravel()


def _class_labels(graph: Any) -> Iterator[list[Any]]:
    """The last classifier in the graph is the one that answers."""
    if len(graph.output) < 2 and graph.output[0].type.tensor_type.elem_type in (
        1,
        11,
    ):  # one output, of floats
        return
    numpy_helper = require("onnx.numpy_helper", "An ONNX model")
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
                yield [text.decode() for text in attribute.strings] or list(attribute.ints)
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in stored:
            yield numpy_helper.to_array(stored[node.input[0]]).ravel().tolist()
