"""Reads the `derived` setting, and checks each expression against the table."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import polars as pl

from icereport.data.derived.computing import Derivation, DerivedColumn
from icereport.data.frames import from_polars
from icereport.data.levels import level_key, real_values
from icereport.data.names import name_key, safe_name
from icereport.data.table import Table
from icereport.errors import DataError, SettingsError, listing, one_line, suggestion
from icereport.settings import Settings

# Wide enough for columns that were computed or saved in single precision.
_RELATIVE_TOLERANCE = 1e-5
_TOLERANCE_IN_QUARTILE_RANGES = 1e-4
_MOST_DECIMALS = 8

# Quoted text is matched first, so that an operator inside it is left alone.
_SQL_ON_INTEGERS = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|//|/\*|\*/|(?P<division>/)|(?P<power>\bPOW(ER)?\s*\()""",
    re.IGNORECASE,
)


def columns_for(settings: Settings, wanted: Iterable[str]) -> tuple[list[str], list[str]]:
    """The columns that a table needs so as to give the `wanted` ones, and the derived columns.

    A table may hold a derived column, which is then checked, but it need not.
    """
    expressions = _expressions(settings)
    derived_keys = set(map(name_key, expressions))
    needed = [name for name in wanted if name_key(name) not in derived_keys]
    for expression in expressions.values():
        for name in expression.meta.root_names():
            if name_key(name) not in derived_keys.union(map(name_key, needed)):
                needed.append(name)
    return needed, list(expressions)


def with_derived_columns(table: Table, settings: Settings) -> tuple[Table, list[DerivedColumn]]:
    """The table with every derived column that it lacked, and all of them in order of need."""
    columns = []
    for derived in _in_order(table, settings):
        numeric = [name for name in derived.sources.values() if _is_numeric(table, name)]
        derived = replace(derived, numeric_sources=frozenset(numeric))
        values = _computed(derived, table, table.frame)
        _require_row_by_row(derived, table, values)
        _require_unchained(derived, derived.inputs(table.frame.head(1), table.layout.levels))
        if derived.name in table.frame.columns:
            derived = _rounded_as_in(table, derived, values)
            _require_reproduced(derived, table, settings.row_values)
        else:
            added = from_polars(values.to_frame(), table.positions, table.total_rows)
            table = table.with_column_of(added, derived.name)
        columns.append(derived)
    return table, columns


def with_sources_as_features(
    table: Table,
    whole: Table,
    columns: Sequence[DerivedColumn],
    facts: Collection[str],
    settings: Settings,
) -> Table:
    """Take the derived columns out of a table that is cut to a model, and put their sources in.

    `whole` is the table before it was cut, and `facts` are the columns that are its target, its
    weights and the like. From here on the layout computes the derived columns.
    """
    model_columns = tuple(table.frame.columns)
    needed = set(model_columns) - table.unread
    used: list[DerivedColumn] = []
    for derived in reversed(columns):
        if derived.name in needed:
            needed.update(derived.sources.values())
            used.insert(0, derived)
    used_names = [derived.name for derived in used]
    unused = [derived.name for derived in columns if derived.name not in (*used_names, *facts)]
    if unused:
        table = table.with_note(f"The model does not read the derived {listing(unused)}.")
    if not used:
        return table

    for name in whole.frame.columns:
        if name in needed and (name not in model_columns or name in table.unread):
            table = table.with_column_of(whole, name)
    for derived in used:
        # Fitting the table to the model may have changed how its levels are spelt.
        _require_reproduced(derived, table, settings.row_values)
    schema = table.frame.schema
    derivation = Derivation(
        tuple(replace(derived, dtype=schema[derived.name]) for derived in used), model_columns
    )
    features = [name for name in table.frame.columns if name not in used_names]
    given_names = tuple(name for name in table.given_names if name not in used_names)
    table = replace(table.select(features), unread=table.unread - needed, given_names=given_names)
    table = table.with_layout(derivation=derivation)
    return table.with_note(_note(used))


