"""Fitted statsmodels results, from a formula or from columns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.libraries.library import Library
from icereport.inputs.libraries.statsmodels.formulas import formula_columns, formula_levels
from icereport.inputs.models.base import (
    Model,
    log_of,
    parameter_text,
    plain_labels,
    probabilities_of,
)
from icereport.inputs.requirements import NUMBER, ColumnValues, Requirement, level_requirement

_CLASS_MODELS = ("Logit", "Probit", "MNLogit", "OrderedModel")
_COUNT_MODELS = ("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson")


class Statsmodels(Library):
    """statsmodels does not follow scikit-learn's conventions, so it has an adapter of its own."""

    def adapter(self) -> Model:
        return StatsmodelsResults(self.estimator)


@dataclass(eq=False)
class StatsmodelsResults(Model):
    """The adapter for statsmodels. `estimator` is what a model's `fit` returned."""

    constant_position: int | None = None  # where `add_constant` put its column of ones
    answer: Literal["response", "log_response", "linear"] = "response"  # what `call` returns

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "model"):
            raise ModelError(
                f"The {type(self.estimator).__name__} is not fitted; give what its fit method "
                "returns."
            )
        if self._design is None:
            self._find_columns_without_formula()
        else:
            self.columns = formula_columns(self._design, self._training_frame)
            self.column_count = len(self.columns)

    def _find_columns_without_formula(self) -> None:
        model = self.estimator.model
        names = [str(name) for name in model.exog_names]
        if model.exog is not None:
            # Some models list their extra parameters, such as alpha, after their columns.
            names = names[: model.exog.shape[1]]
        if "const" in names:
            self.constant_position = names.index("const")
            names.remove("const")
        self.column_count = len(names)
        had_pandas = isinstance(getattr(model.data, "orig_exog", None), pd.DataFrame | pd.Series)
        default_names = [f"x{position + 1}" for position in range(len(names))]
        if had_pandas or names != default_names:
            self.columns = names

    @property
    def _design(self) -> Any:
        """formulaic's or patsy's description of the formula, or None if there was no formula."""
        data = self.estimator.model.data
        return getattr(data, "model_spec", None) or getattr(data, "design_info", None)

    @property
    def _training_frame(self) -> pd.DataFrame | None:
        frame = getattr(self.estimator.model.data, "frame", None)
        return frame if isinstance(frame, pd.DataFrame) else None

    @property
    def name(self) -> str:
        return f"statsmodels {type(self.estimator.model).__name__}"

    def parameters(self) -> dict[str, str]:
        model = self.estimator.model
        found = {}
        if isinstance(getattr(model, "formula", None), str):
            found["formula"] = parameter_text(model.formula)
        if hasattr(model, "family"):
            found["family"] = type(model.family).__name__
            found["link"] = type(model.family.link).__name__
        return found

    def containers(self, given: Container) -> list[Container]:
        return ["numpy" if self._design is None else "pandas"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        if self._design is None or self.columns is None:
            return dict.fromkeys(range(self.column_count or 0), NUMBER)
        frame = self._training_frame
        levels = formula_levels(self._design)
        found = {}
        for position, name in enumerate(self.columns):
            dtype = None if frame is None else frame[name].dtype
            if name in levels:
                found[position] = level_requirement(
                    levels[name],
                    ordered=getattr(dtype, "ordered", False),
                    as_category=isinstance(dtype, pd.CategoricalDtype),
                    refuses_unseen=True,
                )
            elif dtype is not None and dtype.kind in "iuf":
                found[position] = NUMBER
        return found

    def call(self, native: Any) -> Any:
        if self.answer == "linear":
            return self._predict(native, which="linear")
        if self.answer == "log_response":
            return log_of(self._predict(native))
        return self._predict(native)

    def detect_output(self, native: Any) -> None:
        model = self.estimator.model
        kind = type(model).__name__
        family = getattr(model, "family", None)
        link_name = type(getattr(family, "link", None)).__name__.lower()
        if kind in _CLASS_MODELS or type(family).__name__ == "Binomial":
            response = self._predict(native)
            self.labels = _classes(model, response)
            is_logistic = kind == "Logit" or (kind == "GLM" and link_name == "logit")
            if is_logistic and self._linear_is_log_odds(native, response):
                self.link = "margin"
                self.answer = "linear"
            else:
                self.link = "probability"
                self.answer = "response"
        elif kind in _COUNT_MODELS or link_name == "log":
            self.link = "log"
            self.answer = "log_response"
        if any(np.any(getattr(model, name, None)) for name in ("offset", "exposure")):
            self.add_note(
                "The model was fitted with an offset or exposure, which these curves leave out."
            )
        super().detect_output(native)

    def _linear_is_log_odds(self, native: Any, response: np.ndarray) -> bool:
        implied = probabilities_of(self._predict(native, which="linear"))[:, 1]
        return np.allclose(implied, response, equal_nan=True)

    def _predict(self, native: Any, **options: str) -> np.ndarray:
        if self._design is None:
            native = np.asarray(native, dtype=float)
            if self.constant_position is not None:
                native = np.insert(native, self.constant_position, 1.0, axis=1)
        return np.asarray(self.estimator.predict(native, **options))


def _classes(model: Any, response: np.ndarray) -> tuple[Any, ...]:
    """The labels of a classifier. Of two, the second is the one whose probability it predicts."""
    if response.ndim == 2:
        if hasattr(model, "labels"):
            return plain_labels(model.labels)
        return tuple(_class_in(name) for name in model._ynames_map.values())
    names = model.endog_names
    if isinstance(names, list) and len(names) == 2 and all(name.endswith("]") for name in names):
        # A Binomial model of text predicts the first level.
        return _class_in(names[1]), _class_in(names[0])
    return 0, 1


def _class_in(name: str) -> Any:
    """The class in a name such as `y[good]`, as a boolean or an integer if it spells one."""
    text = name.partition("[")[2].removesuffix("]") or name
    if text in ("True", "False"):
        return text == "True"
    if text.removeprefix("-").removesuffix(".0").isdecimal():
        return int(float(text))
    return text
