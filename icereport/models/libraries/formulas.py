"""
Finds the columns that a formula reads, their levels, and what it does to its target.

A `design` is formulaic's ModelSpec or patsy's DesignInfo: a library may use either. Both hold the
formula's factors as Python code, such as `C(region)` or `np.log(Q("loan amount"))`.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd


def formula_columns(design: Any, frame: pd.DataFrame | None) -> list[str]:
    """The columns that the formula reads, in the training frame's order if there is one."""
    used: set[str] = set()
    if hasattr(design, "required_variables"):  # formulaic
        used.update(map(str, design.required_variables))
    else:
        for factor in design.factor_infos:
            used.update(_variables(ast.parse(factor.code, mode="eval").body))
    if frame is None:
        return sorted(used)
    return [name for name in frame.columns if name in used]


def formula_levels(design: Any) -> dict[str, Any]:
    """The levels of each categorical factor, under its column's name if it is just a column."""
    if hasattr(design, "factor_infos"):  # patsy
        found = {factor.code: info.categories for factor, info in design.factor_infos.items()}
    else:
        found = {code: state.get("categories") for code, (_, state) in design.encoder_state.items()}
    return {_bare_column(code): levels for code, levels in found.items() if levels is not None}


def target_transform(
    code: str, frame: pd.DataFrame | None
) -> tuple[str | None, Callable[[np.ndarray], np.ndarray] | None]:
    """
    The left side of a formula and its function of the target, or None twice if it is just a column.

    The function is None too if it reads several columns, or calls what only its user can.
    """
    if frame is not None and code in frame.columns:
        return None, None
    try:
        node = ast.parse(code, mode="eval").body
    except SyntaxError:
        return None, None  # a name with spaces, which formulaic has unquoted
    if not isinstance(node, ast.Call | ast.BinOp) or _bare_column(code) != code:
        return None, None
    variables = set(_variables(node))
    if len(variables) != 1:
        return code, None
    function = partial(_evaluate, code, variables.pop())
    try:
        function(np.array([0.5, 0.75]))
    except Exception:
        return code, None
    return code, function


def _evaluate(code: str, variable: str, values: np.ndarray) -> np.ndarray:
    """This runs part of the model's formula, as its own `predict` runs the rest."""
    names = {"np": np, "log": np.log, "log10": np.log10, "exp": np.exp, "I": np.asarray}
    names |= {"Q": lambda _: values, variable: values}
    with np.errstate(all="ignore"):
        return np.asarray(eval(code, {"__builtins__": {}}, names), dtype=float)


def _variables(node: ast.AST) -> list[str]:
    """The names in an expression, but for NumPy's and those of the functions that it calls."""
    if isinstance(node, ast.Name):
        return [node.id]
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        if node.func.id == "Q":  # it quotes a name that is no identifier
            return [ast.literal_eval(node.args[0])]
        children.remove(node.func)
    names = []
    for child in children:
        names += _variables(child)
    return [name for name in names if name != "np"]


def _bare_column(code: str) -> str:
    """The column's name if the code is a column, or `C` of a column. Otherwise the code."""
    try:
        node: Any = ast.parse(code, mode="eval").body
    except SyntaxError:
        # formulaic quotes odd names with backticks.
        return code.removeprefix("C(`").removesuffix("`)")
    if _is_call_of(node, "C"):
        node = node.args[0]
    if isinstance(node, ast.Name) or _is_call_of(node, "Q"):
        return _variables(node)[0]
    return code


def _is_call_of(node: ast.AST, function: str) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == function