def _note(columns: Sequence[DerivedColumn]) -> str:
    parts = [
        f"{derived.name!r} from {listing(dict.fromkeys(derived.sources.values()))}"
        for derived in columns
    ]
    return (
        "Derived columns are recomputed at every point of a curve, and have no curves of their "
        f"own: {'; '.join(parts)}."
    )


# Reading the setting


def _expressions(settings: Settings) -> dict[str, pl.Expr]:
    return {name: _expression(name, given) for name, given in (settings.derived or {}).items()}


def _expression(name: str, given: Any) -> pl.Expr:
    if isinstance(given, str):
        try:
            # Without the brackets, `net income` would be the column `net` under a new name.
            given = pl.sql_expr(f"({_in_floats(given)}\n)")
        except pl.exceptions.PolarsError as error:
            raise SettingsError(
                f"The SQL for the derived column {name!r} cannot be read ({one_line(error, 100)}); "
                'write it as in amount / price, POWER(age, 2) or LN("net income").'
            ) from None
    if not isinstance(given, pl.Expr):
        raise SettingsError(
            f"The derived column {name!r} needs SQL text or a polars expression, not a "
            f"{type(given).__name__}; for a function of the table, use `prepare`."
        )
    if given.meta.has_multiple_outputs() or not given.meta.root_names():
        raise SettingsError(
            f"The expression for the derived column {name!r} must name each column that it reads."
        )
    return given


def _in_floats(sql: str) -> str:
    """The SQL, changed so that quotients of integers are not truncated, nor powers wrapped."""

    def with_float_factor(match: re.Match[str]) -> str:
        if match["division"]:
            return " * CAST(1 AS DOUBLE) /"
        if match["power"]:
            return f"{match[0]}CAST(1 AS DOUBLE) * "
        return match[0]

    return _SQL_ON_INTEGERS.sub(with_float_factor, sql)


