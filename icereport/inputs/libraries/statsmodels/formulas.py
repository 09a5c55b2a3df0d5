"""
Finds the columns that a formula reads, and their levels.

A `design` is formulaic's ModelSpec or patsy's DesignInfo: statsmodels may use either. Both hold the
formula's factors as Python code, such as `C(region)` or `np.log(Q("loan amount"))`.
"""

import ast
from typing import Any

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
