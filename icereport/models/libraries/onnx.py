"""ONNX models of tables, which take one matrix of features or one input for each column."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from icereport.data.layout import Container
from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.errors import ModelError, require
from icereport.models.answers import (
    are_class_probabilities,
    are_log_probabilities,
    plain_labels,
    row_count,
)
from icereport.models.base import ONLY_LABELS, SINGLE_PRECISION, Model, comes_from, only_predict
from icereport.models.declared import FileFormat
from icereport.models.network import Activation, Network

_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
}
_FLOAT_ELEMENT_TYPES = (1, 11)  # TensorProto.FLOAT and TensorProto.DOUBLE
_RESHAPING = ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Cast", "Constant")
_ACTIVATIONS: dict[str, Activation] = {"Sigmoid": "sigmoid", "Exp": "exp"}
_LOG_ONLY_FATAL_ERRORS = 4
_LEAST_AGREEMENT = 0.95  # votes and scores may break a tie differently


def _recognises(file: Path, start: bytes) -> bool:
    return file.suffix.lower() == ".onnx"  # the format has no signature


def _load(file: Path) -> Any:
    return require("onnx", "An ONNX model").load(str(file))


class OnnxModel(Network):
    """The adapter for ONNX. `estimator` is a ModelProto, since a session cannot be pickled."""

    file_format = FileFormat(_recognises, _load)
    epsilon = SINGLE_PRECISION
    answer: Literal["numbers", "class_scores", "classes"] = "numbers"  # what `call` returns
    output_position: int = 0  # which of the graph's outputs that comes from

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        inputs = self._session.get_inputs()
        if any(len(given.shape) > 2 for given in inputs):
            raise ModelError(
                "The ONNX model does not take a table; give a function that prepares its inputs."
            )
        widths = [given.shape[1] if len(given.shape) == 2 else 1 for given in inputs]
        if len(inputs) > 1:
            if set(widths) != {1}:
                raise ModelError(
                    "The ONNX model takes several blocks of columns; give a function that feeds "
                    "them."
                )
            self.inputs.columns = [given.name for given in inputs]
            self.inputs.replaces_spaces = True
        if all(isinstance(width, int) for width in widths):  # a width may be left open
            self.inputs.column_count = sum(widths)

    @classmethod
    def of(cls, model: Any, adapt: Callable[[Any], Model]) -> Model | None:
        if type(model).__name__ == "ModelProto":
            return cls(model)
        if not comes_from(model, "onnxruntime"):
            return None
        # An InferenceSession is explained through the model that it was made from.
        onnx = require("onnx", "An ONNX model")
        if model._model_bytes:
            return cls(onnx.load_from_string(model._model_bytes))
        # Loading by path also reads the weights that are kept in files beside it.
        return cls(onnx.load(str(model._model_path)))

    @cached_property
    def _session(self) -> Any:
        runtime = require("onnxruntime", "An ONNX model")
        options = runtime.SessionOptions()
        options.log_severity_level = _LOG_ONLY_FATAL_ERRORS
        content = self.estimator.SerializeToString()
        return runtime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @property
    def name(self) -> str:
        return "ONNX model"

    def parameters(self) -> dict[str, str]:
        producer = f"{self.estimator.producer_name} {self.estimator.producer_version}"
        return {"producer": producer.strip()}

    def containers(self, given: Container) -> list[Container]:
        return ["numpy" if self.inputs.columns is None else "pandas"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        found = [
            NUMBER if given.type in _DTYPES else Requirement("text")
            for given in self._session.get_inputs()
        ]
        if self.inputs.columns is None:  # its one input holds every column
            return dict.fromkeys(range(self.inputs.column_count or 0), found[0])
        return dict(enumerate(found))

    def choose_method(self, method: str | None, times: tuple[float, ...]) -> None:
        only_predict(method, self.name)
        super().choose_method(None, times)

    def last_activation(self, native: Any) -> Activation | None:
        for node in reversed(self.estimator.graph.node):
            if node.op_type not in _RESHAPING:
                return _ACTIVATIONS.get(node.op_type)
        return None

    def call(self, native: Any) -> Any:
        output = self._outputs(native)[self.output_position]
        if self.answer == "classes":
            return np.reshape(output, (-1, 1)) == np.array(self.labels)
        if self.answer == "class_scores":
            return self._scores(output)
        return output

    def detect_output(self, native: Any) -> None:
        outputs = self._outputs(native)
        if self._classes:
            self.output = replace(self.output, labels=plain_labels(self._classes))
            self._detect_class_scores(outputs)
            Model.detect_output(self, native)
            return
        # An anomaly detector gives a label and then a score.
        floats = [position for position, output in enumerate(outputs) if _holds_floats(output)]
        self.output_position = min(floats, default=0)
        super().detect_output(native)
        if self.output_position > 0 and self.link == "value":
            self.output = replace(self.output, link="bare_score")

    def needs_more_rows(self, has_target: bool, has_offset: bool) -> bool:
        return self.answer == "numbers" and super().needs_more_rows(has_target, has_offset)

    def _detect_class_scores(self, outputs: list[Any]) -> None:
        """A classifier's first output is the predicted class. Any other may hold its scores."""
        self.answer = "class_scores"
        for position, output in enumerate(outputs):
            if position == 0 or not (isinstance(output, list) or _holds_floats(output)):
                continue
            self.output_position = position
            scores = self._scores(output)
            if are_class_probabilities(scores):
                self.output = replace(self.output, link="probability")
                return
            if are_log_probabilities(scores):
                self.output = replace(self.output, link="margin")
                return
            if self._choose_the_class(scores, outputs[0]):
                self.output = replace(self.output, link="score")
                return
        self.output = replace(self.output, link="label")
        self.answer = "classes"
        self.output_position = 0
        self.add_note(ONLY_LABELS)

    def _choose_the_class(self, scores: np.ndarray, predicted: np.ndarray) -> bool:
        """Whether the highest score is the predicted class's. An SVM's may be for pairs of them."""
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        if scores.shape[1] != len(self.labels):
            return False
        highest = np.array(self.labels)[scores.argmax(axis=1)]
        return bool(np.mean(highest == np.ravel(predicted)) >= _LEAST_AGREEMENT)

    def _scores(self, output: Any) -> np.ndarray:
        if not isinstance(output, list):
            return np.reshape(output, (len(output), -1))
        rows = []
        for by_label in output:  # for each row, a mapping from class to score
            rows.append([by_label[label] for label in self.labels])
        return np.array(rows, dtype=np.float32)

    def _outputs(self, native: Any) -> list[Any]:
        """The graph's outputs. If there is one for each class after the label, they are joined."""
        label, *others = outputs = self._run(native)
        are_columns = all(_holds_floats(one) and one.size == len(one) for one in others)
        if len(others) > 1 and are_columns and len(others) == len(self._classes):
            return [label, np.column_stack(others)]
        return outputs

    @cached_property
    def _classes(self) -> list[Any]:
        return _class_labels(self.estimator.graph)

    def _run(self, native: Any) -> list[Any]:
        tensors = {}
        for position, given in enumerate(self._session.get_inputs()):
            values = native if self.inputs.columns is None else native.iloc[:, position]
            tensors[given.name] = _tensor(values, given)
        batch_size, *_ = self._session.get_inputs()[0].shape or [None]
        if isinstance(batch_size, int):
            return self._run_in_batches(tensors, row_count(native), batch_size)
        return list(self._session.run(None, tensors))

    def _run_in_batches(self, tensors: dict[str, np.ndarray], rows: int, size: int) -> list[Any]:
        """For a graph that was exported with a fixed number of rows."""
        answers = []
        for start in range(0, rows, size):
            # The last batch is filled up with copies of the last row.
            batch = np.minimum(np.arange(start, start + size), rows - 1)
            inputs = {name: values[batch] for name, values in tensors.items()}
            answers.append(self._session.run(None, inputs))
        outputs: list[Any] = []
        for parts in zip(*answers, strict=True):
            if isinstance(parts[0], list):
                outputs.append([row for part in parts for row in part][:rows])
            else:
                outputs.append(np.concatenate([np.atleast_1d(part) for part in parts])[:rows])
        return outputs


