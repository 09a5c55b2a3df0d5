"""Finds columns that follow from others, and so should be declared as `derived`.

A sweep holds every other column fixed. If one of them follows from the swept column, the model is
shown rows that cannot exist, and the curve is not the effect that a reader takes it for.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from icereport.data.table import Table
from icereport.errors import listing

_MOST_COLUMNS = 200  # the search grows with their square
_ROWS = 1_000
_SCREENED_ROWS = 100
_FEWEST_ROWS = 30
_FEWEST_VALUES = 10  # for a formula or a smooth curve; fewer could follow one by chance
_MOST_LOOKED_UP_VALUES = 50
_ROWS_A_VALUE = 10
_MOST_TURNS = 2
_MOST_BANDS = 15
_MOST_SOURCES = 4
_FEWEST_CELLS = 5  # values of a column that two others make; two flags can make any four
_EXACT = 1e-10  # the share of a column's variance that single precision may account for
_COARSE_STEP = 1e-4  # a column that is rounded to this, or more, was not left as it was computed
_MOST_UNEXPLAINED = 2e-3  # the share of a column's variance that rounding may account for
_MOST_NAMED = 4

DERIVED_ADVICE = "If one was computed from the others, declare it in `derived`."


class Relation(NamedTuple):
    """A column, and those that it follows from."""

    column: str
    sources: tuple[str, ...]


def relations(table: Table) -> list[Relation]:
    """Every way in which a feature follows from others. Two may each follow from the other."""
    names = [name for name in table.frame.columns if name not in table.unread]
    if not 2 <= len(names) <= _MOST_COLUMNS:
        return []
    # The seed is fixed, because whether a rule can be judged rests on the answer.
    rows = table.select(names).frame[table.sample(_ROWS, seed=0, shuffled=True)]
    values = np.column_stack([_floats(column) for column in rows])
    # Copies of a row would pass for evidence that one value always goes with another.
    _, firsts = np.unique(np.nan_to_num(values), axis=0, return_index=True)
    values = values[np.sort(firsts)]
    if len(values) < _FEWEST_ROWS:
        return []

    is_number = np.array([dtype.is_numeric() for dtype in rows.dtypes])
    is_ordered = np.array([dtype != pl.Enum for dtype in rows.dtypes])
    found = _products(values) + _functions_of_one(values, is_ordered) + _marks_of_blanks(values)
    switched = _switched_copies(values, is_number, is_ordered)

    def unexplained() -> list[int]:
        made = {column for column, _ in _first_of_each(found + switched)}
        return [column for column in np.flatnonzero(is_number).tolist() if column not in made]

    found += _formulas(values, unexplained()).items()
    found += _bilinear(values, unexplained())
    found = [one for relation in found for one in _readings(values, *relation)] + switched
    named = [Relation(names[one], tuple(names[at] for at in sources)) for one, sources in found]
    return list(dict.fromkeys(named))


def derived_notes(table: Table) -> list[str]:
    """A note that suggests `derived`, if some features follow from others."""
    found = sorted(
        _first_of_each(relations(table)), key=lambda one: table.frame.columns.index(one[0])
    )
    if not found:
        return []
    facts = [f"{one!r} follows from {listing(sources)}" for one, sources in found[:_MOST_NAMED]]
    if len(found) > _MOST_NAMED:
        facts.append(f"and so on for {len(found) - _MOST_NAMED:,} more")
    return [
        f"In this table {'; '.join(facts)}. A curve changes one column and holds the rest, so "
        f"it shows only part of such a column's effect. {DERIVED_ADVICE}"
    ]


def _first_of_each(found: Sequence[tuple[Any, Sequence[Any]]]) -> list[tuple[Any, Sequence[Any]]]:
    """One relation for each column, and none that starts from a column which follows from it."""
    sources_of: dict[Any, Sequence[Any]] = {}
    for column, sources in found:
        if not any(column in sources_of.get(source, ()) for source in sources):
            sources_of.setdefault(column, sources)
    return list(sources_of.items())


def _readings(values: np.ndarray, column: int, sources: list[int]) -> list[tuple[int, list[int]]]:
    """
    The ways to read a relation. A debt is a ratio times an income, but the ratio was computed.

    That shows if it alone is not rounded. Otherwise it may be the last one, or the others' total.
    """
    if len(sources) == 1:
        return [(column, sources)]
    members = sorted([column, *sources])
    unrounded = [one for one in members if _rounding_step(values[:, one]) < _COARSE_STEP]
    half = values[:, members].sum(axis=1) / 2
    totals = [one for one in members if np.allclose(values[:, one], half, atol=0, equal_nan=True)]
    made = unrounded if len(unrounded) == 1 else [column, members[-1], *totals]
    return [(one, [other for other in members if other != one]) for one in made]


def _floats(column: pl.Series) -> np.ndarray:
    """Levels become their codes. NaN stands for whatever is missing or infinite."""
    if not column.dtype.is_numeric():
        column = column.to_physical()
    values = column.cast(pl.Float64).to_numpy()
    return np.where(np.abs(values) < 1e100, values, np.nan)


def _distinct(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))


# One column from one other


def _functions_of_one(values: np.ndarray, is_ordered: np.ndarray) -> list[tuple[int, list[int]]]:
    """Each column that is a function of another, with that one. `values` is (rows, columns)."""
    # A column that is nearly constant is nearly a function of anything.
    varies = np.array([_varies(column) for column in values.T])
    found = []
    for source in np.flatnonzero(varies).tolist():
        rows = np.flatnonzero(~np.isnan(values[:, source]))
        count = _distinct(values[rows, source])
        # If its values repeat often enough, a function of any shape can be told from chance.
        is_looked_up = 3 <= count <= min(_MOST_LOOKED_UP_VALUES, len(rows) / _ROWS_A_VALUE)
        if not is_looked_up and not (is_ordered[source] and count >= _FEWEST_VALUES):
            continue
        columns = np.flatnonzero(varies)
        for part in (rows[:_SCREENED_ROWS], rows):
            order = part[np.argsort(values[part, source])]
            in_order = values[np.ix_(order, columns)]
            follows = _has_one_value_each(in_order, values[order, source])
            if not is_looked_up:
                follows &= _is_simple(in_order, is_ordered[columns])
            columns = columns[follows]
        for column in columns.tolist():
            if column != source and _varies(values[rows, column]):
                found.append((column, [source]))
    return found


def _marks_of_blanks(values: np.ndarray) -> list[tuple[int, list[int]]]:
    """Each flag that says just where another column is missing, with that one."""
    is_blank = np.isnan(values)
    found = []
    for index in np.flatnonzero(~is_blank.any(axis=0)).tolist():
        is_set = values[:, index] == values[0, index]
        if _distinct(values[:, index]) == 2 and min(is_set.sum(), (~is_set).sum()) > 2:
            matches = (is_blank == is_blank[0]) == is_set[:, None]
            found += [(index, [source]) for source in np.flatnonzero(matches.all(axis=0)).tolist()]
    return found


def _varies(column: np.ndarray) -> bool:
    """Whether enough of the values differ from the commonest one."""
    _, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return counts.sum() - counts.max(initial=0) >= max(_FEWEST_ROWS / 2, len(column) / 10)


def _has_one_value_each(columns: np.ndarray, source: np.ndarray) -> np.ndarray:
    """(columns) whether each is complete, with one value for each value of the sorted `source`."""
    steps = np.diff(columns, axis=0)
    is_tie = np.diff(source) == 0
    return (steps[is_tie] == 0).all(axis=0) & ~np.isnan(steps).any(axis=0)


def _is_simple(columns: np.ndarray, is_ordered: np.ndarray) -> np.ndarray:
    """(columns) whether each is a curve of few turns, or else levels that come in bands."""
    is_simple = np.zeros(len(is_ordered), dtype=bool)
    all_signs = np.sign(np.diff(columns, axis=0))
    # Counting the sharp turns of all the columns at once rules most of them out.
    sharp_turns = (all_signs[1:] * all_signs[:-1] < 0).sum(axis=0)
    for index in np.flatnonzero(sharp_turns < _MOST_BANDS):
        signs = all_signs[all_signs[:, index] != 0, index]
        if is_ordered[index]:
            is_simple[index] = np.count_nonzero(np.diff(signs)) <= _MOST_TURNS
        else:
            is_simple[index] = len(signs) < min(_distinct(columns[:, index]), _MOST_BANDS)
    return is_simple


# One column from several


def _products(values: np.ndarray) -> list[tuple[int, list[int]]]:
    """Each column that is the product of two others, such as an amount and a flag."""
    own = np.nan_to_num(values)
    # A column that is a product has the same weighted sum as that product, which is quick to find.
    weights = np.random.default_rng(0).random(len(own))
    first, second = np.triu_indices(own.shape[1], k=1)
    sums = (own.T @ (weights[:, None] * own))[first, second]
    found = []
    for index, column in enumerate(own.T):
        if np.count_nonzero(column) < _FEWEST_ROWS / 2:
            continue
        is_close = np.abs(sums - weights @ column) <= 1e-6 * (weights @ np.abs(column))
        for pair in zip(first[is_close], second[is_close], strict=True):
            is_product = np.allclose(own[:, pair].prod(axis=1), column, rtol=1e-6, atol=0)
            if is_product and index not in pair:
                found.append((index, [int(one) for one in pair]))
                break
    return found


def _switched_copies(
    values: np.ndarray, is_number: np.ndarray, is_ordered: np.ndarray
) -> list[tuple[int, list[int]]]:
    """Each column that is another where a third has some levels or values, and otherwise zero."""
    found = []
    for index in np.flatnonzero(is_number & (values == 0).any(axis=0)).tolist():
        column = values[:, index]
        is_on = np.abs(column) > 0
        if _distinct(column[is_on]) < _FEWEST_CELLS:
            continue
        is_copied = (values[is_on] == column[is_on, None]).all(axis=0) & is_number
        for source in np.flatnonzero(is_copied).tolist():
            rows = np.abs(values[:, source]) > 0
            if (rows & ~is_on).sum() < _FEWEST_ROWS / 2:
                continue
            for switch in set(range(values.shape[1])) - {index, source}:
                if _decides(values[rows, switch], is_on[rows], is_ordered[switch]):
                    found.append((index, sorted([source, switch])))
    return found


def _decides(column: np.ndarray, is_on: np.ndarray, is_ordered: bool) -> bool:
    """Whether a column's level, or one band of its values, tells the rows that are on."""
    if np.intersect1d(column[is_on], column[~is_on]).size or np.isnan(column).mean() > 0.2:
        return False
    if _distinct(column) <= min(_MOST_LOOKED_UP_VALUES, len(column) / _ROWS_A_VALUE):
        return True
    in_order = is_on[np.argsort(column)]
    return bool(is_ordered and np.count_nonzero(np.diff(in_order)) <= _MOST_TURNS)


