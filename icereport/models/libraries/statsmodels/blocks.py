"""
Finds the blocks of columns that a statsmodels model's `predict` takes.

Most take one. A zero-inflated model takes a second for its zeros, and a GAM one for its splines.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from icereport.errors import ModelError
from icereport.models.libraries.formulas import formula_columns

_CONSTANTS = ("const", "Intercept")


@dataclass(frozen=True)
class Block:
    """One argument of `predict`."""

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


def blocks_of(results: Any) -> list[Block]:
    """The blocks of a fitted model, the main one first."""
    model = results.model
    main_names = _main_names(results)
    blocks = []
    design = design_of(model)
    if design is not None:
        columns = formula_columns(design, training_frame(model))
        blocks.append(Block("exog", tuple(columns), has_formula=True))
    elif main_names:
        blocks.append(Block("exog", main_names))
    if hasattr(model, "smoother"):
        blocks.append(Block("exog_smooth", tuple(map(str, model.smoother.variable_names))))
    if hasattr(model, "k_inflate") and not model._no_exog_infl:
        blocks.append(Block("exog_infl", _inflation_names(model, main_names)))
    return blocks


def training_frame(model: Any) -> pd.DataFrame | None:
    """The frame that a formula was fitted on, if it was kept."""
    frame = getattr(model.data, "frame", None)
    if isinstance(frame, pd.DataFrame):
        return frame
    return None


def design_of(model: Any) -> Any:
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