def _holds_floats(output: Any) -> bool:
    return isinstance(output, np.ndarray) and output.dtype.kind == "f"


def _tensor(values: Any, given: Any) -> np.ndarray:
    """The values in the type and shape that one of the model's inputs takes."""
    if given.type in _DTYPES:
        dtype = np.dtype(_DTYPES[given.type])
        array = np.asarray(values.astype(float))
        if dtype.kind != "f" and not np.array_equal(array, np.round(array)):
            raise ValueError(
                f"its input {given.name!r} takes whole numbers only, none of them missing"
            )
        array = np.ascontiguousarray(array, dtype=dtype)
    else:
        array = np.asarray(values, dtype=object)
        array = np.where(pd.isna(array), "", array).astype(str).astype(object)
    if len(given.shape) == 2:
        return array.reshape(len(array), -1)
    return array.ravel()


def _class_labels(graph: Any) -> list[Any]:
    """The classes of the last classifier in the graph, which is the one that answers, if any."""
    first_type = graph.output[0].type.tensor_type.elem_type
    if len(graph.output) == 1 and first_type in _FLOAT_ELEMENT_TYPES:
        return []  # a regressor
    numpy_helper = require("onnx.numpy_helper", "An ONNX model")
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
                return [text.decode() for text in attribute.strings] or list(attribute.ints)
        # A classifier that is built of plain operators looks its class up in a stored array.
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in stored:
            return numpy_helper.to_array(stored[node.input[0]]).ravel().tolist()
    return []