def _in_order(table: Table, settings: Settings) -> list[DerivedColumn]:
    """Each derived column, under the table's spelling, after those that it follows from."""
    expressions = _expressions(settings)
    held = table.frame.columns
    spelling_of = {name: _spelling(name, held) or safe_name(name) for name in expressions}
    known = list(dict.fromkeys([*held, *spelling_of.values()]))
    columns = {}
    for given_name, expression in expressions.items():
        name = spelling_of[given_name]
        sources = {}
        for root in expression.meta.root_names():
            source = _spelling(root, known)
            if source is None:
                raise SettingsError(
                    f"The derived column {name!r} reads {root!r}, which the table lacks; "
                    f"{suggestion(root, known)}"
                )
            sources[root] = source
        columns[name] = DerivedColumn(name, expression, sources)
    graph = {name: list(derived.sources.values()) for name, derived in columns.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise SettingsError(
            f"The derived {listing(dict.fromkeys(error.args[1]))} would have to be computed from "
            "itself; to change a column before the model gets it, use `prepare`."
        ) from None
    return [columns[name] for name in order if name in columns]


def _spelling(name: str, names: Collection[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    if len(alike) == 1:
        return alike[0]
    return None


def _is_numeric(table: Table, name: str) -> bool:
    return _held_values(table, name).dtype.is_numeric()


# Checking it


def _computed(derived: DerivedColumn, table: Table, rows: pl.DataFrame) -> pl.Series:
    try:
        return derived.values(rows, table.layout.levels)
    except pl.exceptions.PolarsError as error:
        raise DataError(
            f"The derived column {derived.name!r} cannot be computed ({one_line(error)}); "
            "mend its expression."
        ) from None


def _require_row_by_row(derived: DerivedColumn, table: Table, values: pl.Series) -> None:
    """A mean, a rank or a lag would be taken over the changed copies of rows that a sweep makes."""
    sources = table.select(list(dict.fromkeys(derived.sources.values()))).frame
    height = sources.height
    batches = [np.arange(height)[::-3], np.array([0]), np.array([height - 1])]
    for column in sources:
        batches.append(column.is_null().arg_true().head(1).to_numpy())
    for rows in batches:
        if len(rows) and _differs(_computed(derived, table, sources[rows]), values[rows]).any():
            raise SettingsError(
                f"The derived column {derived.name!r} depends on other rows, as a mean or a rank "
                "does; write the number that the model's fit used in its place."
            )


def _require_unchained(derived: DerivedColumn, inputs: pl.DataFrame) -> None:
    """SQL reads `30 < age < 50` as `(30 < age) < 50`, which sets a truth against a number."""

    def dtype_of(part: pl.Expr) -> pl.DataType:
        return inputs.lazy().select(part).collect_schema().dtypes()[0]

    parts = [derived.expression]
    while parts:
        part = parts.pop()
        operands = part.meta.pop()
        parts.extend(operands)
        if len(operands) != 2 or dtype_of(part) != pl.Boolean:
            continue
        has_number = any(dtype_of(one).is_numeric() for one in operands)
        has_truth = any(dtype_of(one) == pl.Boolean and one.meta.pop() for one in operands)
        if has_number and has_truth:
            raise SettingsError(
                f"The derived column {derived.name!r} compares the result of a comparison with a "
                "number; join comparisons with AND, as in 30 < age AND age < 50."
            )


def _rounded_as_in(table: Table, derived: DerivedColumn, values: pl.Series) -> DerivedColumn:
    """The expression, with the rounding that the table's column shows, if that is all it lacks."""
    held = _held_values(table, derived.name)
    if not (held.dtype.is_numeric() and values.dtype.is_float() and _differs(values, held).any()):
        return derived
    # Rounding so coarse that it makes bands of the values must be asked for.
    coarsest_step = _quartile_range(_floats(held)) / 5
    for decimals in range(_MOST_DECIMALS + 1):
        if 10.0**-decimals <= coarsest_step and not _differs(values.round(decimals), held).any():
            return replace(derived, expression=derived.expression.round(decimals))
    return derived


def _require_reproduced(derived: DerivedColumn, table: Table, shows_values: bool) -> None:
    values = _computed(derived, table, table.frame)
    held = _held_values(table, derived.name)
    wrong = np.flatnonzero(_differs(values, held))
    if not len(wrong):
        return
    first = int(wrong[0])
    where = f"first at row position {table.positions[first]}"
    if shows_values:
        where += f", where it gives {_shown(values[first])} for {_shown(held[first])}"
    raise DataError(
        f"The expression for the derived column {derived.name!r} does not reproduce the table in "
        f"{len(wrong):,} of {len(held):,} rows, {where}; mend it, with any fill, cap or rounding "
        "that the column had."
    )


def _shown(value: Any) -> str:
    if value is None:
        return "a missing value"
    return repr(value)


def _held_values(table: Table, name: str) -> pl.Series:
    column = table.frame.get_column(name)
    if name in table.layout.levels:
        return real_values(column, table.layout.levels[name])
    return column


def _differs(values: pl.Series, held: pl.Series) -> np.ndarray:
    """(rows) whether two columns disagree, whatever their types."""
    if _holds_numbers(values) and _holds_numbers(held):
        expected = _floats(held)
        slack = _TOLERANCE_IN_QUARTILE_RANGES * _quartile_range(expected)
        return ~np.isclose(_floats(values), expected, _RELATIVE_TOLERANCE, slack, equal_nan=True)
    if values.dtype.is_temporal() and held.dtype.is_temporal():
        values = values.cast(held.dtype, strict=False)
    pairs = list(zip(values, held, strict=True))
    differs = {pair: level_key(pair[0]) != level_key(pair[1]) for pair in set(pairs)}
    return np.array([differs[pair] for pair in pairs], dtype=bool)


def _holds_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)


def _floats(column: pl.Series) -> np.ndarray:
    return column.cast(pl.Float64).to_numpy()


def _quartile_range(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0
    low, high = np.quantile(finite, [0.25, 0.75])
    return float(high - low)
