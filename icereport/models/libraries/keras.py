"""Keras models, on any backend, and the files that their `save` writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from icereport.data.layout import Container
from icereport.errors import require
from icereport.models.base import SINGLE_PRECISION, Model, only_predict
from icereport.models.libraries.library import Library
from icereport.models.network import ROWS_AT_ONCE, Activation, Network

_ACTIVATIONS: dict[str, Activation] = {"sigmoid": "sigmoid", "exponential": "exp"}


class Keras(Library):
    """A `keras.Model` that takes one matrix of rows."""

    @staticmethod
    def recognises(file: Path, start: bytes) -> bool:
        # Keras itself goes by the suffix.
        if file.suffix == ".keras":
            return start.startswith(b"PK")
        return file.suffix in (".h5", ".hdf5") and start.startswith(b"\x89HDF")

    @staticmethod
    def load(file: Path) -> Any:
        return require("keras", "A Keras model").models.load_model(file.resolve(), compile=False)

    def adapter(self) -> Model | None:
        if hasattr(self.estimator, "predict_on_batch"):
            return KerasModel(self.estimator)
        return None  # one of its wrappers for scikit-learn


@dataclass(eq=False)
class KerasModel(Network):
    """The adapter for a model. Left to itself, it prints progress and takes 32 rows at a time."""

    def __post_init__(self) -> None:
        self.epsilon = SINGLE_PRECISION
        self.uses_all_cores = True

    def explain(self, method: str | None, times: tuple[float, ...]) -> None:
        only_predict(method, self.name)
        super().explain(None, times)

    def parameters(self) -> dict[str, str]:
        return {"weights": f"{self.estimator.count_params():,}"}

    def last_activation(self, native: Any) -> Activation | None:
        if not self.estimator.layers:
            return None
        activation = getattr(self.estimator.layers[-1], "activation", None)
        return _ACTIVATIONS.get(getattr(activation, "__name__", ""))

    def containers(self, given: Container) -> list[Container]:
        return ["numpy"]

    def call(self, native: Any) -> Any:
        rows = np.asarray(native, dtype=np.float32)
        return self.estimator.predict(rows, batch_size=ROWS_AT_ONCE, verbose=0)