def _bilinear(values: np.ndarray, columns: list[int]) -> list[tuple[int, list[int]]]:
    """Each of `columns` that is a weighted sum of two others and their product, however centred."""
    columns = [one for one in columns if np.isnan(values[:, one]).mean() < 0.2]
    values = values[~np.isnan(values[:, columns]).any(axis=1)]
    columns = [one for one in columns if _varies(values[:, one])]
    if len(columns) < 3 or len(values) < _FEWEST_ROWS:
        return []
    scores = values[:, columns] - values[:, columns].mean(axis=0)
    scores /= scores.std(axis=0)
    is_rich = np.array([_distinct(column) >= _FEWEST_CELLS for column in scores.T])

    # By the three columns, since a sum can be solved for any of them.
    found: dict[frozenset[int], tuple[int, list[int]]] = {}
    screened = scores[:_SCREENED_ROWS]
    for first in range(len(columns) - 1):
        seconds = np.arange(first + 1, len(columns))
        fits = _is_bilinear(screened, screened[:, first], screened[:, seconds]) & is_rich
        fits[:, first] = False
        fits[np.arange(len(seconds)), seconds] = False
        for place, made in np.argwhere(fits):
            sources = [first, int(seconds[place])]
            is_copy = (scores[:, made] @ scores[:, sources] / len(scores)) ** 2 > 1 - _EXACT
            if is_copy.any():
                continue
            if _is_bilinear(scores[:, [made]], scores[:, first], scores[:, sources[1:]]).all():
                relation = (columns[made], [columns[one] for one in sources])
                found.setdefault(frozenset([made, *sources]), relation)
    return list(found.values())


