"""Fitted statsmodels results, from a formula or from columns."""

import inspect
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from icereport.data.layout import Container
from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.errors import ModelError
from icereport.models.answers import log_of, plain_labels, probabilities_of
from icereport.models.base import Model, comes_from, only_predict, parameter_text
from icereport.models.declared import Objective, objective_named
from icereport.models.detection import SCALE_OF_LINK
from icereport.models.libraries.formulas import formula_columns, formula_levels, target_transform
from icereport.models.linear import Coefficients, named_design
from icereport.models.probes import Tolerance, agree
from icereport.results.learner import LearnerKind

_CONSTANTS = ("const", "Intercept")
_CLASS_MODELS = ("Logit", "Probit", "MNLogit", "OrderedModel")


class StatsmodelsResults(Model):
    """The adapter for statsmodels. `estimator` is what a model's `fit` returned."""

    answer: Literal["response", "log_response", "linear"] = "response"  # what `call` returns

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        if not hasattr(self.estimator, "model"):
            raise ModelError(
                f"The {type(self.estimator).__name__} is not fitted; give what its fit method "
                "returns."
            )
        model = self.estimator.model
        self._blocks = _blocks_of(self.estimator)
        names = [name for block in self._blocks for name in block.columns]
        self._names = list(dict.fromkeys(names))
        self.inputs.column_count = len(self._names)
        had_pandas = isinstance(getattr(model.data, "orig_exog", None), pd.DataFrame | pd.Series)
        are_made_up = all(re.fullmatch(r"x\d+", name) for name in self._names)
        if self._design is not None or had_pandas or not are_made_up:
            self.inputs.columns = self._names
        self.objective = self._fitted_objective(model)

    def _fitted_objective(self, model: Any) -> Objective:
        if type(model).__name__ == "QuantReg":
            objective = objective_named("quantile", quantiles=getattr(self.estimator, "q", None))
        else:
            family = getattr(model, "family", None)
            objective = objective_named(family, getattr(family, "var_power", None))
        if self._design is not None and isinstance(model.endog_names, str):
            code, function = target_transform(model.endog_names, _training_frame(model))
            objective = replace(objective, target_transform=code, target_function=function)
        fitted_with = frozenset(name for name in ("exposure", "offset") if _had(model, name))
        return replace(objective, fitted_with=fitted_with)

    @property
    def _design(self) -> Any:
        return _design_of(self.estimator.model)

    def choose_method(self, method: str | None, times: tuple[float, ...]) -> None:
        only_predict(method, self.name)
        super().choose_method(None, times)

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
        if self._design is None or self.inputs.columns is None:
            return dict.fromkeys(range(self.inputs.column_count or 0), NUMBER)
        frame = _training_frame(self.estimator.model)
        levels = formula_levels(self._design)
        found = {}
        for position, name in enumerate(self.inputs.columns):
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
            self.output = replace(self.output, link="log_risk")
        elif kind in _CLASS_MODELS or type(family).__name__ == "Binomial":
            response = self._predict(native)
            self.output = replace(self.output, labels=_classes(model, response))
            is_logistic = kind == "Logit" or (kind == "GLM" and link_name == "logit")
            if is_logistic and self._linear_is_log_odds(native, response):
                self.output = replace(self.output, link="margin")
                self.answer = "linear"
            else:
                self.output = replace(self.output, link="probability")
                self.answer = "response"
        elif _is_count_model(model) or link_name == "log":
            self.output = replace(self.output, link="log")
            self.answer = "log_response"
        else:
            self.output = replace(self.output, default_scale=SCALE_OF_LINK.get(link_name, "auto"))
        if self.objective.fitted_with:
            self.add_note(
                "The model was fitted with an offset or exposure, which these curves leave out."
            )
        super().detect_output(native)

    def learner_kind(self) -> LearnerKind | None:
        return "columns" if self._design is None else "formula"

    def coefficients(self) -> Coefficients | None:
        results = self.estimator
        parts = (results, results.model)
        is_own = all(comes_from(part, "statsmodels", subclasses=False) for part in parts)
        is_own &= all(inspect.ismethod(part.predict) for part in parts)
        if not is_own or len(self._blocks) > 1 or np.ndim(results.params) > 1:
            return None
        made = self._blocks[0].names if self._design is None else self._design.column_names
        weights = np.asarray(results.params, dtype=float)[None, : len(made)]
        design = named_design(made, self._names)
        return Coefficients(weights, np.zeros(1), self.link, self._design_matrix, design)

    def _design_matrix(self, native: Any) -> np.ndarray:
        if self._design is None:
            return self._blocks[0].argument(pd.DataFrame(native, columns=self._names))
        matrix, _ = self.estimator._transform_predict_exog(native)
        return np.asarray(matrix, dtype=float)

    def on_fitted_scale(self, response: np.ndarray) -> np.ndarray | None:
        family = getattr(self.estimator.model, "family", None)
        if family is None:
            return None
        return np.asarray(family.link(response))

    def _linear_is_log_odds(self, native: Any, response: np.ndarray) -> bool:
        implied = probabilities_of(self._predict(native, which="linear"))[:, 1]
        return agree(implied, response, Tolerance(1e-8, of_value=1e-5))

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


