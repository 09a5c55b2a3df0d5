"""MLflow's pyfunc models, and the folders that hold them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from icereport.data.layout import Container
from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.errors import ModelError, require
from icereport.models import adapt
from icereport.models.base import Model
from icereport.models.estimators import Estimator
from icereport.models.libraries.library import Library


class Mlflow(Library):
    """A PyFuncModel. It gives a classifier's labels, so the model inside is preferred."""

    @staticmethod
    def recognises_folder(folder: Path) -> bool:
        return (folder / "MLmodel").is_file()

    @staticmethod
    def load(file: Path) -> Any:
        # MLflow reports its use over the network, and icereport promises to send nothing.
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        return require("mlflow.pyfunc", "An MLflow model").load_model(str(file.resolve()))

    def adapter(self) -> Model | None:
        if not hasattr(self.estimator, "metadata"):
            return None
        try:
            inner = adapt(self.estimator.get_raw_model())
        except (AttributeError, NotImplementedError, ModelError):
            return PyFunc(self.estimator)  # its own code, or a flavour that only MLflow can call
        names = self.column_names()
        if inner.columns is None and names is not None and inner.column_count in (None, len(names)):
            inner.columns = names
            inner.column_count = len(names)
        return inner

    def name(self) -> str:
        return "MLflow model"

    @property
    def inputs(self) -> list[Any]:
        """What its signature says of each column or tensor that it takes."""
        schema = self.estimator.metadata.get_input_schema()
        if schema is None:
            return []
        return list(schema.inputs)

    @property
    def takes_tensor(self) -> bool:
        """Whether its signature asks for one array, and not for columns."""
        return len(self.inputs) == 1 and hasattr(self.inputs[0], "shape")

    def column_names(self) -> list[str] | None:
        if not hasattr(self.estimator, "metadata") or self.takes_tensor:
            return None
        names = [given.name for given in self.inputs]
        if not names or not all(isinstance(name, str) for name in names):
            return None
        return names

    def predict(self, native: Any) -> Any:
        """A signature refuses any other dtype, such as the doubles of a file for its floats."""
        if self.takes_tensor:
            return self.estimator.predict(_cast(native, self.inputs[0].type))
        for position, given in enumerate(self.inputs):
            if hasattr(given.type, "to_numpy"):
                native.isetitem(position, _cast(native.iloc[:, position], given.type.to_numpy()))
        return self.estimator.predict(native)


@dataclass(eq=False)
class PyFunc(Estimator):
    """The adapter for a pyfunc model that is explained through its own `predict`."""

    library: Mlflow = field(init=False)

    def containers(self, given: Container) -> list[Container]:
        if self.library.takes_tensor:
            return ["numpy"]
        if self.library.inputs:
            return ["pandas"]
        return ["pandas", "numpy"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        found = {}
        for position, given in enumerate(self.library.inputs):
            type_name = getattr(given.type, "name", None)
            if type_name == "string":
                found[position] = Requirement("text")
            elif type_name in ("double", "float", "long", "integer"):
                found[position] = NUMBER
        return found


def _cast(values: Any, dtype: np.dtype) -> Any:
    """An array or a column in this dtype, unless that would change more than its precision."""
    if dtype.kind == "U" and isinstance(values, pd.Series):
        return values.astype(object)
    if dtype.kind == "f":
        return values.astype(dtype)
    if dtype.kind == "i" and np.array_equal(values, np.round(values)):
        return values.astype(dtype)
    return values
