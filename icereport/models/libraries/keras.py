"""Keras models, on any backend, and the files that their `save` writes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from icereport.data.layout import Container
from icereport.errors import require
from icereport.models.base import SINGLE_PRECISION, Model, only_predict
from icereport.models.declared import FileFormat
from icereport.models.network import ROWS_AT_ONCE, Activation, Network

_ACTIVATIONS: dict[str, Activation] = {"sigmoid": "sigmoid", "exponential": "exp"}


def _recognises(file: Path, start: bytes) -> bool:
    # Keras itself goes by the suffix.
    if file.suffix == ".keras":
        return start.startswith(b"PK")
    return file.suffix in (".h5", ".hdf5") and start.startswith(b"\x89HDF")


def _load(file: Path) -> Any:
    return require("keras", "A Keras model").models.load_model(file.resolve(), compile=False)


class KerasModel(Network):
    """A model of one matrix. Left to itself, it prints progress and takes 32 rows at a time."""

    file_format = FileFormat(_recognises, _load)
    epsilon = SINGLE_PRECISION

    @classmethod
    def of(cls, model: Any, adapt: Callable[[Any], Model]) -> Model | None:
        if hasattr(model, "predict_on_batch"):
            return cls(model)
        return None  # one of its wrappers for scikit-learn

    def choose_method(self, method: str | None, times: tuple[float, ...]) -> None:
        only_predict(method, self.name)
        super().choose_method(None, times)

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