# The blocks of columns that `predict` takes


@dataclass(frozen=True)
class _ColumnBlock:
    """One argument of `predict`. A zero-inflated model and a GAM each take a second."""

    keyword: str
    names: tuple[str, ...]  # those of a matrix's columns, its constant included
    has_formula: bool = False  # it takes a frame, and makes its own matrix

    @property
    def columns(self) -> list[str]:
        """The table's columns that it reads."""
        if self.has_formula:
            return list(self.names)
        return [name for name in self.names if name not in _CONSTANTS]

    def argument(self, rows: pd.DataFrame) -> Any:
        """What `predict` takes for these rows."""
        if self.has_formula:
            return rows
        matrix = np.ones((len(rows), len(self.names)))
        for position, name in enumerate(self.names):
            if name not in _CONSTANTS:
                matrix[:, position] = rows[name].to_numpy(float, na_value=np.nan)
        return matrix


def _blocks_of(results: Any) -> list[_ColumnBlock]:
    """The blocks of a fitted model, the main one first."""
    model = results.model
    main_names = _main_names(results)
    blocks = []
    design = _design_of(model)
    if design is not None:
        columns = formula_columns(design, _training_frame(model))
        blocks.append(_ColumnBlock("exog", tuple(columns), has_formula=True))
    elif main_names:
        blocks.append(_ColumnBlock("exog", main_names))
    if hasattr(model, "smoother"):
        blocks.append(_ColumnBlock("exog_smooth", tuple(map(str, model.smoother.variable_names))))
    if hasattr(model, "k_inflate") and not model._no_exog_infl:
        blocks.append(_ColumnBlock("exog_infl", _inflation_names(model, main_names)))
    return blocks


def _training_frame(model: Any) -> pd.DataFrame | None:
    """The frame that a formula was fitted on, if it was kept."""
    frame = getattr(model.data, "frame", None)
    if isinstance(frame, pd.DataFrame):
        return frame
    return None


def _design_of(model: Any) -> Any:
    """formulaic's or patsy's description of the formula, or None if there was no formula."""
    places = [
        (model, "model_spec_linear"),
        (model, "design_info_linear"),
        (model.data, "model_spec"),
        (model.data, "design_info"),
    ]
    for holder, attribute in places:
        if getattr(holder, attribute, None) is not None:
            return getattr(holder, attribute)
    return None


def _main_names(results: Any) -> tuple[str, ...]:
    """`exog_names` lists every parameter: those for zeros, then the columns, then such as alpha."""
    model = results.model
    if model.exog_names is None:  # `remove_data` was called before anyone asked for them
        names = [f"x{position + 1}" for position in range(len(results.params))]
        if model.data.const_idx is not None:
            names[model.data.const_idx] = "const"
    else:
        names = [str(name) for name in model.exog_names]
    first = getattr(model, "k_inflate", 0)
    if hasattr(model, "smoother"):
        count = model.k_exog_linear
    elif model.exog is not None:
        count = model.exog.shape[1]
    else:  # `remove_data` was called
        count = len(names) - (getattr(model, "k_extra", None) or 0)
    return tuple(names[first : first + count])


def _inflation_names(model: Any, main_names: tuple[str, ...]) -> tuple[str, ...]:
    """The names of the columns for zeros. An array has none, so its columns are looked up."""
    names = [str(name).removeprefix("inflate_") for name in model.exog_names[: model.k_inflate]]
    if isinstance(model.exog_infl, pd.DataFrame) or model.exog is None:
        return tuple(names)
    found = []
    for name, column in zip(names, np.asarray(model.exog_infl).T, strict=True):
        is_same = (model.exog == column[:, np.newaxis]).all(axis=0)
        if (column == 1).all():
            found.append("const")
        elif is_same.any():
            found.append(main_names[is_same.argmax()])
        elif not name.removeprefix("x").isdecimal():
            found.append(name)
        else:
            raise ModelError(
                "The model's `exog_infl` has a column with no name; fit it on data frames."
            )
    return tuple(found)