def _is_bilinear(columns: np.ndarray, first: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(seconds, columns) whether `first`, that second and their product fit a column exactly."""
    terms = np.stack(np.broadcast_arrays(1.0, first, seconds.T, first * seconds.T), axis=-1)
    basis = np.linalg.qr(terms)[0]  # (seconds, rows, 4)
    fitted = ((basis.swapaxes(1, 2) @ columns) ** 2).sum(axis=1)
    return fitted >= (1 - _EXACT) * (columns**2).sum(axis=0)


def _formulas(values: np.ndarray, columns: list[int]) -> dict[int, list[int]]:
    """The sources of each of `columns` that is a weighted sum of others, or a product of powers."""
    columns = [
        column
        for column in columns
        if _distinct(values[:, column]) >= _FEWEST_VALUES
        and np.isnan(values[:, column]).mean() < 0.2
    ]
    sources_of = _linear_relations(values, columns, np.positive)
    rest = [one for one in columns if one not in sources_of and (values[:, one] == 0).mean() < 0.2]
    sizes = np.where(values == 0, np.nan, np.abs(values))
    return sources_of | _linear_relations(sizes, rest, np.log)


def _linear_relations(
    values: np.ndarray, columns: list[int], transform: Callable[[np.ndarray], np.ndarray]
) -> dict[int, list[int]]:
    """The sources of each column that is linear in others, once all are transformed."""
    values = values[~np.isnan(values[:, columns]).any(axis=1)]
    columns = [column for column in columns if _distinct(values[:, column]) >= _FEWEST_VALUES]
    if len(columns) < 2 or len(values) < max(_FEWEST_ROWS, 2 * len(columns)):
        return {}
    transformed = transform(values[:, columns])
    transformed = transformed / np.abs(transformed).max(axis=0)
    correlations = np.corrcoef(transformed, rowvar=False)

    sources_of = {}
    kept = [0]
    # Columns are usually added after those that they are made from.
    for index in range(1, len(columns)):
        among_kept = correlations[np.ix_(kept, kept)] + 1e-12 * np.eye(len(kept))
        slopes = np.linalg.solve(among_kept, correlations[kept, index])
        unexplained = 1 - slopes @ correlations[kept, index]
        sources = [columns[kept[place]] for place in np.flatnonzero(np.abs(slopes) > 0.02)]
        is_candidate = unexplained < _MOST_UNEXPLAINED and 1 <= len(sources) <= _MOST_SOURCES
        if is_candidate and _is_exact(values[:, columns[index]], values[:, sources], transform):
            sources_of[columns[index]] = sources
        else:
            kept.append(index)
    return sources_of


def _is_exact(
    column: np.ndarray, sources: np.ndarray, transform: Callable[[np.ndarray], np.ndarray]
) -> bool:
    """Whether a linear fit misses no row by more than the column's own rounding."""
    target = transform(column)
    step = _rounding_step(column) + 1e-6 * np.abs(column)
    slack = transform(column + step) - target + 1e-6 * target.std()
    design = transform(sources)
    design = (design - design.mean(axis=0)) / design.std(axis=0)
    design = np.column_stack([np.ones(len(target)), design])
    slopes, *_ = np.linalg.lstsq(design / slack[:, None], target / slack, rcond=None)
    return bool((np.abs(design @ slopes - target) <= slack).all())


def _rounding_step(column: np.ndarray) -> float:
    for decimals in range(7):
        if np.allclose(column, np.round(column, decimals), rtol=2e-7, atol=0, equal_nan=True):
            return 10.0**-decimals
    return 0.0
