"""Fitted statsmodels results, from a formula or from columns."""

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.models.base import Model, parameter_text, plain_labels
from icereport.inputs.models.library import probabilities_of
from icereport.inputs.requirements import NUMBER, ColumnValues, Requirement, level_requirement

_COUNT_MODELS = ("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson")


@dataclass(eq=False)
class Statsmodels(Model):
    """`estimator` is the results object."""

    constant: int | None = None  # where `add_constant` put its column of ones
    asks_linear: bool = False

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "model"):
            raise ModelError(
                f"The {type(self.estimator).__name__} is not fitted; give what its fit method returns."
            )
        data = self.estimator.model.data
        if self._design is not None:
            self.columns = _formula_columns(self._design, getattr(data, "frame", None))
            self.column_count = len(self.columns)
            return
        names = [
            str(name) for name in self.estimator.model.exog_names[: _width(self.estimator.model)]
        ]
        if "const" in names:
            self.constant = names.index("const")
            names.remove("const")
        self.column_count = len(names)
        is_named = isinstance(getattr(data, "orig_exog", None), pd.DataFrame | pd.Series)
        self.columns = (
            names if is_named or names != [f"x{at + 1}" for at in range(len(names))] else None
        )

    @property
    def _design(self) -> Any:
        data = self.estimator.model.data
        return getattr(data, "model_spec", None) or getattr(data, "design_info", None)

    @property
    def name(self) -> str:
        return f"statsmodels {type(self.estimator.model).__name__}"

    def parameters(self) -> dict[str, str]:
        model = self.estimator.model
        found = (
            {"formula": parameter_text(model.formula)}
            if isinstance(getattr(model, "formula", 0), str)
            else {}
        )
        if hasattr(model, "family"):
            found |= {
                "family": type(model.family).__name__,
                "link": type(model.family.link).__name__,
            }
        return found

    def containers(self, given: Container) -> list[Container]:
        return ["numpy" if self._design is None else "pandas"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        if self._design is None or self.columns is None:
            return dict.fromkeys(range(self.column_count or 0), NUMBER)
        needs = {}
        frame, levels = (
            getattr(self.estimator.model.data, "frame", None),
            _formula_levels(self._design),
        )
        for at, name in enumerate(self.columns):
            dtype = frame[name].dtype if isinstance(frame, pd.DataFrame) else None
            if name in levels:
                is_category, is_ordered = (
                    isinstance(dtype, pd.CategoricalDtype),
                    getattr(dtype, "ordered", False),
                )
                needs[at] = level_requirement(
                    levels[name], ordered=is_ordered, as_category=is_category, refuses_unseen=True
                )
            elif dtype is not None and dtype.kind in "iuf":
                needs[at] = NUMBER
        return needs

    def call(self, native: Any) -> Any:
        if self.asks_linear:
            return self._predict(native, which="linear")
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(self._predict(native)) if self.link == "log" else self._predict(native)

    def detect_output(self, native: Any) -> None:
        model = self.estimator.model
        kind, family = type(model).__name__, getattr(model, "family", None)
        link = type(getattr(family, "link", None)).__name__.lower()
        if (
            kind in ("Logit", "Probit", "MNLogit", "OrderedModel")
            or type(family).__name__ == "Binomial"
        ):
            response = self._predict(native)
            self.link, self.labels = "probability", _classes(model, response)
            if kind == "Logit" or (kind == "GLM" and link == "logit"):
                implied = probabilities_of(self._predict(native, which="linear"))[:, 1]
                self.asks_linear = np.allclose(implied, response, equal_nan=True)
                self.link = "margin" if self.asks_linear else "probability"
        elif kind in _COUNT_MODELS or link == "log":
            self.link = "log"
        if any(np.any(getattr(model, name, None)) for name in ("offset", "exposure")):
            self.add_note(
                "The model was fitted with an offset or exposure, which these curves leave out."
            )
        super().detect_output(native)

    def _predict(self, native: Any, **options: str) -> np.ndarray:
        if self._design is None:
            native = np.asarray(native, dtype=float)
            native = (
                native if self.constant is None else np.insert(native, self.constant, 1.0, axis=1)
            )
        return np.asarray(self.estimator.predict(native, **options))


def _width(model: Any) -> int | None:
    """Some models list their extra parameters, such as alpha, after their columns."""
    return None if model.exog is None else model.exog.shape[1]


def _classes(model: Any, response: np.ndarray) -> tuple[Any, ...]:
    if hasattr(model, "labels") and response.ndim == 2:
        return plain_labels(model.labels)
    if response.ndim == 2:
        return tuple(_class_in(name) for name in model._ynames_map.values())
    names = model.endog_names
    if isinstance(names, list) and len(names) == 2 and all(name.endswith("]") for name in names):
        return _class_in(names[1]), _class_in(
            names[0]
        )  # a Binomial model of text predicts the first level
    return 0, 1


def _class_in(name: str) -> Any:
    """`y[good]` names the class good."""
    text = name.partition("[")[2].removesuffix("]") or name
    if text in ("True", "False"):
        return text == "True"
    return int(float(text)) if text.removeprefix("-").removesuffix(".0").isdecimal() else text


def _formula_columns(design: Any, frame: Any) -> list[str]:
    if hasattr(design, "required_variables"):
        used = sorted(map(str, design.required_variables))
    else:
        used = [
            name
            for factor in design.factor_infos
            for name in _variables(ast.parse(factor.code, mode="eval").body)
        ]
    if isinstance(frame, pd.DataFrame):
        return [name for name in frame.columns if name in used]
    return sorted(set(used))


def _variables(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Q":
        return [ast.literal_eval(node.args[0])]
    called = getattr(node, "func", None)
    children = (
        child
        for child in ast.iter_child_nodes(node)
        if not (child is called and isinstance(child, ast.Name))
    )
    return [name for child in children for name in _variables(child) if name != "np"]


def _formula_levels(design: Any) -> dict[str, Any]:
    """For the factors that are a column, or C of a column."""
    if hasattr(design, "factor_infos"):
        found = {factor.code: info.categories for factor, info in design.factor_infos.items()}
    else:
        found = {code: state.get("categories") for code, (_, state) in design.encoder_state.items()}
    return {_bare_column(code): levels for code, levels in found.items() if levels is not None}


def _bare_column(code: str) -> str:
    try:
        node = ast.parse(code, mode="eval").body
    except SyntaxError:
        return code.removeprefix("C(`").removesuffix(
            "`)"
        )  # formulaic quotes odd names with backticks
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "C":
        node = node.args[0]
    is_column = (
        isinstance(node, ast.Name) or getattr(getattr(node, "func", None), "id", None) == "Q"
    )
    return _variables(node)[0] if is_column else code
