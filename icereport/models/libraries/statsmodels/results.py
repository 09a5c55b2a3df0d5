"""The adapter for the results of a statsmodels fit."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from icereport.data.layout import Container
from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.errors import ModelError
from icereport.models.base import (
    Model,
    log_of,
    only_predict,
    parameter_text,
    plain_labels,
    probabilities_of,
)
from icereport.models.libraries.formulas import formula_levels, target_transform
from icereport.models.libraries.statsmodels.blocks import blocks_of, design_of, training_frame
from icereport.models.objective import objective_named

_CLASS_MODELS = ("Logit", "Probit", "MNLogit", "OrderedModel")
_SCALE_OF_LINK = {"logit": "logodds", "probit": "probit"}


@dataclass(eq=False)
class StatsmodelsResults(Model):
    """The adapter for statsmodels. `estimator` is what a model's `fit` returned."""

    answer: Literal["response", "log_response", "linear"] = "response"  # what `call` returns

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "model"):
            raise ModelError(
                f"The {type(self.estimator).__name__} is not fitted; give what its fit method "
                "returns."
            )
        model = self.estimator.model
        self._blocks = blocks_of(self.estimator)
        names = [name for block in self._blocks for name in block.columns]
        self._names = list(dict.fromkeys(names))
        self.column_count = len(self._names)
        had_pandas = isinstance(getattr(model.data, "orig_exog", None), pd.DataFrame | pd.Series)
        are_made_up = all(re.fullmatch(r"x\d+", name) for name in self._names)
        if self._design is not None or had_pandas or not are_made_up:
            self.columns = self._names
        self._read_what_was_fitted(model)

    def _read_what_was_fitted(self, model: Any) -> None:
        self.fitted_with = frozenset(name for name in ("exposure", "offset") if _had(model, name))
        if self._design is not None and isinstance(model.endog_names, str):
            transform = target_transform(model.endog_names, training_frame(model))
            self.target_transform, self.target_function = transform
        if type(model).__name__ == "QuantReg":
            objective = objective_named("quantile", quantiles=getattr(self.estimator, "q", None))
        else:
            family = getattr(model, "family", None)
            objective = objective_named(family, getattr(family, "var_power", None))
        self.loss = objective.loss
        self.tweedie_power = objective.tweedie_power
        self.quantiles = objective.quantiles

    @property
    def _design(self) -> Any:
        return design_of(self.estimator.model)

    def explain(self, method: str | None, times: tuple[float, ...]) -> None:
        only_predict(method, self.name)
        super().explain(None, times)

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
        frame = training_frame(self.estimator.model)
        levels = formula_levels(self._design)
        found = {}
        for position, name in enumerate(self.columns):
            dtype = None
            if frame is not None and name in frame:
                dtype = frame[name].dtype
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
        link = getattr(family, "link", None)
        if kind == "BetaModel":
            link = model.link
        link_name = type(link).__name__.lower()
        if kind == "PHReg":
            self.link = "log_risk"
        elif kind in _CLASS_MODELS or type(family).__name__ == "Binomial":
            response = self._predict(native)
            self.labels = _classes(model, response)
            is_logistic = kind == "Logit" or (kind == "GLM" and link_name == "logit")
            if is_logistic and self._linear_is_log_odds(native, response):
                self.link = "margin"
                self.answer = "linear"
            else:
                self.link = "probability"
                self.answer = "response"
        elif _is_count_model(model) or link_name == "log":
            self.link = "log"
            self.answer = "log_response"
        else:
            self.default_scale = _SCALE_OF_LINK.get(link_name, "auto")
        if self.fitted_with:
            self.add_note(
                "The model was fitted with an offset or exposure, which these curves leave out."
            )
        super().detect_output(native)

    def on_fitted_scale(self, response: np.ndarray) -> np.ndarray | None:
        family = getattr(self.estimator.model, "family", None)
        if family is None:
            return None
        return np.asarray(family.link(response))

    def _linear_is_log_odds(self, native: Any, response: np.ndarray) -> bool:
        implied = probabilities_of(self._predict(native, which="linear"))[:, 1]
        return np.allclose(implied, response, equal_nan=True)

    def _predict(self, native: Any, **options: str) -> np.ndarray:
        if self._design is None:
            native = pd.DataFrame(np.asarray(native, dtype=float), columns=self._names)
        arguments = {block.keyword: block.argument(native) for block in self._blocks}
        predicted = self.estimator.predict(**arguments, **options)
        return np.asarray(getattr(predicted, "predicted_values", predicted))  # as PHReg has them


def _is_count_model(model: Any) -> bool:
    return any(kind.__name__ == "CountModel" for kind in type(model).__mro__)


def _had(model: Any, name: str) -> bool:
    """Whether it was fitted with an "exposure" or an "offset", even if `remove_data` dropped it."""
    if name not in vars(model):
        return False
    if vars(model)[name] is not None:
        return bool(np.any(vars(model)[name]))
    # A model deletes these attributes if it is not given them. Only a GLM sets them to None.
    if hasattr(model, "_has_exposure"):
        return name == "exposure" and bool(model._has_exposure)
    return model.exog is None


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
